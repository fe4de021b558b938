
#include "net/ngx_atp_account.h"
#include "net/ngx_atp_event.h"
#include "stats/ngx_atp_stats.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif


/* a user may hold this many times what is free */
#define NGX_ATP_SHARE_FACTOR   7

/*
 * However many others want more, a sixteenth is for users who hold nothing.
 * Outbound connections leave twice that: they can wait, and clients cannot.
 */
#define ngx_atp_account_reserve(resource)                                     \
    (ngx_atp_account_most(resource) / ((resource) == NGX_ATP_OUTBOUND ? 8 : 16))

/* of a limit that several resources share, each is sure of an eighth */
#define NGX_ATP_FLOOR          8

#define NGX_ATP_GROWTH_STEP    (32 * 1024)

#define NGX_ATP_MAX_READS      (2 * 1024 * 1024)

/*
 * Grants of a resource in one pass; so many bytes count as one more.  nginx
 * accepts one connection in a pass, so a large grant, which makes its pass
 * long, is paid for by short ones that grant nothing.
 */
#define NGX_ATP_PACE           16
#define NGX_ATP_PACE_BYTES     (64 * 1024)

/* nginx does not say when another site's connection closes */
#define NGX_ATP_CROWDED_POLL   50

#define NGX_ATP_TRIM_DELAY     1000
#define NGX_ATP_TRIM_SIZE      (4 * 1024 * 1024)

#define NGX_ATP_MAX_SHARE_NAME  64


/* what one user has of one resource */

struct ngx_atp_share_s {
    ngx_str_node_t      node;
    ngx_rbtree_node_t   place;      /* in the line, while a ticket waits */
    ngx_queue_t         waiting;
    size_t              held;
    u_char              name[NGX_ATP_MAX_SHARE_NAME];
};


typedef struct {
    size_t              limit;      /* of it and those that it shares with */
    size_t              used;
    ngx_uint_t          waiting;
    ngx_uint_t          pace;       /* grants that are not yet paid for */

    ngx_atp_share_t     own;        /* the module's */
    ngx_rbtree_t        shares;     /* by user */
    ngx_rbtree_t        line;       /* by what each share would then hold */
    ngx_rbtree_node_t   sentinels[2];
} ngx_atp_ledger_t;


typedef struct {
    const char         *name;
    ngx_uint_t          rivals;     /* bits: what shares the limit with it */

    /* none is granted while less than 1/n of nginx's connections is free */
    ngx_uint_t          yields;
} ngx_atp_resource_t;


static void ngx_atp_account_size(ngx_cycle_t *cycle, size_t memory);
static void ngx_atp_account_limit_connections(void);
static void ngx_atp_ticket_cleanup(void *data);
static size_t ngx_atp_account_prepare(ngx_atp_ticket_t *ticket,
    const ngx_str_t *user, size_t amount);
static ngx_atp_share_t *ngx_atp_account_share(ngx_atp_ledger_t *ledger,
    const ngx_str_t *user);
static size_t ngx_atp_account_most(ngx_atp_resource_e resource);
static size_t ngx_atp_account_room(ngx_atp_resource_e resource);
static ngx_flag_t ngx_atp_account_crowded(ngx_atp_resource_e resource);
static ngx_flag_t ngx_atp_account_entitled(ngx_atp_ticket_t *ticket,
    size_t amount);
static ngx_flag_t ngx_atp_account_fits(ngx_atp_ticket_t *ticket, size_t amount);
static size_t ngx_atp_account_rank(ngx_atp_ticket_t *ticket, size_t amount);
static ngx_atp_ticket_t *ngx_atp_account_first(ngx_atp_ledger_t *ledger);
static ngx_atp_ticket_t *ngx_atp_account_ahead(ngx_atp_ticket_t *ticket,
    size_t amount);
static void ngx_atp_account_set(ngx_atp_ticket_t *ticket, size_t held,
    size_t wanted);
static void ngx_atp_account_serve(ngx_event_t *ev);
static size_t ngx_atp_account_memory(void);
static void ngx_atp_account_watch_memory(void);
static void ngx_atp_account_trim(ngx_event_t *ev);


#define ngx_atp_bit(resource)   ((ngx_uint_t) 1 << (resource))
#define ngx_atp_ledger(ticket)  (&ngx_atp_ledgers[(ticket)->resource])

