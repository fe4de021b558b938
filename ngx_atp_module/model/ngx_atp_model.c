
#include "model/ngx_atp_protocol.h"


static ngx_int_t ngx_atp_model_vertex_path(ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect, ngx_str_t *path);


static const ngx_atp_protocol_t  *ngx_atp_model_protocols[] = {
    &ngx_atp_openai_chat,
    &ngx_atp_openai_responses,
    &ngx_atp_anthropic,
    NULL
};


static const ngx_keyval_t  ngx_atp_model_headers[] = {
    { ngx_string("Content-Type"), ngx_string("application/json") },
    { ngx_string("Accept"), ngx_string("text/event-stream, application/json") }
};


const ngx_atp_protocol_t *
ngx_atp_model_protocol(const ngx_str_t *name)
{
    const ngx_atp_protocol_t  **protocol;

    for (protocol = ngx_atp_model_protocols; *protocol; protocol++) {
        if (ngx_atp_text_equal(&(*protocol)->name, name)) {
            break;
        }
    }

    return *protocol;
}


const ngx_str_t *
ngx_atp_model_key_header(const ngx_atp_protocol_t *protocol)
{
    return &protocol->key_header;
}


int64_t
ngx_atp_model_output_cap(const ngx_atp_dialect_t *dialect)
{
    int64_t       cap;
    const char  **name;

    static const char  *names[] = {
        "max_tokens", "max_completion_tokens", "max_output_tokens", NULL
    };

    for (name = names; *name; name++) {
        cap = ngx_atp_reader_tokens(dialect->body, *name, 0);

        if (cap > 0) {
            return cap;
        }
    }

    if (dialect->max_output_tokens == 0 && dialect->protocol->default_cap) {
        return dialect->protocol->default_cap(dialect);
    }

    return dialect->max_output_tokens;
}


ngx_int_t
ngx_atp_model_request(ngx_pool_t *pool, const ngx_atp_dialect_t *dialect,
    const ngx_atp_prompt_t *prompt, ngx_atp_model_request_t *request)
{
    ngx_keyval_t              *headers;
    const ngx_atp_protocol_t  *protocol;

    protocol = dialect->protocol;

    request->path = protocol->path;
    request->headers = ngx_array_create(pool, 3, sizeof(ngx_keyval_t));
    request->body = ngx_array_create(pool, 1, sizeof(ngx_str_t));

    if (request->headers == NULL || request->body == NULL) {
        return NGX_ERROR;
    }

    headers = request->headers->elts;

    headers[0] = ngx_atp_model_headers[0];
    headers[1] = ngx_atp_model_headers[1];
    headers[2] = protocol->version_header;

    request->headers->nelts = protocol->version_header.key.len ? 3 : 2;

    if (dialect->reseller == NGX_ATP_VERTEX
        && protocol == &ngx_atp_anthropic
        && ngx_atp_model_vertex_path(pool, dialect, &request->path) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_composer_run(pool, dialect, prompt, request->body);
}


static ngx_int_t
ngx_atp_model_vertex_path(ngx_pool_t *pool, const ngx_atp_dialect_t *dialect,
    ngx_str_t *path)
{
    u_char  *p;

    p = ngx_pnalloc(pool, 3 * dialect->model.len
                          + sizeof("/:streamRawPredict"));
    if (p == NULL) {
        return NGX_ERROR;
    }

    path->data = p;
    *p++ = '/';

    p = (u_char *) ngx_escape_uri(p, dialect->model.data, dialect->model.len,
                                  NGX_ESCAPE_URI);
    p = ngx_sprintf(p, ngx_atp_json_flag(dialect->body, "stream", 1)
                       ? ":streamRawPredict" : ":rawPredict");

    path->len = p - path->data;

    return NGX_OK;
}
