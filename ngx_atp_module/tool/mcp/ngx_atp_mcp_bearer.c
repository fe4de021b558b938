
/*
 * Gets a request its user's OAuth token before it is sent, and a new one, once,
 * if the server refuses that.  A user who has none is sent without, since the
 * server's refusal tells how to get one.
 */


#include "tool/mcp/ngx_atp_mcp_client.h"
#include "tool/ngx_atp_link_token.h"


static void ngx_atp_mcp_bearer_got(ngx_atp_oauth_access_t *access);


void
ngx_atp_mcp_bearer_get(ngx_atp_mcp_request_t *request)
{
    ngx_atp_link_t  *link = request->client->link;

    request->access = ngx_atp_oauth_access_start(link->source->oauth,
                                                 link->user_id,
                                                 ngx_atp_mcp_bearer_got,
                                                 request);
    if (request->access == NULL) {
        ngx_atp_mcp_request_end(request, NGX_ATP_MCP_UNREACHABLE, NULL,
                                "out of memory");

    } else if (request->refreshed) {
        request->access->refused = request->refused;
    }
}


static void
ngx_atp_mcp_bearer_got(ngx_atp_oauth_access_t *access)
{
    const char             *failure;
    ngx_atp_mcp_request_t  *request;

    request = access->data;
    failure = access->failure;

    if (failure == NULL
        && ngx_atp_link_set_token(request->client->link, &access->connection)
           != NGX_OK)
    {
        failure = "out of memory";
    }

    ngx_atp_oauth_access_close(access);
    request->access = NULL;

    if (failure) {
        ngx_atp_mcp_request_end(request, NGX_ATP_MCP_UNREACHABLE, NULL,
                                failure);
        return;
    }

    ngx_post_event(&request->client->event, &ngx_posted_events);
}


void
ngx_atp_mcp_bearer_ended(ngx_atp_mcp_request_t *request,
    ngx_atp_mcp_exchange_t *ex)
{
    ngx_atp_link_t  *link = request->client->link;

    request->step_up = 0;
    request->refused.len = 0;

    if (link->source->oauth == NULL
        || (request->outcome != NGX_ATP_MCP_UNAUTHORIZED
            && request->outcome != NGX_ATP_MCP_FORBIDDEN))
    {
        return;
    }

    request->step_up = ngx_atp_link_set_challenge(link, &ex->challenge);

    /* a tool that has refused the token itself may have acted before that */

    if (request->outcome == NGX_ATP_MCP_UNAUTHORIZED
        && !request->step_up
        && (request->repeatable
            || ex != request->exchange
            || !ngx_atp_mcp_reader_handled(&ex->reader)))
    {
        request->refused = ex->token;
    }
}


ngx_flag_t
ngx_atp_mcp_bearer_retry(ngx_atp_mcp_request_t *request)
{
    if (request->refused.len == 0
        || request->refreshed
        || (request->exchange && request->exchange->last_try))
    {
        return 0;
    }

    ngx_atp_mcp_exchange_close(request->exchange);

    request->exchange = NULL;
    request->response = NULL;
    request->ended = 0;
    request->refreshed = 1;

    ngx_atp_mcp_bearer_get(request);

    return 1;
}