#define ngx_atp_account_cost(amount)  (1 + (amount) / NGX_ATP_PACE_BYTES)

#define ngx_atp_account_next_pass(ledger)                                     \
    (ledger)->pace -= ngx_min((ledger)->pace, NGX_ATP_PACE)

#define ngx_atp_share_first(share)                                            \
    ngx_queue_data(ngx_queue_head(&(share)->waiting), ngx_atp_ticket_t, queue)


static const ngx_atp_resource_t  ngx_atp_resources[NGX_ATP_RESOURCES] = {

    [NGX_ATP_INBOUND] = { "inbound_connections",
        ngx_atp_bit(NGX_ATP_OUTBOUND), 16 },

    [NGX_ATP_OUTBOUND] = { "outbound_connections",
        ngx_atp_bit(NGX_ATP_INBOUND), 16 },

    [NGX_ATP_TURNS] = { "turns",
        ngx_atp_bit(NGX_ATP_INBOUND), 8 },

    [NGX_ATP_CLIENT_MEMORY] = { "client_bytes",
        ngx_atp_bit(NGX_ATP_TURN_MEMORY)|ngx_atp_bit(NGX_ATP_BODY_MEMORY), 0 },

    [NGX_ATP_TURN_MEMORY] = { "turn_bytes",
        ngx_atp_bit(NGX_ATP_CLIENT_MEMORY)|ngx_atp_bit(NGX_ATP_BODY_MEMORY),
        0 },

    [NGX_ATP_BODY_MEMORY] = { "model_request_bytes",
        ngx_atp_bit(NGX_ATP_CLIENT_MEMORY)|ngx_atp_bit(NGX_ATP_TURN_MEMORY),
        0 },

    [NGX_ATP_REDIS_READS] = { "redis_read_bytes", 0, 0 }
};


_Static_assert(NGX_ATP_RESOURCES == NGX_ATP_STATS_RESOURCES,
               "each resource needs its gauges");


ngx_atp_account_cache_t  ngx_atp_account_cache;

static ngx_atp_ledger_t  ngx_atp_ledgers[NGX_ATP_RESOURCES];
static size_t            ngx_atp_connections;      /* for the whole module */
static size_t            ngx_atp_redis_connections;
static ngx_uint_t        ngx_atp_spare_sockets;

static ngx_event_t       ngx_atp_account_event;
static ngx_msec_t        ngx_atp_account_pass;     /* whose pace is counted */

static ngx_event_t       ngx_atp_trim_timer;
static size_t            ngx_atp_memory_peak;      /* since the latest trim */


void
ngx_atp_account_init_worker(ngx_cycle_t *cycle, size_t memory)
{
    ngx_uint_t         n;
    ngx_atp_ledger_t  *ledger;

    ngx_atp_account_size(cycle, memory);

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ledger = &ngx_atp_ledgers[n];

        ngx_queue_init(&ledger->own.waiting);
        ngx_rbtree_init(&ledger->shares, &ledger->sentinels[0],
                        ngx_str_rbtree_insert_value);
        ngx_rbtree_init(&ledger->line, &ledger->sentinels[1],
                        ngx_rbtree_insert_value);
    }

    ngx_atp_event_init(&ngx_atp_account_event, ngx_atp_account_serve, NULL);
    ngx_atp_event_init(&ngx_atp_trim_timer, ngx_atp_account_trim, NULL);
}


/*
 * The other sites keep a quarter of the connections.  Of the descriptors they
 * keep three eighths, as each of their connections may need a file as well.
 */

static void
ngx_atp_account_size(ngx_cycle_t *cycle, size_t memory)
{
    size_t            descriptors, open;
    struct rlimit     limit;
    ngx_list_part_t  *part;
    ngx_core_conf_t  *ccf;

    ccf = (ngx_core_conf_t *) ngx_get_conf(cycle->conf_ctx, ngx_core_module);

    /* a worker has a channel to each of the others */

    open = cycle->listening.nelts + ccf->worker_processes;

    for (part = &cycle->open_files.part; part; part = part->next) {
        open += part->nelts;
    }

    descriptors = NGX_MAX_INT32_VALUE;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        descriptors = ngx_min(limit.rlim_cur, descriptors);
    }

    descriptors -= ngx_min(open, descriptors);

    ngx_atp_connections = ngx_min(cycle->free_connection_n * 3 / 4,
                                  descriptors / 16 * 9);

    ngx_atp_spare_sockets = ngx_max(descriptors / 16, 2);

    ngx_atp_ledgers[NGX_ATP_CLIENT_MEMORY].limit = memory;
    ngx_atp_ledgers[NGX_ATP_TURN_MEMORY].limit = memory;
    ngx_atp_ledgers[NGX_ATP_BODY_MEMORY].limit = memory;
    ngx_atp_ledgers[NGX_ATP_REDIS_READS].limit = NGX_ATP_MAX_READS;

    ngx_atp_account_limit_connections();
}


