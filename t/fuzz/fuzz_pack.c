
/*
 * The input is a pack, then merged entries, and then lines of a log, which
 * come back from a pack as they were.
 *
 * Links: store/log/ngx_atp_pack.c store/log/ngx_atp_entry.c
 */


#include "ngx_atp_fuzz.h"
#include "store/log/ngx_atp_pack.h"


/* a log has no empty line, and no "ext" that is not JSON */

static ngx_flag_t
is_a_log(const ngx_str_t *text)
{
    size_t  i;

    for (i = 1; i < text->len; i++) {
        if (text->data[i - 1] == '\t' && text->data[i] & 0x80) {
            return 0;
        }
    }

    return text->len && text->data[text->len - 1] != LF;
}


FUZZ
{
    ngx_int_t           rc;
    ngx_str_t           pack;
    ngx_atp_buf_t       inflated, expanded;
    ngx_atp_packing_t  *packing;

    ngx_atp_buf_init(&inflated, pool, NGX_ATP_MAX_PACK);
    ngx_atp_buf_init(&expanded, pool, NGX_ATP_MAX_PACK);

    (void) ngx_atp_pack_inflate(&inflated, input);
    (void) ngx_atp_pack_expand(&expanded, *input);

    if (!is_a_log(input)) {
        return;
    }

    ngx_atp_buf_reset(&inflated);
    ngx_atp_buf_reset(&expanded);

    packing = ngx_atp_pack_begin(pool, input);
    expect(packing != NULL);

    do {
        rc = ngx_atp_pack_continue(packing, &pack);
    } while (rc == NGX_AGAIN);

    expect(rc == NGX_OK);
    expect(ngx_atp_pack_inflate(&inflated, &pack) == NGX_OK);
    expect(ngx_atp_pack_expand(&expanded, inflated.str) == NGX_OK);
    expect(ngx_atp_text_equal(&expanded.str, input));
}
