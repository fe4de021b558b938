
/*
 * Builds a JSON tree from yajl's callbacks.
 */


#include "codec/json/ngx_atp_json.h"

#include <setjmp.h>
#include <yajl/yajl_parse.h>


#define NGX_ATP_JSON_STORED_DEPTH  (NGX_ATP_JSON_MAX_DEPTH + 16)

/*
 * A cap on nesting: yajl 2.1 grows its stack in small steps, in quadratic
 * time.  It can go when the stack doubles.
 */
#define NGX_ATP_JSON_MAX_PRUNED    1024

/* above this many members, sorting finds repeated keys sooner than pairing */
#define NGX_ATP_JSON_FEW_MEMBERS   16

#define NGX_ATP_JSON_MAX_FIELD     256
#define NGX_ATP_JSON_ESCAPE_LEN    (sizeof("\\ud83d") - 1)

/* holds all that yajl needs while no escaped string is over 2 KiB */
#define NGX_ATP_JSON_SCRATCH       6144

/* the type of a member that a later one of the same key replaces */
#define NGX_ATP_JSON_REPLACED      0

#define ngx_atp_json_too_many(parser)                                         \
    ((parser)->values > NGX_ATP_JSON_MAX_VALUES                               \
     && !((parser)->flags & NGX_ATP_JSON_STORED))


typedef struct {
    ngx_atp_json_t        *container;
    ngx_atp_json_t       **tail;
} ngx_atp_json_level_t;


typedef struct {
    ngx_pool_t            *pool;
    ngx_uint_t             flags;
    const char            *reason;
    const char            *cause;       /* of a syntax error */
    size_t                 consumed;

    ngx_atp_json_t        *root;
    ngx_str_t              key;         /* awaits its value if data is set */
    u_char                *texts;       /* where the next key or text goes */
    ngx_flag_t             valid;       /* the whole source is UTF-8 */

    ngx_uint_t             values;
    ngx_uint_t             depth;
    ngx_uint_t             pruned;      /* open levels that are left out */
    ngx_atp_json_level_t   levels[NGX_ATP_JSON_STORED_DEPTH];

    jmp_buf                no_memory;
    size_t                 used;
    size_t                 scratch[NGX_ATP_JSON_SCRATCH / sizeof(size_t)];
} ngx_atp_json_parser_t;


static ngx_int_t ngx_atp_json_unescape_halves(ngx_pool_t *pool,
    ngx_str_t *text);
static ngx_int_t ngx_atp_json_escaped_unit(u_char *p, const u_char *last);
static ngx_int_t ngx_atp_json_run_guarded(ngx_atp_json_parser_t *parser,
    const ngx_str_t *text);
static ngx_int_t ngx_atp_json_run(ngx_atp_json_parser_t *parser,
    const ngx_str_t *text);
static ngx_flag_t ngx_atp_json_only_space(const ngx_str_t *text, size_t from);
static void ngx_atp_json_explain(ngx_atp_json_parser_t *parser,
    ngx_atp_json_error_t *error);
static void ngx_atp_json_locate(ngx_atp_json_parser_t *parser,
    const ngx_str_t *text, ngx_atp_json_error_t *error);
static void ngx_atp_json_name(ngx_atp_buf_t *field, const ngx_str_t *key);

static void *ngx_atp_json_malloc(void *data, size_t size);
static void *ngx_atp_json_realloc(void *data, void *old, size_t size);
static void ngx_atp_json_free(void *data, void *block);

static int ngx_atp_json_on_null(void *data);
static int ngx_atp_json_on_boolean(void *data, int truth);
static int ngx_atp_json_on_number(void *data, const char *bytes, size_t len);
static int ngx_atp_json_on_string(void *data, const u_char *bytes, size_t len);
static int ngx_atp_json_on_key(void *data, const u_char *bytes, size_t len);
static int ngx_atp_json_on_object(void *data);
static int ngx_atp_json_on_object_end(void *data);
static int ngx_atp_json_on_array(void *data);
static int ngx_atp_json_on_array_end(void *data);

static int ngx_atp_json_refuse(ngx_atp_json_parser_t *parser,
    const char *reason);
static ngx_atp_json_t *ngx_atp_json_add(ngx_atp_json_parser_t *parser,
    ngx_uint_t type, const ngx_str_t *text);
static int ngx_atp_json_open(ngx_atp_json_parser_t *parser, ngx_uint_t type);
static int ngx_atp_json_prune(ngx_atp_json_parser_t *parser);
static int ngx_atp_json_keep(ngx_atp_json_parser_t *parser, ngx_str_t *text,
    const u_char *bytes, size_t len);
