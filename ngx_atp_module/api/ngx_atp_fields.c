
#include "api/ngx_atp_request.h"
#include "codec/ngx_atp_header.h"


#define NGX_ATP_MAX_QUOTED_NAME  64


/* what is wrong with a field: a format that is given its name and a bound */

typedef struct {
    const char  *format;
    int64_t      bound;
} ngx_atp_flaw_t;


static ngx_flag_t ngx_atp_field_listed(const ngx_atp_field_t *fields,
    const ngx_str_t *name);
static void ngx_atp_field_refuse_unknown(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields, const ngx_str_t *name);
static ngx_int_t ngx_atp_field_check(ngx_pool_t *pool,
    const ngx_atp_field_t *field, ngx_atp_json_t *value, ngx_atp_flaw_t *flaw);
static const char *ngx_atp_field_expected(const ngx_atp_field_t *field);
static ngx_int_t ngx_atp_field_range(const ngx_atp_field_t *field,
    int64_t measure, const char *const *formats, ngx_atp_flaw_t *flaw);
static ngx_int_t ngx_atp_field_strings(ngx_pool_t *pool, ngx_atp_json_t *array,
    ngx_atp_flaw_t *flaw);
static int ngx_libc_cdecl ngx_atp_field_compare(const void *one,
    const void *two);
static ngx_int_t ngx_atp_field_flaw(ngx_atp_flaw_t *flaw, const char *format);


static const char *const  ngx_atp_field_string_range[] = {
    "\"%s\" must have a length of at least %L.",
    "\"%s\" must have at most %L characters."
};

static const char *const  ngx_atp_field_array_range[] = {
    "\"%s\" must have a length of at least %L.",
    "\"%s\" must have at most %L items."
};

static const char *const  ngx_atp_field_integer_range[] = {
    "\"%s\" must be at least %L.",
    "\"%s\" must be at most %L."
};


