
#include "codec/ngx_atp_multipart.h"
#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_header.h"


#define NGX_ATP_MULTIPART_MAX_BOUNDARY  70


typedef enum {
    NGX_ATP_MULTIPART_CONTENT = 0,   /* before the first part, a preamble */
    NGX_ATP_MULTIPART_BOUNDARY,      /* the rest of a delimiter's line */
    NGX_ATP_MULTIPART_HEADERS,
    NGX_ATP_MULTIPART_CLOSED
} ngx_atp_multipart_state_e;


static ngx_int_t ngx_atp_multipart_resume_delimiter(ngx_atp_multipart_t *form,
    u_char **pos, const u_char *last);
static ngx_int_t ngx_atp_multipart_read_content(ngx_atp_multipart_t *form,
    u_char **pos, u_char *last);
static ngx_int_t ngx_atp_multipart_emit(ngx_atp_multipart_t *form,
    u_char *bytes, size_t len);
static ngx_int_t ngx_atp_multipart_read_line(ngx_atp_multipart_t *form,
    u_char **pos, u_char *last);
static ngx_int_t ngx_atp_multipart_start_part(ngx_atp_multipart_t *form,
    const ngx_str_t *padding);
static ngx_int_t ngx_atp_multipart_header(ngx_atp_multipart_t *form,
    const ngx_str_t *line);
static ngx_int_t ngx_atp_multipart_disposition(ngx_atp_multipart_t *form,
    const ngx_str_t *value);
static ngx_int_t ngx_atp_multipart_type(ngx_atp_multipart_t *form,
    const ngx_str_t *value);
static ngx_int_t ngx_atp_multipart_end_headers(ngx_atp_multipart_t *form);
static ngx_int_t ngx_atp_multipart_explain(ngx_atp_multipart_t *form,
    ngx_int_t rc, const char *reason);


#define ngx_atp_multipart_refuse(form, reason)                                \
    ngx_atp_multipart_explain(form, NGX_DECLINED, reason)


ngx_int_t
ngx_atp_multipart_init(ngx_atp_multipart_t *form, ngx_pool_t *pool,
    const ngx_str_t *content_type)
{
    ngx_int_t  rc;
    ngx_str_t  type, boundary, *delimiter;

    static const char  wrong_type[] =
        "The Content-Type must be multipart/form-data with a boundary.";

    form->reason = NULL;
    form->parts = 0;
    form->pool = pool;
    form->state = NGX_ATP_MULTIPART_CONTENT;

    ngx_atp_buf_init(&form->line, pool, NGX_ATP_MULTIPART_MAX_HEAD);

    if (content_type == NULL || content_type->len == 0) {
        return ngx_atp_multipart_refuse(form, wrong_type);
    }

    rc = ngx_atp_header_parameter(pool, content_type, "boundary", &boundary);
    if (rc != NGX_OK) {
        return ngx_atp_multipart_explain(form, rc, wrong_type);
    }

    type = ngx_atp_header_token(content_type);

    /* the search relies on a delimiter's only CR being its first byte */

    if (!ngx_atp_header_is(&type, "multipart/form-data")
        || boundary.len == 0 || boundary.len > NGX_ATP_MULTIPART_MAX_BOUNDARY
        || memchr(boundary.data, CR, boundary.len))
    {
        return ngx_atp_multipart_refuse(form, wrong_type);
    }

    delimiter = ngx_atp_json_format(pool, CRLF "--%V", &boundary);
    if (delimiter == NULL) {
        return NGX_ERROR;
    }

    form->delimiter = *delimiter;

    /* the first delimiter needs no line end before it */

    form->matched = sizeof(CRLF) - 1;

    return NGX_OK;
}