/* work goes on even if a large Redis Cluster takes all that there is */

static void
ngx_atp_account_limit_connections(void)
{
    size_t      limit;
    ngx_uint_t  n;

    limit = ngx_atp_connections
            - ngx_min(ngx_atp_redis_connections, ngx_atp_connections * 3 / 4);

    ngx_atp_ledgers[NGX_ATP_INBOUND].limit = limit;
    ngx_atp_ledgers[NGX_ATP_OUTBOUND].limit = limit;
    ngx_atp_ledgers[NGX_ATP_TURNS].limit = limit;

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ngx_atp_gauges->account[n].limit = ngx_atp_account_most(n);
    }
}


void
ngx_atp_account_redis_opened(void)
{
    ngx_atp_redis_connections++;
    ngx_atp_account_limit_connections();
}


void
ngx_atp_account_redis_closed(void)
{
    ngx_atp_redis_connections--;
    ngx_atp_account_limit_connections();
}


void
ngx_atp_ticket_init(ngx_atp_ticket_t *ticket, ngx_atp_resource_e resource,
    ngx_atp_ticket_handler_pt handler, void *data)
{
    ngx_memzero(ticket, sizeof(ngx_atp_ticket_t));

    ticket->resource = resource;
    ticket->handler = handler;
    ticket->data = data;
}


ngx_atp_ticket_t *
ngx_atp_ticket_create(ngx_pool_t *pool, ngx_atp_resource_e resource,
    ngx_atp_ticket_handler_pt handler, void *data)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_ticket_t));
    if (cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_ticket_cleanup;

    ngx_atp_ticket_init(cln->data, resource, handler, data);

    return cln->data;
}


static void
ngx_atp_ticket_cleanup(void *data)
{
    ngx_atp_account_release(data);
}


ngx_int_t
ngx_atp_account_try(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount)
{
    ngx_atp_ticket_t  *ahead;

    amount = ngx_atp_account_prepare(ticket, user, amount);
    ahead = ngx_atp_account_ahead(ticket, amount);

    /* one that is ahead and fits is held up only by the pace */

    if (!ngx_atp_account_fits(ticket, amount)
        || (ahead && !ngx_atp_account_fits(ahead, ahead->wanted)))
    {
        ngx_atp_account_release(ticket);
        return NGX_DECLINED;
    }

    ngx_atp_account_set(ticket, amount, 0);

    return NGX_OK;
}


ngx_int_t
ngx_atp_account_take(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount)
{
    ngx_uint_t         n;
    ngx_atp_ledger_t  *ledger;

    ledger = ngx_atp_ledger(ticket);
    amount = ngx_atp_account_prepare(ticket, user, amount);

    if (ngx_atp_account_pass != ngx_current_msec) {
        ngx_atp_account_pass = ngx_current_msec;

        for (n = 0; n < NGX_ATP_RESOURCES; n++) {
            ngx_atp_account_next_pass(&ngx_atp_ledgers[n]);
        }
    }

    if (ledger->pace < NGX_ATP_PACE
        && ngx_queue_empty(&ticket->share->waiting)
        && ngx_atp_account_ahead(ticket, amount) == NULL
        && ngx_atp_account_fits(ticket, amount))
    {
        ledger->pace += ngx_atp_account_cost(amount);
        ngx_atp_account_set(ticket, amount, 0);

        return NGX_OK;
    }

    ngx_log_debug3(NGX_LOG_DEBUG_HTTP, ngx_cycle->log, 0,
                   "atp: \"%V\" waits for %uz %s", &ticket->share->node.str,
                   amount, ngx_atp_account_name(ticket->resource));

    ngx_atp_account_set(ticket, 0, amount);
    ngx_post_event(&ngx_atp_account_event, &ngx_posted_next_events);

    return NGX_AGAIN;
}


