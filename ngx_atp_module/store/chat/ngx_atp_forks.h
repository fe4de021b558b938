
/*
 * Making a chat a fork of another.  The fork gets copies of the history, of
 * the turns as a snapshot shows them, and of the files' records.  It borrows
 * the files' bytes from the chats that have them, its lenders.  A lender that
 * is deleted keeps those files until its last fork is deleted too.
 *
 * The steps are: read the source, begin, tell each lender, add the turns, and
 * finish.  Each is a CONFLICT once the destination is in use, or another fork
 * into it has begun.
 */


#ifndef _NGX_ATP_FORKS_H_INCLUDED_
#define _NGX_ATP_FORKS_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the values of ngx_atp_fork_read_source(); if refused, the first two */
enum {
    NGX_ATP_FORK_WORKSPACE = 0,
    NGX_ATP_FORK_TEAM,
    NGX_ATP_FORK_HISTORY,      /* if a CONFLICT: "unknown" or "unmarked" */
    NGX_ATP_FORK_TURNS,
    NGX_ATP_FORK_INHERITED,
    NGX_ATP_FORK_FILES
};


typedef struct {
    ngx_atp_id_t   user;
    ngx_atp_id_t   chat;       /* the destination */
    ngx_atp_id_t   id;         /* of this attempt */
    ngx_str_t      history;    /* these two as the source gave them */
    ngx_str_t      files;
    ngx_str_t      words;      /* its word list, for the last step */
} ngx_atp_fork_t;


typedef struct {
    ngx_atp_id_t   chat;
    int64_t        time;       /* of the latest file that it lends */
} ngx_atp_lender_t;


/* up to the end of "turn", or all of it if that is empty */
void ngx_atp_fork_read_source(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *source, const ngx_atp_id_t *turn);

void ngx_atp_fork_begin(ngx_atp_op_t *op, const ngx_atp_fork_t *fork);

/* adds what that has replied to an array of ngx_atp_lender_t */
ngx_int_t ngx_atp_fork_read_lenders(ngx_atp_op_t *op, ngx_array_t *lenders);

/* a "time" of 0 says that the fork has been deleted */
void ngx_atp_fork_tell_lender(ngx_atp_op_t *op, const ngx_atp_id_t *lender,
    const ngx_atp_id_t *fork, int64_t time);

/* a turn on each line, the latest first, older than the "added" so far */
void ngx_atp_fork_add_turns(ngx_atp_op_t *op, const ngx_atp_fork_t *fork,
    ngx_uint_t added, const ngx_str_t *lines);

/* after either, the destination's outbox is to be delivered */
void ngx_atp_fork_finish(ngx_atp_op_t *op, const ngx_atp_fork_t *fork);
void ngx_atp_fork_abandon(const ngx_atp_fork_t *fork);

/* gives an inherited turn; the oldest has the number 1 */
void ngx_atp_fork_read_turn(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t number);


#endif /* _NGX_ATP_FORKS_H_INCLUDED_ */
