
#include "tool/ngx_atp_tool.h"


static void ngx_atp_run_end(ngx_atp_run_t *run, ngx_flag_t error,
    const char *fmt, va_list args);


void
ngx_atp_run_succeed(ngx_atp_run_t *run, const char *fmt, ...)
{
    va_list  args;

    va_start(args, fmt);
    ngx_atp_run_end(run, 0, fmt, args);
    va_end(args);
}


void
ngx_atp_run_fail(ngx_atp_run_t *run, const char *fmt, ...)
{
    va_list  args;

    va_start(args, fmt);
    ngx_atp_run_end(run, 1, fmt, args);
    va_end(args);
}


static void
ngx_atp_run_end(ngx_atp_run_t *run, ngx_flag_t error, const char *fmt,
    va_list args)
{
    ngx_atp_buf_t     text;
    ngx_atp_result_t  result;

    ngx_atp_buf_init(&text, run->pool, 64 * NGX_ATP_MAX_RESULT);
    ngx_atp_json_vwrite(&text, fmt, args);

    ngx_memzero(&result, sizeof(ngx_atp_result_t));

    result.text = text.str;
    result.error = error;

    if (text.failed) {
        ngx_str_set(&result.text, "The result was too large to keep.");
        result.error = 1;
    }

    run->host->finish(run, &result);
}
