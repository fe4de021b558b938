
#include "api/oauth/ngx_atp_callback.h"
#include "api/access/ngx_atp_identity.h"
#include "store/oauth/ngx_atp_connections.h"


static void ngx_atp_callback_get(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_callback_hide_query(ngx_http_request_t *r);
static void ngx_atp_callback_describe(ngx_atp_request_t *rq);
static void ngx_atp_callback_replied(ngx_atp_op_t *op);
static const char *ngx_atp_callback_cookie_prefix(ngx_atp_oauth_t *oauth);


const ngx_atp_route_t  ngx_atp_callback_routes[] = {

    { NGX_HTTP_GET, "/{source}",
      NGX_ATP_ROUTE_PUBLIC, ngx_atp_callback_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_str_t  ngx_atp_callback_state_owner = ngx_string("oauth state");


static void
ngx_atp_callback_get(ngx_atp_request_t *rq)
{
    ngx_str_t  *invitation, *state;

    static ngx_str_t  no_referrer = ngx_string("no-referrer");

    if (rq->http->args.len == 0) {
        ngx_atp_callback_describe(rq);
        return;
    }

    invitation = ngx_atp_request_arg(rq, "connect");
    state = ngx_atp_request_arg(rq, "state");

    if (ngx_atp_callback_hide_query(rq->http) != NGX_OK
        || ngx_atp_add_header(rq, "Referrer-Policy", &no_referrer) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (state) {
        ngx_atp_callback_return(rq, state);

    } else if (invitation) {
        ngx_atp_callback_depart(rq, invitation);

    } else {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OVER);
    }
}


/* keeps the authorization code out of the access log and the error log */

static ngx_int_t
ngx_atp_callback_hide_query(ngx_http_request_t *r)
{
    u_char     *query;
    ngx_str_t  *line;

    query = ngx_strlchr(r->unparsed_uri.data,
                        r->unparsed_uri.data + r->unparsed_uri.len, '?');
    if (query) {
        r->unparsed_uri.len = query - r->unparsed_uri.data;
    }

    r->args.len = 0;

    line = ngx_atp_json_format(r->pool, "%V %V %V", &r->method_name,
                               &r->unparsed_uri, &r->http_protocol);
    if (line == NULL) {
        return NGX_ERROR;
    }

    r->request_line = *line;

    return NGX_OK;
}


/* a client metadata document, whose own address is the client's id */

static void
ngx_atp_callback_describe(ngx_atp_request_t *rq)
{
    ngx_str_t          origin, path, *callback;
    ngx_atp_source_t  *source;

    source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                    &rq->params[0]);

    if (source == NULL || source->oauth == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    callback = &source->oauth->callback;

    (void) ngx_atp_oauth_split(callback, &origin, &path);

    /* a proxy may serve the callback under another path than its own */

    if (rq->http->uri.len > path.len
        || ngx_memcmp(path.data + path.len - rq->http->uri.len,
                      rq->http->uri.data, rq->http->uri.len) != 0)
    {
        path = rq->http->uri;
    }

    ngx_atp_json_write(&rq->out, "{'client_id':'%E%E'", &origin, &path);
    ngx_atp_oauth_client_describe(&rq->out, callback, "none");
    ngx_atp_json_write(&rq->out, "}");

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


ngx_int_t
ngx_atp_callback_begin(ngx_atp_request_t *rq, const ngx_atp_json_t *record)
{
    ngx_atp_id_t       user;
    ngx_atp_visit_t   *visit;
    ngx_atp_source_t  *source;

    source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                    ngx_atp_json_text(record, "source"));

    if (source == NULL
        || source->oauth == NULL
        || ngx_atp_id_parse(&user, "prj_", ngx_atp_json_text(record, "user"))
           != NGX_OK)
    {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OVER);
        return NGX_DECLINED;
    }

    visit = ngx_atp_request_state(rq, sizeof(ngx_atp_visit_t), NULL);
    if (visit == NULL) {
        return NGX_ERROR;
    }

    visit->sign_in.oauth = source->oauth;
    visit->user = user;
    visit->caller.user_id = *ngx_atp_id_str(&visit->user);
    visit->op = ngx_atp_op_create(rq->pool, ngx_atp_callback_replied, rq);

    if (visit->op == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_callback_recognise(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t  *visit = rq->data;

    if (!rq->location->recognises) {
        return NGX_OK;
    }

    visit->recognised = ngx_atp_identify(rq) == NULL
                        && !rq->by_key
                        && ngx_atp_id_equal(&rq->user.id, &visit->user);

    /* a user of a key, or of another realm, is not known here by that name */

    if (visit->recognised
        || !ngx_atp_text_equal(&visit->sign_in.invitation.realm,
                               &rq->location->realm))
    {
        return NGX_OK;
    }

    ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OTHER_USER);

    return NGX_DECLINED;
}


ngx_atp_op_t *
ngx_atp_callback_then(ngx_atp_request_t *rq, ngx_atp_handler_pt handler)
{
    ngx_atp_visit_t  *visit = rq->data;

    visit->then = handler;

    return visit->op;
}


static void
ngx_atp_callback_replied(ngx_atp_op_t *op)
{
    ngx_atp_request_t  *rq = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        ((ngx_atp_visit_t *) rq->data)->then(rq);
        return;
    }

    ngx_atp_sign_in_page_refuse(rq, op->status == NGX_ATP_STORE_MISSING
                                    ? NGX_ATP_SIGN_IN_OVER
                                    : NGX_ATP_SIGN_IN_UNAVAILABLE);
}


void
ngx_atp_callback_store(ngx_atp_request_t *rq, ngx_atp_handler_pt then)
{
    ngx_str_t        *sealed;
    ngx_atp_visit_t  *visit;

    visit = rq->data;

    sealed = ngx_atp_sign_in_seal(&visit->sign_in, rq->pool);

    if (sealed == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_sign_in_write(ngx_atp_callback_then(rq, then), &visit->user,
                          &visit->sign_in.oauth->source, &visit->sealed,
                          sealed);

    visit->sealed = *sealed;
}


/* with "Lax", it comes along when the issuer sends the browser back */

ngx_int_t
ngx_atp_callback_set_cookie(ngx_atp_request_t *rq, const ngx_str_t *value)
{
    ngx_str_t        *cookie;
    ngx_atp_oauth_t  *oauth;

    oauth = ((ngx_atp_visit_t *) rq->data)->sign_in.oauth;

    cookie = ngx_atp_json_format(rq->pool, "%s%V=%V; Path=/; Max-Age=%i; "
                                 "HttpOnly; SameSite=Lax%s",
                                 ngx_atp_callback_cookie_prefix(oauth),
                                 &oauth->source, value,
                                 (ngx_int_t) (value->len ? NGX_ATP_SIGN_IN_TIME
                                                         : 0),
                                 ngx_atp_oauth_is_https(&oauth->callback)
                                 ? "; Secure" : "");

    return cookie ? ngx_atp_add_header(rq, "Set-Cookie", cookie) : NGX_ERROR;
}


ngx_flag_t
ngx_atp_callback_has_cookie(ngx_atp_request_t *rq, const ngx_str_t *value)
{
    ngx_str_t                  *name;
    ngx_atp_oauth_t            *oauth;
    ngx_http_variable_value_t  *v;

    oauth = ((ngx_atp_visit_t *) rq->data)->sign_in.oauth;

    name = ngx_atp_json_format(rq->pool, "cookie_%s%V",
                               ngx_atp_callback_cookie_prefix(oauth),
                               &oauth->source);

    v = name ? ngx_http_get_variable(rq->http, name,
                                     ngx_hash_key(name->data, name->len))
             : NULL;

    return v
           && !v->not_found
           && ngx_atp_sign_in_matches(value, &(ngx_str_t) { v->len, v->data });
}


/* a browser lets no other host of the domain set a "__Host-" cookie */

static const char *
ngx_atp_callback_cookie_prefix(ngx_atp_oauth_t *oauth)
{
    return ngx_atp_oauth_is_https(&oauth->callback) ? "__Host-atp-sign-in-"
                                                    : "atp-sign-in-";
}


void
ngx_atp_callback_fail(ngx_atp_request_t *rq, const ngx_str_t *why)
{
    ngx_atp_visit_t  *visit = rq->data;

    if (why == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_log_error(NGX_LOG_ERR, rq->http->connection->log, 0,
                  "atp: %V cannot sign in to \"%V\": %V",
                  &visit->caller.user_id, &visit->sign_in.oauth->source, why);

    ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_FAILED);
}
