
#include "tool/mcp/ngx_atp_mcp_content.h"
#include "codec/json/ngx_atp_canonical.h"


#define NGX_ATP_MCP_MAX_FILES       16
#define NGX_ATP_MCP_MAX_FILE_NAME   200
#define NGX_ATP_MCP_MAX_MEDIA_TYPE  127
#define NGX_ATP_MCP_MAX_PROGRESS    2048

/* what is kept, and room to find the end of a secret that the cut splits */
#define NGX_ATP_MCP_MAX_TEXT        (8 * NGX_ATP_MAX_RESULT)


typedef struct {
    const ngx_atp_redactor_t  *redactor;
    ngx_atp_result_t          *result;
    ngx_atp_buf_t              text;
} ngx_atp_mcp_content_t;


static ngx_int_t ngx_atp_mcp_content_block(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *block);
static ngx_int_t ngx_atp_mcp_content_structured(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *json);
static ngx_flag_t ngx_atp_mcp_content_repeats(ngx_pool_t *pool,
    const ngx_atp_json_t *blocks, const ngx_atp_json_t *value);
static ngx_str_t *ngx_atp_mcp_content_normal(ngx_pool_t *pool,
    const ngx_atp_json_t *value);
static ngx_int_t ngx_atp_mcp_content_line(ngx_atp_mcp_content_t *content,
    const ngx_str_t *line);
static ngx_int_t ngx_atp_mcp_content_file(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *block, ngx_str_t *base64);
static ngx_int_t ngx_atp_mcp_content_name(ngx_atp_mcp_content_t *content,
    const ngx_str_t *uri, ngx_atp_made_file_t *file);
static ngx_flag_t ngx_atp_mcp_content_media_type(ngx_str_t *type);


