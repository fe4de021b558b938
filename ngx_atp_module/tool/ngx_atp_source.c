
/*
 * Each worker checks each source by listing its tools, which also keeps the
 * list fresh, so that a turn does not wait for it.
 */


#include "tool/mcp/ngx_atp_source_state.h"
#include "tool/ngx_atp_session_end.h"


/* a source that starts just after nginx should not be missed for long */
#define NGX_ATP_SOURCE_FIRST_RETRY  250

/* how long a source that does not answer may keep an old worker alive */
#define NGX_ATP_SOURCE_END_TIMEOUT  1000

#define NGX_ATP_SOURCE_MAX_SESSION  (64 * 1024)


static void ngx_atp_source_check(ngx_event_t *ev);
static void ngx_atp_source_keep_session(ngx_atp_link_t *link);
static void ngx_atp_source_end_session(ngx_atp_source_state_t *state);
static void ngx_atp_source_checked(ngx_atp_mcp_listing_t *listing);
static ngx_int_t ngx_atp_source_take_list(ngx_atp_source_state_t *state,
    ngx_atp_mcp_list_t *list);
static void ngx_atp_source_conclude(ngx_atp_source_t *source,
    const ngx_str_t *failure);
static void ngx_atp_source_log(ngx_atp_source_t *source,
    const ngx_str_t *failure);
static void ngx_atp_source_end_check(ngx_atp_source_state_t *state);


static ngx_array_t  *ngx_atp_sources;
static ngx_str_t     ngx_atp_source_no_memory = ngx_string("out of memory");


ngx_int_t
ngx_atp_source_init_worker(ngx_cycle_t *cycle, ngx_array_t *sources)
{
    ngx_uint_t               i;
    ngx_atp_source_t        *source;
    ngx_atp_source_state_t  *state;

    for (i = 0; i < sources->nelts; i++) {
        source = ((ngx_atp_source_t **) sources->elts)[i];

        state = ngx_pcalloc(cycle->pool, sizeof(ngx_atp_source_state_t));
        if (state == NULL) {
            return NGX_ERROR;
        }

        source->state = state;

        ngx_queue_init(&state->waiting);
        ngx_atp_buf_init(&state->session, cycle->pool,
                         NGX_ATP_SOURCE_MAX_SESSION);

        state->link.log = cycle->log;
        state->link.source = source;
        state->link.challenge = &state->challenge;
        state->link.on_session = ngx_atp_source_keep_session;

        state->backoff = NGX_ATP_SOURCE_FIRST_RETRY;
        state->timer.handler = ngx_atp_source_check;
        state->timer.data = source;
        state->timer.log = cycle->log;
        state->timer.cancelable = 1;

        ngx_add_timer(&state->timer, 1);
    }

    ngx_atp_sources = sources;

    return NGX_OK;
}


void
ngx_atp_source_drain(void)
{
    ngx_uint_t               i;
    ngx_atp_source_state_t  *state;

    for (i = 0; ngx_atp_sources && i < ngx_atp_sources->nelts; i++) {
        state = ((ngx_atp_source_t **) ngx_atp_sources->elts)[i]->state;

        /* turns wait for the first check, which then ends its own session */

        if (state->health != NGX_ATP_SOURCE_UNKNOWN) {
            ngx_atp_source_end_check(state);
            ngx_atp_source_end_session(state);
        }
    }
}


void
ngx_atp_source_exit_worker(ngx_cycle_t *cycle)
{
    ngx_uint_t               i;
    ngx_atp_source_state_t  *state;

    for (i = 0; ngx_atp_sources && i < ngx_atp_sources->nelts; i++) {
        state = ((ngx_atp_source_t **) ngx_atp_sources->elts)[i]->state;

        ngx_atp_event_cancel(&state->timer);
        ngx_atp_source_end_check(state);
        ngx_atp_source_cache_clear(&state->cache);
        ngx_atp_mcp_catalog_release(state->catalog);

        state->catalog = NULL;
    }

    ngx_atp_mcp_drop_posts();
    ngx_atp_session_end_exit_worker();
}


const char *
ngx_atp_source_health(const ngx_atp_source_t *source)
{
    static const char  *names[] = { "unknown", "up", "down" };

    return names[source->state->health];
}


const ngx_atp_challenge_t *
ngx_atp_source_challenge(const ngx_atp_source_t *source)
{
    return &source->state->challenge;
}


static void
ngx_atp_source_check(ngx_event_t *ev)
{
    ngx_atp_source_t        *source;
    ngx_atp_source_state_t  *state;

    source = ev->data;
    state = source->state;

    if (ngx_exiting && state->health != NGX_ATP_SOURCE_UNKNOWN) {
        return;
    }

    state->link.pool = ngx_create_pool(1024, ev->log);
    state->link.session = state->session.str;

    if (state->link.pool
        && ngx_atp_mcp_client_init(&state->client, &state->link) == NGX_OK)
    {
        state->listing = ngx_atp_mcp_listing_start(&state->client,
                                                   ngx_atp_source_checked,
                                                   source);
    }

    if (state->listing == NULL) {
        ngx_atp_source_conclude(source, &ngx_atp_source_no_memory);
    }
}


