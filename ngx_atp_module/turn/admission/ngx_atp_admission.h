
/*
 * Admission: deciding whether a message starts a turn, and freezing the
 * turn's terms, since whoever runs it has no request and no location.
 *
 * The caller owns the structure and its pool, and may destroy that at any
 * time.  The handler fires once, possibly before ngx_atp_admit() returns.
 */


#ifndef _NGX_ATP_ADMISSION_H_INCLUDED_
#define _NGX_ATP_ADMISSION_H_INCLUDED_


#include "net/ngx_atp_account.h"
#include "store/chat/ngx_atp_turns.h"
#include "store/ngx_atp_storage.h"
#include "turn/admission/ngx_atp_peek.h"
#include "turn/ngx_atp_terms.h"


typedef enum {
    NGX_ATP_ADMITTED = 0,
    NGX_ATP_REFUSED_BY_STORE,        /* see the operation's status */
    NGX_ATP_REFUSED_ELSEWHERE,       /* the chat is not served here */
    NGX_ATP_REFUSED_TEAM,
    NGX_ATP_REFUSED_LEAD,            /* a defined team's is not offered */
    NGX_ATP_REFUSED_TEAM_SIZE,
    NGX_ATP_REFUSED_MODEL,
    NGX_ATP_REFUSED_ATTACHMENT,      /* the chat has no such attachment */
    NGX_ATP_REFUSED_CONVERTING,      /* a document has no text yet */
    NGX_ATP_REFUSED_UNCONVERTED,     /* its conversion has failed */
    NGX_ATP_REFUSED_COMPLEX,         /* only a package could take it */
    NGX_ATP_REFUSED_LOAD,            /* the attachments are too large */
    NGX_ATP_REFUSED_RETRY,
    NGX_ATP_REFUSED_UNKNOWN_TURN,    /* these three: the turn to replace */
    NGX_ATP_REFUSED_REPLACED,
    NGX_ATP_REFUSED_REWIND,
    NGX_ATP_REFUSED_SECOND_EDIT,
    NGX_ATP_REFUSED_CHAT_QUEUE,
    NGX_ATP_REFUSED_KEY,
    NGX_ATP_REFUSED_STORAGE,
    NGX_ATP_REFUSED_BUDGET,
    NGX_ATP_REFUSED_QUEUE,
    NGX_ATP_REFUSED_INTERNAL
} ngx_atp_verdict_e;


typedef struct ngx_atp_admission_s  ngx_atp_admission_t;

struct ngx_atp_admission_s {
    ngx_pool_t             *pool;

    /*
     * The caller sets "grant" and, unless this is a retry, "request"; and
     * perhaps "traceparent", "tracestate", "occurrence" and "skipped".
     * Admission sets the rest.
     */
    ngx_atp_terms_t         terms;

    ngx_str_t               user_token;  /* from atp_user_token; or empty */
    off_t                   stored;      /* the bytes that the user has */

    /* another location has the callers and teams of the request's, and more */
    ngx_flag_t              outdone;

    size_t                  body_size;   /* has had its turn at Redis; or 0 */
    ngx_str_t              *attachment_ids;   /* a JSON array, or NULL */
    ngx_atp_json_t         *scenarios;        /* their names; may be NULL */

    /*
     * The message is that of "turn.replaces", with its files; and so are the
     * model and the time zone, unless the request has its own.
     */
    ngx_flag_t              regenerates;

    /*
     * The caller sets "chat"; perhaps "key" and "fingerprint"; and perhaps
     * either "retry_of", or "if_busy" and "replaces".
     */
    ngx_atp_acceptance_t    turn;

    /* or NULL; it is read before ngx_atp_admit() returns */
    const ngx_atp_peek_t   *peek;

    void                  (*handler)(ngx_atp_admission_t *admission);
    void                   *data;

    ngx_atp_verdict_e       verdict;
    int64_t                 seq;         /* no event of the turn is earlier */
    ngx_flag_t              oversized;        /* its files, for any model */
    ngx_flag_t              too_complex;      /* a document, to be converted */
    ngx_atp_op_t           *op;

    ngx_atp_ticket_t       *read;        /* for what it moves through Redis */
    ngx_atp_offer_t         offer;
    ngx_atp_storage_hold_t  storage;
    ngx_atp_json_t         *original;    /* the record to regenerate from */
    ngx_flag_t              running;     /* another turn, when it looked */
    ngx_flag_t              wants_slot;  /* its place is to be given back */
};


/* clears the structure, and gives the request its defaults */
void ngx_atp_admission_init(ngx_atp_admission_t *admission, ngx_pool_t *pool);

void ngx_atp_admit(ngx_atp_admission_t *admission);


#endif /* _NGX_ATP_ADMISSION_H_INCLUDED_ */