void
ngx_atp_account_charge(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount)
{
    amount = ngx_atp_account_prepare(ticket, user, amount);

    ngx_atp_account_set(ticket, amount, 0);
}


void
ngx_atp_account_grow(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount)
{
    if (amount >= ticket->held + NGX_ATP_GROWTH_STEP) {
        ngx_atp_account_charge(ticket, user, amount);
    }
}


void
ngx_atp_account_release(ngx_atp_ticket_t *ticket)
{
    ngx_atp_share_t   *share;
    ngx_atp_ledger_t  *ledger;

    share = ticket->share;

    if (share == NULL) {
        return;
    }

    ledger = ngx_atp_ledger(ticket);

    ngx_atp_account_set(ticket, 0, 0);
    ticket->share = NULL;

    if (share != &ledger->own && share->held == 0
        && ngx_queue_empty(&share->waiting))
    {
        ngx_rbtree_delete(&ledger->shares, &share->node.node);
        ngx_free(share);
    }
}


/* ties the ticket to the user's share; returns what the amount counts as */

static size_t
ngx_atp_account_prepare(ngx_atp_ticket_t *ticket, const ngx_str_t *user,
    size_t amount)
{
    size_t  half;

    ngx_atp_account_release(ticket);

    ticket->share = ngx_atp_account_share(ngx_atp_ledger(ticket), user);

    half = ngx_atp_account_most(ticket->resource) / 2;
    amount = ngx_min(amount, half);

    /* a share is freed once it holds nothing, so no ticket may hold 0 */

    return ngx_max(amount, 1);
}


/* out of memory, it is the module's own, so that nobody has to fail here */

static ngx_atp_share_t *
ngx_atp_account_share(ngx_atp_ledger_t *ledger, const ngx_str_t *user)
{
    uint32_t          hash;
    ngx_str_t         name;
    ngx_atp_share_t  *share;

    if (user == NULL) {
        return &ledger->own;
    }

    name.data = user->data;
    name.len = ngx_min(user->len, NGX_ATP_MAX_SHARE_NAME);

    hash = ngx_crc32_short(name.data, name.len);

    share = (ngx_atp_share_t *) ngx_str_rbtree_lookup(&ledger->shares, &name,
                                                      hash);
    if (share) {
        return share;
    }

    share = ngx_calloc(sizeof(ngx_atp_share_t), ngx_cycle->log);
    if (share == NULL) {
        return &ledger->own;
    }

    if (name.len) {
        ngx_memcpy(share->name, name.data, name.len);
    }

    share->node.str.data = share->name;
    share->node.str.len = name.len;
    share->node.node.key = hash;

    ngx_queue_init(&share->waiting);
    ngx_rbtree_insert(&ledger->shares, &share->node.node);

    return share;
}


/* what the resource may come to while its rivals use nothing */

static size_t
ngx_atp_account_most(ngx_atp_resource_e resource)
{
    size_t      limit, most;
    ngx_uint_t  n;

    limit = ngx_atp_ledgers[resource].limit;
    most = limit;

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        if (ngx_atp_resources[resource].rivals & ngx_atp_bit(n)) {
            most -= limit / NGX_ATP_FLOOR;
        }
    }

    return most;
}


static size_t
ngx_atp_account_room(ngx_atp_resource_e resource)
{
    size_t      limit, taken;
    ngx_uint_t  n;

    limit = ngx_atp_ledgers[resource].limit;
    taken = 0;

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        if (ngx_atp_resources[resource].rivals & ngx_atp_bit(n)) {
            taken += ngx_max(ngx_atp_ledgers[n].used, limit / NGX_ATP_FLOOR);
        }
    }

    /* what is charged to the rivals does not eat into its own eighth */

    taken = ngx_min(taken, limit - limit / NGX_ATP_FLOOR);
    taken += ngx_atp_ledgers[resource].used;

    return limit - ngx_min(taken, limit);
}


/* the other sites may take more than is kept for them, and then come first */

