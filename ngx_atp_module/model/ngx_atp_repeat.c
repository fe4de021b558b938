
/*
 * Nearly every event of an answer is the one before it with another piece of
 * text.  So when an event has done nothing but pass one string on, its pattern
 * is kept, and the string of each event that matches goes the same way without
 * a parse.  This holds for any protocol, since it is learnt by watching one.
 */


#include "model/ngx_atp_reader.h"


/* members at the top that change with each event, and that no protocol reads */
#define NGX_ATP_REPEAT_UNREAD  "obfuscation|sequence_number"

/* patterns in a row that nothing matched, as when each event has the usage */
#define NGX_ATP_REPEAT_MAX_IN_VAIN  8


static const ngx_str_t *ngx_atp_repeat_key(const ngx_atp_json_t *value,
    const ngx_str_t *text);


ngx_int_t
ngx_atp_repeat_read(ngx_atp_reader_t *reader, const ngx_str_t *data)
{
    ngx_str_t          quoted, delta;
    ngx_atp_json_t    *string;
    ngx_atp_repeat_t  *repeat = &reader->repeat;

    if (ngx_atp_pattern_match(&repeat->pattern, data, &quoted) != NGX_OK) {
        return NGX_DECLINED;
    }

    delta.data = quoted.data + 1;
    delta.len = quoted.len - 2;

    /* an empty string may make a protocol look elsewhere */

    if (delta.len == 0) {
        return NGX_DECLINED;
    }

    if (ngx_atp_text_escaped_size(&delta) != delta.len
        || !ngx_atp_text_valid(&delta))
    {
        string = ngx_atp_json_parse(reader->scratch, &quoted,
                                    NGX_ATP_JSON_KEEP_HALVES, NULL);
        if (string == NULL) {
            return NGX_DECLINED;
        }

        delta = string->text;
    }

    repeat->in_vain = 0;

    if (repeat->way.text) {
        ngx_atp_reader_text(reader, repeat->way.text, &delta);

    } else {
        ngx_atp_reader_reasoning(reader, &delta);
    }

    if (repeat->way.collector) {
        ngx_atp_reader_collect(reader, repeat->way.collector, &delta);
    }

    return NGX_OK;
}


void
ngx_atp_repeat_watch(ngx_atp_reader_t *reader, ngx_atp_repeat_watch_t *watch)
{
    *watch = (ngx_atp_repeat_watch_t) {
        .output_bytes = reader->answer->output_bytes,
        .kept = reader->kept,
        .nblocks = reader->nblocks,
        .images_size = reader->images_size
    };

    ngx_atp_pattern_forget(&reader->repeat.pattern);

    reader->repeat.watch = watch;
}


ngx_atp_repeat_way_t *
ngx_atp_repeat_note(ngx_atp_reader_t *reader, const ngx_str_t *delta)
{
    static ngx_atp_repeat_way_t   unwatched;
    ngx_atp_repeat_watch_t       *watch = reader->repeat.watch;

    if (watch == NULL || delta->len == 0) {
        return &unwatched;
    }

    if (watch->delta && watch->delta != delta) {
        watch->several = 1;
    }

    watch->delta = delta;

    return &watch->way;
}


void
ngx_atp_repeat_learn(ngx_atp_reader_t *reader, const ngx_str_t *data,
    const ngx_atp_json_t *event)
{
    size_t                   len;
    const ngx_str_t         *key;
    ngx_atp_repeat_t        *repeat;
    ngx_atp_repeat_watch_t  *watch;

    repeat = &reader->repeat;
    watch = repeat->watch;
    repeat->watch = NULL;

    if (watch->delta == NULL
        || watch->several
        || (watch->way.text != NULL) == watch->way.reasoning
        || repeat->in_vain == NGX_ATP_REPEAT_MAX_IN_VAIN
        || reader->verdict != NGX_OK
        || reader->ncalls
        || reader->nblocks != watch->nblocks
        || reader->images_size != watch->images_size)
    {
        return;
    }

    key = ngx_atp_repeat_key(event, watch->delta);
    if (key == NULL) {
        return;
    }

    len = watch->delta->len;

    if (reader->answer->output_bytes == watch->output_bytes + len
        && reader->kept == watch->kept + (watch->way.collector ? len : 0))
    {
        repeat->in_vain++;
        repeat->way = watch->way;

        (void) ngx_atp_pattern_learn(&repeat->pattern, data, key,
                                     NGX_ATP_REPEAT_UNREAD);
    }
}


/* of the member whose own text that is; NULL for any other */

static const ngx_str_t *
ngx_atp_repeat_key(const ngx_atp_json_t *value, const ngx_str_t *text)
{
    const ngx_str_t  *key;
    ngx_atp_json_t   *item;

    if (&value->text == text) {
        return value->key.len ? &value->key : NULL;
    }

    ngx_atp_json_each(item, value) {
        key = ngx_atp_repeat_key(item, text);

        if (key) {
            return key;
        }
    }

    return NULL;
}
