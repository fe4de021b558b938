
/*
 * A request's key, token or signature, which it gets just before it is sent.
 */


#include "net/http/ngx_atp_transfer.h"


/* seconds after which a request that is still paused is authorized anew */
#define NGX_ATP_AUTHORIZATION_TIME  20


static ngx_int_t ngx_atp_authorization_set(ngx_atp_transfer_t *t);
static ngx_int_t ngx_atp_authorization_token(ngx_atp_http_t *http,
    ngx_array_t *headers);
static ngx_int_t ngx_atp_authorization_sign(ngx_atp_transfer_t *t,
    ngx_array_t *headers);
static ngx_str_t ngx_atp_authorization_host(const ngx_str_t *origin);


ngx_int_t
ngx_atp_authorization_add(ngx_atp_transfer_t *t)
{
    ngx_int_t               rc;
    ngx_flag_t              waited;
    ngx_atp_credentials_t  *credentials;

    credentials = t->http->endpoint->credentials;

    if (credentials == NULL
        || ngx_time() - t->authorized_at < NGX_ATP_AUTHORIZATION_TIME)
    {
        return NGX_OK;
    }

    waited = t->use.waiting;

    rc = ngx_atp_credentials_get(credentials, &t->use, &t->pause);

    if (rc == NGX_AGAIN) {
        t->job.local_fault = "its credentials got no token within "
                             "connect_timeout";
        return NGX_AGAIN;
    }

    if (rc != NGX_OK) {
        t->job.local_fault = (char *) credentials->failure;
        t->http->denied = !credentials->transient;
        return NGX_ERROR;
    }

    if (ngx_atp_authorization_set(t) != NGX_OK) {
        t->job.local_fault = "out of memory";
        return NGX_ERROR;
    }

    t->job.local_fault = NULL;
    t->authorized_at = ngx_time();

    if (waited) {
        ngx_atp_event_schedule(&t->timer, t->http->endpoint->connect_timeout);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_authorization_set(ngx_atp_transfer_t *t)
{
    ngx_int_t        rc;
    ngx_array_t      headers;
    ngx_keyval_t     room[4];
    ngx_atp_http_t  *http;

    http = t->http;

    headers = (ngx_array_t) { room, 0, sizeof(ngx_keyval_t), 4, http->pool };

    rc = http->endpoint->credentials->signs
         ? ngx_atp_authorization_sign(t, &headers)
         : ngx_atp_authorization_token(http, &headers);

    t->headers = t->own_headers;

    if (rc != NGX_OK
        || ngx_atp_headers_prepend(http->pool, &headers, &t->headers) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (t->direct == NULL
        && (curl_easy_setopt(t->job.easy, CURLOPT_HTTPHEADER, t->headers)
            || curl_easy_setopt(t->job.easy, CURLOPT_URL, t->url)))
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_authorization_token(ngx_atp_http_t *http, ngx_array_t *headers)
{
    ngx_str_t     *token;
    ngx_keyval_t  *header;

    token = &http->endpoint->credentials->keys.token;

    header = ngx_array_push(headers);
    if (header == NULL) {
        return NGX_ERROR;
    }

    header->key = http->endpoint->target->key_header;
    header->value = *token;

    if (http->endpoint->key_header.len) {
        return NGX_OK;
    }

    header->value.len += sizeof("Bearer ") - 1;
    header->value.data = ngx_pnalloc(http->pool, header->value.len);

    if (header->value.data == NULL) {
        return NGX_ERROR;
    }

    ngx_sprintf(header->value.data, "Bearer %V", token);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_authorization_sign(ngx_atp_transfer_t *t, ngx_array_t *headers)
{
    ngx_str_t              *origin, *url;
    ngx_atp_http_t         *http;
    ngx_atp_sigv4_t         request;
    ngx_atp_credentials_t  *credentials;

    http = t->http;
    origin = &http->endpoint->target->origin;
    credentials = http->endpoint->credentials;

    request.method = http->method;
    request.host = ngx_atp_authorization_host(origin);
    request.target.data = t->url + origin->len;
    request.target.len = ngx_strlen(request.target.data);
    request.body = http->body;
    request.service = http->endpoint->service;
    request.region = credentials->region;
    request.time = ngx_time();

    ngx_atp_sigv4_infer(&request);

    if (request.region.len == 0) {
        request.region = credentials->default_region;
    }

    if (ngx_atp_sigv4_sign(&request, &credentials->keys, headers) != NGX_OK) {
        return NGX_ERROR;
    }

    url = ngx_atp_json_format(http->pool, "%V%V", origin, &request.target);

    if (url == NULL || ngx_atp_text_copy(http->pool, url, url) != NGX_OK) {
        return NGX_ERROR;
    }

    t->url = url->data;

    return NGX_OK;
}


/* the scheme's own port is left out of the Host header */

static ngx_str_t
ngx_atp_authorization_host(const ngx_str_t *origin)
{
    u_char      *end;
    ngx_str_t    host;
    const char  *port;

    end = origin->data + origin->len;

    host.data = ngx_strlchr(origin->data, end, '/') + 2;
    host.len = end - host.data;

    port = ngx_strncmp(origin->data, "https", 5) == 0 ? ":443" : ":80";

    if (ngx_atp_text_ends(&host, port)) {
        host.len -= ngx_strlen(port);
    }

    return host;
}


ngx_flag_t
ngx_atp_authorization_refused(ngx_atp_transfer_t *t, ngx_uint_t status)
{
    ngx_atp_http_t         *http;
    ngx_atp_credentials_t  *credentials;

    http = t->http;
    credentials = http->endpoint->credentials;

    /* AWS answers 403 to keys that it does not know or that have expired */

    if (credentials == NULL
        || (status != 401 && !(status == 403 && credentials->signs))
        || !ngx_atp_credentials_refused(credentials, &t->use))
    {
        return 0;
    }

    /* without a challenge, the refusal may come from a tool that has run */

    return http->idempotent || ngx_atp_http_header(http, "WWW-Authenticate");
}
