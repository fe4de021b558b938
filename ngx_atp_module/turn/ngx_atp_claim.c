
#include "turn/ngx_atp_claim.h"
#include "net/ngx_atp_account.h"
#include "turn/ngx_atp_lease.h"


/* while there is ample room, a turn up to this size is claimed unmeasured */
#define NGX_ATP_SMALL_TURN      (64 * 1024)

/* the least growth that is worth counting */
#define NGX_ATP_GROWTH          (16 * 1024)

/* how long the sweeps pass over a turn that waits: at first, and at most */
#define NGX_ATP_FIRST_POSTPONE  1000
#define NGX_ATP_LAST_POSTPONE   4000

/* further turns get no place in the line, and are found again by a sweep */
#define NGX_ATP_MAX_CANDIDATES  4096


/* what a turn takes, in the order in which it is taken */

typedef enum {
    NGX_ATP_NEED_PLACE = 0,
    NGX_ATP_NEED_MEMORY,
    NGX_ATP_NEED_READ,                 /* until the claim's reply has come */
    NGX_ATP_NEEDS
} ngx_atp_need_e;


/* a turn that this worker means to claim; it lives in the pool of its "op" */

typedef struct {
    ngx_str_node_t     node;           /* by chat */
    ngx_atp_id_t       chat;
    ngx_atp_id_t       user;           /* empty: the module's own share */
    size_t             size;

    ngx_atp_op_t      *op;
    ngx_msec_t         postpone;
    ngx_flag_t         to_offer;
    ngx_flag_t         in_line;
    ngx_atp_ticket_t  *tickets[NGX_ATP_NEEDS];
} ngx_atp_candidate_t;


struct ngx_atp_turn_room_s {
    ngx_atp_ticket_t  *tickets[NGX_ATP_NEEDS];
    size_t             fixed_size;     /* of the terms and the history */
    size_t             claimed;        /* the journal's size at the claim */
    size_t             counted;        /* and at the latest count */
};


static ngx_atp_candidate_t *ngx_atp_claim_find(const ngx_atp_id_t *chat);
static ngx_atp_candidate_t *ngx_atp_claim_create(const ngx_atp_id_t *chat);
static void ngx_atp_claim_cleanup(void *data);
static ngx_int_t ngx_atp_claim_create_tickets(ngx_atp_ticket_t **tickets,
    ngx_pool_t *pool, ngx_atp_candidate_t *candidate);
static size_t ngx_atp_claim_amount(ngx_atp_need_e need, size_t size);
static void ngx_atp_claim_measured(ngx_atp_op_t *op);
static void ngx_atp_claim_granted(ngx_atp_ticket_t *ticket);
static void ngx_atp_claim_advance(ngx_atp_candidate_t *candidate);
static ngx_int_t ngx_atp_claim_take(ngx_atp_candidate_t *candidate,
    ngx_atp_need_e need);
static void ngx_atp_claim_count(ngx_atp_turn_t *turn);


#define ngx_atp_claim_user(candidate)                                         \
    ((candidate)->user.len ? ngx_atp_id_str(&(candidate)->user) : NULL)


static const ngx_atp_resource_e  ngx_atp_needs[NGX_ATP_NEEDS] = {
    [NGX_ATP_NEED_PLACE] = NGX_ATP_TURNS,
    [NGX_ATP_NEED_MEMORY] = NGX_ATP_TURN_MEMORY,
    [NGX_ATP_NEED_READ] = NGX_ATP_REDIS_READS
};

static ngx_rbtree_t       ngx_atp_candidates;
static ngx_rbtree_node_t  ngx_atp_candidates_sentinel;
static ngx_uint_t         ngx_atp_ncandidates;


void
ngx_atp_claim_init_worker(void)
{
    ngx_rbtree_init(&ngx_atp_candidates, &ngx_atp_candidates_sentinel,
                    ngx_str_rbtree_insert_value);
}


ngx_int_t
ngx_atp_claim_start(const ngx_atp_id_t *chat, ngx_flag_t news)
{
    ngx_atp_candidate_t  *candidate;

    if (ngx_atp_claim_unmeasured(chat)) {
        return ngx_atp_lease_take(chat, NULL, NGX_ATP_SMALL_TURN);
    }

    candidate = ngx_atp_claim_find(chat);

    if (candidate == NULL) {
        candidate = ngx_atp_claim_create(chat);
        if (candidate == NULL) {
            return NGX_ERROR;
        }

    } else if (candidate->op->pending && !news) {
        return NGX_OK;

    } else {
        candidate->postpone = ngx_min(2 * candidate->postpone,
                                      NGX_ATP_LAST_POSTPONE);
    }

    candidate->to_offer |= news;

    ngx_atp_turn_measure(candidate->op, chat, candidate->postpone);

    return NGX_OK;
}