static ngx_flag_t
ngx_atp_account_crowded(ngx_atp_resource_e resource)
{
    ngx_uint_t  yields = ngx_atp_resources[resource].yields;

    return yields
           && ngx_cycle->free_connection_n + ngx_cycle->reusable_connections_n
              < ngx_cycle->connection_n / yields;
}


/*
 * The module's own requests get a few connections even if none is free: those
 * who hold all the others may be waiting for one of them, such as for a token.
 */

static ngx_flag_t
ngx_atp_account_entitled(ngx_atp_ticket_t *ticket, size_t amount)
{
    ngx_atp_ledger_t  *ledger = ngx_atp_ledger(ticket);

    return ticket->resource == NGX_ATP_OUTBOUND
           && ticket->share == &ledger->own
           && ledger->own.held + amount <= 1 + ledger->limit / 32;
}


static ngx_flag_t
ngx_atp_account_fits(ngx_atp_ticket_t *ticket, size_t amount)
{
    size_t  room, held;

    if (ngx_atp_account_crowded(ticket->resource)) {
        return 0;
    }

    /* one at a time always goes, or rivals that wait for it would never end */

    if (ngx_atp_ledger(ticket)->used == 0
        || ngx_atp_account_entitled(ticket, amount))
    {
        return 1;
    }

    room = ngx_atp_account_room(ticket->resource);
    held = ticket->share->held;

    if (amount > room) {
        return 0;
    }

    if (held == 0) {
        return 1;
    }

    room -= amount;

    return held + amount <= NGX_ATP_SHARE_FACTOR * room
           && room >= ngx_atp_account_reserve(ticket->resource);
}


/* the lower, the earlier in the line */

static size_t
ngx_atp_account_rank(ngx_atp_ticket_t *ticket, size_t amount)
{
    if (ngx_atp_account_entitled(ticket, amount)) {
        return 0;
    }

    return ticket->share->held + amount;
}


static ngx_atp_ticket_t *
ngx_atp_account_first(ngx_atp_ledger_t *ledger)
{
    ngx_atp_share_t    *share;
    ngx_rbtree_node_t  *place;

    if (ledger->waiting == 0) {
        return NULL;
    }

    place = ngx_rbtree_min(ledger->line.root, ledger->line.sentinel);
    share = ngx_rbtree_data(place, ngx_atp_share_t, place);

    return ngx_atp_share_first(share);
}


/* the first in the line, if a ticket for this amount would stand behind it */

static ngx_atp_ticket_t *
ngx_atp_account_ahead(ngx_atp_ticket_t *ticket, size_t amount)
{
    ngx_atp_ticket_t  *first;

    first = ngx_atp_account_first(ngx_atp_ledger(ticket));

    if (first
        && first->share->place.key <= ngx_atp_account_rank(ticket, amount))
    {
        return first;
    }

    return NULL;
}


/* the one place that changes what a ticket holds and waits for */

static void
ngx_atp_account_set(ngx_atp_ticket_t *ticket, size_t held, size_t wanted)
{
    ngx_uint_t         n;
    ngx_flag_t         freed;
    ngx_atp_share_t   *share;
    ngx_atp_ledger_t  *ledger;
    ngx_atp_ticket_t  *first;

    ledger = ngx_atp_ledger(ticket);
    share = ticket->share;
    freed = held < ticket->held || (ticket->wanted && held == 0);

    if (!ngx_queue_empty(&share->waiting)) {
        ngx_rbtree_delete(&ledger->line, &share->place);
    }

    if (ticket->wanted) {
        ngx_queue_remove(&ticket->queue);
        ledger->waiting--;
    }

    if (wanted) {
        ngx_queue_insert_tail(&share->waiting, &ticket->queue);
        ledger->waiting++;
    }

    share->held = share->held - ticket->held + held;
    ledger->used = ledger->used - ticket->held + held;

    ticket->held = held;
    ticket->wanted = wanted;

    if (!ngx_queue_empty(&share->waiting)) {
        first = ngx_atp_share_first(share);

        share->place.key = ngx_atp_account_rank(first, first->wanted);
        ngx_rbtree_insert(&ledger->line, &share->place);
    }

    ngx_atp_gauges->account[ticket->resource].used = ledger->used;
    ngx_atp_gauges->account[ticket->resource].waiting = ledger->waiting;

    for (n = 0; freed && n < NGX_ATP_RESOURCES; n++) {
        if (ngx_atp_ledgers[n].waiting) {
            ngx_post_event(&ngx_atp_account_event, &ngx_posted_next_events);
        }
    }

    ngx_atp_account_watch_memory();
}


