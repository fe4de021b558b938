
#include "tool/mcp/ngx_atp_mcp_schema.h"
#include "tool/mcp/ngx_atp_mcp_message.h"
#include "tool/ngx_atp_redact.h"


#define NGX_ATP_MCP_MAX_SCHEMA  (128 * 1024)
#define NGX_ATP_MCP_MAX_MARKS   32

/* beside the NGX_ATP_JSON_* types, where a number is not an integer */
#define NGX_ATP_MCP_INTEGER     0x40
#define NGX_ATP_MCP_NO_TYPE     0x80

#define NGX_ATP_MCP_MARKABLE                                                  \
    (NGX_ATP_JSON_STRING|NGX_ATP_JSON_BOOLEAN|NGX_ATP_MCP_INTEGER)

#define NGX_ATP_MCP_SCHEMA      (NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_BOOLEAN)


/* the way to a subschema through "properties" alone; the root has no parent */

typedef struct ngx_atp_mcp_path_s  ngx_atp_mcp_path_t;

struct ngx_atp_mcp_path_s {
    ngx_str_t                  key;
    const ngx_atp_mcp_path_t  *parent;
};


typedef struct {
    ngx_str_t                  header;
    const ngx_atp_mcp_path_t  *path;
} ngx_atp_mcp_mark_t;


typedef enum {
    NGX_ATP_MCP_DATA = 0,
    NGX_ATP_MCP_SCHEMAS,                   /* one, or an array of them */
    NGX_ATP_MCP_MAP
} ngx_atp_mcp_holds_e;


typedef struct {
    const char                *name;
    ngx_uint_t                 types;
    ngx_atp_mcp_holds_e        holds;
} ngx_atp_mcp_keyword_t;


static ngx_int_t ngx_atp_mcp_intact(ngx_atp_mcp_schema_t *schema,
    const ngx_atp_json_t *node);
static ngx_int_t ngx_atp_mcp_walk(ngx_atp_mcp_schema_t *schema,
    ngx_atp_json_t *node, const ngx_atp_mcp_path_t *path);
static ngx_int_t ngx_atp_mcp_walk_member(ngx_atp_mcp_schema_t *schema,
    ngx_atp_json_t *member, const ngx_atp_mcp_path_t *path);
static const ngx_atp_mcp_keyword_t *ngx_atp_mcp_keyword(const ngx_str_t *name);
static ngx_uint_t ngx_atp_mcp_types(const ngx_atp_json_t *type);
static ngx_int_t ngx_atp_mcp_mark(ngx_atp_mcp_schema_t *schema,
    ngx_uint_t types, const ngx_str_t *name, const ngx_atp_mcp_path_t *path);
static ngx_int_t ngx_atp_mcp_fault(ngx_atp_mcp_schema_t *schema,
    const char *fault);
static const ngx_atp_json_t *ngx_atp_mcp_follow(const ngx_atp_json_t *args,
    const ngx_atp_mcp_path_t *path);


static const ngx_atp_mcp_keyword_t  ngx_atp_mcp_keywords[] = {
    { "properties", NGX_ATP_JSON_OBJECT, NGX_ATP_MCP_MAP },
    { "patternProperties", NGX_ATP_JSON_OBJECT, NGX_ATP_MCP_MAP },
    { "dependentSchemas", NGX_ATP_JSON_OBJECT, NGX_ATP_MCP_MAP },
    { "$defs", NGX_ATP_JSON_OBJECT, NGX_ATP_MCP_MAP },
    { "definitions", NGX_ATP_JSON_OBJECT, NGX_ATP_MCP_MAP },
    { "anyOf", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_SCHEMAS },
    { "oneOf", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_SCHEMAS },
    { "allOf", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_SCHEMAS },
    { "prefixItems", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_SCHEMAS },
    { "items", NGX_ATP_MCP_SCHEMA|NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_SCHEMAS },
    { "additionalProperties", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "propertyNames", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "contains", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "if", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "then", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "else", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "not", NGX_ATP_MCP_SCHEMA, NGX_ATP_MCP_SCHEMAS },
    { "enum", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_DATA },
    { "required", NGX_ATP_JSON_ARRAY, NGX_ATP_MCP_DATA },
    { "description", NGX_ATP_JSON_STRING, NGX_ATP_MCP_DATA },
    { "$ref", NGX_ATP_JSON_STRING, NGX_ATP_MCP_DATA },
    { NULL, ~(ngx_uint_t) 0, NGX_ATP_MCP_DATA }
};


