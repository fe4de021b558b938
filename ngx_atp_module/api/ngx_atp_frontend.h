
/*
 * A front end is a client protocol.  It has routes of its own, which start
 * turns with ngx_atp_request_admission.h and follow them with
 * ngx_atp_stream.h.  This structure is the rest: what its clients are sent.
 *
 * A front end is a constant.  Its functions only append to a buffer, whose
 * failure the caller checks.
 */


#ifndef _NGX_ATP_FRONTEND_H_INCLUDED_
#define _NGX_ATP_FRONTEND_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "store/log/ngx_atp_entry.h"


typedef struct {
    ngx_atp_error_t   error;
    ngx_str_t         message;
    const char       *field;          /* or NULL */
    const char       *content_type;   /* of the body; JSON unless changed */
} ngx_atp_refusal_t;


struct ngx_atp_frontend_s {

    /* the paths under a location that are this front end's */
    ngx_str_t         prefix;

    /*
     * Appends what the client is sent for one event, which may be nothing.
     * "reader" is the state that the stream was opened with.  NGX_DONE says
     * that a stream of one turn ends with this event.
     */
    ngx_int_t       (*frame)(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
                             int64_t seq, const ngx_atp_entry_t *entry,
                             void *reader);

    /* appends what keeps an idle stream open */
    void            (*ping)(ngx_atp_buf_t *out, const ngx_atp_id_t *chat);

    /* writes the body to "rq->out", and may change the status and the type */
    void            (*error)(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal);

    /* appends an error, for a stream that ends before its turn; or is NULL */
    void            (*broken)(ngx_atp_buf_t *out, void *reader);
};


/* defined in worker/; the last has the empty prefix, which fits any path */
extern const ngx_atp_frontend_t *const  ngx_atp_frontends[];


#endif /* _NGX_ATP_FRONTEND_H_INCLUDED_ */