/*
 * If the first in a line does not fit, nobody behind it is served: a large
 * amount would otherwise wait for ever behind a heavier user's small ones.
 */

static void
ngx_atp_account_serve(ngx_event_t *ev)
{
    ngx_uint_t         n;
    ngx_atp_ledger_t  *ledger;
    ngx_atp_ticket_t  *ticket;

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ledger = &ngx_atp_ledgers[n];
        ngx_atp_account_next_pass(ledger);

        while ((ticket = ngx_atp_account_first(ledger))) {

            if (ngx_atp_account_crowded(n)) {
                ngx_add_timer(ev, NGX_ATP_CROWDED_POLL);
                break;
            }

            if (!ngx_atp_account_fits(ticket, ticket->wanted)) {
                break;
            }

            if (ledger->pace >= NGX_ATP_PACE) {
                ngx_post_event(ev, &ngx_posted_next_events);
                break;
            }

            ledger->pace += ngx_atp_account_cost(ticket->wanted);

            ngx_atp_account_set(ticket, ticket->wanted, 0);
            ticket->handler(ticket);
        }
    }

    while (ngx_atp_account_cache.size
           && ngx_atp_account_memory()
              > ngx_atp_ledgers[NGX_ATP_BODY_MEMORY].limit)
    {
        ngx_atp_account_cache.shrink();
    }
}


static size_t
ngx_atp_account_memory(void)
{
    return ngx_atp_ledgers[NGX_ATP_CLIENT_MEMORY].used
           + ngx_atp_ledgers[NGX_ATP_TURN_MEMORY].used
           + ngx_atp_ledgers[NGX_ATP_BODY_MEMORY].used
           + ngx_atp_account_cache.size;
}


static void
ngx_atp_account_watch_memory(void)
{
    size_t  memory;

    memory = ngx_atp_account_memory();

    if (ngx_atp_account_cache.size
        && memory > ngx_atp_ledgers[NGX_ATP_BODY_MEMORY].limit)
    {
        ngx_post_event(&ngx_atp_account_event, &ngx_posted_next_events);
    }

    ngx_atp_memory_peak = ngx_max(ngx_atp_memory_peak, memory);

    if (ngx_atp_memory_peak - memory >= NGX_ATP_TRIM_SIZE
        && !ngx_atp_trim_timer.timer_set)
    {
        ngx_add_timer(&ngx_atp_trim_timer, NGX_ATP_TRIM_DELAY);
    }
}


/*
 * glibc keeps what is freed in the middle of its heap until it is asked.
 * This can go when free() gives such pages back by itself.
 */

static void
ngx_atp_account_trim(ngx_event_t *ev)
{
    ngx_atp_memory_peak = ngx_atp_account_memory();

#ifdef __GLIBC__
    (void) malloc_trim(0);
#endif
}


ngx_flag_t
ngx_atp_account_ample(ngx_atp_resource_e resource)
{
    size_t  half = ngx_atp_account_most(resource) / 2;

    return ngx_atp_ledgers[resource].waiting == 0
           && ngx_atp_account_room(resource) > half
           && !ngx_atp_account_crowded(resource);
}


ngx_flag_t
ngx_atp_account_awaited(ngx_atp_resource_e resource)
{
    return ngx_atp_ledgers[resource].waiting != 0;
}


ngx_flag_t
ngx_atp_account_exceeded(ngx_atp_ticket_t *ticket)
{
    size_t  room;

    /* alone in the worker, it would only be let in again */

    if (ticket->held == 0 || ticket->held == ngx_atp_ledger(ticket)->used) {
        return 0;
    }

    room = ngx_atp_account_room(ticket->resource);

    return ticket->share->held > 2 * (room * NGX_ATP_SHARE_FACTOR);
}


size_t
ngx_atp_account_held_by_user(ngx_atp_ticket_t *ticket)
{
    return ticket->share ? ticket->share->held : 0;
}


ngx_uint_t
ngx_atp_account_spare_sockets(void)
{
    return ngx_atp_spare_sockets;
}


const char *
ngx_atp_account_name(ngx_atp_resource_e resource)
{
    return ngx_atp_resources[resource].name;
}
