
/*
 * Downloading a file that a turn made.
 */


#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_download.h"


/* among the values of ngx_atp_chat_read() */
#define NGX_ATP_CHAT_TEAM  1


static void ngx_atp_artifact_get(ngx_atp_request_t *rq);
static void ngx_atp_artifact_find(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_artifact_routes[] = {

    { NGX_HTTP_GET, "/atp/v3/chats/{id}/artifacts/{artifact}",
      0, ngx_atp_artifact_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_artifact_get(ngx_atp_request_t *rq)
{
    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) == NGX_OK) {
        ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_artifact_find, 0),
                          &rq->user.id, &rq->chat_id);
    }
}


static void
ngx_atp_artifact_find(ngx_atp_request_t *rq)
{
    ngx_atp_id_t  id;

    if (ngx_atp_check_served(rq, NGX_ATP_CHAT_TEAM) == NGX_OK
        && ngx_atp_param_id(rq, 1, NGX_ATP_ARTIFACT_PREFIX, &id) == NGX_OK)
    {
        ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_download_from_chat, 0),
                          ngx_atp_chat_shelf(rq), ngx_atp_id_str(&id), 0);
    }
}