void
ngx_atp_claim_measure(const ngx_atp_id_t *chat)
{
    ngx_atp_candidate_t  *candidate;

    candidate = ngx_atp_claim_find(chat) ? NULL : ngx_atp_claim_create(chat);

    if (candidate) {
        ngx_atp_turn_measure(candidate->op, chat, candidate->postpone);
    }
}


static ngx_atp_candidate_t *
ngx_atp_claim_find(const ngx_atp_id_t *chat)
{
    ngx_str_t  *name = ngx_atp_id_str(chat);

    return (ngx_atp_candidate_t *)
               ngx_str_rbtree_lookup(&ngx_atp_candidates, name,
                                     ngx_crc32_short(name->data, name->len));
}


static ngx_atp_candidate_t *
ngx_atp_claim_create(const ngx_atp_id_t *chat)
{
    ngx_atp_op_t         *op;
    ngx_pool_cleanup_t   *cln;
    ngx_atp_candidate_t  *candidate;

    op = ngx_atp_op_detached(ngx_atp_claim_measured,
                             sizeof(ngx_atp_candidate_t));
    if (op == NULL) {
        return NULL;
    }

    candidate = op->data;
    cln = ngx_pool_cleanup_add(op->pool, 0);

    if (cln == NULL
        || ngx_atp_claim_create_tickets(candidate->tickets, op->pool, candidate)
           != NGX_OK)
    {
        ngx_destroy_pool(op->pool);
        return NULL;
    }

    cln->handler = ngx_atp_claim_cleanup;
    cln->data = candidate;

    candidate->chat = *chat;
    candidate->op = op;
    candidate->postpone = NGX_ATP_FIRST_POSTPONE;

    candidate->node.str = *ngx_atp_id_str(&candidate->chat);
    candidate->node.node.key = ngx_crc32_short(candidate->node.str.data,
                                               candidate->node.str.len);

    ngx_rbtree_insert(&ngx_atp_candidates, &candidate->node.node);
    ngx_atp_ncandidates++;

    return candidate;
}


static void
ngx_atp_claim_cleanup(void *data)
{
    ngx_atp_candidate_t  *candidate = data;

    ngx_rbtree_delete(&ngx_atp_candidates, &candidate->node.node);
    ngx_atp_ncandidates--;
}


