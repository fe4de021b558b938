
/*
 * The "ext" of a merged entry is a row of numbers: how many deltas it has,
 * and for each its length and the milliseconds since the one before.  A number
 * takes a byte for each six bits, lowest first.  All these bytes have their
 * high bit set, so none is a tab or a line break, and no JSON begins with one.
 */


#include "store/log/ngx_atp_pack.h"

#include <zlib.h>


#define NGX_ATP_NUMBER_MARK  0x80
#define NGX_ATP_NUMBER_MORE  0x40
#define NGX_ATP_NUMBER_BITS  6
#define NGX_ATP_NUMBER_LEN   9

/* what such a number holds, and so the most that a delta's time may be */
#define NGX_ATP_MAX_NUMBER                                                    \
    (((int64_t) 1 << NGX_ATP_NUMBER_BITS * NGX_ATP_NUMBER_LEN) - 1)

/* zlib clears a table for each pack, and this makes it 16 KB instead of 64 */
#define NGX_ATP_ZLIB_MEMORY  6

#define NGX_ATP_INFLATE_STEP  8192

/* numbers and text compress better apart, once that pays for two more blocks */
#define NGX_ATP_OWN_BLOCK     192

/* what ending a block may add to the size of a pack */
#define NGX_ATP_BLOCK_COST    16


struct ngx_atp_packing_s {
    z_stream        zlib;
    ngx_atp_buf_t   merged;
    ngx_array_t     cuts;        /* of size_t: where zlib is to end a block */
    ngx_uint_t      next_cut;
    size_t          given;       /* to zlib so far */
    u_char         *start;       /* of the pack */
};


/* an entry whose type has one letter */

typedef struct {
    int64_t         elapsed;
    ngx_str_t       fields;      /* from the tab after the time to the data */
    ngx_str_t       text;
    ngx_str_t       ext;
} ngx_atp_delta_t;


static void ngx_atp_pack_merge(ngx_atp_packing_t *packing, ngx_str_t lines);
static void ngx_atp_pack_merge_deltas(ngx_atp_packing_t *packing,
    ngx_atp_delta_t *first, ngx_str_t *lines, ngx_atp_buf_t *numbers);
static void ngx_atp_pack_cleanup(void *data);
static ngx_int_t ngx_atp_pack_run_inflate(ngx_atp_buf_t *out, z_stream *zlib);
static ngx_int_t ngx_atp_pack_expand_deltas(ngx_atp_buf_t *out,
    ngx_atp_delta_t *merged);
static ngx_int_t ngx_atp_pack_read_delta(ngx_str_t line,
    ngx_atp_delta_t *delta);
static void ngx_atp_pack_write_number(ngx_atp_buf_t *out, int64_t number);
static int64_t ngx_atp_pack_read_number(ngx_str_t *numbers);


#define ngx_atp_pack_is_merged(ext)                                           \
    ((ext)->len && (ext)->data[0] & NGX_ATP_NUMBER_MARK)


/*
 * What most turns say, which zlib takes as text that came before each pack.
 * It is part of the stored format: no pack opens after a change to it.
 */

static const char  ngx_atp_pack_dictionary[] =
    "\tapproval.request\t{\"approval_id\":\"appr_\",\"origin_agent_id\":\"ag_"
    "\tturn.failed\t\tturn.cancelled\t\"code\":\"\",\"message\":\"\"reason\":\""
    "\tagent.delegated\t\tagent.reasoning.done\t\tchat.title.updated\t"
    "{\"title\":\"\tagent.tool.start\t{\"call_id\":\"tc_\",\"tool_name\":\"\","
    "\"kind\":\"server\",\"args\":{\"}\t{\"source\":\"\tagent.tool.complete\t"
    "\",\"result\":\"\",\"is_error\":false,"
    "\t\tturn.accepted\t{\"turn_id\":\"cmpl_\",\"input\":\"\","
    "\"queue_position\":0}\n\t\tturn.scheduled\t\t\tturn.started\t"
    "\t0  assistant\tagent.started\t{\"name\":\"assistant\",\"role\":"
    "\"orchestrator\",\"model\":\"\",\"parent_id\":null}\n"
    "\tagent.usage\t{\"input_tokens\":,\"cost_usd\":null,\"context_tokens\":"
    ",\"window_tokens\":null}\n\tagent.text.done\t{\"text\":\""
    "\tagent.done\t{\"status\":\"completed\",\"summary\":\"\",\"duration_ms\":"
    "\t\tturn.completed\t{\"turn_id\":\"cmpl_\",\"cost\":null,\"chat_cost\":"
    "null,\"usage\":{\"input_tokens\":,\"output_tokens\":,\"cost_usd\":0.00"
    ",\"duration_ms\":,\"tool_calls\":0},\"chat_usage\":{\"input_tokens\":"
    ",\"tool_calls\":0},\"finish_reason\":\"completed\"}\t{\"answer\":\"";


