
#include "turn/repair/ngx_atp_overlap.h"


/* how far back a repeat is looked for, unless it is of the whole text */
#define NGX_ATP_OVERLAP_WINDOW  2048

/* an agreement this long is no accident, even within a word */
#define NGX_ATP_OVERLAP_SURE    8


static ngx_flag_t ngx_atp_overlap_may_start(const ngx_str_t *old, size_t from);


ssize_t
ngx_atp_overlap_find(ngx_atp_overlap_t *overlap, const ngx_str_t *old,
    const ngx_str_t *fresh, ngx_flag_t last)
{
    size_t  len, rest;

    while (overlap->from < old->len) {
        rest = old->len - overlap->from;
        len = ngx_min(rest, fresh->len);

        if (ngx_atp_overlap_may_start(old, overlap->from)
            && (len == overlap->compared
                || ngx_memcmp(old->data + overlap->from + overlap->compared,
                              fresh->data + overlap->compared,
                              len - overlap->compared)
                   == 0))
        {
            overlap->compared = len;

            if (len == rest) {
                return len;
            }

            if (!last) {
                return NGX_AGAIN;
            }

            if (overlap->from == 0 && len >= NGX_ATP_OVERLAP_SURE) {
                return len;
            }
        }

        overlap->from = rest > NGX_ATP_OVERLAP_WINDOW
                        ? old->len - NGX_ATP_OVERLAP_WINDOW
                        : overlap->from + 1;
        overlap->compared = 0;
    }

    return 0;
}


/* "hel" may go on with "lo", and "10" with "0", so a short repeat is a word */

static ngx_flag_t
ngx_atp_overlap_may_start(const ngx_str_t *old, size_t from)
{
    u_char  first = old->data[from];

    if (from == 0 || old->len - from >= NGX_ATP_OVERLAP_SURE) {
        return 1;
    }

    if (first == ' ') {
        return from + 1 < old->len ? old->data[from + 1] != ' '
                                   : old->data[from - 1] > ' ';
    }

    return old->data[from - 1] <= ' ' && ngx_tolower(first) >= 'a';
}
