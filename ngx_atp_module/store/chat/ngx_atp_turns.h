
/*
 * The running turn of a chat: its acceptance, its lease and its commits.
 */


#ifndef _NGX_ATP_TURNS_H_INCLUDED_
#define _NGX_ATP_TURNS_H_INCLUDED_


#include "store/chat/ngx_atp_batch.h"
#include "store/ngx_atp_store.h"


typedef struct {
    ngx_atp_id_t   user;
    ngx_atp_id_t   chat;
    ngx_atp_id_t   turn;
    ngx_atp_id_t   retry_of;      /* or empty */

    /* a repeat of the key with another fingerprint is a CONFLICT */
    ngx_str_t      key;
    ngx_str_t      fingerprint;

    ngx_str_t      terms;
    ngx_str_t      record;
    ngx_str_t      entry;
    time_t         chat_ttl;
} ngx_atp_acceptance_t;


typedef struct {
    ngx_atp_id_t   chat;
    ngx_atp_id_t   token;
    ngx_msec_t     time;
    int64_t        inbox_read;

    int64_t        seq;           /* after the latest commit; 0: not known */

    /* store/chat/ngx_atp_tail.h */
    ngx_uint_t     tail;          /* the commit that opened it; 0: none */
    ngx_uint_t     tail_count;
    size_t         tail_size;
} ngx_atp_lease_t;


/* the values of ngx_atp_turn_check() */
enum {
    NGX_ATP_CHECK_WORKSPACE = 0,
    NGX_ATP_CHECK_TEAM,
    NGX_ATP_CHECK_TURN,           /* this and the next: if REPEATED */
    NGX_ATP_CHECK_SEQ,
    NGX_ATP_CHECK_LAST_RECORD,    /* this and the next: for a retry */
    NGX_ATP_CHECK_LAST_TERMS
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


void ngx_atp_turn_check(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn);

/* OK or REPEATED give the turn's id and the seq of its first event */
void ngx_atp_turn_accept(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn);

/* BUSY if a worker has it; otherwise it is next due after "postpone" */
void ngx_atp_turn_measure(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    ngx_msec_t postpone);

/* FULL if the turn is larger than "size" */
void ngx_atp_turn_claim(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    size_t size);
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
