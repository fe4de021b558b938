
#include "api/access/ngx_atp_cors.h"


static ngx_str_t *ngx_atp_cors_listed_origin(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_cors_own_origin(ngx_http_request_t *r,
    ngx_str_t *origin);


static ngx_str_t  ngx_atp_cors_true = ngx_string("true");
static ngx_str_t  ngx_atp_cors_max_age = ngx_string("600");

static ngx_str_t  ngx_atp_cors_methods =
    ngx_string("GET, POST, PUT, PATCH, DELETE");

static ngx_str_t  ngx_atp_cors_exposed =
    ngx_string(NGX_ATP_VERSION_HEADER ", X-Envai-Required-Contract-Version, "
               "X-Request-Id, Retry-After, Content-Disposition");


ngx_int_t
ngx_atp_cors_add_headers(ngx_atp_request_t *rq)
{
    ngx_str_t  *origin;

    origin = ngx_atp_cors_listed_origin(rq);

    if (origin == NULL) {
        return NGX_OK;
    }

    if (ngx_atp_add_header(rq, "Access-Control-Allow-Origin", origin) != NGX_OK
        || ngx_atp_add_header(rq, "Access-Control-Allow-Credentials",
                              &ngx_atp_cors_true)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_add_header(rq, "Access-Control-Expose-Headers",
                              &ngx_atp_cors_exposed);
}


ngx_flag_t
ngx_atp_cors_is_preflight(ngx_atp_request_t *rq)
{
    return rq->http->method == NGX_HTTP_OPTIONS
           && ngx_atp_request_header(rq, "Origin")
           && ngx_atp_request_header(rq, "Access-Control-Request-Method");
}


void
ngx_atp_cors_answer_preflight(ngx_atp_request_t *rq)
{
    ngx_str_t  *headers;

    if (ngx_atp_cors_listed_origin(rq) == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED,
                       "This origin is not listed in atp_origins.");
        return;
    }

    /* a listed origin is trusted, and "auth_request" may need any header */

    headers = ngx_atp_request_header(rq, "Access-Control-Request-Headers");

    if ((headers
         && ngx_atp_add_header(rq, "Access-Control-Allow-Headers", headers)
            != NGX_OK)
        || ngx_atp_add_header(rq, "Access-Control-Allow-Methods",
                              &ngx_atp_cors_methods)
           != NGX_OK
        || ngx_atp_add_header(rq, "Access-Control-Max-Age",
                              &ngx_atp_cors_max_age)
           != NGX_OK)
    {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}


ngx_flag_t
ngx_atp_cors_is_foreign(ngx_atp_request_t *rq)
{
    ngx_str_t  *site, *origin;

    if (ngx_atp_cors_listed_origin(rq)) {
        return 0;
    }

    /* unlike a comparison with Host, this works behind any proxy */

    site = ngx_atp_request_header(rq, "Sec-Fetch-Site");

    if (site) {
        return !ngx_atp_text_is(site, "same-origin")
               && !ngx_atp_text_is(site, "none");
    }

    origin = ngx_atp_request_header(rq, "Origin");

    return origin && !ngx_atp_cors_own_origin(rq->http, origin);
}


static ngx_str_t *
ngx_atp_cors_listed_origin(ngx_atp_request_t *rq)
{
    ngx_str_t  *origin;

    origin = ngx_atp_request_header(rq, "Origin");

    return (origin && ngx_atp_text_listed(rq->location->origins, origin))
           ? origin : NULL;
}


static ngx_flag_t
ngx_atp_cors_own_origin(ngx_http_request_t *r, ngx_str_t *origin)
{
    ngx_str_t  *host, scheme;

    if (r->headers_in.host == NULL) {
        return 0;
    }

    host = &r->headers_in.host->value;

    if (origin->len <= host->len) {
        return 0;
    }

    scheme.data = origin->data;
    scheme.len = origin->len - host->len;

    if (ngx_strncasecmp(scheme.data + scheme.len, host->data, host->len) != 0) {
        return 0;
    }

    /* a plain connection may come from a balancer that ended TLS */

    return ngx_atp_text_is(&scheme, "https://")
           || (ngx_atp_text_is(&scheme, "http://") && !r->connection->ssl);
}
