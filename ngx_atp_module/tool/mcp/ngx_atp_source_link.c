
/*
 * The tools that one chat gets from a source: the list of the latest check,
 * or one of this user's own.
 */


#include "tool/mcp/ngx_atp_source_state.h"
#include "tool/ngx_atp_connect_tool.h"
#include "tool/ngx_atp_link_token.h"


/* whether a user can give what the server refuses to list its tools without */
#define ngx_atp_source_can_ask(source)                                        \
    ((source)->oauth || ((source)->settings && !(source)->package_pool))


static ngx_atp_source_use_t *ngx_atp_source_use(ngx_atp_link_t *link);
static void ngx_atp_source_use_cleanup(void *data);
static void ngx_atp_source_connection_read(ngx_atp_oauth_access_t *access);
static ngx_int_t ngx_atp_source_find_list(ngx_atp_link_t *link);
static void ngx_atp_source_look_again(ngx_event_t *ev);
static void ngx_atp_source_listed(ngx_atp_mcp_listing_t *listing);
static void ngx_atp_source_log_failure(ngx_atp_link_t *link,
    ngx_atp_mcp_listing_t *listing);
static void ngx_atp_source_report(ngx_atp_link_t *link, ngx_int_t rc);
static ngx_int_t ngx_atp_source_offer(ngx_atp_link_t *link,
    ngx_atp_mcp_catalog_t *catalog, ngx_flag_t denied);


ngx_int_t
ngx_atp_source_list(ngx_atp_link_t *link)
{
    ngx_int_t              rc;
    ngx_atp_source_use_t  *use;

    use = link->data ? link->data : ngx_atp_source_use(link);
    if (use == NULL) {
        return NGX_ERROR;
    }

    /* a list that is on its way was asked for with other values */

    ngx_atp_source_use_cleanup(use);

    if (link->connects) {
        use->access = ngx_atp_oauth_access_start(link->source->oauth,
                                                 link->user_id,
                                                 ngx_atp_source_connection_read,
                                                 link);
        if (use->access == NULL) {
            return NGX_ERROR;
        }

        /* a list from the cache needs no token, so the issuer is not asked */

        use->access->as_it_is = 1;
        use->pending = 1;

        return NGX_AGAIN;
    }

    if (use->pending) {
        ngx_post_event(&use->event, &ngx_posted_events);
        return NGX_AGAIN;
    }

    rc = ngx_atp_source_find_list(link);
    use->pending = (rc == NGX_AGAIN);

    return rc;
}


ngx_flag_t
ngx_atp_source_list_waiting(ngx_atp_link_t *link)
{
    ngx_atp_source_use_t  *use = link->data;

    return use && use->listing
           && ngx_atp_mcp_request_waiting(&use->listing->request);
}