/*
 * One session serves all checks, rather than each leaving one on the server.
 * A server without sessions is greeted each time, since nothing else would
 * show that it has restarted with other instructions.
 */

static void
ngx_atp_source_keep_session(ngx_atp_link_t *link)
{
    ngx_atp_buf_reset(&link->source->state->session);

    if (link->source->state->client.session.id.len) {
        ngx_atp_buf_add(&link->source->state->session, &link->session);
    }
}


static void
ngx_atp_source_end_session(ngx_atp_source_state_t *state)
{
    state->link.session = state->session.str;

    ngx_atp_session_end(&state->link, NGX_ATP_SOURCE_END_TIMEOUT);
    ngx_atp_buf_reset(&state->session);
}


static void
ngx_atp_source_checked(ngx_atp_mcp_listing_t *listing)
{
    ngx_str_t               *failure;
    ngx_atp_source_t        *source;
    ngx_atp_source_state_t  *state;

    source = listing->data;
    state = source->state;
    failure = NULL;

    if (listing->listed) {
        ngx_memzero(&state->challenge, sizeof(ngx_atp_challenge_t));

        if (ngx_atp_source_take_list(state, &listing->list) != NGX_OK) {
            failure = &ngx_atp_source_no_memory;
        }

    } else if (listing->denied && ngx_atp_source_personal(source)) {
        ngx_atp_mcp_catalog_release(state->catalog);
        state->catalog = NULL;

    } else {
        ngx_atp_source_end_session(state);
        failure = &listing->reason;
    }

    if (ngx_exiting) {
        ngx_atp_source_end_session(state);
    }

    ngx_atp_source_conclude(source, failure);
}


static ngx_int_t
ngx_atp_source_take_list(ngx_atp_source_state_t *state,
    ngx_atp_mcp_list_t *list)
{
    ngx_atp_mcp_catalog_t  *catalog;

    catalog = ngx_atp_mcp_catalog_create(list, state->catalog, state->link.log);
    if (catalog == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_mcp_catalog_release(state->catalog);
    state->catalog = catalog;

    return NGX_OK;
}


static void
ngx_atp_source_conclude(ngx_atp_source_t *source, const ngx_str_t *failure)
{
    ngx_msec_t               delay;
    ngx_event_t             *waiter;
    ngx_atp_source_state_t  *state;

    state = source->state;

    if (state->health != (failure ? NGX_ATP_SOURCE_DOWN : NGX_ATP_SOURCE_UP)) {
        ngx_atp_source_log(source, failure);
    }

    ngx_atp_stats_tally(source->stats->checks, failure);

    if (failure) {
        delay = ngx_min(state->backoff, source->check_interval);
        state->health = NGX_ATP_SOURCE_DOWN;
        state->backoff = 2 * delay;

    } else {
        delay = source->check_interval;
        state->health = NGX_ATP_SOURCE_UP;
        state->backoff = NGX_ATP_SOURCE_FIRST_RETRY;
    }

    ngx_atp_source_end_check(state);
    ngx_add_timer(&state->timer, delay);

    while (!ngx_queue_empty(&state->waiting)) {
        waiter = ngx_queue_data(ngx_queue_head(&state->waiting), ngx_event_t,
                                queue);

        ngx_delete_posted_event(waiter);
        ngx_post_event(waiter, &ngx_posted_events);
    }
}


/*
 * Of the workers that see a change, the first one logs it.  The mark is the
 * address of the source, which they share and the next configuration does
 * not, so a failure that outlives a reload is logged again.
 */

static void
ngx_atp_source_log(ngx_atp_source_t *source, const ngx_str_t *failure)
{
    ngx_atomic_uint_t        before, mark;
    ngx_atp_source_state_t  *state;

    state = source->state;
    before = source->stats->logged_down;
    mark = failure ? (ngx_atomic_uint_t) source : 0;

    if (before == mark
        || !ngx_atomic_cmp_set(&source->stats->logged_down, before, mark))
    {
        return;
    }

    if (failure == NULL) {
        ngx_log_error(NGX_LOG_NOTICE, state->link.log, 0,
                      "atp: source \"%V\" is back", &source->name);
        return;
    }

    ngx_log_error(NGX_LOG_ERR, state->link.log, 0,
                  "atp: source \"%V\" has failed its check, and is left out "
                  "of new turns: %V; %s", &source->name, failure,
                  failure == &ngx_atp_source_no_memory
                  ? "it is checked again"
                  : ngx_atp_mcp_listing_remedy(state->listing));
}


static void
ngx_atp_source_end_check(ngx_atp_source_state_t *state)
{
    ngx_atp_mcp_listing_close(state->listing);
    state->listing = NULL;

    if (state->link.pool) {
        ngx_destroy_pool(state->link.pool);
        state->link.pool = NULL;
    }
}
