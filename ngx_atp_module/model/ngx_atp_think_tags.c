
/*
 * A server without a parser for its model's reasoning leaves it at the start
 * of the text, in tags.  Anywhere else a tag is text: an answer may quote one.
 */


#include "model/ngx_atp_reader.h"


/* the white space that may come before a tag */
#define NGX_ATP_THINK_MAX_SPACE  32


static ngx_int_t ngx_atp_think_open(ngx_atp_think_t *think, ngx_str_t *rest);
static ngx_int_t ngx_atp_think_close(ngx_atp_reader_t *reader, ngx_str_t *rest);
static ngx_int_t ngx_atp_think_match(const ngx_str_t *tag, u_char *p,
    u_char *last);


static const ngx_keyval_t  ngx_atp_think_tags[] = {
    { ngx_string("<think>"), ngx_string("</think>") },
    { ngx_string("<thinking>"), ngx_string("</thinking>") },
    { ngx_string("<thought>"), ngx_string("</thought>") },
    { ngx_string("<reasoning>"), ngx_string("</reasoning>") },
    { ngx_string("<seed:think>"), ngx_string("</seed:think>") },
    { ngx_string("[THINK]"), ngx_string("[/THINK]") },

    /* Kimi's are in U+25C1 and U+25B7 */
    { ngx_string("\xe2\x97\x81think\xe2\x96\xb7"),
      ngx_string("\xe2\x97\x81/think\xe2\x96\xb7") },

    { ngx_null_string, ngx_null_string }
};


ngx_str_t
ngx_atp_think_filter(ngx_atp_reader_t *reader, const ngx_str_t *delta)
{
    ngx_int_t         rc;
    ngx_str_t         rest, none = ngx_null_string;
    ngx_atp_think_t  *think;

    think = &reader->think;

    rest.len = think->held_len + (delta ? delta->len : 0);
    rest.data = ngx_pnalloc(reader->scratch, rest.len + 1);

    if (rest.data == NULL) {
        reader->verdict = NGX_ERROR;
        return none;
    }

    ngx_memcpy(rest.data, think->held, think->held_len);

    if (delta == NULL) {
        think->over = 1;

        if (think->closing) {
            ngx_atp_reader_reasoning(reader, &rest);
            return none;
        }

        return rest;
    }

    ngx_memcpy(rest.data + think->held_len, delta->data, delta->len);

    do {
        rc = think->closing ? ngx_atp_think_close(reader, &rest)
                            : ngx_atp_think_open(think, &rest);
    } while (rc == NGX_OK);

    if (rc == NGX_DECLINED) {
        think->over = 1;
        return rest;
    }

    think->held_len = rest.len;
    ngx_memcpy(think->held, rest.data, rest.len);

    return none;
}


/* NGX_AGAIN: "rest" may be the start of a tag; NGX_DECLINED: it is text */

static ngx_int_t
ngx_atp_think_open(ngx_atp_think_t *think, ngx_str_t *rest)
{
    u_char              *p, *last;
    ngx_int_t            rc;
    const ngx_keyval_t  *tag;

    last = rest->data + rest->len;

    for (p = rest->data; p < last && *p <= ' '; p++) { /* void */ }

    /* the blank lines after the reasoning belong to neither */

    if (think->seen) {
        rest->data = p;
        rest->len = last - p;
    }

    if (p - rest->data > NGX_ATP_THINK_MAX_SPACE) {
        return NGX_DECLINED;
    }

    for (tag = ngx_atp_think_tags; tag->key.len; tag++) {
        rc = ngx_atp_think_match(&tag->key, p, last);

        if (rc == NGX_OK) {
            think->closing = &tag->value;
            think->seen = 1;

            rest->data = p + tag->key.len;
            rest->len = last - rest->data;
        }

        if (rc != NGX_DECLINED) {
            return rc;
        }
    }

    return NGX_DECLINED;
}


/* passes on all that comes before the closing tag, or before a start of it */

static ngx_int_t
ngx_atp_think_close(ngx_atp_reader_t *reader, ngx_str_t *rest)
{
    u_char           *p, *last;
    ngx_int_t         rc;
    ngx_str_t         thought;
    ngx_atp_think_t  *think;

    think = &reader->think;
    last = rest->data + rest->len;

    while (reader->reasoning.len == 0 && rest->data < last
           && *rest->data <= ' ')
    {
        rest->data++;
    }

    for (p = rest->data; /* void */; p++) {
        rc = ngx_atp_think_match(think->closing, p, last);

        if (rc != NGX_DECLINED) {
            break;
        }
    }

    thought.data = rest->data;
    thought.len = p - rest->data;

    ngx_atp_reader_reasoning(reader, &thought);

    if (rc == NGX_OK) {
        p += think->closing->len;
        think->closing = NULL;
    }

    rest->data = p;
    rest->len = last - p;

    return rc;
}


/* NGX_AGAIN: the bytes, if there are any, agree with the start of the tag */

static ngx_int_t
ngx_atp_think_match(const ngx_str_t *tag, u_char *p, u_char *last)
{
    size_t  len;

    len = ngx_min((size_t) (last - p), tag->len);

    if (ngx_strncasecmp(p, tag->data, len) != 0) {
        return NGX_DECLINED;
    }

    return len == tag->len ? NGX_OK : NGX_AGAIN;
}