ngx_atp_packing_t *
ngx_atp_pack_begin(ngx_pool_t *pool, const ngx_str_t *lines)
{
    z_stream            *zlib;
    ngx_atp_packing_t   *packing;
    ngx_pool_cleanup_t  *cln;

    packing = ngx_pcalloc(pool, sizeof(ngx_atp_packing_t));
    cln = ngx_pool_cleanup_add(pool, 0);

    if (packing == NULL
        || cln == NULL
        || ngx_array_init(&packing->cuts, pool, 4, sizeof(size_t)) != NGX_OK)
    {
        return NULL;
    }

    ngx_atp_buf_init(&packing->merged, pool, NGX_ATP_MAX_PACK);
    ngx_atp_pack_merge(packing, *lines);

    if (packing->merged.failed) {
        return NULL;
    }

    zlib = &packing->zlib;

    if (deflateInit2(zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS,
                     NGX_ATP_ZLIB_MEMORY, Z_DEFAULT_STRATEGY)
        != Z_OK)
    {
        return NULL;
    }

    cln->handler = ngx_atp_pack_cleanup;
    cln->data = zlib;

    if (deflateSetDictionary(zlib, (const u_char *) ngx_atp_pack_dictionary,
                             sizeof(ngx_atp_pack_dictionary) - 1)
        != Z_OK)
    {
        return NULL;
    }

    zlib->avail_out = deflateBound(zlib, packing->merged.str.len)
                      + packing->cuts.nelts * NGX_ATP_BLOCK_COST;
    zlib->next_out = ngx_pnalloc(pool, zlib->avail_out);

    packing->start = zlib->next_out;

    return packing->start ? packing : NULL;
}


static void
ngx_atp_pack_merge(ngx_atp_packing_t *packing, ngx_str_t lines)
{
    ngx_str_t        line;
    ngx_atp_buf_t   *out, numbers;
    ngx_atp_delta_t  delta;

    out = &packing->merged;

    ngx_atp_buf_init(&numbers, out->pool, NGX_ATP_MAX_PACK);

    while (lines.len) {
        line = ngx_atp_entry_field(&lines, LF);

        ngx_atp_buf_add(out, &line);

        if (ngx_atp_pack_read_delta(line, &delta) == NGX_OK
            && delta.ext.data == NULL)
        {
            ngx_atp_pack_merge_deltas(packing, &delta, &lines, &numbers);
        }

        if (lines.len) {
            ngx_atp_buf_append(out, "\n", 1);
        }
    }
}


/* the first delta is written, and this adds those that go on from it */