ngx_int_t
ngx_atp_check_fields(ngx_atp_request_t *rq, const ngx_atp_field_t *fields)
{
    ngx_int_t               rc;
    ngx_atp_flaw_t          flaw;
    ngx_atp_json_t         *member;
    const ngx_atp_field_t  *field;

    /* a field that was ignored would leave the request with another meaning */

    ngx_atp_json_each(member, rq->body) {
        if (!ngx_atp_field_listed(fields, &member->key)) {
            ngx_atp_field_refuse_unknown(rq, fields, &member->key);
            return NGX_DECLINED;
        }
    }

    ngx_memzero(&flaw, sizeof(ngx_atp_flaw_t));

    for (field = fields; field->name; field++) {
        rc = ngx_atp_field_check(rq->pool, field,
                                 ngx_atp_json_get(rq->body, field->name),
                                 &flaw);

        if (rc == NGX_DECLINED) {
            ngx_atp_refuse_field(rq, NULL, field->name, flaw.format,
                                 field->name, flaw.bound);
            return rc;
        }

        if (rc != NGX_OK) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_field_listed(const ngx_atp_field_t *fields, const ngx_str_t *name)
{
    const ngx_atp_field_t  *field;

    for (field = fields; field->name; field++) {
        if (ngx_atp_text_is(name, field->name)) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_field_refuse_unknown(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields, const ngx_str_t *name)
{
    u_char                  quoted[NGX_ATP_MAX_QUOTED_NAME + 1];
    ngx_atp_buf_t           known;
    const ngx_atp_field_t  *field;

    (void) ngx_cpystrn(quoted, name->data,
                       ngx_atp_text_fit(name, NGX_ATP_MAX_QUOTED_NAME) + 1);

    ngx_atp_buf_init(&known, rq->pool, NGX_MAX_ERROR_STR);

    if (fields->name == NULL) {
        ngx_atp_json_write(&known, "no fields");
    }

    for (field = fields; field->name; field++) {
        ngx_atp_json_write(&known, "%s%s", field == fields ? "" : ", ",
                           field->name);
    }

    if (known.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_refuse_field(rq, NULL, (char *) quoted, "\"%s\" cannot be set. "
                         "This request takes %V.", quoted, &known.str);
}


static ngx_int_t
ngx_atp_field_check(ngx_pool_t *pool, const ngx_atp_field_t *field,
    ngx_atp_json_t *value, ngx_atp_flaw_t *flaw)
{
    int64_t    n;
    ngx_int_t  rc;

    if (value == NULL) {
        return (field->flags & NGX_ATP_FIELD_REQUIRED)
               ? ngx_atp_field_flaw(flaw, "\"%s\" is required.") : NGX_OK;
    }

    if (field->types == NGX_ATP_FIELD_ANY) {
        return NGX_OK;
    }

    if (!ngx_atp_json_is(value, field->types)) {
        return ngx_atp_field_flaw(flaw, ngx_atp_field_expected(field));
    }

    if (value->type == NGX_ATP_JSON_STRING) {

        if ((field->flags & NGX_ATP_FIELD_NOT_BLANK)
            && ngx_atp_text_blank(&value->text))
        {
            return ngx_atp_field_flaw(flaw, "\"%s\" must not be blank.");
        }

        return ngx_atp_field_range(field, ngx_atp_text_length(&value->text),
                                   ngx_atp_field_string_range, flaw);
    }

    if (value->type == NGX_ATP_JSON_ARRAY) {
        rc = ngx_atp_field_range(field, value->count,
                                 ngx_atp_field_array_range, flaw);

        return (rc == NGX_OK && (field->flags & NGX_ATP_FIELD_STRINGS))
               ? ngx_atp_field_strings(pool, value, flaw) : rc;
    }

    if (value->type == NGX_ATP_JSON_NUMBER
        && (field->flags & NGX_ATP_FIELD_INTEGER))
    {
        n = ngx_atp_json_integer(value, NULL, INT64_MIN);

        if (n == INT64_MIN) {
            return ngx_atp_field_flaw(flaw, ngx_atp_field_expected(field));
        }

        return ngx_atp_field_range(field, n, ngx_atp_field_integer_range, flaw);
    }

    return NGX_OK;
}


static const char *
ngx_atp_field_expected(const ngx_atp_field_t *field)
{
    switch (field->types & ~NGX_ATP_JSON_NULL) {

    case NGX_ATP_JSON_BOOLEAN:
        return "\"%s\" must be true or false.";

    case NGX_ATP_JSON_NUMBER:
        return (field->flags & NGX_ATP_FIELD_INTEGER)
               ? "\"%s\" must be an integer." : "\"%s\" must be a number.";

    case NGX_ATP_JSON_STRING:
        return "\"%s\" must be a string.";

    case NGX_ATP_JSON_ARRAY:
        return "\"%s\" must be an array.";

    case NGX_ATP_JSON_OBJECT:
        return "\"%s\" must be an object.";

    default:
        return "\"%s\" has the wrong type.";
    }
}


static ngx_int_t
ngx_atp_field_range(const ngx_atp_field_t *field, int64_t measure,
    const char *const *formats, ngx_atp_flaw_t *flaw)
{
    if (measure < field->min) {
        flaw->bound = field->min;
        return ngx_atp_field_flaw(flaw, formats[0]);
    }

    if (field->max && measure > field->max) {
        flaw->bound = field->max;
        return ngx_atp_field_flaw(flaw, formats[1]);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_field_strings(ngx_pool_t *pool, ngx_atp_json_t *array,
    ngx_atp_flaw_t *flaw)
{
    ngx_str_t       *texts;
    ngx_uint_t       i, n;
    ngx_atp_json_t  *item;

    texts = ngx_palloc(pool, (array->count + 1) * sizeof(ngx_str_t));
    if (texts == NULL) {
        return NGX_ERROR;
    }

    n = 0;

    ngx_atp_json_each(item, array) {

        if (item->type != NGX_ATP_JSON_STRING) {
            return ngx_atp_field_flaw(flaw, "\"%s\" must hold only strings.");
        }

        texts[n++] = item->text;
    }

    ngx_qsort(texts, n, sizeof(ngx_str_t), ngx_atp_field_compare);

    for (i = 1; i < n; i++) {
        if (ngx_atp_text_equal(&texts[i - 1], &texts[i])) {
            return ngx_atp_field_flaw(flaw, "\"%s\" must not repeat an item.");
        }
    }

    return NGX_OK;
}


static int ngx_libc_cdecl
ngx_atp_field_compare(const void *one, const void *two)
{
    const ngx_str_t  *a = one;
    const ngx_str_t  *b = two;

    return (int) ngx_memn2cmp(a->data, b->data, a->len, b->len);
}


static ngx_int_t
ngx_atp_field_flaw(ngx_atp_flaw_t *flaw, const char *format)
{
    flaw->format = format;

    return NGX_DECLINED;
}


ngx_flag_t
ngx_atp_request_flag(ngx_atp_request_t *rq, const char *name)
{
    ngx_str_t  *value;

    value = ngx_atp_request_arg(rq, name);

    return value
           && (ngx_atp_header_is(value, "true") || ngx_atp_text_is(value, "1"));
}