ngx_int_t
ngx_atp_multipart_feed(ngx_atp_multipart_t *form, u_char *bytes, size_t len)
{
    u_char     *last;
    ngx_int_t   rc;

    if (len == 0) {
        return NGX_OK;
    }

    last = bytes + len;

    while (bytes != last && form->state != NGX_ATP_MULTIPART_CLOSED) {

        if (form->state != NGX_ATP_MULTIPART_CONTENT) {
            rc = ngx_atp_multipart_read_line(form, &bytes, last);

        } else if (form->matched) {
            rc = ngx_atp_multipart_resume_delimiter(form, &bytes, last);

        } else {
            rc = ngx_atp_multipart_read_content(form, &bytes, last);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_multipart_finish(ngx_atp_multipart_t *form)
{
    if (form->state == NGX_ATP_MULTIPART_CLOSED) {
        return NGX_OK;
    }

    return ngx_atp_multipart_refuse(form, "The form does not end with its "
                                    "closing boundary after a CRLF.");
}


static ngx_int_t
ngx_atp_multipart_resume_delimiter(ngx_atp_multipart_t *form, u_char **pos,
    const u_char *last)
{
    size_t  len;

    len = ngx_min((size_t) (last - *pos), form->delimiter.len - form->matched);

    if (ngx_memcmp(*pos, form->delimiter.data + form->matched, len) != 0) {

        /* what was held back is content after all */

        len = form->matched;
        form->matched = 0;

        return ngx_atp_multipart_emit(form, form->delimiter.data, len);
    }

    *pos += len;
    form->matched += len;

    if (form->matched == form->delimiter.len) {
        form->matched = 0;
        form->state = NGX_ATP_MULTIPART_BOUNDARY;

        ngx_atp_buf_reset(&form->line);
        form->line.max = NGX_ATP_MULTIPART_MAX_HEAD;
    }

    return NGX_OK;
}


/* passes on all up to a delimiter, or up to a last CR that may start one */

static ngx_int_t
ngx_atp_multipart_read_content(ngx_atp_multipart_t *form, u_char **pos,
    u_char *last)
{
    size_t   len, tail;
    u_char  *start, *end;

    start = *pos;
    len = last - start;

    end = memmem(start, len, form->delimiter.data, form->delimiter.len);

    if (end == NULL) {
        tail = ngx_min(len, form->delimiter.len - 1);
        end = memrchr(last - tail, CR, tail);
    }

    if (end == NULL) {
        *pos = last;
        return ngx_atp_multipart_emit(form, start, len);
    }

    *pos = end + 1;
    form->matched = 1;

    return ngx_atp_multipart_emit(form, start, end - start);
}


static ngx_int_t
ngx_atp_multipart_emit(ngx_atp_multipart_t *form, u_char *bytes, size_t len)
{
    ngx_str_t  content;

    if (len == 0 || form->parts == 0) {
        return NGX_OK;
    }

    content.len = len;
    content.data = bytes;

    return form->content_handler(form, &content);
}


static ngx_int_t
ngx_atp_multipart_read_line(ngx_atp_multipart_t *form, u_char **pos,
    u_char *last)
{
    u_char     *end;
    ngx_str_t   line;

    /* byte by byte after a boundary, since the closing "--" has no line end */

    if (form->state == NGX_ATP_MULTIPART_BOUNDARY) {
        end = *pos + 1;

    } else {
        end = ngx_strlchr(*pos, last, LF);
        end = end ? end + 1 : last;
    }

    ngx_atp_buf_append(&form->line, *pos, end - *pos);
    *pos = end;

    if (form->line.failed) {
        return (form->line.failed == NGX_ATP_BUF_NO_MEMORY)
               ? NGX_ERROR
               : ngx_atp_multipart_refuse(form, "A part's headers are too "
                                          "large.");
    }

    line = form->line.str;

    if (form->state == NGX_ATP_MULTIPART_BOUNDARY
        && ngx_atp_text_is(&line, "--"))
    {
        form->state = NGX_ATP_MULTIPART_CLOSED;
        return NGX_OK;
    }

    if (end[-1] != LF) {
        return NGX_OK;
    }

    /* the lines of one part share the limit */

    form->line.max -= line.len;
    form->line.str.len = 0;

    line.len--;
    line.len -= (line.len && line.data[line.len - 1] == CR);

    if (form->state == NGX_ATP_MULTIPART_BOUNDARY) {
        return ngx_atp_multipart_start_part(form, &line);
    }

    return line.len ? ngx_atp_multipart_header(form, &line)
                    : ngx_atp_multipart_end_headers(form);
}


static ngx_int_t
ngx_atp_multipart_start_part(ngx_atp_multipart_t *form,
    const ngx_str_t *padding)
{
    if (!ngx_atp_header_is(padding, "")) {
        return ngx_atp_multipart_refuse(form, "A boundary of the form is "
                                        "followed by other text.");
    }

    if (++form->parts > NGX_ATP_MULTIPART_MAX_PARTS) {
        return ngx_atp_multipart_refuse(form, "The form has too many parts.");
    }

    form->state = NGX_ATP_MULTIPART_HEADERS;

    form->part = (ngx_atp_multipart_part_t) {
        ngx_string(""), ngx_string(""), ngx_string(""), ngx_string("")
    };

    return NGX_OK;
}


static ngx_int_t
ngx_atp_multipart_header(ngx_atp_multipart_t *form, const ngx_str_t *line)
{
    u_char     *colon;
    ngx_str_t   name, value;

    colon = memchr(line->data, ':', line->len);
    if (colon == NULL) {
        return ngx_atp_multipart_refuse(form, "A part has a malformed header.");
    }

    name.len = colon - line->data;
    name.data = line->data;

    value.len = line->len - name.len - 1;
    value.data = colon + 1;

    if (ngx_atp_header_is(&name, "Content-Disposition")) {
        return ngx_atp_multipart_explain(form,
                   ngx_atp_multipart_disposition(form, &value),
                   "A part's Content-Disposition is malformed or not UTF-8.");
    }

    if (ngx_atp_header_is(&name, "Content-Type")) {
        return ngx_atp_multipart_explain(form,
                   ngx_atp_multipart_type(form, &value),
                   "A part's Content-Type is malformed.");
    }

    if (ngx_atp_header_is(&name, "Content-Transfer-Encoding")
        && !ngx_atp_header_is(&value, "binary")
        && !ngx_atp_header_is(&value, "8bit")
        && !ngx_atp_header_is(&value, "7bit"))
    {
        return ngx_atp_multipart_refuse(form, "A part must be sent without a "
                                        "Content-Transfer-Encoding.");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_multipart_disposition(ngx_atp_multipart_t *form, const ngx_str_t *value)
{
    ngx_int_t  rc;

    if (form->part.name.len) {
        return NGX_DECLINED;
    }

    rc = ngx_atp_header_parameter(form->pool, value, "name", &form->part.name);
    if (rc != NGX_OK || form->part.name.len == 0) {
        return (rc == NGX_ERROR) ? NGX_ERROR : NGX_DECLINED;
    }

    return ngx_atp_header_parameter(form->pool, value, "filename",
                                    &form->part.filename);
}


static ngx_int_t
ngx_atp_multipart_type(ngx_atp_multipart_t *form, const ngx_str_t *value)
{
    ngx_str_t  type;

    type = ngx_atp_header_token(value);

    if (form->part.type.len || !ngx_atp_text_valid(&type)) {
        return NGX_DECLINED;
    }

    if (type.len == 0) {
        return NGX_OK;
    }

    if (ngx_atp_text_copy(form->pool, &form->part.type, &type) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_strlow(form->part.type.data, type.data, type.len);

    return ngx_atp_header_parameter(form->pool, value, "charset",
                                    &form->part.charset);
}


static ngx_int_t
ngx_atp_multipart_end_headers(ngx_atp_multipart_t *form)
{
    if (form->part.name.len == 0) {
        return ngx_atp_multipart_refuse(form, "A part has no "
                                        "Content-Disposition.");
    }

    form->state = NGX_ATP_MULTIPART_CONTENT;

    return form->part_handler(form, &form->part);
}


static ngx_int_t
ngx_atp_multipart_explain(ngx_atp_multipart_t *form, ngx_int_t rc,
    const char *reason)
{
    if (rc == NGX_DECLINED) {
        form->reason = reason;
    }

    return rc;
}