static void
ngx_atp_pack_merge_deltas(ngx_atp_packing_t *packing, ngx_atp_delta_t *first,
    ngx_str_t *lines, ngx_atp_buf_t *numbers)
{
    size_t          *cuts;
    int64_t          count, elapsed;
    ngx_str_t        rest;
    ngx_atp_buf_t   *out;
    ngx_atp_delta_t  next;

    out = &packing->merged;

    ngx_atp_buf_reset(numbers);
    ngx_atp_pack_write_number(numbers, first->text.len);
    ngx_atp_pack_write_number(numbers, 0);

    elapsed = first->elapsed;
    rest = *lines;

    for (count = 1; rest.len; count++) {

        if (ngx_atp_pack_read_delta(ngx_atp_entry_field(&rest, LF), &next)
            != NGX_OK
            || next.ext.data
            || next.elapsed < elapsed
            || !ngx_atp_text_equal(&next.fields, &first->fields))
        {
            break;
        }

        ngx_atp_buf_add(out, &next.text);
        ngx_atp_pack_write_number(numbers, next.text.len);
        ngx_atp_pack_write_number(numbers, next.elapsed - elapsed);

        elapsed = next.elapsed;
        *lines = rest;
    }

    if (count == 1) {
        return;
    }

    ngx_atp_buf_append(out, "\t", 1);
    ngx_atp_pack_write_number(out, count);
    ngx_atp_buf_add(out, &numbers->str);

    out->failed |= numbers->failed;

    if (numbers->str.len < NGX_ATP_OWN_BLOCK) {
        return;
    }

    cuts = ngx_array_push_n(&packing->cuts, 2);
    if (cuts == NULL) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    cuts[0] = out->str.len - numbers->str.len;
    cuts[1] = out->str.len;
}


static void
ngx_atp_pack_cleanup(void *data)
{
    (void) deflateEnd(data);
}