static ngx_int_t
ngx_atp_claim_create_tickets(ngx_atp_ticket_t **tickets, ngx_pool_t *pool,
    ngx_atp_candidate_t *candidate)
{
    ngx_uint_t  need;

    for (need = 0; need < NGX_ATP_NEEDS; need++) {
        tickets[need] = ngx_atp_ticket_create(pool, ngx_atp_needs[need],
                                              ngx_atp_claim_granted, candidate);
        if (tickets[need] == NULL) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static size_t
ngx_atp_claim_amount(ngx_atp_need_e need, size_t size)
{
    switch (need) {

    case NGX_ATP_NEED_PLACE:
        return 1;

    case NGX_ATP_NEED_MEMORY:

        /* parsed, and once more in a commit; and what every turn has */

        return 2 * size + 32 * 1024;

    default:
        return size;
    }
}


size_t
ngx_atp_claim_unmeasured(const ngx_atp_id_t *chat)
{
    ngx_uint_t  need;

    for (need = 0; need < NGX_ATP_NEEDS; need++) {
        if (!ngx_atp_account_ample(ngx_atp_needs[need])) {
            return 0;
        }
    }

    return ngx_atp_claim_find(chat) ? 0 : NGX_ATP_SMALL_TURN;
}


static void
ngx_atp_claim_measured(ngx_atp_op_t *op)
{
    ngx_uint_t            need;
    ngx_atp_id_t          user;
    ngx_atp_candidate_t  *candidate;

    candidate = op->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE && candidate->in_line) {
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_destroy_pool(op->pool);
        return;
    }

    /* a cancelled turn ends at once, so it need not wait behind its user's */

    if (ngx_atp_op_number(op, NGX_ATP_MEASURE_CANCELLED)
        || ngx_atp_id_parse(&user, "prj_",
                            ngx_atp_op_value(op, NGX_ATP_MEASURE_USER))
           != NGX_OK)
    {
        user.len = 0;
    }

    if (candidate->in_line && ngx_atp_id_equal(&user, &candidate->user)) {
        return;
    }

    for (need = 0; need < NGX_ATP_NEEDS; need++) {
        ngx_atp_account_release(candidate->tickets[need]);
    }

    candidate->user = user;
    candidate->size = ngx_atp_op_number(op, NGX_ATP_MEASURE_SIZE);
    candidate->in_line = 1;

    ngx_atp_claim_advance(candidate);
}


static void
ngx_atp_claim_granted(ngx_atp_ticket_t *ticket)
{
    ngx_atp_claim_advance(ticket->data);
}


static void
ngx_atp_claim_advance(ngx_atp_candidate_t *candidate)
{
    ngx_int_t   rc;
    ngx_uint_t  need;

    rc = NGX_OK;

    for (need = 0; need < NGX_ATP_NEEDS && rc == NGX_OK; need++) {
        rc = ngx_atp_claim_take(candidate, need);
    }

    if (rc == NGX_AGAIN) {
        return;
    }

    if (rc == NGX_OK
        && ngx_atp_lease_take(&candidate->chat, ngx_atp_claim_user(candidate),
                              candidate->size)
           == NGX_DECLINED)
    {
        ngx_atp_turn_offer(&candidate->chat);
    }

    ngx_destroy_pool(candidate->op->pool);
}


/* NGX_DECLINED: it does not fit, and the line is full */

static ngx_int_t
ngx_atp_claim_take(ngx_atp_candidate_t *candidate, ngx_atp_need_e need)
{
    size_t             amount;
    ngx_str_t         *user;
    ngx_atp_ticket_t  *ticket;

    ticket = candidate->tickets[need];
    user = ngx_atp_claim_user(candidate);
    amount = ngx_atp_claim_amount(need, candidate->size);

    if (ticket->held) {
        return NGX_OK;
    }

    /* this wait is short, and it paces a burst of claims */

    if (need == NGX_ATP_NEED_READ) {
        return ngx_atp_account_take(ticket, user, amount);
    }

    if (ngx_atp_account_try(ticket, user, amount) == NGX_OK) {
        return NGX_OK;
    }

    if (candidate->to_offer) {
        candidate->to_offer = 0;
        ngx_atp_turn_offer(&candidate->chat);
    }

    if (ngx_atp_ncandidates > NGX_ATP_MAX_CANDIDATES) {
        return NGX_DECLINED;
    }

    return ngx_atp_account_take(ticket, user, amount);
}


ngx_int_t
ngx_atp_claim_hold(ngx_atp_turn_t *turn, const ngx_str_t *user, size_t size)
{
    ngx_uint_t            need;
    ngx_atp_turn_room_t  *room;

    room = ngx_pcalloc(turn->pool, sizeof(ngx_atp_turn_room_t));

    if (room == NULL
        || ngx_atp_claim_create_tickets(room->tickets, turn->pool, NULL)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    for (need = 0; need < NGX_ATP_NEEDS; need++) {
        ngx_atp_account_charge(room->tickets[need], user,
                               ngx_atp_claim_amount(need, size));
    }

    turn->room = room;

    return NGX_OK;
}


void
ngx_atp_claim_settle(ngx_atp_turn_t *turn, size_t terms_size)
{
    ngx_atp_turn_room_t  *room = turn->room;

    room->fixed_size = terms_size + turn->history_size;
    room->claimed = turn->state.journal_size;

    ngx_atp_account_release(room->tickets[NGX_ATP_NEED_READ]);
    ngx_atp_account_charge(room->tickets[NGX_ATP_NEED_PLACE],
                           ngx_atp_id_str(&turn->user), 1);

    ngx_atp_claim_count(turn);
}


void
ngx_atp_claim_recount(ngx_atp_turn_t *turn)
{
    if (turn->state.journal_size > turn->room->counted + NGX_ATP_GROWTH) {
        ngx_atp_claim_count(turn);
    }
}


static void
ngx_atp_claim_count(ngx_atp_turn_t *turn)
{
    size_t                amount;
    ngx_atp_turn_room_t  *room;

    room = turn->room;
    room->counted = turn->state.journal_size;

    amount = ngx_atp_claim_amount(NGX_ATP_NEED_MEMORY,
                                  room->fixed_size + room->counted);

    ngx_atp_account_charge(room->tickets[NGX_ATP_NEED_MEMORY],
                           ngx_atp_id_str(&turn->user), amount);
}


/* only after some growth, so that each claim takes the turn further */

ngx_flag_t
ngx_atp_claim_outgrown(ngx_atp_turn_t *turn)
{
    ngx_atp_turn_room_t  *room = turn->room;

    return room->counted > room->claimed
           && ngx_atp_account_exceeded(room->tickets[NGX_ATP_NEED_MEMORY]);
}
