
#include "net/http/direct/ngx_atp_http1.h"

#include <nginx.h>

#include "codec/ngx_atp_text.h"


static ngx_flag_t ngx_atp_http1_pass_head(ngx_atp_http1_t *response,
    ngx_buf_t *in);
static ngx_int_t ngx_atp_http1_parse_head(ngx_atp_http1_t *response);
static ngx_int_t ngx_atp_http1_status(const ngx_atp_http1_t *response,
    ngx_buf_t *head, ngx_http_status_t *status);
static ngx_int_t ngx_atp_http1_next_header(ngx_buf_t *head,
    ngx_keyval_t *header);
static ngx_int_t ngx_atp_http1_note_header(ngx_atp_http1_t *response,
    const ngx_keyval_t *header);
static ngx_int_t ngx_atp_http1_next_chunk(ngx_atp_http1_t *response,
    ngx_buf_t *in);


/* nginx's parsers keep their place in a request, and log to its connection */

static ngx_log_t           ngx_atp_http1_no_log;
static ngx_connection_t    ngx_atp_http1_connection = {
    .log = &ngx_atp_http1_no_log
};
static ngx_http_request_t  ngx_atp_http1_parser = {
    .connection = &ngx_atp_http1_connection
};


void
ngx_atp_http1_init(ngx_atp_http1_t *response, ngx_pool_t *pool, size_t max_head)
{
    ngx_memzero(response, sizeof(ngx_atp_http1_t));

    ngx_atp_buf_init(&response->head, pool, max_head);
}