ngx_int_t
ngx_atp_pack_continue(ngx_atp_packing_t *packing, ngx_str_t *pack)
{
    int        rc, flush;
    size_t    *cuts, limit, end;
    z_stream  *zlib;

    zlib = &packing->zlib;
    cuts = packing->cuts.elts;
    limit = ngx_min(packing->given + NGX_ATP_PACK_SIZE,
                    packing->merged.str.len);

    do {
        if (packing->next_cut < packing->cuts.nelts
            && cuts[packing->next_cut] < limit)
        {
            end = cuts[packing->next_cut++];
            flush = Z_BLOCK;

        } else {
            end = limit;
            flush = end == packing->merged.str.len ? Z_FINISH : Z_NO_FLUSH;
        }

        zlib->next_in = packing->merged.str.data + packing->given;
        zlib->avail_in = end - packing->given;

        packing->given = end;

        rc = deflate(zlib, flush);

    } while (rc == Z_OK && zlib->avail_in == 0 && flush == Z_BLOCK);

    if (rc == Z_OK && zlib->avail_in == 0 && flush == Z_NO_FLUSH) {
        return NGX_AGAIN;
    }

    pack->data = packing->start;
    pack->len = zlib->next_out - packing->start;

    return rc == Z_STREAM_END ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_atp_pack_inflate(ngx_atp_buf_t *out, const ngx_str_t *pack)
{
    z_stream   zlib;
    ngx_int_t  rc;

    ngx_memzero(&zlib, sizeof(z_stream));

    zlib.next_in = pack->data;
    zlib.avail_in = pack->len;

    if (inflateInit(&zlib) != Z_OK) {
        return NGX_ERROR;
    }

    rc = ngx_atp_pack_run_inflate(out, &zlib);

    (void) inflateEnd(&zlib);

    return rc;
}


static ngx_int_t
ngx_atp_pack_run_inflate(ngx_atp_buf_t *out, z_stream *zlib)
{
    int  rc;

    do {
        zlib->avail_out = NGX_ATP_INFLATE_STEP;
        zlib->next_out = ngx_atp_buf_extend(out, NGX_ATP_INFLATE_STEP);

        if (zlib->next_out == NULL) {
            return NGX_ERROR;
        }

        rc = inflate(zlib, Z_NO_FLUSH);

        out->str.len -= zlib->avail_out;

        if (rc == Z_NEED_DICT) {
            rc = inflateSetDictionary(zlib,
                                      (const u_char *) ngx_atp_pack_dictionary,
                                      sizeof(ngx_atp_pack_dictionary) - 1);
        }

    } while (rc == Z_OK);

    if (rc == Z_MEM_ERROR) {
        return NGX_ERROR;
    }

    return rc == Z_STREAM_END ? NGX_OK : NGX_DECLINED;
}


ngx_int_t
ngx_atp_pack_expand(ngx_atp_buf_t *out, ngx_str_t merged)
{
    ngx_str_t        line;
    ngx_atp_delta_t  delta;

    while (merged.len) {
        line = ngx_atp_entry_field(&merged, LF);

        if (ngx_atp_pack_read_delta(line, &delta) != NGX_OK
            || !ngx_atp_pack_is_merged(&delta.ext))
        {
            ngx_atp_buf_add(out, &line);

        } else if (ngx_atp_pack_expand_deltas(out, &delta) != NGX_OK) {
            return NGX_DECLINED;
        }

        if (merged.len) {
            ngx_atp_buf_append(out, "\n", 1);
        }
    }

    return out->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_pack_expand_deltas(ngx_atp_buf_t *out, ngx_atp_delta_t *merged)
{
    u_char   time[NGX_INT64_LEN];
    int64_t  count, len, pause;

    count = ngx_atp_pack_read_number(&merged->ext);

    for ( /* void */ ; count > 0; count--) {
        len = ngx_atp_pack_read_number(&merged->ext);
        pause = ngx_atp_pack_read_number(&merged->ext);

        if (len < 0 || len > (int64_t) merged->text.len
            || pause < 0 || pause > NGX_ATP_MAX_NUMBER - merged->elapsed)
        {
            return NGX_DECLINED;
        }

        merged->elapsed += pause;

        ngx_atp_buf_append(out, time,
                           ngx_sprintf(time, "%L", merged->elapsed) - time);
        ngx_atp_buf_add(out, &merged->fields);
        ngx_atp_buf_append(out, merged->text.data, len);

        if (count > 1) {
            ngx_atp_buf_append(out, "\n", 1);
        }

        merged->text.data += len;
        merged->text.len -= len;
    }

    return count == 0 && merged->text.len == 0 ? NGX_OK : NGX_DECLINED;
}


int64_t
ngx_atp_pack_count(const ngx_atp_entry_t *entry)
{
    ngx_str_t  numbers = entry->ext;

    return ngx_atp_pack_is_merged(&numbers) ? ngx_atp_pack_read_number(&numbers)
                                            : 1;
}


/* only a line that can be written again, byte for byte, is taken as a delta */

static ngx_int_t
ngx_atp_pack_read_delta(ngx_str_t line, ngx_atp_delta_t *delta)
{
    ngx_str_t  time, type;

    time = ngx_atp_entry_field(&line, '\t');

    (void) ngx_atp_entry_field(&line, '\t');
    (void) ngx_atp_entry_field(&line, '\t');

    type = ngx_atp_entry_field(&line, '\t');

    if (type.len != 1 || line.len == 0) {
        return NGX_DECLINED;
    }

    delta->elapsed = ngx_atoof(time.data, time.len);

    if (delta->elapsed < 0 || delta->elapsed > NGX_ATP_MAX_NUMBER
        || (time.len > 1 && time.data[0] == '0'))
    {
        return NGX_DECLINED;
    }

    delta->fields.data = time.data + time.len;
    delta->fields.len = line.data - delta->fields.data;

    delta->text = ngx_atp_entry_field(&line, '\t');
    delta->ext = line;

    if (line.data == delta->text.data + delta->text.len) {
        ngx_str_null(&delta->ext);
    }

    return NGX_OK;
}


static void
ngx_atp_pack_write_number(ngx_atp_buf_t *out, int64_t number)
{
    u_char  byte;

    do {
        byte = NGX_ATP_NUMBER_MARK | (number & (NGX_ATP_NUMBER_MORE - 1));
        number >>= NGX_ATP_NUMBER_BITS;

        if (number) {
            byte |= NGX_ATP_NUMBER_MORE;
        }

        ngx_atp_buf_append(out, &byte, 1);

    } while (number);
}


/* NGX_ERROR if there is no whole number */

static int64_t
ngx_atp_pack_read_number(ngx_str_t *numbers)
{
    u_char      byte;
    int64_t     number;
    ngx_uint_t  n;

    number = 0;

    for (n = 0; n < NGX_ATP_NUMBER_LEN && numbers->len; n++) {
        byte = *numbers->data++;
        numbers->len--;

        number |= (int64_t) (byte & (NGX_ATP_NUMBER_MORE - 1))
                  << n * NGX_ATP_NUMBER_BITS;

        if (!(byte & NGX_ATP_NUMBER_MORE)) {
            return number;
        }
    }

    return NGX_ERROR;
}
