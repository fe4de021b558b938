
/*
 * The location of atp_oauth_callback, which a browser visits twice: with an
 * invitation, from where it departs to the issuer, and on its return.
 * Each source has its own address there.
 *
 * A visit is its request's "data", and belongs to that request's pool.
 */


#ifndef _NGX_ATP_CALLBACK_H_INCLUDED_
#define _NGX_ATP_CALLBACK_H_INCLUDED_


#include "api/oauth/ngx_atp_sign_in_page.h"


typedef struct {
    ngx_atp_sign_in_t           sign_in;
    ngx_atp_id_t                user;
    ngx_str_t                   sealed;      /* the sign-in, as Redis has it */
    ngx_flag_t                  recognised;  /* as the invited user */

    ngx_atp_op_t               *op;
    ngx_atp_handler_pt          then;
    ngx_atp_caller_t            caller;

    ngx_atp_oauth_discovery_t   discovery;
    ngx_atp_oauth_search_t      search;
    ngx_atp_token_request_t     request;
} ngx_atp_visit_t;


void ngx_atp_callback_depart(ngx_atp_request_t *rq, const ngx_str_t *sealed);
void ngx_atp_callback_return(ngx_atp_request_t *rq, const ngx_str_t *state);

/* what a "state" is sealed for */
extern const ngx_str_t  ngx_atp_callback_state_owner;


/* after anything but NGX_OK from these two, the request has been answered */

/* makes the visit, for the "user" and the "source" of an opened record */
ngx_int_t ngx_atp_callback_begin(ngx_atp_request_t *rq,
    const ngx_atp_json_t *record);

/* turns away a browser that is known not to be the invited user's */
ngx_int_t ngx_atp_callback_recognise(ngx_atp_request_t *rq);

/* the operation for one call of the store; any status but OK gets a page */
ngx_atp_op_t *ngx_atp_callback_then(ngx_atp_request_t *rq,
    ngx_atp_handler_pt handler);

/* seals the sign-in and stores it in place of "sealed", if that is set */
void ngx_atp_callback_store(ngx_atp_request_t *rq, ngx_atp_handler_pt then);

/* an empty value deletes the cookie */
ngx_int_t ngx_atp_callback_set_cookie(ngx_atp_request_t *rq,
    const ngx_str_t *value);
ngx_flag_t ngx_atp_callback_has_cookie(ngx_atp_request_t *rq,
    const ngx_str_t *value);

/* logs why, and tells the person only that it has failed */
void ngx_atp_callback_fail(ngx_atp_request_t *rq, const ngx_str_t *why);


#endif /* _NGX_ATP_CALLBACK_H_INCLUDED_ */
