
/*
 * The routes that answer from the configuration alone.
 */


#include "api/ngx_atp_error.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_ANY_METHOD  ((ngx_uint_t) -1)


static void ngx_atp_discovery_up(ngx_atp_request_t *rq);
static void ngx_atp_discovery_capabilities(ngx_atp_request_t *rq);
static void ngx_atp_discovery_scenarios(ngx_atp_request_t *rq);
static void ngx_atp_discovery_retired(ngx_atp_request_t *rq);
static void ngx_atp_discovery_jwks(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_discovery_routes[] = {

    { NGX_HTTP_GET|NGX_HTTP_HEAD, "/up",
      NGX_ATP_ROUTE_PUBLIC, ngx_atp_discovery_up, NULL },

    { NGX_HTTP_GET, "/atp/v3/capabilities",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_discovery_capabilities, NULL },

    { NGX_HTTP_GET, "/scenarios",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_discovery_scenarios, NULL },

    { NGX_HTTP_GET, "/capabilities",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_discovery_retired, NULL },

    { NGX_ATP_ANY_METHOD, "/chats/{id}/{action}",
      NGX_ATP_ROUTE_STATELESS, ngx_atp_discovery_retired, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_route_t  ngx_atp_jwks_routes[] = {

    { NGX_HTTP_GET|NGX_HTTP_HEAD, "",
      NGX_ATP_ROUTE_PUBLIC, ngx_atp_discovery_jwks, NULL },

    { 0, NULL, 0, NULL, NULL }
};


/* the SDKs require version 2 in the list, and this "legacy_v2_mode" */

static const char  ngx_atp_capabilities[] =
    "{'protocol_version':3,'contract_version':3,"
    "'supported_contract_versions':[2,3],"
    "'legacy_v2_mode':'historical_reads_replay_only',"
    "'families':['turn','agent','chat'],"
    "'event_types':['ping',"
        "'turn.accepted','turn.scheduled','turn.started','turn.steered',"
        "'turn.completed','turn.cancelled','turn.failed',"
        "'chat.title.updated','chat.cron.wakeup',"
        "'agent.started','agent.text.delta','agent.text.done',"
        "'agent.reasoning.delta','agent.reasoning.done','agent.plan',"
        "'agent.retry','agent.usage','agent.delegated',"
        "'agent.tool.start','agent.tool.delta','agent.tool.complete',"
        "'agent.tool.request','agent.tool.result',"
        "'agent.context.compacting','agent.context.compacted',"
        "'agent.context.omitted',"
        "'agent.escalate','agent.escalation.result','agent.artifact',"
        "'agent.failed','agent.done',"
        "'approval.request','approval.response','approval.expire',"
        "'input.request','input.resolved',"
        "'chat.queue.added','chat.queue.withdrawn','turn.steer.forwarded'],"
    "'tool_kinds':['server','client','knowledge','code'],"
    "'features':['replay','fork','restore','ping','steer','approval',"
        "'background_delegation','client_tools','chat_title',"
        "'chat_attachments','chat_attachment_originals','strict_model']}";


static void
ngx_atp_discovery_up(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, "{'data':{'status':'up','timestamp':%T}}",
                       ngx_atp_now());

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_discovery_capabilities(ngx_atp_request_t *rq)
{
    ngx_atp_json_write(&rq->out, ngx_atp_capabilities);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_discovery_scenarios(ngx_atp_request_t *rq)
{
    ngx_uint_t          i;
    ngx_array_t        *scenarios;
    ngx_atp_passage_t  *scenario;

    scenarios = rq->location->scenarios;

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (i = 0; scenarios && i < scenarios->nelts; i++) {
        scenario = (ngx_atp_passage_t *) scenarios->elts + i;

        if (ngx_atp_user_in(&rq->user, scenario->groups)) {
            ngx_atp_json_write(&rq->out, "%,{'name':%Q,'text':%Q}",
                               &scenario->name, &scenario->text);
        }
    }

    ngx_atp_json_write(&rq->out, "]}");

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_discovery_retired(ngx_atp_request_t *rq)
{
    ngx_atp_refuse_as(rq, &ngx_atp_error_old_version, NULL);
}


static void
ngx_atp_discovery_jwks(ngx_atp_request_t *rq)
{
    ngx_atp_main_conf_t  *amcf;

    amcf = ngx_http_get_module_main_conf(rq->http, ngx_http_atp_module);

    ngx_atp_keyring_jwks(amcf->keyring, &rq->out);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
