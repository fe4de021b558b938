
/*
 * The inbox of a chat's running turn: cancels, steers and answers on their
 * way to the worker that holds it.
 */


#ifndef _NGX_ATP_INBOXES_H_INCLUDED_
#define _NGX_ATP_INBOXES_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* what a letter adds to its chat: it is in the inbox, journal and log */
#define ngx_atp_letter_storage(letter)  (3 * (letter)->entry.len)


typedef struct {
    ngx_atp_id_t   chat;
    ngx_atp_id_t   turn;          /* empty: whichever is running */
    ngx_str_t      entry;         /* an object that begins with its "kind" */
    ngx_str_t      request;       /* the one that it answers, or empty */
    ngx_flag_t     expires;       /* that request */
    ngx_str_t      key;           /* as for an acceptance, or empty */

    /*
     * It is FULL if the turn has had this many of its kind; answers always
     * fit.  An occurrence is BUSY if the turn has had a cancel.
     */
    ngx_int_t      limit;
} ngx_atp_letter_t;


/* the values of ngx_atp_inbox_check() */
enum {
    NGX_ATP_INBOX_TEAM = 0,
    NGX_ATP_INBOX_TURN,
    NGX_ATP_INBOX_REQUEST,
    NGX_ATP_INBOX_REQUEST_END,    /* "resolved", "expired" or empty */
    NGX_ATP_INBOX_TERMS           /* of the running turn, if asked for */
};


/* "request" may be NULL */
void ngx_atp_inbox_check(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *request, ngx_flag_t with_terms);

/* the same, but the reply waits until the replicas have all that it tells of */
void ngx_atp_inbox_check_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *request, ngx_flag_t with_terms);

/* gives whether a worker holds the turn; IDLE if that turn is over */
void ngx_atp_inbox_push(ngx_atp_op_t *op, const ngx_atp_letter_t *letter);

/* gives the id of a source's open "settings" or "sign_in"; or MISSING */
void ngx_atp_inbox_find(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const char *asks, const ngx_str_t *source);


#endif /* _NGX_ATP_INBOXES_H_INCLUDED_ */
