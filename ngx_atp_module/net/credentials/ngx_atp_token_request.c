
#include "net/credentials/ngx_atp_token_request.h"


#define NGX_ATP_TOKEN_MAX_BODY      (256 * 1024)
#define NGX_ATP_TOKEN_MAX_ANSWER    (64 * 1024)
#define NGX_ATP_TOKEN_MAX_ERROR     64

/* keeps a wild number from overflowing a time */
#define NGX_ATP_TOKEN_MAX_LIFETIME  (10 * 365 * 24 * 3600)


static ngx_int_t ngx_atp_token_request_on_data(ngx_atp_http_t *http,
    u_char *bytes, size_t len);
static void ngx_atp_token_request_on_done(ngx_atp_http_t *http);
static ngx_str_t *ngx_atp_token_request_read(ngx_atp_token_request_t *request);
static ngx_str_t *ngx_atp_token_request_read_error(
    ngx_atp_token_request_t *request);
static time_t ngx_atp_token_request_seconds(const ngx_atp_json_t *json,
    const char *key);


void
ngx_atp_token_request_init(ngx_atp_token_request_t *request, ngx_pool_t *pool,
    ngx_atp_endpoint_t *endpoint)
{
    ngx_atp_http_t  *http = &request->http;

    ngx_memzero(request, sizeof(ngx_atp_token_request_t));

    ngx_atp_buf_init(&request->body, pool, NGX_ATP_TOKEN_MAX_BODY);
    ngx_atp_buf_init(&request->content, pool, NGX_ATP_TOKEN_MAX_ANSWER);

    http->pool = pool;
    http->log = pool->log;
    http->endpoint = endpoint;
    http->method = "POST";
    http->headers = ngx_array_create(pool, 4, sizeof(ngx_keyval_t));
    http->on_data = ngx_atp_token_request_on_data;
    http->on_done = ngx_atp_token_request_on_done;
    http->data = request;
}


void
ngx_atp_token_request_field(ngx_atp_token_request_t *request, const char *name,
    const ngx_str_t *value)
{
    if (value->len) {
        ngx_atp_json_write(&request->body, "%s%s=",
                           request->body.str.len ? "&" : "", name);
        ngx_atp_token_escape(&request->body, value);
    }
}


void
ngx_atp_token_escape(ngx_atp_buf_t *out, const ngx_str_t *text)
{
    u_char     *p;
    uintptr_t   n;

    n = ngx_escape_uri(NULL, text->data, text->len, NGX_ESCAPE_URI_COMPONENT);
    p = ngx_atp_buf_extend(out, text->len + 2 * n);

    if (p) {
        (void) ngx_escape_uri(p, text->data, text->len,
                              NGX_ESCAPE_URI_COMPONENT);
    }
}


void
ngx_atp_token_request_client(ngx_atp_token_request_t *request,
    const ngx_str_t *id, const ngx_str_t *secret,
    ngx_atp_client_method_e method)
{
    ngx_str_t       encoded, *value;
    ngx_pool_t     *pool;
    ngx_atp_buf_t   pair;

    if (secret->len == 0 || method == NGX_ATP_CLIENT_POST) {
        ngx_atp_token_request_field(request, "client_id", id);
        ngx_atp_token_request_field(request, "client_secret", secret);
        return;
    }

    pool = request->http.pool;
    value = NULL;

    /* RFC 6749 has both parts escaped first */

    ngx_atp_buf_init(&pair, pool, NGX_ATP_TOKEN_MAX_BODY);
    ngx_atp_token_escape(&pair, id);
    ngx_atp_json_write(&pair, ":");
    ngx_atp_token_escape(&pair, secret);

    encoded.data = ngx_pnalloc(pool, ngx_base64_encoded_length(pair.str.len));

    if (encoded.data && !pair.failed) {
        ngx_encode_base64(&encoded, &pair.str);
        value = ngx_atp_json_format(pool, "Basic %V", &encoded);
    }

    ngx_atp_token_request_header(request, "Authorization", value);
}