ngx_int_t
ngx_atp_mcp_schema_check(ngx_pool_t *pool, ngx_atp_json_t *input,
    ngx_flag_t stateless, ngx_atp_mcp_schema_t *schema)
{
    ngx_uint_t     failed;
    ngx_atp_buf_t  text;

    static const ngx_atp_mcp_path_t  root = { ngx_null_string, NULL };

    schema->stateless = stateless;

    if (!ngx_atp_json_is(input, NGX_ATP_JSON_OBJECT)
        || (ngx_atp_json_get(input, "type")
            && !ngx_atp_text_is(ngx_atp_json_text(input, "type"), "object")))
    {
        return ngx_atp_mcp_fault(schema, "its schema is not that of an object");
    }

    if (ngx_atp_mcp_intact(schema, input) != NGX_OK) {
        return NGX_DECLINED;
    }

    ngx_atp_buf_init(&text, pool, NGX_ATP_MCP_MAX_SCHEMA);
    ngx_atp_json_write(&text, "%J", input);

    failed = text.failed;
    ngx_atp_buf_reset(&text);

    if (failed == NGX_ATP_BUF_TOO_LARGE) {
        return ngx_atp_mcp_fault(schema, "its schema is over 128 KiB");
    }

    if (failed
        || ngx_array_init(&schema->marks, pool, 1, sizeof(ngx_atp_mcp_mark_t))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_mcp_walk(schema, input, &root);
}


/* declines a schema that we redacted or pruned: it would mislead the model */

static ngx_int_t
ngx_atp_mcp_intact(ngx_atp_mcp_schema_t *schema, const ngx_atp_json_t *node)
{
    ngx_atp_json_t  *item;

    if (ngx_strnstr(node->key.data, NGX_ATP_REDACTED, node->key.len)) {
        return ngx_atp_mcp_fault(schema, "a name in its schema holds the value "
                                         "of a setting or of the key");
    }

    if (ngx_atp_text_is(&node->text, NGX_ATP_JSON_PRUNED)) {
        return ngx_atp_mcp_fault(schema, "its schema is nested too deeply");
    }

    ngx_atp_json_each(item, node) {
        if (ngx_atp_mcp_intact(schema, item) != NGX_OK) {
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_walk(ngx_atp_mcp_schema_t *schema, ngx_atp_json_t *node,
    const ngx_atp_mcp_path_t *path)
{
    ngx_int_t        rc;
    ngx_str_t       *ref;
    ngx_uint_t       types;
    ngx_atp_json_t  *member, **link;

    types = ngx_atp_mcp_types(ngx_atp_json_get(node, "type"));
    ref = ngx_atp_json_text(node, "$ref");

    if (!(node->type & NGX_ATP_MCP_SCHEMA) || (types & NGX_ATP_MCP_NO_TYPE)) {
        return ngx_atp_mcp_fault(schema, "its schema is malformed");
    }

    if (ref->len && ref->data[0] != '#') {
        return ngx_atp_mcp_fault(schema, "its schema refers to another one");
    }

    for (rc = NGX_OK, link = &node->first; rc == NGX_OK && *link; /* void */) {
        member = *link;

        if (!ngx_atp_text_is(&member->key, "x-mcp-header")) {
            rc = ngx_atp_mcp_walk_member(schema, member, path);
            link = &member->next;
            continue;
        }

        /* a mark is for us, and not for the model */

        *link = member->next;
        node->count--;

        if (schema->stateless) {
            rc = ngx_atp_mcp_mark(schema, types,
                                  ngx_atp_json_text(member, NULL), path);
        }
    }

    return rc;
}


static ngx_int_t
ngx_atp_mcp_walk_member(ngx_atp_mcp_schema_t *schema, ngx_atp_json_t *member,
    const ngx_atp_mcp_path_t *path)
{
    ngx_int_t                     rc;
    ngx_atp_json_t               *item;
    ngx_atp_mcp_path_t           *next;
    const ngx_atp_mcp_keyword_t  *keyword;

    keyword = ngx_atp_mcp_keyword(&member->key);

    /* some generators write null for a keyword that they leave out */

    if (!ngx_atp_json_is(member, keyword->types|NGX_ATP_JSON_NULL)) {
        return ngx_atp_mcp_fault(schema, "its schema is malformed");
    }

    if (keyword->holds == NGX_ATP_MCP_DATA) {
        return NGX_OK;
    }

    if (keyword->holds == NGX_ATP_MCP_SCHEMAS
        && member->type == NGX_ATP_JSON_OBJECT)
    {
        return ngx_atp_mcp_walk(schema, member, NULL);
    }

    next = NULL;

    ngx_atp_json_each(item, member) {

        if (path && ngx_atp_text_is(&member->key, "properties")) {
            next = ngx_palloc(schema->marks.pool, sizeof(ngx_atp_mcp_path_t));
            if (next == NULL) {
                return NGX_ERROR;
            }

            next->key = item->key;
            next->parent = path;
        }

        rc = ngx_atp_mcp_walk(schema, item, next);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static const ngx_atp_mcp_keyword_t *
ngx_atp_mcp_keyword(const ngx_str_t *name)
{
    const ngx_atp_mcp_keyword_t  *keyword;

    for (keyword = ngx_atp_mcp_keywords; keyword->name; keyword++) {
        if (ngx_atp_text_is(name, keyword->name)) {
            break;
        }
    }

    return keyword;
}


static ngx_uint_t
ngx_atp_mcp_types(const ngx_atp_json_t *type)
{
    ngx_uint_t       i, types;
    ngx_atp_json_t  *item;

    /* in the order of their bits */
    static const char  *names[] = {
        "null", "boolean", "number", "string", "array", "object", "integer",
        NULL
    };

    if (ngx_atp_json_is(type, NGX_ATP_JSON_ARRAY)) {
        types = 0;

        ngx_atp_json_each(item, type) {
            types |= ngx_atp_mcp_types(item);
        }

        return types;
    }

    for (i = 0; names[i]; i++) {
        if (ngx_atp_text_is(ngx_atp_json_text(type, NULL), names[i])) {
            return (ngx_uint_t) 1 << i;
        }
    }

    return ngx_atp_json_is(type, ~NGX_ATP_JSON_NULL) ? NGX_ATP_MCP_NO_TYPE : 0;
}


static ngx_int_t
ngx_atp_mcp_mark(ngx_atp_mcp_schema_t *schema, ngx_uint_t types,
    const ngx_str_t *name, const ngx_atp_mcp_path_t *path)
{
    ngx_str_t           *header;
    ngx_uint_t           i;
    ngx_atp_mcp_mark_t  *mark;

    types &= ~NGX_ATP_JSON_NULL;

    if (path == NULL || types == 0 || (types & ~NGX_ATP_MCP_MARKABLE)) {
        return ngx_atp_mcp_fault(schema, "\"x-mcp-header\" is not on a string, "
                                         "integer or boolean property");
    }

    for (i = 0; i < name->len; i++) {
        if (name->data[i] <= ' ' || name->data[i] > '~'
            || ngx_strchr("\"(),/:;<=>?@[\\]{}", name->data[i]))
        {
            break;
        }
    }

    if (i == 0 || i < name->len) {
        return ngx_atp_mcp_fault(schema, "\"x-mcp-header\" is no header name");
    }

    if (schema->marks.nelts == NGX_ATP_MCP_MAX_MARKS) {
        return ngx_atp_mcp_fault(schema, "\"x-mcp-header\" is used too often");
    }

    header = ngx_atp_json_format(schema->marks.pool, "Mcp-Param-%V", name);
    if (header == NULL) {
        return NGX_ERROR;
    }

    for (i = 0, mark = schema->marks.elts; i < schema->marks.nelts; i++) {
        if (mark[i].header.len == header->len
            && ngx_strncasecmp(mark[i].header.data, header->data, header->len)
               == 0)
        {
            return ngx_atp_mcp_fault(schema, "\"x-mcp-header\" is repeated");
        }
    }

    mark = ngx_array_push(&schema->marks);
    if (mark == NULL) {
        return NGX_ERROR;
    }

    mark->header = *header;
    mark->path = path;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_fault(ngx_atp_mcp_schema_t *schema, const char *fault)
{
    schema->fault = fault;

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_mcp_schema_mirror(const ngx_atp_mcp_schema_t *schema,
    const ngx_atp_json_t *args, ngx_array_t *headers)
{
    ngx_uint_t             i;
    ngx_atp_mcp_mark_t    *mark;
    const ngx_atp_json_t  *value;

    mark = schema->marks.elts;

    for (i = 0; i < schema->marks.nelts; i++) {
        value = ngx_atp_mcp_follow(args, mark[i].path);

        if (ngx_atp_json_is(value, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER
                                   |NGX_ATP_JSON_BOOLEAN)
            && ngx_atp_mcp_add_header(headers, &mark[i].header, &value->text)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static const ngx_atp_json_t *
ngx_atp_mcp_follow(const ngx_atp_json_t *args, const ngx_atp_mcp_path_t *path)
{
    if (path->parent == NULL) {
        return args;
    }

    return ngx_atp_json_find(ngx_atp_mcp_follow(args, path->parent),
                             &path->key);
}
