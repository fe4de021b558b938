
/*
 * /settings: a user's personal settings.  A value goes in and never comes out.
 */


#include "api/team/ngx_atp_settings_routes.h"
#include "api/access/ngx_atp_grant.h"
#include "api/command/ngx_atp_waiting_chats.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "store/ngx_atp_users.h"
#include "team/ngx_atp_settings.h"


/* the sources that are still to be listed */

typedef struct {
    ngx_atp_source_t  **next;
    ngx_atp_source_t  **end;
} ngx_atp_settings_walk_t;


static void ngx_atp_settings_list(ngx_atp_request_t *rq);
static void ngx_atp_settings_list_next(ngx_atp_request_t *rq);
static void ngx_atp_settings_list_one(ngx_atp_request_t *rq);
static void ngx_atp_settings_put(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_settings_declared(const ngx_atp_source_t *source,
    const ngx_str_t *name);
static void ngx_atp_settings_store(ngx_atp_request_t *rq);
static void ngx_atp_settings_stored(ngx_atp_request_t *rq);
static void ngx_atp_settings_delete(ngx_atp_request_t *rq);
static void ngx_atp_settings_done(ngx_atp_request_t *rq);
static ngx_array_t *ngx_atp_settings_sources(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_settings_routes[] = {

    { NGX_HTTP_GET, "/settings", 0, ngx_atp_settings_list, NULL },

    { NGX_HTTP_PUT, "/settings/{source}",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_READS, ngx_atp_settings_put, NULL },

    { NGX_HTTP_DELETE, "/settings/{source}", 0, ngx_atp_settings_delete, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_settings_fields[] = {
    { "values", NGX_ATP_JSON_OBJECT, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_settings_list(ngx_atp_request_t *rq)
{
    ngx_array_t              *sources;
    ngx_atp_settings_walk_t  *walk;

    sources = ngx_atp_settings_sources(rq);
    walk = ngx_palloc(rq->pool, sizeof(ngx_atp_settings_walk_t));

    if (sources == NULL || walk == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    walk->next = sources->elts;
    walk->end = walk->next + sources->nelts;

    rq->data = walk;

    ngx_atp_json_write(&rq->out, "{'data':[");
    ngx_atp_settings_list_next(rq);
}


static void
ngx_atp_settings_list_next(ngx_atp_request_t *rq)
{
    ngx_atp_settings_walk_t  *walk = rq->data;

    while (walk->next < walk->end && (*walk->next)->settings == NULL) {
        walk->next++;
    }

    if (walk->next == walk->end) {
        ngx_atp_json_write(&rq->out, "]}");
        ngx_atp_reply(rq, NGX_HTTP_OK);
        return;
    }

    ngx_atp_settings_read(ngx_atp_then(rq, ngx_atp_settings_list_one, 0),
                          &rq->user.id, *walk->next);
}


static void
ngx_atp_settings_list_one(ngx_atp_request_t *rq)
{
    ngx_uint_t               i;
    ngx_flag_t               stored;
    ngx_atp_json_t          *values;
    ngx_atp_source_t        *source;
    ngx_atp_user_setting_t  *setting;

    source = *((ngx_atp_settings_walk_t *) rq->data)->next++;

    if (ngx_atp_settings_open(rq->op, &rq->user.id, source, rq->pool, &values)
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_json_write(&rq->out, "%,{'source':%Q,'settings':[", &source->name);

    setting = source->settings->elts;

    for (i = 0; i < source->settings->nelts; i++) {
        stored = ngx_atp_json_find(values, &setting[i].name) != NULL;

        ngx_atp_json_write(&rq->out, "%,{'name':%Q,'label':%Q,'stored':%b}",
                           &setting[i].name, &setting[i].label, stored);
    }

    ngx_atp_json_write(&rq->out, "]}");
    ngx_atp_settings_list_next(rq);
}


static void
ngx_atp_settings_put(ngx_atp_request_t *rq)
{
    ngx_array_t       *sources;
    ngx_atp_json_t    *values, *value;
    ngx_atp_source_t  *source;

    sources = ngx_atp_settings_sources(rq);

    if (sources == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    source = ngx_atp_main_conf_find(sources, &rq->params[0]);

    if (source == NULL || source->settings == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND,
                       "No source of this name takes personal settings.");
        return;
    }

    if (ngx_atp_check_fields(rq, ngx_atp_settings_fields) != NGX_OK) {
        return;
    }

    values = ngx_atp_json_get(rq->body, "values");

    ngx_atp_json_each(value, values) {
        if (!ngx_atp_settings_declared(source, &value->key)) {
            break;
        }
    }

    if (value || values->count == 0) {
        ngx_atp_refuse_field(rq, NULL, "values", "The field \"values\" must "
                             "hold one or more of the settings that GET "
                             "/settings names for this source, and no others.");
        return;
    }

    rq->data = source;

    ngx_atp_settings_read(ngx_atp_then(rq, ngx_atp_settings_store, 0),
                          &rq->user.id, source);
}


static ngx_flag_t
ngx_atp_settings_declared(const ngx_atp_source_t *source, const ngx_str_t *name)
{
    ngx_uint_t               i;
    ngx_atp_user_setting_t  *setting;

    setting = source->settings->elts;

    for (i = 0; i < source->settings->nelts; i++) {
        if (ngx_atp_text_equal(&setting[i].name, name)) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_settings_store(ngx_atp_request_t *rq)
{
    ngx_atp_settings_save(rq, rq->data, ngx_atp_json_get(rq->body, "values"),
                          ngx_atp_settings_stored);
}


static void
ngx_atp_settings_stored(ngx_atp_request_t *rq)
{
    ngx_atp_source_t  *source = rq->data;

    ngx_atp_waiting_chats_answer(rq, "settings", &source->name,
                                 ngx_atp_settings_done);
}


void
ngx_atp_settings_save(ngx_atp_request_t *rq, const ngx_atp_source_t *source,
    ngx_atp_json_t *values, ngx_atp_handler_pt then)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *value;

    ngx_atp_request_audit(rq, "settings", ",'source':%Q,'names':[",
                          &source->name);

    ngx_atp_json_each(value, values) {
        ngx_atp_request_audit(rq, "settings", "%,%Q", &value->key);
    }

    ngx_atp_request_audit(rq, "settings", "]");

    rc = ngx_atp_settings_merge(ngx_atp_then(rq, then, 0), &rq->user.id, source,
                                values);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse_field(rq, NULL, "values", NGX_ATP_SETTINGS_RULE);

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


/* the source is not checked: a user who has lost it can still delete secrets */

static void
ngx_atp_settings_delete(ngx_atp_request_t *rq)
{
    ngx_atp_document_write(ngx_atp_then(rq, ngx_atp_settings_done, 0),
                           &rq->user.id, NGX_ATP_SETTINGS, &rq->params[0], NULL,
                           NULL);
}


static void
ngx_atp_settings_done(ngx_atp_request_t *rq)
{
    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}


static ngx_array_t *
ngx_atp_settings_sources(ngx_atp_request_t *rq)
{
    ngx_atp_offer_t  offer;

    ngx_atp_grant_offer(rq, &offer);

    return ngx_atp_offer_sources(&offer);
}
