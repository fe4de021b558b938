
/*
 * /connections: the accounts that a user has connected.  No token comes out.
 */


#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_store.h"
#include "api/oauth/ngx_atp_sign_in.h"
#include "codec/time/ngx_atp_time.h"
#include "store/oauth/ngx_atp_connections.h"


/* the sources that are still to be listed */

typedef struct {
    ngx_atp_source_t  **next;
    ngx_atp_source_t  **end;
} ngx_atp_connections_walk_t;


static void ngx_atp_connections_list(ngx_atp_request_t *rq);
static void ngx_atp_connections_list_next(ngx_atp_request_t *rq);
static void ngx_atp_connections_list_one(ngx_atp_request_t *rq);
static void ngx_atp_connections_invite(ngx_atp_request_t *rq);
static void ngx_atp_connections_confirm(ngx_atp_request_t *rq);
static void ngx_atp_connections_check_code(ngx_atp_request_t *rq);
static void ngx_atp_connections_confirmed(ngx_atp_request_t *rq);
static void ngx_atp_connections_delete(ngx_atp_request_t *rq);
static void ngx_atp_connections_done(ngx_atp_request_t *rq);
static ngx_array_t *ngx_atp_connections_sources(ngx_atp_request_t *rq);
static ngx_atp_source_t *ngx_atp_connections_source(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_connection_routes[] = {

    { NGX_HTTP_GET, "/connections", 0, ngx_atp_connections_list, NULL },

    { NGX_HTTP_POST, "/connections/{source}",
      NGX_ATP_ROUTE_JSON, ngx_atp_connections_invite, NULL },

    { NGX_HTTP_PUT, "/connections/{source}",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_READS,
      ngx_atp_connections_confirm, NULL },

    { NGX_HTTP_DELETE, "/connections/{source}",
      0, ngx_atp_connections_delete, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_confirmation_fields[] = {
    { "code", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_connections_list(ngx_atp_request_t *rq)
{
    ngx_array_t                 *sources;
    ngx_atp_connections_walk_t  *walk;

    sources = ngx_atp_connections_sources(rq);
    if (sources == NULL) {
        return;
    }

    walk = ngx_atp_request_state(rq, sizeof(ngx_atp_connections_walk_t), NULL);
    if (walk == NULL) {
        return;
    }

    walk->next = sources->elts;
    walk->end = walk->next + sources->nelts;

    ngx_atp_json_write(&rq->out, "{'data':[");
    ngx_atp_connections_list_next(rq);
}


static void
ngx_atp_connections_list_next(ngx_atp_request_t *rq)
{
    ngx_atp_connections_walk_t  *walk = rq->data;

    while (walk->next < walk->end && (*walk->next)->oauth == NULL) {
        walk->next++;
    }

    if (walk->next == walk->end) {
        ngx_atp_json_write(&rq->out, "]}");
        ngx_atp_reply(rq, NGX_HTTP_OK);
        return;
    }

    ngx_atp_connection_read(ngx_atp_then(rq, ngx_atp_connections_list_one, 0),
                            &rq->user.id, &(*walk->next)->name);
}


static void
ngx_atp_connections_list_one(ngx_atp_request_t *rq)
{
    ngx_int_t                    rc;
    ngx_atp_source_t            *source;
    ngx_atp_oauth_connection_t   connection;

    source = *((ngx_atp_connections_walk_t *) rq->data)->next++;

    rc = ngx_atp_oauth_connection_open(&connection, rq->pool, source->oauth,
                           &rq->user.id,
                           ngx_atp_op_value(rq->op, NGX_ATP_CONNECTION_TEXT));

    ngx_atp_json_write(&rq->out, "%,{'source':%Q,'connected':%b,"
                       "'connected_at':%T,'scope':%Q}", &source->name,
                       (ngx_flag_t) (rc == NGX_OK), connection.connected,
                       connection.scope.len ? &connection.scope : NULL);

    ngx_atp_connections_list_next(rq);
}


static void
ngx_atp_connections_invite(ngx_atp_request_t *rq)
{
    ngx_str_t             *url;
    ngx_atp_source_t      *source;
    ngx_atp_invitation_t   invitation = { 0 };

    static const ngx_atp_field_t  no_fields[] = { { NULL, 0, 0, 0, 0 } };

    source = ngx_atp_connections_source(rq);

    if (source == NULL || ngx_atp_check_fields(rq, no_fields) != NGX_OK) {
        return;
    }

    invitation.deadline = ngx_atp_now() + NGX_ATP_SIGN_IN_TIME * (int64_t) 1000;
    invitation.user = rq->user.id;
    invitation.name = rq->user.name;

    if (!rq->by_key) {
        invitation.realm = rq->user.realm;
    }

    url = ngx_atp_invitation_url(&invitation, rq->pool, source->oauth,
                                 ngx_atp_source_challenge(source));
    if (url == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'url':%Q,'expires_at':%T}", url,
                       invitation.deadline);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_connections_confirm(ngx_atp_request_t *rq)
{
    ngx_atp_source_t   *source;
    ngx_atp_sign_in_t  *s;

    source = ngx_atp_connections_source(rq);

    if (source == NULL
        || ngx_atp_check_fields(rq, ngx_atp_confirmation_fields) != NGX_OK)
    {
        return;
    }

    s = ngx_atp_request_state(rq, sizeof(ngx_atp_sign_in_t), NULL);
    if (s == NULL) {
        return;
    }

    s->oauth = source->oauth;

    ngx_atp_connection_read(ngx_atp_then(rq, ngx_atp_connections_check_code, 0),
                            &rq->user.id, &source->name);
}


static void
ngx_atp_connections_check_code(ngx_atp_request_t *rq)
{
    ngx_str_t           seen, *sealed;
    ngx_atp_sign_in_t  *s;

    s = rq->data;
    seen = ngx_atp_op_text(rq->op, NGX_ATP_CONNECTION_SIGN_IN);

    if (ngx_atp_sign_in_open(s, rq->pool, s->oauth, &rq->user.id, &seen)
        != NGX_OK
        || !ngx_atp_sign_in_matches(&s->confirmation,
                                    ngx_atp_json_string(rq->body, "code")))
    {
        ngx_atp_refuse_field(rq, NULL, "code", "This is not the code of your "
                             "latest sign-in, or that is over.");
        return;
    }

    sealed = ngx_atp_oauth_connection_seal(&s->connection, rq->pool, s->oauth,
                                           &rq->user.id);
    if (sealed == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_sign_in_finish(ngx_atp_then(rq, ngx_atp_connections_confirmed, 0),
                           &rq->user.id, &s->oauth->source, &seen, sealed);
}


static void
ngx_atp_connections_confirmed(ngx_atp_request_t *rq)
{
    ngx_atp_sign_in_finished(rq, rq->data, ngx_atp_connections_done);
}


/* the source is not checked: a user who has lost it can still delete tokens */

static void
ngx_atp_connections_delete(ngx_atp_request_t *rq)
{
    ngx_atp_connection_delete(ngx_atp_then(rq, ngx_atp_connections_done, 0),
                              &rq->user.id, &rq->params[0]);
}


static void
ngx_atp_connections_done(ngx_atp_request_t *rq)
{
    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}


/* after NULL from these two, the request has been refused */

static ngx_array_t *
ngx_atp_connections_sources(ngx_atp_request_t *rq)
{
    ngx_array_t      *sources;
    ngx_atp_offer_t   offer;

    ngx_atp_grant_offer(rq, &offer);

    sources = ngx_atp_offer_sources(&offer);

    if (sources == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    return sources;
}


static ngx_atp_source_t *
ngx_atp_connections_source(ngx_atp_request_t *rq)
{
    ngx_array_t       *sources;
    ngx_atp_source_t  *source;

    sources = ngx_atp_connections_sources(rq);
    if (sources == NULL) {
        return NULL;
    }

    source = ngx_atp_main_conf_find(sources, &rq->params[0]);

    if (source == NULL || source->oauth == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND,
                       "No source of this name can be connected.");
        return NULL;
    }

    return source;
}
