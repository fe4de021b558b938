
/*
 * JSON: a read-only tree built on yajl's callbacks, and a formatter.
 *
 * A tree belongs to the pool it was parsed into and does not point into its
 * source.  Its keys and texts are followed by a NUL.  Every accessor takes
 * NULL, or a value of the wrong type, for "absent", so lookups chain without
 * checks in between.
 */


#ifndef _NGX_ATP_JSON_H_INCLUDED_
#define _NGX_ATP_JSON_H_INCLUDED_


#include "codec/ngx_atp_text.h"


#define NGX_ATP_JSON_MAX_DEPTH    64

/* the tree takes a node for each value, so small values need their own cap */
#define NGX_ATP_JSON_MAX_VALUES   200000


/* bits, so that a set of types fits in one word */

#define NGX_ATP_JSON_NULL         0x01
#define NGX_ATP_JSON_BOOLEAN      0x02
#define NGX_ATP_JSON_NUMBER       0x04
#define NGX_ATP_JSON_STRING       0x08
#define NGX_ATP_JSON_ARRAY        0x10
#define NGX_ATP_JSON_OBJECT       0x20


/*
 * Without flags the parser is lenient, for what peers send: invalid UTF-8
 * and lone surrogates become U+FFFD, and of duplicate keys the last stays.
 */

/* invalid UTF-8, lone surrogates and duplicate keys are errors */
#define NGX_ATP_JSON_STRICT       0x01

/* an escaped lone surrogate stays, in three bytes, to be joined later */
#define NGX_ATP_JSON_KEEP_HALVES  0x02

/* higher limits, for our records, which wrap values accepted at the limits */
#define NGX_ATP_JSON_STORED       0x04

/* an array or object that lies too deep becomes the string below */
#define NGX_ATP_JSON_PRUNE        0x08

#define NGX_ATP_JSON_PRUNED       "[cut: nested too deeply]"


typedef struct ngx_atp_json_s  ngx_atp_json_t;

struct ngx_atp_json_s {
    ngx_str_t        key;      /* in an object */
    ngx_str_t        text;     /* a decoded string, or a scalar's literal */
    ngx_atp_json_t  *first;    /* of an array or an object */
    ngx_atp_json_t  *next;
    uint32_t         count;
    uint32_t         type;
};


typedef struct {
    const char      *reason;   /* "is repeated"; NULL if memory ran out */
    ngx_str_t        field;    /* "metadata.tags"; empty at the top */
    ngx_flag_t       too_many; /* over the cap on values, but maybe valid */

    ngx_str_t        cause;    /* of a syntax error; empty for any other */
    ngx_uint_t       line;     /* of a syntax error */
} ngx_atp_json_error_t;


typedef struct {
    ngx_atp_json_t  *value;
    ngx_uint_t       position;
} ngx_atp_json_member_t;


/* NULL on failure; "error" may be NULL */
ngx_atp_json_t *ngx_atp_json_parse(ngx_pool_t *pool, const ngx_str_t *text,
    ngx_uint_t flags, ngx_atp_json_error_t *error);

ngx_atp_json_t *ngx_atp_json_find(const ngx_atp_json_t *object,
    const ngx_str_t *key);
ngx_atp_json_t *ngx_atp_json_get(const ngx_atp_json_t *object, const char *key);
ngx_atp_json_t *ngx_atp_json_at(const ngx_atp_json_t *array, ngx_uint_t index);
ngx_atp_json_t *ngx_atp_json_first(const ngx_atp_json_t *container);

/*
 * An object's "count" members in the order of their keys as UTF-16, for the
 * caller to ngx_free(); NULL if memory ran out.
 */
ngx_atp_json_member_t *ngx_atp_json_sort(const ngx_atp_json_t *object,
    ngx_log_t *log);

/* whether the value is present and has one of the types */
ngx_flag_t ngx_atp_json_is(const ngx_atp_json_t *value, ngx_uint_t types);

/* the first object in an array whose member "key" is this string, or NULL */
ngx_atp_json_t *ngx_atp_json_find_item(const ngx_atp_json_t *array,
    const char *key, const ngx_str_t *value);

/* whether an array holds this string */
ngx_flag_t ngx_atp_json_lists(const ngx_atp_json_t *array,
    const ngx_str_t *text);


/* an object's member by type; with a NULL key, the value itself */

ngx_str_t *ngx_atp_json_string(const ngx_atp_json_t *object, const char *key);

/* as above, with an empty string in place of NULL */
ngx_str_t *ngx_atp_json_text(const ngx_atp_json_t *object, const char *key);

/* 2.0 and 1e3 are integers too; 2.5, and what does not fit, are absent */
int64_t ngx_atp_json_integer(const ngx_atp_json_t *object, const char *key,
    int64_t absent);
double ngx_atp_json_number(const ngx_atp_json_t *object, const char *key,
    double absent);
ngx_flag_t ngx_atp_json_flag(const ngx_atp_json_t *object, const char *key,
    ngx_flag_t absent);


#define ngx_atp_json_each(item, container)                                    \
    for (item = ngx_atp_json_first(container); item; item = item->next)


/*
 * Appends "fmt", in which ' stands for ", with these conversions:
 *
 *    %Q   ngx_str_t *, quoted and escaped; null for NULL
 *    %q   char *, the same
 *    %E   ngx_str_t *, escaped, without the quotes
 *    %V   ngx_str_t *, as it is
 *    %s   char *, as it is
 *    %J   ngx_atp_json_t *, on one line; null for NULL
 *    %M   ngx_atp_json_t *, an object's members without the braces, after a
 *         comma if one is due; nothing for NULL
 *    %L   int64_t
 *    %i   ngx_int_t or ngx_uint_t
 *    %b   ngx_flag_t, as true or false
 *    %T   int64_t, Unix time in milliseconds, as quoted RFC 3339; null for 0
 *    %$   int64_t, billionths of a dollar, as a decimal; null if negative
 *    %,   a comma, unless the buffer is empty or ends in "[" or "{"
 *    %'   '
 *    %%   %
 */

void ngx_atp_json_write(ngx_atp_buf_t *buf, const char *fmt, ...);
void ngx_atp_json_vwrite(ngx_atp_buf_t *buf, const char *fmt, va_list args);

/* formats into a new string of at most 64 MiB; NULL on failure */
ngx_str_t *ngx_atp_json_format(ngx_pool_t *pool, const char *fmt, ...);


#endif /* _NGX_ATP_JSON_H_INCLUDED_ */
