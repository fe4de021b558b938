
/*
 * Every table of routes, and the kind of location that serves it.  A new
 * resource adds its table here, and a new client protocol its front end too.
 */


#include "api/ngx_atp_frontend.h"
#include "api/ngx_atp_routes.h"


extern const ngx_atp_route_t  ngx_atp_workspace_routes[];
extern const ngx_atp_route_t  ngx_atp_chat_routes[];
extern const ngx_atp_route_t  ngx_atp_attachment_routes[];
extern const ngx_atp_route_t  ngx_atp_artifact_routes[];
extern const ngx_atp_route_t  ngx_atp_file_routes[];
extern const ngx_atp_route_t  ngx_atp_completion_routes[];
extern const ngx_atp_route_t  ngx_atp_catalog_routes[];
extern const ngx_atp_route_t  ngx_atp_schedule_routes[];
extern const ngx_atp_route_t  ngx_atp_definition_routes[];
extern const ngx_atp_route_t  ngx_atp_fork_routes[];
extern const ngx_atp_route_t  ngx_atp_message_routes[];
extern const ngx_atp_route_t  ngx_atp_command_routes[];
extern const ngx_atp_route_t  ngx_atp_queue_routes[];
extern const ngx_atp_route_t  ngx_atp_settings_routes[];
extern const ngx_atp_route_t  ngx_atp_connection_routes[];
extern const ngx_atp_route_t  ngx_atp_callback_routes[];
extern const ngx_atp_route_t  ngx_atp_events_routes[];
extern const ngx_atp_route_t  ngx_atp_snapshot_routes[];
extern const ngx_atp_route_t  ngx_atp_export_routes[];
extern const ngx_atp_route_t  ngx_atp_feedback_routes[];
extern const ngx_atp_route_t  ngx_atp_discovery_routes[];
extern const ngx_atp_route_t  ngx_atp_ag_ui_routes[];
extern const ngx_atp_route_t  ngx_atp_ai_sdk_routes[];
extern const ngx_atp_route_t  ngx_atp_budget_routes[];
extern const ngx_atp_route_t  ngx_atp_usage_routes[];
extern const ngx_atp_route_t  ngx_atp_event_search_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_budget_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_user_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_list_routes[];
extern const ngx_atp_route_t  ngx_atp_admin_status_routes[];
extern const ngx_atp_route_t  ngx_atp_jwks_routes[];
extern const ngx_atp_route_t  ngx_atp_metrics_routes[];
extern const ngx_atp_route_t  ngx_atp_status_routes[];
extern const ngx_atp_route_t  ngx_atp_openai_model_routes[];
extern const ngx_atp_route_t  ngx_atp_openai_chat_routes[];
extern const ngx_atp_route_t  ngx_atp_openai_response_routes[];
extern const ngx_atp_route_t  ngx_atp_openai_conversation_routes[];

extern const ngx_atp_frontend_t  ngx_atp_openai_responses_frontend;
extern const ngx_atp_frontend_t  ngx_atp_openai_chat_frontend;
extern const ngx_atp_frontend_t  ngx_atp_v3_frontend;
extern const ngx_atp_frontend_t  ngx_atp_ag_ui_frontend;
extern const ngx_atp_frontend_t  ngx_atp_ai_sdk_frontend;


const ngx_atp_frontend_t *const  ngx_atp_frontends[] = {
    &ngx_atp_openai_responses_frontend,
    &ngx_atp_openai_chat_frontend,
    &ngx_atp_ag_ui_frontend,
    &ngx_atp_ai_sdk_frontend,
    &ngx_atp_v3_frontend
};


const ngx_atp_route_table_t  ngx_atp_route_tables[] = {
    { NGX_ATP_SERVE_API, ngx_atp_message_routes },
    { NGX_ATP_SERVE_API, ngx_atp_events_routes },
    { NGX_ATP_SERVE_API, ngx_atp_command_routes },
    { NGX_ATP_SERVE_API, ngx_atp_snapshot_routes },
    { NGX_ATP_SERVE_API, ngx_atp_export_routes },
    { NGX_ATP_SERVE_API, ngx_atp_feedback_routes },
    { NGX_ATP_SERVE_API, ngx_atp_chat_routes },
    { NGX_ATP_SERVE_API, ngx_atp_settings_routes },
    { NGX_ATP_SERVE_API, ngx_atp_connection_routes },
    { NGX_ATP_SERVE_API, ngx_atp_workspace_routes },
    { NGX_ATP_SERVE_API, ngx_atp_attachment_routes },
    { NGX_ATP_SERVE_API, ngx_atp_artifact_routes },
    { NGX_ATP_SERVE_API, ngx_atp_file_routes },
    { NGX_ATP_SERVE_API, ngx_atp_completion_routes },
    { NGX_ATP_SERVE_API, ngx_atp_catalog_routes },
    { NGX_ATP_SERVE_API, ngx_atp_schedule_routes },
    { NGX_ATP_SERVE_API, ngx_atp_definition_routes },
    { NGX_ATP_SERVE_API, ngx_atp_fork_routes },
    { NGX_ATP_SERVE_API, ngx_atp_queue_routes },
    { NGX_ATP_SERVE_API, ngx_atp_discovery_routes },
    { NGX_ATP_SERVE_API, ngx_atp_ag_ui_routes },
    { NGX_ATP_SERVE_API, ngx_atp_ai_sdk_routes },
    { NGX_ATP_SERVE_API, ngx_atp_budget_routes },
    { NGX_ATP_SERVE_API, ngx_atp_usage_routes },
    { NGX_ATP_SERVE_API, ngx_atp_event_search_routes },
    { NGX_ATP_SERVE_API, ngx_atp_openai_model_routes },
    { NGX_ATP_SERVE_API, ngx_atp_openai_chat_routes },
    { NGX_ATP_SERVE_API, ngx_atp_openai_response_routes },
    { NGX_ATP_SERVE_API, ngx_atp_openai_conversation_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_budget_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_user_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_list_routes },
    { NGX_ATP_SERVE_ADMIN, ngx_atp_admin_status_routes },
    { NGX_ATP_SERVE_OAUTH_CALLBACK, ngx_atp_callback_routes },
    { NGX_ATP_SERVE_JWKS, ngx_atp_jwks_routes },
    { NGX_ATP_SERVE_METRICS, ngx_atp_metrics_routes },
    { NGX_ATP_SERVE_STATUS, ngx_atp_status_routes },
    { NGX_ATP_SERVE_NOTHING, NULL }
};
