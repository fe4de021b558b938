
#include "tool/mcp/ngx_atp_mcp_listing.h"


#define NGX_ATP_MCP_LIST_TIMEOUT  15000
#define NGX_ATP_MCP_MAX_PAGES     100
#define NGX_ATP_MCP_MAX_CURSOR    8192


static void ngx_atp_mcp_listing_page(ngx_atp_mcp_request_t *request);
static ngx_int_t ngx_atp_mcp_listing_take(ngx_atp_mcp_listing_t *listing,
    ngx_atp_json_t *result);
static void ngx_atp_mcp_listing_late(ngx_event_t *ev);
static void ngx_atp_mcp_listing_end(ngx_atp_mcp_listing_t *listing);


ngx_atp_mcp_listing_t *
ngx_atp_mcp_listing_start(ngx_atp_mcp_client_t *client,
    ngx_atp_mcp_listed_pt on_done, void *data)
{
    ngx_pool_t             *pool;
    ngx_atp_mcp_listing_t  *listing;

    pool = ngx_create_pool(4096, client->link->log);
    if (pool == NULL) {
        return NULL;
    }

    listing = ngx_pcalloc(pool, sizeof(ngx_atp_mcp_listing_t));

    if (listing == NULL
        || ngx_array_init(&listing->cursors, pool, 1, sizeof(ngx_str_t))
           != NGX_OK)
    {
        ngx_destroy_pool(pool);
        return NULL;
    }

    listing->on_done = on_done;
    listing->data = data;
    listing->pool = pool;
    listing->client = client;

    ngx_atp_mcp_list_init(&listing->list, pool, client->link->source);

    listing->deadline.handler = ngx_atp_mcp_listing_late;
    listing->deadline.data = listing;
    listing->deadline.log = pool->log;
    listing->deadline.cancelable = 1;

    ngx_add_timer(&listing->deadline, NGX_ATP_MCP_LIST_TIMEOUT);

    listing->request.message.method = "tools/list";
    listing->request.repeatable = 1;
    listing->request.on_done = ngx_atp_mcp_listing_page;
    listing->request.data = listing;

    ngx_atp_mcp_request_send(&listing->request, client);

    return listing;
}


static void
ngx_atp_mcp_listing_page(ngx_atp_mcp_request_t *request)
{
    ngx_int_t               rc;
    ngx_atp_json_t         *result;
    ngx_atp_mcp_listing_t  *listing;

    listing = request->data;
    result = ngx_atp_json_get(request->response, "result");

    if (request->outcome != NGX_ATP_MCP_RESULT) {
        listing->denied = request->outcome == NGX_ATP_MCP_UNAUTHORIZED
                          || request->outcome == NGX_ATP_MCP_FORBIDDEN;
        listing->reason.data = request->reason;
        listing->reason.len = request->reason_len;

        ngx_atp_mcp_listing_end(listing);
        return;
    }

    rc = ngx_atp_mcp_listing_take(listing, result);

    if (rc == NGX_AGAIN) {
        ngx_atp_mcp_request_send(request, listing->client);
        return;
    }

    if (rc == NGX_DONE) {
        ngx_log_error(NGX_LOG_WARN, listing->pool->log, 0,
                      "atp: the tool list of \"%V\" is too long or never ends, "
                      "and is cut after %ui tools",
                      &listing->list.source->name, listing->list.count);
    }

    ngx_str_set(&listing->reason, "its tool list cannot be read");

    listing->listed = (rc != NGX_ERROR);
    listing->list.stateless = ngx_atp_mcp_stateless(&listing->client->session);
    listing->list.instructions = listing->client->session.instructions;

    ngx_atp_mcp_listing_end(listing);
}


/* NGX_AGAIN: the request is set for the next page; NGX_DONE: we want no more */

static ngx_int_t
ngx_atp_mcp_listing_take(ngx_atp_mcp_listing_t *listing, ngx_atp_json_t *result)
{
    ngx_int_t            rc;
    ngx_str_t           *cursor, *params, *seen;
    ngx_atp_json_t      *tools;
    ngx_atp_redactor_t   redactor;

    tools = ngx_atp_json_get(result, "tools");
    cursor = ngx_atp_json_string(result, "nextCursor");

    if (!ngx_atp_json_is(tools, NGX_ATP_JSON_ARRAY)
        || ngx_atp_mcp_client_redactor(listing->client,
                                       listing->request.exchange->pool,
                                       &redactor)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    rc = ngx_atp_mcp_list_add(&listing->list, &redactor, tools);

    if (rc != NGX_OK || cursor == NULL) {
        return rc;
    }

    if (cursor->len > NGX_ATP_MCP_MAX_CURSOR
        || listing->cursors.nelts + 1 == NGX_ATP_MCP_MAX_PAGES
        || ngx_atp_text_listed(&listing->cursors, cursor))
    {
        return NGX_DONE;
    }

    params = ngx_atp_json_format(listing->pool, "'cursor':%Q", cursor);
    seen = ngx_array_push(&listing->cursors);

    if (params == NULL
        || seen == NULL
        || ngx_atp_text_copy(listing->pool, seen, cursor) != NGX_OK)
    {
        return NGX_ERROR;
    }

    listing->request.message.params = *params;

    return NGX_AGAIN;
}


static void
ngx_atp_mcp_listing_late(ngx_event_t *ev)
{
    ngx_msec_t              owed;
    ngx_atp_mcp_listing_t  *listing;

    listing = ev->data;

    owed = ngx_atp_mcp_request_extension(&listing->request,
                                         NGX_ATP_MCP_LIST_TIMEOUT);
    if (owed) {
        ngx_add_timer(ev, owed);
        return;
    }

    ngx_str_set(&listing->reason, "it has not listed its tools within 15s");

    ngx_atp_mcp_listing_end(listing);
}


static void
ngx_atp_mcp_listing_end(ngx_atp_mcp_listing_t *listing)
{
    ngx_atp_event_cancel(&listing->deadline);
    ngx_atp_mcp_request_close(&listing->request);

    listing->on_done(listing);
}


const char *
ngx_atp_mcp_listing_remedy(const ngx_atp_mcp_listing_t *listing)
{
    ngx_uint_t  status;

    status = listing->request.status;

    if (listing->denied) {
        return "check its \"key_file\", \"key_env\" and \"header\", or add "
               "\"oauth\" if users sign in there";
    }

    if (status == 0) {
        return "check that it runs at its \"url\" and, for https, that "
               "\"ssl_trusted_certificate\" fits it";
    }

    if (status / 100 == 3) {
        return "set its \"url\" to the final address, and keep any https";
    }

    /* the old transport takes only GET at the address that it publishes */

    if (status == 404 || status == 405) {
        return "set its \"url\" to a Streamable HTTP endpoint, often /mcp; a "
               "server with only the old HTTP+SSE transport needs a bridge";
    }

    if (status == 421) {
        return "set \"host\" to a name that the server accepts";
    }

    return "see the server's own log, and check that its \"url\" is an MCP "
           "endpoint";
}


void
ngx_atp_mcp_listing_close(ngx_atp_mcp_listing_t *listing)
{
    if (listing) {
        ngx_atp_event_cancel(&listing->deadline);
        ngx_atp_mcp_request_close(&listing->request);
        ngx_destroy_pool(listing->pool);
    }
}
