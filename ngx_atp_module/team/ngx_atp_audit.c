
#include "team/ngx_atp_audit.h"
#include "codec/time/ngx_atp_time.h"


static ngx_int_t ngx_atp_audit_append(ngx_atp_buf_t *line);
static void ngx_atp_audit_lost(const ngx_str_t *line, ngx_err_t err);


ngx_int_t
ngx_atp_audit(const ngx_atp_user_t *user, const char *kind, const char *fmt,
    ...)
{
    va_list         args;
    ngx_int_t       rc;
    ngx_pool_t     *pool;
    ngx_atp_buf_t   line;

    static ngx_str_t  nothing = ngx_string("");

    if (!ngx_atp_auditing()) {
        return NGX_OK;
    }

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        ngx_atp_audit_lost(&nothing, NGX_ENOMEM);
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&line, pool, NGX_ATP_MAX_AUDIT_LINE);

    /* what a full disk has cut short must not spoil the next line as well */

    ngx_atp_json_write(&line, "%s{'time':%T,'kind':%q,'user':%Q,'realm':%Q,"
                       "'project_id':%Q,'key_id':%Q,'backend_id':%Q",
                       ngx_atp_stats->audit_line_cut ? "\n" : "",
                       ngx_atp_now(), kind, &user->name, &user->realm,
                       ngx_atp_id_str(&user->id), ngx_atp_id_str(&user->key_id),
                       user->backend.len ? ngx_atp_id_str(&user->backend)
                                         : NULL);

    va_start(args, fmt);
    ngx_atp_json_vwrite(&line, fmt, args);
    va_end(args);

    ngx_atp_json_write(&line, "}\n");

    rc = ngx_atp_audit_append(&line);

    ngx_destroy_pool(pool);

    return rc;
}


/* one write to a file opened for appending, so that lines never interleave */

static ngx_int_t
ngx_atp_audit_append(ngx_atp_buf_t *line)
{
    ssize_t  n;

    if (line->failed) {
        ngx_atp_audit_lost(&line->str, NGX_ENOMEM);
        return NGX_ERROR;
    }

    n = ngx_write_fd(ngx_atp_main_conf->audit_log->fd, line->str.data,
                     line->str.len);

    if (n == -1) {
        ngx_atp_audit_lost(&line->str, ngx_errno);
        return NGX_ERROR;
    }

    if ((size_t) n < line->str.len) {
        ngx_atp_stats->audit_line_cut = 1;
        ngx_atp_audit_lost(&line->str, 0);
        return NGX_ERROR;
    }

    ngx_atp_stats->audit_line_cut = 0;
    ngx_atp_stats_tally(ngx_atp_stats->audit_lines, 0);

    return NGX_OK;
}


static void
ngx_atp_audit_lost(const ngx_str_t *line, ngx_err_t err)
{
    u_char  *start, *end, *arguments;

    ngx_atp_stats_tally(ngx_atp_stats->audit_lines, 1);

    start = line->data;
    end = start + line->len;

    if (start < end && *start == LF) {
        start++;
    }

    if (start < end && end[-1] == LF) {
        end--;
    }

    /* a call's arguments come last, and are not for the error log's readers */

    arguments = start < end ? ngx_strnstr(start, ",\"arguments\":", end - start)
                            : NULL;
    if (arguments) {
        end = arguments;
    }

    ngx_log_error(NGX_LOG_CRIT, ngx_cycle->log, err,
                  "atp: \"%V\" cannot be written, and lacks this line: %*s",
                  &ngx_atp_main_conf->audit_log->name, (size_t) (end - start),
                  start);
}
