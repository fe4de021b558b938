
/*
 * A user's OAuth connections to sources, the sign-ins that lead to them, and
 * the clients that the fleet has registered at issuers.  All texts are sealed.
 */


#ifndef _NGX_ATP_CONNECTIONS_H_INCLUDED_
#define _NGX_ATP_CONNECTIONS_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* how long a person has for a sign-in, in seconds */
#define NGX_ATP_SIGN_IN_TIME  900


/* the values of ngx_atp_connection_read(); each is empty if there is none */
enum {
    NGX_ATP_CONNECTION_TEXT = 0,
    NGX_ATP_CONNECTION_SIGN_IN,
    NGX_ATP_CONNECTION_REFRESH     /* who is at it, or "failed" */
};


void ngx_atp_connection_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source);

/* also ends a sign-in that is under way */
void ngx_atp_connection_delete(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source);

/*
 * These are MISSING if the user is suspended, or if the sign-in is no longer
 * the one that was "seen".  With NULL, any other is replaced.
 */

void ngx_atp_sign_in_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_str_t *text);
void ngx_atp_sign_in_finish(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen,
    const ngx_str_t *connection);

/* BUSY if another is refreshing it, or if it is no longer as it was seen */
void ngx_atp_refresh_begin(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_atp_id_t *holder,
    ngx_msec_t time);

/*
 * Replaces the connection, if it still is as it was seen; an empty text
 * deletes it.  If the text is the same, the refresh has failed.
 */
void ngx_atp_refresh_end(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *source, const ngx_str_t *seen, const ngx_atp_id_t *holder,
    const ngx_str_t *text);

/*
 * Gives the registration for a sign-in, which lapses with that unless it is
 * settled.  A "text" is stored first, if the one there is as it was "seen".
 */
void ngx_atp_registration_use(ngx_atp_op_t *op, const ngx_atp_id_t *key,
    const ngx_str_t *seen, const ngx_str_t *client_id, const ngx_str_t *text);

/* keeps it for good, or deletes it, if it is still that client's */
void ngx_atp_registration_settle(const ngx_atp_id_t *key,
    const ngx_str_t *client_id, ngx_flag_t keep);


#endif /* _NGX_ATP_CONNECTIONS_H_INCLUDED_ */