static ngx_atp_source_use_t *
ngx_atp_source_use(ngx_atp_link_t *link)
{
    ngx_pool_cleanup_t    *cln;
    ngx_atp_source_use_t  *use;

    use = ngx_pcalloc(link->pool, sizeof(ngx_atp_source_use_t));

    if (use == NULL || ngx_atp_mcp_client_init(&use->client, link) != NGX_OK) {
        return NULL;
    }

    cln = ngx_pool_cleanup_add(link->pool, 0);
    if (cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_source_use_cleanup;
    cln->data = use;

    use->event.handler = ngx_atp_source_look_again;
    use->event.data = link;
    use->event.log = link->log;

    link->data = use;

    return use;
}


static void
ngx_atp_source_use_cleanup(void *data)
{
    ngx_atp_source_use_t  *use = data;

    ngx_atp_event_cancel(&use->event);
    ngx_atp_mcp_listing_close(use->listing);
    ngx_atp_oauth_access_close(use->access);

    use->listing = NULL;
    use->access = NULL;
}


static void
ngx_atp_source_connection_read(ngx_atp_oauth_access_t *access)
{
    ngx_atp_link_t        *link;
    ngx_atp_source_use_t  *use;

    link = access->data;
    use = link->data;

    link->connected = access->connection.connected;

    ngx_atp_source_use_cleanup(use);
    ngx_atp_source_look_again(&use->event);
}


static ngx_int_t
ngx_atp_source_find_list(ngx_atp_link_t *link)
{
    ngx_atp_source_t       *source;
    ngx_atp_source_use_t   *use;
    ngx_atp_mcp_catalog_t  *catalog;

    source = link->source;
    use = link->data;

    if (source->state->health == NGX_ATP_SOURCE_UNKNOWN) {
        ngx_post_event(&use->event, &source->state->waiting);
        return NGX_AGAIN;
    }

    if (source->state->health == NGX_ATP_SOURCE_DOWN) {
        return ngx_atp_source_offer(link, NULL, 0);
    }

    /* a user who has given nothing is as anonymous as the check */

    if (!ngx_atp_source_personal(source)
        || (!source->endpoint.personal && link->values == NULL
            && !link->connected))
    {
        catalog = source->state->catalog;
        return ngx_atp_source_offer(link, catalog, catalog == NULL);
    }

    if (ngx_atp_source_cache_key(link, &use->key) != NGX_OK) {
        return NGX_ERROR;
    }

    catalog = ngx_atp_source_cache_get(&source->state->cache, &use->key,
                                       source->check_interval);
    if (catalog) {
        return ngx_atp_source_offer(link, catalog, 0);
    }

    use->listing = ngx_atp_mcp_listing_start(&use->client,
                                             ngx_atp_source_listed, link);

    return use->listing ? NGX_AGAIN : NGX_ERROR;
}


static void
ngx_atp_source_look_again(ngx_event_t *ev)
{
    ngx_int_t  rc;

    rc = ngx_atp_source_find_list(ev->data);

    if (rc != NGX_AGAIN) {
        ngx_atp_source_report(ev->data, rc);
    }
}


static void
ngx_atp_source_listed(ngx_atp_mcp_listing_t *listing)
{
    ngx_int_t                rc;
    ngx_atp_link_t          *link;
    ngx_atp_source_use_t    *use;
    ngx_atp_mcp_catalog_t   *catalog;
    ngx_atp_source_cache_t  *cache;

    link = listing->data;
    use = link->data;
    cache = &link->source->state->cache;
    catalog = NULL;

    if (listing->listed) {
        catalog = ngx_atp_source_cache_get(cache, &use->key, (ngx_msec_t) -1);
        catalog = ngx_atp_mcp_catalog_create(&listing->list, catalog,
                                             ngx_cycle->log);

        link->source->stats->logged_missed = 0;

    } else if (!listing->denied || !ngx_atp_source_can_ask(link->source)) {
        ngx_atp_source_log_failure(link, listing);
    }

    if (catalog) {
        ngx_atp_source_cache_put(cache, &use->key, catalog);
    }

    rc = ngx_atp_source_offer(link, catalog, listing->denied);

    ngx_atp_mcp_catalog_release(catalog);
    ngx_atp_source_use_cleanup(use);
    ngx_atp_source_report(link, rc);
}


/* of the turns that miss a source one after another, the first is an error */

static void
ngx_atp_source_log_failure(ngx_atp_link_t *link, ngx_atp_mcp_listing_t *listing)
{
    ngx_uint_t          level;
    ngx_atomic_t       *logged;
    ngx_atomic_uint_t   mark;

    /* a source's address is the same in all workers, and new after a reload */

    mark = (ngx_atomic_uint_t) link->source;
    logged = &link->source->stats->logged_missed;

    level = (*logged == mark) ? NGX_LOG_WARN : NGX_LOG_ERR;
    *logged = mark;

    ngx_log_error(level, link->log, 0,
                  "atp: source \"%V\" is left out of this turn: %V; %s",
                  &link->source->name, &listing->reason,
                  ngx_atp_mcp_listing_remedy(listing));
}


static void
ngx_atp_source_report(ngx_atp_link_t *link, ngx_int_t rc)
{
    ngx_atp_source_use_t  *use;

    static ngx_array_t  none;

    if (rc != NGX_OK) {
        link->tools = &none;
    }

    use = link->data;
    use->pending = 0;

    link->on_listed(link);
}


static ngx_int_t
ngx_atp_source_offer(ngx_atp_link_t *link, ngx_atp_mcp_catalog_t *catalog,
    ngx_flag_t denied)
{
    ngx_uint_t             i, n;
    ngx_array_t           *tools;
    ngx_atp_tool_t        *tool;
    ngx_atp_source_use_t  *use;

    use = link->data;
    n = catalog ? catalog->tools.nelts : 0;

    tools = ngx_array_create(link->pool, n + 1, sizeof(ngx_atp_tool_t));

    if (tools == NULL
        || (catalog && ngx_atp_mcp_catalog_hold(catalog, link->pool) != NGX_OK))
    {
        return NGX_ERROR;
    }

    tool = tools->elts;
    tools->nelts = n;

    for (i = 0; i < n; i++) {
        tool[i] = ((ngx_atp_tool_t *) catalog->tools.elts)[i];
        tool[i].class = link->source->package_pool ? &ngx_atp_mcp_package_class
                                                   : &ngx_atp_mcp_server_class;
    }

    if (ngx_atp_source_can_ask(link->source)
        && ngx_atp_connect_tool_add(link, tools, !denied) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_str_null(&link->instructions);

    if (catalog) {
        ngx_atp_mcp_client_assume(&use->client, catalog);
        link->instructions = catalog->instructions;
    }

    use->listed = (catalog != NULL);
    use->denied = (denied != 0);

    link->tools = tools;

    return NGX_OK;
}
