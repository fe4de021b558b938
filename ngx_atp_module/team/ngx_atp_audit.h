
/*
 * atp_audit_log: one JSON line for each thing that a user may have to answer
 * for.  A line is written at once, and nothing is kept.  A route's handler
 * uses ngx_atp_request_audit() instead, which adds what the request tells.
 */


#ifndef _NGX_ATP_AUDIT_H_INCLUDED_
#define _NGX_ATP_AUDIT_H_INCLUDED_


#include "team/ngx_atp_main_conf.h"
#include "team/ngx_atp_user.h"


#define NGX_ATP_MAX_AUDIT_LINE  (4 * 1024 * 1024)

#define ngx_atp_auditing()  (ngx_atp_main_conf && ngx_atp_main_conf->audit_log)


/*
 * "fmt" is as for ngx_atp_json_write(): members, each after a comma, with no
 * secret in them.  NGX_ERROR: the file lacks the line, and the error log has
 * its start.  Without an audit log this does nothing, and returns NGX_OK.
 */
ngx_int_t ngx_atp_audit(const ngx_atp_user_t *user, const char *kind,
    const char *fmt, ...);


#endif /* _NGX_ATP_AUDIT_H_INCLUDED_ */