ngx_int_t
ngx_atp_mcp_content_result(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *json, ngx_atp_result_t *result)
{
    ngx_int_t               rc;
    ngx_atp_json_t         *block;
    ngx_atp_mcp_content_t   content;

    ngx_memzero(result, sizeof(ngx_atp_result_t));

    content.redactor = redactor;
    content.result = result;

    ngx_atp_buf_init(&content.text, redactor->pool, NGX_ATP_MCP_MAX_TEXT + 1);

    ngx_atp_json_each(block, ngx_atp_json_get(json, "content")) {
        if (ngx_atp_mcp_content_block(&content, block) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (ngx_atp_mcp_content_structured(&content, json) != NGX_OK) {
        return NGX_ERROR;
    }

    result->text = content.text.str;
    result->error = ngx_atp_json_flag(json, "isError", 0);

    rc = ngx_atp_redact_within(redactor, &result->text, NGX_ATP_MAX_RESULT);
    result->cut = (rc == NGX_DONE);

    return rc == NGX_ERROR ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_content_block(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *block)
{
    ngx_str_t       *type, *text;
    ngx_atp_json_t  *resource;

    type = ngx_atp_json_text(block, "type");
    resource = ngx_atp_json_get(block, "resource");

    if (ngx_atp_text_is(type, "text")) {
        return ngx_atp_mcp_content_line(content,
                                        ngx_atp_json_text(block, "text"));
    }

    if (ngx_atp_text_is(type, "image") || ngx_atp_text_is(type, "audio")) {
        return ngx_atp_mcp_content_file(content, block,
                                        ngx_atp_json_text(block, "data"));
    }

    text = ngx_atp_json_string(resource, "blob");

    if (text) {
        return ngx_atp_mcp_content_file(content, resource, text);
    }

    text = ngx_atp_json_string(resource, "text");

    /* links and future types read well enough as they are */

    text = text ? ngx_atp_json_format(content->text.pool, "[%V]\n%V",
                                      ngx_atp_json_text(resource, "uri"), text)
                : ngx_atp_json_format(content->text.pool, "%J", block);

    return ngx_atp_mcp_content_line(content, text);
}


/* the text may repeat "structuredContent", sum it up, or be absent */

static ngx_int_t
ngx_atp_mcp_content_structured(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *json)
{
    ngx_pool_t      *pool;
    ngx_atp_json_t  *blocks, *value;

    pool = content->text.pool;
    blocks = ngx_atp_json_get(json, "content");
    value = ngx_atp_json_get(json, "structuredContent");

    if (!ngx_atp_json_is(value, ~NGX_ATP_JSON_NULL)
        || content->text.str.len > NGX_ATP_MAX_RESULT)
    {
        return NGX_OK;
    }

    /* the Python SDK wraps what is no object in {"result": ...} */

    if (content->text.str.len
        && ((value->type == NGX_ATP_JSON_OBJECT && value->count == 0)
            || ngx_atp_mcp_content_repeats(pool, blocks, value)
            || (value->count == 1
                && ngx_atp_mcp_content_repeats(pool, blocks, value->first))))
    {
        return NGX_OK;
    }

    return ngx_atp_mcp_content_line(content,
                                    ngx_atp_json_format(pool, "%J", value));
}


/* whether one text block is the value, or each is one item of it */

static ngx_flag_t
ngx_atp_mcp_content_repeats(ngx_pool_t *pool, const ngx_atp_json_t *blocks,
    const ngx_atp_json_t *value)
{
    ngx_str_t       *whole, *text, *part;
    ngx_atp_json_t  *block, *item;

    whole = ngx_atp_mcp_content_normal(pool, value);
    item = (value->type == NGX_ATP_JSON_ARRAY) ? value->first : NULL;

    ngx_atp_json_each(block, blocks) {

        if (ngx_atp_json_text(block, "text")->len == 0) {
            continue;
        }

        text = ngx_atp_mcp_content_normal(pool,
                                          ngx_atp_json_get(block, "text"));

        if (whole == NULL || text == NULL) {
            return 0;
        }

        if (ngx_atp_text_equal(text, whole)) {
            return 1;
        }

        part = item ? ngx_atp_mcp_content_normal(pool, item) : NULL;

        if (part == NULL || !ngx_atp_text_equal(text, part)) {
            item = NULL;

        } else if (item->next == NULL) {
            return 1;

        } else {
            item = item->next;
        }
    }

    return 0;
}


/* canonical JSON, also of JSON inside a string; NULL if it cannot be had */

static ngx_str_t *
ngx_atp_mcp_content_normal(ngx_pool_t *pool, const ngx_atp_json_t *value)
{
    ngx_atp_buf_t   *out;
    ngx_atp_json_t  *inner;

    out = ngx_palloc(pool, sizeof(ngx_atp_buf_t));

    if (out == NULL || value->text.len > NGX_ATP_MAX_RESULT) {
        return NULL;
    }

    inner = (value->type == NGX_ATP_JSON_STRING)
            ? ngx_atp_json_parse(pool, &value->text, 0, NULL) : NULL;

    ngx_atp_buf_init(out, pool, NGX_ATP_MCP_MAX_TEXT);

    if (ngx_atp_canonical_write(out, inner ? inner : value) != NGX_OK) {
        return NULL;
    }

    return &out->str;
}


/* "line" is NULL where making it has failed */

static ngx_int_t
ngx_atp_mcp_content_line(ngx_atp_mcp_content_t *content, const ngx_str_t *line)
{
    size_t          room;
    ngx_atp_buf_t  *text;

    if (line == NULL) {
        return NGX_ERROR;
    }

    text = &content->text;
    room = NGX_ATP_MCP_MAX_TEXT - ngx_min(text->str.len, NGX_ATP_MCP_MAX_TEXT);

    if (room && line->len) {
        if (text->str.len) {
            ngx_atp_buf_append(text, "\n", 1);
        }

        ngx_atp_buf_append(text, line->data, ngx_atp_text_fit(line, room));
    }

    return text->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_content_file(ngx_atp_mcp_content_t *content,
    const ngx_atp_json_t *block, ngx_str_t *base64)
{
    ngx_str_t             bytes, type;
    ngx_pool_t           *pool;
    ngx_array_t          *files;
    ngx_atp_made_file_t  *file;

    static ngx_str_t  surplus = ngx_string("[A file is left out: too many.]");
    static ngx_str_t  garbled = ngx_string("[A file is left out: not base64.]");

    pool = content->text.pool;
    files = content->result->files;

    if (files && files->nelts == NGX_ATP_MCP_MAX_FILES) {
        return ngx_atp_mcp_content_line(content, &surplus);
    }

    bytes.data = ngx_pnalloc(pool, ngx_base64_decoded_length(base64->len));
    if (bytes.data == NULL) {
        return NGX_ERROR;
    }

    if (ngx_decode_base64(&bytes, base64) != NGX_OK) {
        return ngx_atp_mcp_content_line(content, &garbled);
    }

    if (files == NULL) {
        files = ngx_array_create(pool, 1, sizeof(ngx_atp_made_file_t));
        content->result->files = files;
    }

    file = files ? ngx_array_push(files) : NULL;
    type = *ngx_atp_json_text(block, "mimeType");

    if (file == NULL
        || ngx_atp_redact(content->redactor, &bytes) != NGX_OK
        || ngx_atp_redact(content->redactor, &type) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (!ngx_atp_mcp_content_media_type(&type)) {
        ngx_str_set(&type, "application/octet-stream");
    }

    file->content = bytes;

    if (ngx_atp_text_copy(pool, &file->media_type, &type) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_strlow(file->media_type.data, type.data, type.len);

    return ngx_atp_mcp_content_name(content, ngx_atp_json_text(block, "uri"),
                                    file);
}


/* drops the parameters; what remains must be fit for a header */

static ngx_flag_t
ngx_atp_mcp_content_media_type(ngx_str_t *type)
{
    size_t      i;
    u_char      c;
    ngx_uint_t  slashes;

    slashes = 0;

    for (i = 0; i < type->len && type->data[i] != ';'; i++) {
        c = ngx_tolower(type->data[i]);
        slashes += (c == '/');

        if ((c < 'a' || c > 'z') && (c < '+' || c > '9' || c == ',')) {
            return 0;
        }
    }

    type->len = i;

    return slashes == 1 && i <= NGX_ATP_MCP_MAX_MEDIA_TYPE;
}


/* the last segment of the URI, or else one such as "image-1.png" */

static ngx_int_t
ngx_atp_mcp_content_name(ngx_atp_mcp_content_t *content, const ngx_str_t *uri,
    ngx_atp_made_file_t *file)
{
    u_char      *p, *end, *slash;
    ngx_str_t    name, *type;
    ngx_pool_t  *pool;

    pool = content->text.pool;
    name = *uri;

    if (ngx_atp_redact(content->redactor, &name) != NGX_OK) {
        return NGX_ERROR;
    }

    file->name.data = ngx_pnalloc(pool, NGX_ATP_MCP_MAX_FILE_NAME);
    if (file->name.data == NULL) {
        return NGX_ERROR;
    }

    end = name.data + name.len;

    for (p = end; p > name.data && p[-1] != '/'; p--) { /* void */ }

    if (end - p <= NGX_ATP_MCP_MAX_FILE_NAME) {
        slash = file->name.data;
        ngx_unescape_uri(&slash, &p, end - p, NGX_UNESCAPE_URI);
        file->name.len = slash - file->name.data;

    } else {
        file->name.len = 0;
    }

    for (p = file->name.data; p < file->name.data + file->name.len; p++) {
        if (*p < ' ' || *p == 0x7f || *p == '/' || *p == '\\' || *p == '?') {
            *p = '_';
        }
    }

    if (file->name.len
        && file->name.data[0] != '.'
        && ngx_atp_text_valid(&file->name))
    {
        return NGX_OK;
    }

    type = &file->media_type;
    slash = (u_char *) ngx_strchr(type->data, '/');

    file->name.len = ngx_sprintf(file->name.data, "%*s-%ui.%*s",
                                 (size_t) (slash - type->data), type->data,
                                 content->result->files->nelts,
                                 strcspn((char *) slash + 1, "+"), slash + 1)
                     - file->name.data;

    return NGX_OK;
}


ngx_str_t *
ngx_atp_mcp_content_progress(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *params)
{
    ngx_str_t        line, *count;
    ngx_atp_json_t  *done, *total;

    line = *ngx_atp_json_text(params, "message");
    done = ngx_atp_json_get(params, "progress");
    total = ngx_atp_json_get(params, "total");

    if (line.len == 0) {

        if (!ngx_atp_json_is(done, NGX_ATP_JSON_NUMBER)) {
            return NULL;
        }

        count = ngx_atp_json_format(redactor->pool,
                                    ngx_atp_json_is(total, NGX_ATP_JSON_NUMBER)
                                    ? "%J/%J" : "%J", done, total);
        if (count == NULL) {
            return NULL;
        }

        line = *count;
    }

    if (ngx_atp_redact_within(redactor, &line, NGX_ATP_MCP_MAX_PROGRESS)
        == NGX_ERROR)
    {
        return NULL;
    }

    return ngx_atp_json_format(redactor->pool, "%V\n", &line);
}
