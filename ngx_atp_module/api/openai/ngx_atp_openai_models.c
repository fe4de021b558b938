
/*
 * The teams that a user may use, as OpenAI's models.
 */


#include "api/ngx_atp_request_store.h"
#include "store/ngx_atp_definitions.h"
#include "team/ngx_atp_offer.h"


static void ngx_atp_openai_models_get(ngx_atp_request_t *rq);
static void ngx_atp_openai_models_reply(ngx_atp_request_t *rq);
static void ngx_atp_openai_models_add(ngx_atp_request_t *rq,
    const ngx_str_t *name);


const ngx_atp_route_t  ngx_atp_openai_model_routes[] = {

    { NGX_HTTP_GET, "/openai/v1/models", 0, ngx_atp_openai_models_get, NULL },

    { NGX_HTTP_GET, "/openai/v1/models/{team}",
      0, ngx_atp_openai_models_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_openai_models_get(ngx_atp_request_t *rq)
{
    static ngx_str_t  none = ngx_string("");

    /* no team has an empty id, so this reads only the outline */

    ngx_atp_definitions_read(ngx_atp_then(rq, ngx_atp_openai_models_reply, 0),
                             &rq->user.id, NGX_ATP_TEAMS, "id", &none);
}


static void
ngx_atp_openai_models_reply(ngx_atp_request_t *rq)
{
    ngx_uint_t             i;
    ngx_flag_t             all;
    ngx_atp_json_t        *outline, *item;
    ngx_atp_agent_conf_t  *lead;

    outline = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_OUTLINE, rq->pool);
    if (outline == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    all = (rq->params[0].len == 0);

    if (all) {
        ngx_atp_json_write(&rq->out, "{'object':'list','data':[");
    }

    for (i = 0; i < rq->location->leads->nelts; i++) {
        lead = ngx_atp_item(rq->location->leads, i);

        if (ngx_atp_user_in(&rq->user, lead->groups)) {
            ngx_atp_openai_models_add(rq, &lead->name);
        }
    }

    ngx_atp_json_each(item, outline) {
        if (ngx_atp_text_is(ngx_atp_json_text(item, "kind"), NGX_ATP_TEAMS)) {
            ngx_atp_openai_models_add(rq, ngx_atp_json_text(item, "name"));
        }
    }

    if (all) {
        ngx_atp_json_write(&rq->out, "]}");

    } else if (rq->out.str.len == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_openai_models_add(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    if (rq->params[0].len == 0
        || (rq->out.str.len == 0 && ngx_atp_text_equal(&rq->params[0], name)))
    {
        ngx_atp_json_write(&rq->out, "%,{'id':%Q,'object':'model','created':0,"
                           "'owned_by':'atp'}", name);
    }
}
