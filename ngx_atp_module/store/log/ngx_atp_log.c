
#include "store/log/ngx_atp_log.h"
#include "store/log/ngx_atp_feed.h"
#include "store/log/ngx_atp_pack.h"
#include "store/ngx_atp_script.h"


/* the further values of the script "log_read" */
enum {
    NGX_ATP_LOG_BEFORE = NGX_ATP_LOG_NEXT_SIZE + 1,     /* entries to drop */
    NGX_ATP_LOG_BEYOND,
    NGX_ATP_LOG_PACKED,
    NGX_ATP_LOG_PIECES
};


static void ngx_atp_log_decode(ngx_atp_op_t *op);
static void ngx_atp_log_decode_merged(ngx_atp_op_t *op);
static void ngx_atp_log_take(ngx_atp_op_t *op, ngx_flag_t expand);
static ngx_int_t ngx_atp_log_unpack(ngx_atp_op_t *op, ngx_uint_t from,
    ngx_uint_t to, ngx_flag_t expand, ngx_str_t *lines);


ngx_atp_script(log_read, NGX_ATP_LUA_LOG_READ);
ngx_atp_script(log_heads, NGX_ATP_LUA_LOG_HEADS);
ngx_atp_script(log_confirm, NGX_ATP_LUA_LOG_CONFIRM);


/* the packs of the latest reply: inflated, and then expanded */
static ngx_atp_buf_t  ngx_atp_log_inflated;
static ngx_atp_buf_t  ngx_atp_log_expanded;


void
ngx_atp_log_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size)
{
    ngx_atp_feed_before_read(chat);

    ngx_atp_script_run(op, &ngx_atp_lua_log_read, ngx_atp_chat_key(chat), 0,
                       last ? "ILLL" : "ILL", user, after, (int64_t) size,
                       last);

    op->decode = ngx_atp_log_decode;
}


void
ngx_atp_log_read_merged(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size)
{
    ngx_atp_log_read(op, user, chat, after, last, size);

    op->decode = ngx_atp_log_decode_merged;
}


void
ngx_atp_log_read_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, size_t size)
{
    ngx_atp_script_run(op, &ngx_atp_lua_log_read, ngx_atp_chat_key(chat),
                       NGX_ATP_REDIS_DURABLE, "ILL", user, after,
                       (int64_t) size);

    op->decode = ngx_atp_log_decode;
}


static void
ngx_atp_log_decode(ngx_atp_op_t *op)
{
    ngx_atp_log_take(op, 1);
}


static void
ngx_atp_log_decode_merged(ngx_atp_op_t *op)
{
    ngx_atp_log_take(op, ngx_atp_op_number(op, NGX_ATP_LOG_BEFORE)
                         || ngx_atp_op_number(op, NGX_ATP_LOG_BEYOND));
}


static void
ngx_atp_log_take(ngx_atp_op_t *op, ngx_flag_t expand)
{
    int64_t    n;
    ngx_int_t  rc;
    ngx_str_t  lines;

    lines = ngx_atp_op_text(op, NGX_ATP_LOG_PIECES);

    if (ngx_atp_op_number(op, NGX_ATP_LOG_PACKED)) {
        rc = ngx_atp_log_unpack(op, NGX_ATP_LOG_PIECES, op->nvalues, expand,
                                &lines);
        if (rc != NGX_OK) {
            op->status = rc == NGX_DECLINED ? NGX_ATP_STORE_DAMAGED
                                            : NGX_ATP_STORE_UNAVAILABLE;
            return;
        }
    }

    for (n = ngx_atp_op_number(op, NGX_ATP_LOG_BEFORE); n > 0; n--) {
        (void) ngx_atp_entry_field(&lines, LF);
    }

    for (n = ngx_atp_op_number(op, NGX_ATP_LOG_BEYOND); n > 0; n--) {
        (void) ngx_atp_entry_last(&lines);
    }

    op->decoded = lines;
}


static ngx_int_t
ngx_atp_log_unpack(ngx_atp_op_t *op, ngx_uint_t from, ngx_uint_t to,
    ngx_flag_t expand, ngx_str_t *lines)
{
    ngx_int_t       rc;
    ngx_uint_t      n;
    ngx_atp_buf_t  *inflated, *expanded;

    inflated = &ngx_atp_log_inflated;
    expanded = &ngx_atp_log_expanded;

    if (inflated->pool == NULL) {
        ngx_atp_buf_init(inflated, ngx_cycle->pool, NGX_ATP_MAX_PACK);
        ngx_atp_buf_init(expanded, ngx_cycle->pool, NGX_ATP_MAX_PACK);
    }

    ngx_atp_buf_reset(inflated);
    ngx_atp_buf_reset(expanded);

    for (n = from; n < to; n++) {
        ngx_atp_buf_append(inflated, "\n", n > from);

        rc = ngx_atp_pack_inflate(inflated, ngx_atp_op_value(op, n));
        if (rc != NGX_OK) {
            return rc;
        }
    }

    rc = expand ? ngx_atp_pack_expand(expanded, inflated->str) : NGX_OK;

    *lines = expand ? expanded->str : inflated->str;

    return rc;
}


void
ngx_atp_log_heads(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_log_query_t *query)
{
    ngx_atp_feed_before_read(chat);

    ngx_atp_script_run(op, &ngx_atp_lua_log_heads, ngx_atp_chat_key(chat), 0,
                       "IVVVLLLLLL", user, &query->keys, &query->types,
                       &query->unwanted_types, query->before, query->turn,
                       query->count, query->from, query->until,
                       (int64_t) query->distinct);
}


ngx_int_t
ngx_atp_log_piece(ngx_atp_op_t *op, ngx_uint_t n, ngx_str_t *lines)
{
    int64_t    count;
    ngx_int_t  rc;
    ngx_str_t  rest;

    *lines = ngx_atp_op_text(op, n + NGX_ATP_PIECE_TEXT);

    if (ngx_atp_op_number(op, n + NGX_ATP_PIECE_PACKED)) {
        rc = ngx_atp_log_unpack(op, n + NGX_ATP_PIECE_TEXT,
                                n + NGX_ATP_PIECE_TEXT + 1, 1, lines);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    count = ngx_atp_op_number(op, n + NGX_ATP_PIECE_LAST)
            - ngx_atp_op_number(op, n + NGX_ATP_PIECE_FIRST) + 1;

    for (rest = *lines; count > 0; count--) {
        (void) ngx_atp_entry_field(&rest, LF);
    }

    if (rest.len) {
        lines->len -= rest.len + 1;
    }

    return NGX_OK;
}


void
ngx_atp_log_confirm(const ngx_atp_id_t *chat, int64_t seq)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_log_confirm, ngx_atp_chat_key(chat),
                       0, "L", seq);
}
