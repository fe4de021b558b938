
#include "api/ngx_atp_request_audit.h"
#include "team/ngx_atp_audit.h"


struct ngx_atp_request_audit_s {
    const char      *kind;
    ngx_atp_user_t   user;      /* a handler may replace the request's */
    ngx_atp_buf_t    members;
};


static ngx_int_t ngx_atp_request_audit_begin(ngx_atp_request_t *rq,
    const char *kind, const ngx_str_t *uri);
static void ngx_atp_request_audit_unanswered(void *data);
static void ngx_atp_request_audit_write(ngx_atp_request_t *rq,
    const ngx_str_t *status);


void
ngx_atp_request_audit_route(ngx_atp_request_t *rq)
{
    const char  *kind;

    if (!ngx_atp_auditing() || !rq->identified || rq->audit) {
        return;
    }

    if (rq->location->serve == NGX_ATP_SERVE_ADMIN) {
        kind = "administration";

    } else if (rq->http->method == NGX_HTTP_DELETE) {
        kind = "deletion";

    } else if (rq->route->flags & NGX_ATP_ROUTE_DEFINE) {
        kind = "definition";

    } else {
        return;
    }

    (void) ngx_atp_request_audit_begin(rq, kind, &rq->http->unparsed_uri);
}


void
ngx_atp_request_audit(ngx_atp_request_t *rq, const char *kind, const char *fmt,
    ...)
{
    va_list  args;

    if (!ngx_atp_auditing()) {
        return;
    }

    /* without the query, which on some routes holds a secret */

    if (rq->audit == NULL
        && ngx_atp_request_audit_begin(rq, kind, &rq->http->uri) != NGX_OK)
    {
        return;
    }

    va_start(args, fmt);
    ngx_atp_json_vwrite(&rq->audit->members, fmt, args);
    va_end(args);
}


static ngx_int_t
ngx_atp_request_audit_begin(ngx_atp_request_t *rq, const char *kind,
    const ngx_str_t *uri)
{
    ngx_pool_cleanup_t       *cln;
    ngx_atp_request_audit_t  *audit;

    audit = ngx_palloc(rq->pool, sizeof(ngx_atp_request_audit_t));
    cln = ngx_pool_cleanup_add(rq->pool, 0);

    if (audit == NULL || cln == NULL) {
        (void) ngx_atp_audit(&rq->user, kind, ",'uri':%Q", uri);
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_request_audit_unanswered;
    cln->data = rq;

    audit->kind = kind;
    audit->user = rq->user;

    ngx_atp_buf_init(&audit->members, rq->pool, NGX_ATP_MAX_AUDIT_LINE / 2);

    ngx_atp_json_write(&audit->members, ",'address':%Q,'method':%Q,'uri':%Q",
                       &rq->http->connection->addr_text, &rq->http->method_name,
                       uri);

    rq->audit = audit;

    return NGX_OK;
}


void
ngx_atp_request_audit_status(ngx_atp_request_t *rq, ngx_uint_t status)
{
    u_char     digits[NGX_INT_T_LEN];
    ngx_str_t  text;

    if (rq->audit) {
        text.data = digits;
        text.len = ngx_sprintf(digits, "%ui", status) - digits;

        ngx_atp_request_audit_write(rq, &text);
    }
}


static void
ngx_atp_request_audit_unanswered(void *data)
{
    ngx_atp_request_t  *rq = data;

    static ngx_str_t  unknown = ngx_string("null");

    if (rq->audit) {
        ngx_atp_request_audit_write(rq, &unknown);
    }
}


static void
ngx_atp_request_audit_write(ngx_atp_request_t *rq, const ngx_str_t *status)
{
    ngx_atp_request_audit_t  *audit = rq->audit;

    rq->audit = NULL;

    if (!ngx_atp_id_equal(&audit->user.id, &rq->user.id)) {
        ngx_atp_json_write(&audit->members, ",'target_id':%Q",
                           ngx_atp_id_str(&rq->user.id));
    }

    /* half a member would spoil the line */

    if (audit->members.failed) {
        audit->members.str.len = 0;
    }

    (void) ngx_atp_audit(&audit->user, audit->kind, ",'status':%V%V", status,
                         &audit->members.str);
}