static ngx_atp_json_t *ngx_atp_json_mark_by_pairs(ngx_atp_json_t *object);
static ngx_atp_json_t *ngx_atp_json_mark_by_order(ngx_atp_json_t *object,
    ngx_atp_json_member_t *members);
static void ngx_atp_json_drop_replaced(ngx_atp_json_t *object);


static const yajl_callbacks  ngx_atp_json_callbacks = {
    .yajl_null = ngx_atp_json_on_null,
    .yajl_boolean = ngx_atp_json_on_boolean,
    .yajl_number = ngx_atp_json_on_number,
    .yajl_string = ngx_atp_json_on_string,
    .yajl_start_map = ngx_atp_json_on_object,
    .yajl_map_key = ngx_atp_json_on_key,
    .yajl_end_map = ngx_atp_json_on_object_end,
    .yajl_start_array = ngx_atp_json_on_array,
    .yajl_end_array = ngx_atp_json_on_array_end
};


ngx_atp_json_t *
ngx_atp_json_parse(ngx_pool_t *pool, const ngx_str_t *text, ngx_uint_t flags,
    ngx_atp_json_error_t *error)
{
    ngx_str_t              source;
    ngx_atp_json_parser_t  parser;

    ngx_memzero(&parser, offsetof(ngx_atp_json_parser_t, levels));

    parser.pool = pool;
    parser.flags = flags;
    parser.used = 0;

    ngx_str_set(&source, "");

    if (text && text->len) {
        source.data = text->data + ngx_atp_text_bom(text);
        source.len = text->data + text->len - source.data;
    }

    /* a text's NUL takes the place of the quote or delimiter that ended it */

    parser.texts = ngx_pnalloc(pool, source.len + 1);

    if (parser.texts
        && ngx_atp_json_unescape_halves(pool, &source) == NGX_OK
        && ngx_atp_json_run_guarded(&parser, &source) == NGX_OK)
    {
        return parser.root;
    }

    if (error) {
        ngx_atp_json_explain(&parser, error);
        ngx_atp_json_locate(&parser, &source, error);
    }

    return NULL;
}


/*
 * yajl 2.1 turns an escaped lone surrogate into "?", or merges it with the
 * next escape.  Written as three raw bytes it reaches our callbacks intact.
 * This can go when yajl reports lone surrogates.
 */

