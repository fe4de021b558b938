
#include "turn/repair/ngx_atp_lesson.h"

#include <ngx_md5.h>


#define NGX_ATP_LESSON_TIME  3600

/* how many neighbouring places a lesson may take */
#define NGX_ATP_LESSON_WAYS  4


static void ngx_atp_lesson_add_text(ngx_md5_t *md5, const ngx_str_t *text);
static void ngx_atp_lesson_add_json(ngx_md5_t *md5,
    const ngx_atp_json_t *value);
static uint64_t ngx_atp_lesson_digest(ngx_md5_t *md5);
static ngx_atp_lesson_t *ngx_atp_lesson_places(
    const ngx_atp_model_conf_t *model, ngx_atp_lesson_e lesson,
    uint64_t subject, ngx_atomic_uint_t *key);


uint64_t
ngx_atp_lesson_subject(const ngx_str_t *id)
{
    ngx_md5_t  md5;

    ngx_md5_init(&md5);
    ngx_atp_lesson_add_text(&md5, id);

    return ngx_atp_lesson_digest(&md5);
}


uint64_t
ngx_atp_lesson_tool(const ngx_atp_function_t *function)
{
    ngx_md5_t  md5;

    ngx_md5_init(&md5);
    ngx_atp_lesson_add_text(&md5, &function->name);
    ngx_atp_lesson_add_text(&md5, &function->description);

    if (function->parameters) {
        ngx_atp_lesson_add_json(&md5, function->parameters);
    }

    return ngx_atp_lesson_digest(&md5);
}


uint64_t
ngx_atp_lesson_tools(ngx_atp_function_t **functions, ngx_uint_t n)
{
    uint64_t    tool;
    ngx_md5_t   md5;
    ngx_uint_t  i;

    ngx_md5_init(&md5);

    for (i = 0; i < n; i++) {
        tool = ngx_atp_lesson_tool(functions[i]);
        ngx_md5_update(&md5, &tool, sizeof(tool));
    }

    return ngx_atp_lesson_digest(&md5);
}


static void
ngx_atp_lesson_add_text(ngx_md5_t *md5, const ngx_str_t *text)
{
    ngx_md5_update(md5, &text->len, sizeof(text->len));

    if (text->len) {
        ngx_md5_update(md5, text->data, text->len);
    }
}


static void
ngx_atp_lesson_add_json(ngx_md5_t *md5, const ngx_atp_json_t *value)
{
    ngx_atp_json_t  *item;

    ngx_md5_update(md5, &value->type, sizeof(value->type));
    ngx_md5_update(md5, &value->count, sizeof(value->count));

    ngx_atp_lesson_add_text(md5, &value->key);
    ngx_atp_lesson_add_text(md5, &value->text);

    ngx_atp_json_each(item, value) {
        ngx_atp_lesson_add_json(md5, item);
    }
}


static uint64_t
ngx_atp_lesson_digest(ngx_md5_t *md5)
{
    uint64_t  halves[2];

    ngx_md5_final((u_char *) halves, md5);

    return halves[0];
}


ngx_uint_t
ngx_atp_lesson_recall(const ngx_atp_model_conf_t *model,
    ngx_atp_lesson_e lesson, uint64_t subject)
{
    ngx_uint_t          i;
    ngx_atp_lesson_t   *places;
    ngx_atomic_uint_t   key, value, expires;

    places = ngx_atp_lesson_places(model, lesson, subject, &key);

    for (i = 0; i < NGX_ATP_LESSON_WAYS; i++) {
        value = places[i].value;
        expires = places[i].expires;

        if (places[i].check == (key ^ value ^ expires)
            && expires > (ngx_atomic_uint_t) ngx_time())
        {
            return value;
        }
    }

    return 0;
}


void
ngx_atp_lesson_learn(const ngx_atp_model_conf_t *model, ngx_atp_lesson_e lesson,
    uint64_t subject, ngx_uint_t value)
{
    ngx_uint_t          i;
    ngx_atp_lesson_t   *places, *place;
    ngx_atomic_uint_t   key, expires;

    places = ngx_atp_lesson_places(model, lesson, subject, &key);
    place = places;

    /* its own place, or else the oldest lesson's */

    for (i = 0; i < NGX_ATP_LESSON_WAYS; i++) {

        if (places[i].check == (key ^ places[i].value ^ places[i].expires)) {
            place = &places[i];
            break;
        }

        if (places[i].expires < place->expires) {
            place = &places[i];
        }
    }

    expires = ngx_time() + NGX_ATP_LESSON_TIME;

    place->value = value;
    place->expires = expires;
    place->check = key ^ value ^ expires;
}


ngx_uint_t
ngx_atp_lesson_raise(const ngx_atp_model_conf_t *model, ngx_atp_lesson_e lesson,
    ngx_uint_t value)
{
    ngx_uint_t  known;

    known = ngx_atp_lesson_recall(model, lesson, 0);

    if (value < known) {
        return known;
    }

    ngx_atp_lesson_learn(model, lesson, 0, value);

    return value;
}


static ngx_atp_lesson_t *
ngx_atp_lesson_places(const ngx_atp_model_conf_t *model,
    ngx_atp_lesson_e lesson, uint64_t subject, ngx_atomic_uint_t *key)
{
    uint64_t    digest;
    ngx_md5_t   md5;
    ngx_uint_t  first;

    /* a draining worker may know another model by the block's name */

    ngx_md5_init(&md5);
    ngx_atp_lesson_add_text(&md5, &model->name);
    ngx_atp_lesson_add_text(&md5, &model->dialect.model);
    ngx_md5_update(&md5, &lesson, sizeof(lesson));
    ngx_md5_update(&md5, &subject, sizeof(subject));

    digest = ngx_atp_lesson_digest(&md5);

    *key = (ngx_atomic_uint_t) digest;
    first = (digest >> 32) % (NGX_ATP_STATS_LESSONS - NGX_ATP_LESSON_WAYS + 1);

    return &ngx_atp_stats->lessons[first];
}