void
ngx_atp_token_request_header(ngx_atp_token_request_t *request, const char *name,
    const ngx_str_t *value)
{
    ngx_keyval_t  *header;

    header = (value && request->http.headers)
             ? ngx_array_push(request->http.headers) : NULL;

    if (header == NULL) {
        request->body.failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    header->key.data = (u_char *) name;
    header->key.len = ngx_strlen(name);
    header->value = *value;
}


ngx_int_t
ngx_atp_token_request_start(ngx_atp_token_request_t *request)
{
    ngx_str_t       *piece;
    ngx_atp_http_t  *http;

    static ngx_str_t  json = ngx_string("application/json");
    static ngx_str_t  form = ngx_string("application/x-www-form-urlencoded");

    http = &request->http;

    /* of two headers with one name, the first is sent */

    ngx_atp_token_request_header(request, "Accept", &json);

    if (request->body.str.len) {
        ngx_atp_token_request_header(request, "Content-Type", &form);
    }

    if (ngx_strcmp(http->method, "GET") != 0) {
        http->body = ngx_array_create(http->pool, 1, sizeof(ngx_str_t));

        piece = http->body ? ngx_array_push(http->body) : NULL;
        if (piece == NULL) {
            return NGX_ERROR;
        }

        *piece = request->body.str;
    }

    return request->body.failed ? NGX_ERROR : ngx_atp_http_start(http);
}


static ngx_int_t
ngx_atp_token_request_on_data(ngx_atp_http_t *http, u_char *bytes, size_t len)
{
    ngx_atp_token_request_t  *request = http->data;

    ngx_atp_buf_append(&request->content, bytes, len);

    return request->content.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_token_request_on_done(ngx_atp_http_t *http)
{
    ngx_atp_token_request_t  *request = http->data;

    ngx_str_t  *failure;

    failure = ngx_atp_token_request_read(request);

    if (failure) {
        request->failure = *failure;

    } else {
        ngx_str_set(&request->failure, "out of memory");
        request->transient = 1;
    }

    request->handler(request);
}


/* returns the failure, which is empty if there is none */

static ngx_str_t *
ngx_atp_token_request_read(ngx_atp_token_request_t *request)
{
    time_t           expires_on;
    ngx_atp_http_t  *http;

    static ngx_str_t  none = ngx_string("");
    static ngx_str_t  too_large = ngx_string("the answer is too large");
    static ngx_str_t  no_token = ngx_string("the answer has no usable token");

    http = &request->http;

    if (http->result != NGX_ATP_HTTP_COMPLETE) {
        request->transient = 1;
        return http->result == NGX_ATP_HTTP_STOPPED ? &too_large : &http->error;
    }

    request->json = ngx_atp_json_parse(http->pool, &request->content.str, 0,
                                       NULL);

    /* GitHub sends its errors with a 200 */

    if (http->status / 100 != 2 || ngx_atp_json_string(request->json, "error"))
    {
        return ngx_atp_token_request_read_error(request);
    }

    request->access_token = *ngx_atp_json_text(request->json, "access_token");
    request->refresh_token = *ngx_atp_json_text(request->json, "refresh_token");
    request->scope = *ngx_atp_json_text(request->json, "scope");
    request->expires_in = ngx_atp_token_request_seconds(request->json,
                                                        "expires_in");

    /* Azure's App Service gives only the time when it expires */

    expires_on = ngx_atp_token_request_seconds(request->json, "expires_on");

    if (request->expires_in == 0 && expires_on > ngx_time()) {
        request->expires_in = expires_on - ngx_time();
    }

    request->expires_in = ngx_min(request->expires_in,
                                  NGX_ATP_TOKEN_MAX_LIFETIME);

    if (request->any_answer || ngx_atp_token_valid(&request->access_token)) {
        return &none;
    }

    request->transient = 1;

    return &no_token;
}


/* only its code is kept, since its description may quote the request */

static ngx_str_t *
ngx_atp_token_request_read_error(ngx_atp_token_request_t *request)
{
    ngx_str_t       *code, element;
    ngx_atp_http_t  *http;

    http = &request->http;

    element = ngx_atp_token_request_element(request, "<Code>");
    code = request->json ? ngx_atp_json_text(request->json, "error") : &element;

    if (ngx_atp_text_is_name(code, NGX_ATP_TOKEN_MAX_ERROR)) {
        request->error = *code;
    }

    request->transient = http->status >= 500
                         || http->status == 408
                         || http->status == 429
                         || ngx_atp_text_among(code, "temporarily_unavailable|"
                                               "Throttling|"
                                               "IDPCommunicationError");

    return ngx_atp_json_format(http->pool, "status %i%s%V%s%V", http->status,
                               request->error.len ? " " : "", &request->error,
                               http->redirect.len ? ", " : "", &http->redirect);
}


ngx_str_t
ngx_atp_token_request_element(ngx_atp_token_request_t *request, const char *tag)
{
    u_char     *start, *end, *last;
    ngx_str_t   text = ngx_string("");

    if (request->content.str.len < ngx_strlen(tag)) {
        return text;
    }

    last = request->content.str.data + request->content.str.len;
    start = ngx_strlcasestrn(request->content.str.data, last, (u_char *) tag,
                             ngx_strlen(tag) - 1);
    end = start ? ngx_strlchr(start + 1, last, '<') : NULL;

    if (end) {
        text.data = start + ngx_strlen(tag);
        text.len = end - text.data;

        ngx_atp_text_trim(&text);
    }

    return text;
}


/* Azure writes these numbers as strings; 0 if there is none */

static time_t
ngx_atp_token_request_seconds(const ngx_atp_json_t *json, const char *key)
{
    time_t      seconds;
    ngx_str_t  *text;

    text = ngx_atp_json_string(json, key);

    seconds = text ? ngx_atotm(text->data, text->len)
                   : (time_t) ngx_atp_json_integer(json, key, 0);

    return ngx_max(seconds, 0);
}


ngx_flag_t
ngx_atp_token_valid(const ngx_str_t *token)
{
    size_t  i;

    for (i = 0; i < token->len; i++) {
        if (token->data[i] <= ' ' || token->data[i] > '~') {
            return 0;
        }
    }

    return token->len != 0;
}