static ngx_int_t
ngx_atp_json_unescape_halves(ngx_pool_t *pool, ngx_str_t *text)
{
    u_char         *p, *start, *last;
    ngx_int_t       unit, next;
    ngx_atp_buf_t   buf;

    ngx_atp_buf_init(&buf, pool, text->len);

    start = text->data;
    last = start + text->len;

    for (p = start; last - p >= 2; /* void */) {
        p = memchr(p, '\\', last - p - 1);
        if (p == NULL) {
            break;
        }

        unit = ngx_atp_json_escaped_unit(p, last);

        if (!ngx_atp_text_is_high(unit) && !ngx_atp_text_is_low(unit)) {
            p += 2;
            continue;
        }

        next = ngx_atp_json_escaped_unit(p + NGX_ATP_JSON_ESCAPE_LEN, last);

        if (ngx_atp_text_is_high(unit) && ngx_atp_text_is_low(next)) {
            p += 2 * NGX_ATP_JSON_ESCAPE_LEN;
            continue;
        }

        ngx_atp_buf_append(&buf, start, p - start);
        ngx_atp_text_encode(&buf, unit);

        p += NGX_ATP_JSON_ESCAPE_LEN;
        start = p;
    }

    if (start != text->data) {
        ngx_atp_buf_append(&buf, start, last - start);
        *text = buf.str;
    }

    return buf.failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_json_escaped_unit(u_char *p, const u_char *last)
{
    if ((size_t) (last - p) < NGX_ATP_JSON_ESCAPE_LEN
        || p[0] != '\\' || p[1] != 'u')
    {
        return NGX_ERROR;
    }

    return ngx_hextoi(p + 2, 4);
}


/*
 * yajl 2.1 never checks an allocation, so ours jumps out of it instead of
 * returning NULL.  Nothing leaks: all it holds is on the stack or in the pool.
 * The jump can go when yajl returns an error instead.
 */

static ngx_int_t
ngx_atp_json_run_guarded(ngx_atp_json_parser_t *parser, const ngx_str_t *text)
{
    if (setjmp(parser->no_memory)) {
        parser->reason = NULL;
        return NGX_ERROR;
    }

    return ngx_atp_json_run(parser, text);
}


static ngx_int_t
ngx_atp_json_run(ngx_atp_json_parser_t *parser, const ngx_str_t *text)
{
    yajl_handle       yajl;
    yajl_status       status;
    yajl_alloc_funcs  memory;

    memory.malloc = ngx_atp_json_malloc;
    memory.realloc = ngx_atp_json_realloc;
    memory.free = ngx_atp_json_free;
    memory.ctx = parser;

    parser->valid = ngx_atp_text_valid(text);
    parser->reason = "is not valid JSON";

    yajl = yajl_alloc(&ngx_atp_json_callbacks, &memory, parser);

    /*
     * yajl 2.1 misses surrogates, and an unclosed string at the end.
     * Our checks in place of its own can go when it finds both.
     */

    yajl_config(yajl, yajl_dont_validate_strings, 1);
    yajl_config(yajl, yajl_allow_trailing_garbage, 1);

    status = yajl_parse(yajl, text->data, text->len);

    parser->consumed = yajl_get_bytes_consumed(yajl);

    if (status == yajl_status_ok) {

        if (parser->root == NULL || parser->depth) {
            status = yajl_complete_parse(yajl);

        } else if (!ngx_atp_json_only_space(text, parser->consumed)) {
            parser->cause = "more follows the end of the value";
            status = yajl_status_error;
        }
    }

    if (status == yajl_status_error && parser->cause == NULL) {
        parser->cause = (const char *) yajl_get_error(yajl, 0, NULL, 0);
    }

    yajl_free(yajl);

    return (status == yajl_status_ok) ? NGX_OK : NGX_ERROR;
}


static ngx_flag_t
ngx_atp_json_only_space(const ngx_str_t *text, size_t from)
{
    u_char  ch;

    while (from < text->len) {
        ch = text->data[from++];

        if (ch != ' ' && ch != '\t' && ch != CR && ch != LF) {
            return 0;
        }
    }

    return 1;
}


static void
ngx_atp_json_explain(ngx_atp_json_parser_t *parser, ngx_atp_json_error_t *error)
{
    ngx_uint_t       i;
    ngx_atp_buf_t    field;
    ngx_atp_json_t  *parent;

    /* a path that is too long ends with the last step that fitted */

    ngx_atp_buf_init(&field, parser->pool, NGX_ATP_JSON_MAX_FIELD);

    for (i = 1; i < parser->depth; i++) {
        parent = parser->levels[i - 1].container;

        if (parent->type == NGX_ATP_JSON_ARRAY) {
            ngx_atp_json_write(&field, "[%i]", (ngx_int_t) parent->count - 1);

        } else {
            ngx_atp_json_name(&field, &parser->levels[i].container->key);
        }
    }

    if (parser->key.data) {
        ngx_atp_json_name(&field, &parser->key);
    }

    error->reason = parser->reason;
    error->field = field.str;
    error->too_many = ngx_atp_json_too_many(parser);
}


static void
ngx_atp_json_locate(ngx_atp_json_parser_t *parser, const ngx_str_t *text,
    ngx_atp_json_error_t *error)
{
    char       *colon;
    size_t      i;
    ngx_str_t   cause;

    ngx_str_null(&error->cause);
    error->line = 1;

    if (parser->cause == NULL) {
        return;
    }

    for (i = 0; i < ngx_min(parser->consumed, text->len); i++) {
        error->line += (text->data[i] == LF);
    }

    /* yajl writes "lexical error: invalid char in json text.\n" */

    colon = ngx_strstr(parser->cause, "error: ");

    cause.data = (u_char *) (colon ? colon + sizeof("error: ") - 1
                                   : parser->cause);
    cause.len = strcspn((char *) cause.data, ".\n");

    if (ngx_atp_text_copy(parser->pool, &error->cause, &cause) != NGX_OK) {
        ngx_str_null(&error->cause);
    }
}


static void
ngx_atp_json_name(ngx_atp_buf_t *field, const ngx_str_t *key)
{
    ngx_str_t  start;

    start.data = key->data;
    start.len = ngx_atp_text_fit(key, NGX_ATP_JSON_MAX_FIELD / 2);

    ngx_atp_buf_append(field, ".", field->str.len != 0);
    ngx_atp_text_repair(field, &start);
}


/* a block is preceded by its size, which yajl's realloc does not pass */

static void *
ngx_atp_json_malloc(void *data, size_t size)
{
    size_t                 *block, words;
    ngx_atp_json_parser_t  *parser;

    parser = data;
    words = 1 + (size + sizeof(size_t) - 1) / sizeof(size_t);

    if (words <= NGX_ATP_JSON_SCRATCH / sizeof(size_t) - parser->used) {
        block = &parser->scratch[parser->used];
        parser->used += words;

    } else {
        block = ngx_palloc(parser->pool, words * sizeof(size_t));
        if (block == NULL) {
            longjmp(parser->no_memory, 1);
        }
    }

    block[0] = size;

    return &block[1];
}


static void *
ngx_atp_json_realloc(void *data, void *old, size_t size)
{
    void  *block;

    block = ngx_atp_json_malloc(data, size);

    if (old) {
        ngx_memcpy(block, old, ngx_min(size, ((size_t *) old)[-1]));
        ngx_atp_json_free(data, old);
    }

    return block;
}


static void
ngx_atp_json_free(void *data, void *block)
{
    ngx_atp_json_parser_t  *parser;

    parser = data;

    if (block && ((size_t *) block)[-1] > NGX_ATP_JSON_SCRATCH) {
        ngx_pfree(parser->pool, (size_t *) block - 1);
    }
}


static int
ngx_atp_json_on_null(void *data)
{
    static const ngx_str_t  literal = ngx_string("null");

    return ngx_atp_json_add(data, NGX_ATP_JSON_NULL, &literal) != NULL;
}


static int
ngx_atp_json_on_boolean(void *data, int truth)
{
    static const ngx_str_t  literals[] = {
        ngx_string("false"), ngx_string("true")
    };

    return ngx_atp_json_add(data, NGX_ATP_JSON_BOOLEAN, &literals[truth != 0])
           != NULL;
}


static int
ngx_atp_json_on_number(void *data, const char *bytes, size_t len)
{
    ngx_str_t  text;

    return ngx_atp_json_keep(data, &text, (const u_char *) bytes, len)
           && ngx_atp_json_add(data, NGX_ATP_JSON_NUMBER, &text);
}


static int
ngx_atp_json_on_string(void *data, const u_char *bytes, size_t len)
{
    ngx_str_t  text;

    return ngx_atp_json_keep(data, &text, bytes, len)
           && ngx_atp_json_add(data, NGX_ATP_JSON_STRING, &text);
}


static int
ngx_atp_json_on_key(void *data, const u_char *bytes, size_t len)
{
    ngx_atp_json_parser_t  *parser;

    parser = data;

    return ngx_atp_json_keep(parser, &parser->key, bytes, len);
}


static int
ngx_atp_json_on_object(void *data)
{
    return ngx_atp_json_open(data, NGX_ATP_JSON_OBJECT);
}


static int
ngx_atp_json_on_object_end(void *data)
{
    ngx_atp_json_t         *object, *repeated;
    ngx_atp_json_member_t  *members;
    ngx_atp_json_parser_t  *parser;

    parser = data;

    if (parser->pruned) {
        parser->pruned--;
        return 1;
    }

    object = parser->levels[parser->depth - 1].container;

    if (object->count <= NGX_ATP_JSON_FEW_MEMBERS) {
        repeated = ngx_atp_json_mark_by_pairs(object);

    } else {
        members = ngx_atp_json_sort(object, parser->pool->log);
        if (members == NULL) {
            return ngx_atp_json_refuse(parser, NULL);
        }

        repeated = ngx_atp_json_mark_by_order(object, members);
        ngx_free(members);
    }

    if (repeated) {
        if (parser->flags & NGX_ATP_JSON_STRICT) {
            parser->key = repeated->key;
            return ngx_atp_json_refuse(parser, "is repeated");
        }

        ngx_atp_json_drop_replaced(object);
    }

    parser->depth--;

    return 1;
}


static int
ngx_atp_json_on_array(void *data)
{
    return ngx_atp_json_open(data, NGX_ATP_JSON_ARRAY);
}


static int
ngx_atp_json_on_array_end(void *data)
{
    ngx_atp_json_parser_t  *parser;

    parser = data;

    if (parser->pruned) {
        parser->pruned--;

    } else {
        parser->depth--;
    }

    return 1;
}


static int
ngx_atp_json_refuse(ngx_atp_json_parser_t *parser, const char *reason)
{
    parser->reason = reason;

    return 0;
}


static ngx_atp_json_t *
ngx_atp_json_add(ngx_atp_json_parser_t *parser, ngx_uint_t type,
    const ngx_str_t *text)
{
    ngx_atp_json_t        *value;
    ngx_atp_json_level_t  *level;

    parser->values++;

    if (ngx_atp_json_too_many(parser)) {
        parser->reason = "has too many values";
        return NULL;
    }

    if (parser->pruned) {
        parser->key.data = NULL;
        return parser->root;
    }

    value = ngx_palloc(parser->pool, sizeof(ngx_atp_json_t));
    if (value == NULL) {
        parser->reason = NULL;
        return NULL;
    }

    *value = (ngx_atp_json_t) {
        .key = ngx_string(""), .text = *text, .type = type
    };

    if (parser->key.data) {
        value->key = parser->key;
        parser->key.data = NULL;
    }

    if (parser->depth == 0) {
        parser->root = value;
        return value;
    }

    level = &parser->levels[parser->depth - 1];

    level->container->count++;
    *level->tail = value;
    level->tail = &value->next;

    return value;
}


static int
ngx_atp_json_open(ngx_atp_json_parser_t *parser, ngx_uint_t type)
{
    ngx_uint_t       max;
    ngx_atp_json_t  *container;

    static const ngx_str_t  none = ngx_string("");

    max = (parser->flags & NGX_ATP_JSON_STORED) ? NGX_ATP_JSON_STORED_DEPTH
                                                : NGX_ATP_JSON_MAX_DEPTH;
    if (parser->depth == max) {
        return ngx_atp_json_prune(parser);
    }

    container = ngx_atp_json_add(parser, type, &none);
    if (container == NULL) {
        return 0;
    }

    parser->levels[parser->depth].container = container;
    parser->levels[parser->depth].tail = &container->first;
    parser->depth++;

    return 1;
}


static int
ngx_atp_json_prune(ngx_atp_json_parser_t *parser)
{
    static const ngx_str_t  mark = ngx_string(NGX_ATP_JSON_PRUNED);

    if (!(parser->flags & NGX_ATP_JSON_PRUNE)
        || parser->pruned == NGX_ATP_JSON_MAX_PRUNED)
    {
        return ngx_atp_json_refuse(parser, "is nested too deeply");
    }

    if (ngx_atp_json_add(parser, NGX_ATP_JSON_STRING, &mark) == NULL) {
        return 0;
    }

    parser->pruned++;

    return 1;
}


static int
ngx_atp_json_keep(ngx_atp_json_parser_t *parser, ngx_str_t *text,
    const u_char *bytes, size_t len)
{
    ngx_atp_buf_t  buf;

    text->len = len;
    text->data = parser->texts;

    parser->texts = ngx_cpymem(parser->texts, bytes, len);
    *parser->texts++ = '\0';

    if (parser->valid || ngx_atp_text_valid(text)) {
        return 1;
    }

    if (parser->flags & NGX_ATP_JSON_STRICT) {
        return ngx_atp_json_refuse(parser, "is not valid UTF-8");
    }

    ngx_atp_buf_init(&buf, parser->pool, 3 * len + 1);

    if (parser->flags & NGX_ATP_JSON_KEEP_HALVES) {
        ngx_atp_text_repair_halves(&buf, text);

    } else {
        ngx_atp_text_repair(&buf, text);
    }

    ngx_atp_buf_append(&buf, "", 1);

    if (buf.failed) {
        return ngx_atp_json_refuse(parser, NULL);
    }

    text->len = buf.str.len - 1;
    text->data = buf.str.data;

    return 1;
}


/* both mark each member whose key comes again later, and return one of them */

static ngx_atp_json_t *
ngx_atp_json_mark_by_pairs(ngx_atp_json_t *object)
{
    ngx_atp_json_t  *member, *later, *repeated;

    repeated = NULL;

    for (member = object->first; member; member = member->next) {
        for (later = member->next; later; later = later->next) {

            if (member->key.len == later->key.len
                && ngx_atp_text_equal(&member->key, &later->key))
            {
                member->type = NGX_ATP_JSON_REPLACED;
                repeated = member;
            }
        }
    }

    return repeated;
}


static ngx_atp_json_t *
ngx_atp_json_mark_by_order(ngx_atp_json_t *object,
    ngx_atp_json_member_t *members)
{
    ngx_uint_t       i;
    ngx_atp_json_t  *member, *repeated;

    repeated = NULL;

    for (i = 1; i < object->count; i++) {
        member = members[i - 1].value;

        if (ngx_atp_text_equal(&member->key, &members[i].value->key)) {
            member->type = NGX_ATP_JSON_REPLACED;
            repeated = member;
        }
    }

    return repeated;
}


static void
ngx_atp_json_drop_replaced(ngx_atp_json_t *object)
{
    ngx_atp_json_t  **link;

    link = &object->first;

    while (*link) {
        if ((*link)->type == NGX_ATP_JSON_REPLACED) {
            *link = (*link)->next;
            object->count--;

        } else {
            link = &(*link)->next;
        }
    }
}
