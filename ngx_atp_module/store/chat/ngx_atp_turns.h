
/*
 * The running turn of a chat: its acceptance, its lease and its commits.
 */


#ifndef _NGX_ATP_TURNS_H_INCLUDED_
#define _NGX_ATP_TURNS_H_INCLUDED_


#include "store/log/ngx_atp_batch.h"
#include "store/ngx_atp_store.h"


/* what becomes of a message while a turn runs */

typedef enum {
    NGX_ATP_IF_BUSY_REJECT = 0,
    NGX_ATP_IF_BUSY_QUEUE,
    NGX_ATP_IF_BUSY_INTERRUPT
} ngx_atp_if_busy_e;


typedef struct {
    ngx_atp_id_t       user;
    ngx_atp_id_t       chat;
    ngx_atp_id_t       turn;
    ngx_atp_id_t       retry_of;      /* or empty */
    ngx_atp_id_t       replaces;      /* or empty */
    ngx_atp_if_busy_e  if_busy;

    /* a repeat of the key with another fingerprint is a CONFLICT */
    ngx_str_t          key;
    ngx_str_t          fingerprint;

    ngx_str_t          terms;
    ngx_str_t          record;
    ngx_str_t          entry;
    ngx_str_t          summary;       /* for the queue */
    time_t             chat_ttl;

    /* to claim the turn as well, if it is no larger than "room" */
    ngx_atp_id_t       token;         /* or empty */
    ngx_msec_t         lease_time;
    size_t             room;
} ngx_atp_acceptance_t;


typedef struct {
    ngx_atp_id_t   chat;
    ngx_atp_id_t   token;
    ngx_msec_t     time;
    int64_t        inbox_read;

    int64_t        seq;           /* after the latest commit; 0: not known */

    /* store/log/ngx_atp_tail.h */
    ngx_uint_t     tail;          /* the commit that opened it; 0: none */
    ngx_uint_t     tail_items;
    ngx_uint_t     tail_entries;
    size_t         tail_size;
    ngx_msec_t     appended;      /* when the latest item was confirmed */
} ngx_atp_lease_t;


/* the values of ngx_atp_turn_check() */
enum {
    NGX_ATP_CHECK_WORKSPACE = 0,
    NGX_ATP_CHECK_TEAM,
    NGX_ATP_CHECK_TURN,           /* this and the next: if REPEATED */
    NGX_ATP_CHECK_SEQ,
    NGX_ATP_CHECK_RUNNING,
    NGX_ATP_CHECK_RECORD,         /* of the turn to retry or replace */
    NGX_ATP_CHECK_LAST_TERMS      /* for a retry */
};


/* the values of ngx_atp_turn_accept(), if OK; if REPEATED, the first two */
enum {
    NGX_ATP_ACCEPT_TURN = 0,
    NGX_ATP_ACCEPT_SEQ,           /* its first event is this or a later one */
    NGX_ATP_ACCEPT_QUEUED,
    NGX_ATP_ACCEPT_CLAIM          /* a claim's whole reply, if it made one */
};


/* the values of ngx_atp_turn_measure() */
enum {
    NGX_ATP_MEASURE_USER = 0,
    NGX_ATP_MEASURE_SIZE,
    NGX_ATP_MEASURE_CANCELLED
};


/* the values of ngx_atp_turn_claim() */
enum {
    NGX_ATP_CLAIM_RECORD = 0,
    NGX_ATP_CLAIM_TERMS,
    NGX_ATP_CLAIM_CHAT_USAGE,
    NGX_ATP_CLAIM_TITLED,
    NGX_ATP_CLAIM_TAKEOVER,
    NGX_ATP_CLAIM_ORPHANED,
    NGX_ATP_CLAIM_DECLINED_FOR,
    NGX_ATP_CLAIM_RUNNING_TIME,

    /* sessions, history, journal and inbox: each a count, then its values */
    NGX_ATP_CLAIM_LISTS
};


/*
 * For both of these, FULL is the chat's queue.  After a CONFLICT over the turn
 * to replace, the place of the turn's id says why: "unknown", "replaced",
 * "unmarked" or "editing".
 */
void ngx_atp_turn_check(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn);
void ngx_atp_turn_accept(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn);

/* the first two values of a check; BUSY if it would take a check to know */
void ngx_atp_turn_peek(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *key);

/* takes a message out of the queue; CONFLICT if its turn has started */
void ngx_atp_turn_withdraw(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_id_t *turn);

/* BUSY if a worker has it; otherwise it is next due after "postpone" */
void ngx_atp_turn_measure(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    ngx_msec_t postpone);

/* FULL if the turn is larger than "size" */
void ngx_atp_turn_claim(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    size_t size);

/* ends "op" with the claim that an acceptance made; NGX_DECLINED: none */
ngx_int_t ngx_atp_turn_claimed(ngx_atp_op_t *op, ngx_atp_op_t *acceptance);

void ngx_atp_turn_offer(const ngx_atp_id_t *chat);

/* gives the unread entries of the inbox */
void ngx_atp_turn_renew(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    ngx_msec_t running_time);

/*
 * Gives the log's seq, then the unread entries; safe to repeat.  CONFLICT if
 * Redis has lost the commit before it.
 */
void ngx_atp_turn_commit(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    ngx_uint_t number, const ngx_atp_batch_t *batch);


#endif /* _NGX_ATP_TURNS_H_INCLUDED_ */