ngx_int_t
ngx_atp_http1_read_head(ngx_atp_http1_t *response, ngx_buf_t *in)
{
    u_char      *start;
    ngx_flag_t   whole;

    while (response->status == 0) {
        start = in->pos;
        whole = ngx_atp_http1_pass_head(response, in);

        ngx_atp_buf_append(&response->head, start, in->pos - start);

        if (response->head.failed) {
            response->error = response->head.failed == NGX_ATP_BUF_TOO_LARGE
                              ? "the response's head is too large"
                              : "out of memory";
            return NGX_ERROR;
        }

        if (!whole) {
            return NGX_AGAIN;
        }

        if (ngx_atp_http1_parse_head(response) != NGX_OK) {
            response->error = "the response's head is not valid HTTP/1.1";
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* moves past the empty line that ends a head, or else to the end of "in" */

static ngx_flag_t
ngx_atp_http1_pass_head(ngx_atp_http1_t *response, ngx_buf_t *in)
{
    u_char  ch;

    while (in->pos != in->last) {
        ch = *in->pos++;

        if (ch == LF && response->line_ended) {
            response->line_ended = 0;
            return 1;
        }

        if (ch != CR) {
            response->line_ended = (ch == LF);
        }
    }

    return 0;
}


/* leaves "status" at 0 after an interim response */

static ngx_int_t
ngx_atp_http1_parse_head(ngx_atp_http1_t *response)
{
    ngx_buf_t          head;
    ngx_int_t          rc;
    ngx_keyval_t       header;
    ngx_http_status_t  status;

    if (ngx_atp_http1_status(response, &head, &status) != NGX_OK) {
        return NGX_ERROR;
    }

    if (status.code < NGX_HTTP_OK) {
        response->latest = response->head.str.len;
        return NGX_OK;
    }

    response->left = -1;
    response->closes = (status.http_version < NGX_HTTP_VERSION_11);

    while ((rc = ngx_atp_http1_next_header(&head, &header)) == NGX_OK) {
        if (ngx_atp_http1_note_header(response, &header) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (rc != NGX_HTTP_PARSE_HEADER_DONE) {
        return NGX_ERROR;
    }

    if (status.code == NGX_HTTP_NO_CONTENT
        || status.code == NGX_HTTP_NOT_MODIFIED)
    {
        response->closes |= response->chunked || response->left > 0;
        response->chunked = 0;
        response->left = 0;
    }

    response->status = status.code;

    return NGX_OK;
}


/* of the latest response; "head" is left at its first header */

static ngx_int_t
ngx_atp_http1_status(const ngx_atp_http1_t *response, ngx_buf_t *head,
    ngx_http_status_t *status)
{
    ngx_memzero(head, sizeof(ngx_buf_t));
    ngx_memzero(status, sizeof(ngx_http_status_t));

    head->pos = response->head.str.data + response->latest;
    head->last = response->head.str.data + response->head.str.len;

    ngx_atp_http1_parser.state = 0;
    ngx_atp_http1_parser.http_major = 0;
    ngx_atp_http1_parser.http_minor = 0;

    return ngx_http_parse_status_line(&ngx_atp_http1_parser, head, status);
}


static ngx_int_t
ngx_atp_http1_next_header(ngx_buf_t *head, ngx_keyval_t *header)
{
    u_char              *line;
    ngx_int_t            rc;
    ngx_http_request_t  *r = &ngx_atp_http1_parser;

    for ( ;; ) {
        line = head->pos;
        rc = ngx_http_parse_header_line(r, head, 1);

        if (rc != NGX_HTTP_PARSE_INVALID_HEADER) {
            break;
        }

        /* a folded line or an odd name is passed over, as libcurl lets it be */

        line = ngx_strlchr(line, head->last, LF);
        if (line == NULL) {
            return NGX_ERROR;
        }

        head->pos = line + 1;
        r->state = 0;
    }

    if (rc == NGX_OK) {
        header->key.data = r->header_name_start;
        header->key.len = r->header_name_end - r->header_name_start;
        header->value.data = r->header_start;
        header->value.len = r->header_end - r->header_start;

        /* nginx drops the spaces around a value, but not the tabs */
        ngx_atp_text_trim(&header->value);
    }

    return rc;
}


static ngx_int_t
ngx_atp_http1_note_header(ngx_atp_http1_t *response, const ngx_keyval_t *header)
{
    off_t             length;
    const ngx_str_t  *value = &header->value;

    if (ngx_atp_text_among(&header->key, "content-length")) {
        length = ngx_atoof(value->data, value->len);

        if (length == NGX_ERROR
            || (response->left != -1 && response->left != length))
        {
            return NGX_ERROR;
        }

        response->left = length;

    } else if (ngx_atp_text_among(&header->key, "transfer-encoding")) {

        if (ngx_atp_text_among(value, "chunked")) {
            response->chunked = 1;

        } else if (!ngx_atp_text_among(value, "identity")) {
            return NGX_ERROR;
        }

    } else if (ngx_atp_text_among(&header->key, "connection")
               && ngx_strlcasestrn(value->data, value->data + value->len,
                                   (u_char *) "close", 5 - 1))
    {
        response->closes = 1;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_http1_header(const ngx_atp_http1_t *response, const char *name,
    ngx_str_t *value)
{
    ngx_buf_t          head;
    ngx_keyval_t       header;
    ngx_http_status_t  status;

    if (response->status == 0
        || ngx_atp_http1_status(response, &head, &status) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    while (ngx_atp_http1_next_header(&head, &header) == NGX_OK) {
        if (header.key.len == ngx_strlen(name)
            && ngx_strncasecmp(header.key.data, (u_char *) name, header.key.len)
               == 0)
        {
            *value = header.value;
            return NGX_OK;
        }
    }

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_http1_read_body(ngx_atp_http1_t *response, ngx_buf_t *in,
    ngx_str_t *piece)
{
    off_t      *left;
    ngx_int_t   rc;

    left = &response->left;

    if (response->chunked) {
        rc = ngx_atp_http1_next_chunk(response, in);

        if (rc != NGX_OK) {
            return rc;
        }

        left = &response->chunk.size;

    } else if (*left == 0) {
        return NGX_DONE;
    }

    piece->data = in->pos;
    piece->len = in->last - in->pos;

    if (*left != -1) {
        piece->len = (size_t) ngx_min(*left, (off_t) piece->len);
        *left -= (off_t) piece->len;
    }

    in->pos += piece->len;

    return piece->len ? NGX_OK : NGX_AGAIN;
}


static ngx_int_t
ngx_atp_http1_next_chunk(ngx_atp_http1_t *response, ngx_buf_t *in)
{
    ngx_int_t  rc;

#if (nginx_version >= 1027002)
    rc = ngx_http_parse_chunked(&ngx_atp_http1_parser, in, &response->chunk, 0);
#else
    rc = ngx_http_parse_chunked(&ngx_atp_http1_parser, in, &response->chunk);
#endif

    if (rc == NGX_ERROR) {
        response->error = "the response's chunks are not valid";
    }

    return rc;
}
