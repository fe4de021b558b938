
#include "store/search/ngx_atp_scan.h"
#include "codec/ngx_atp_words.h"
#include "store/ngx_atp_script.h"


/* few, since the commits of turns wait behind them on the same connection */
#define NGX_ATP_SCAN_LANES  4

#define NGX_ATP_SCAN_CHATS  128      /* in one script */

/* more than a title of 255 characters folds to */
#define NGX_ATP_MAX_TITLE   16384


/* it goes through one partition after another */

typedef struct {
    ngx_atp_scan_t     *scan;
    ngx_atp_op_t       *op;
    ngx_atp_scanned_t  *rest;        /* of the partition */
    ngx_atp_buf_t       title;
} ngx_atp_scan_lane_t;


/* the values of the script "chat_search": a count, and a row for each match */

#define NGX_ATP_SCAN_READ  0
#define NGX_ATP_SCAN_ROWS  1

enum {
    NGX_ATP_ROW_POSITION = 0,
    NGX_ATP_ROW_ARCHIVED,
    NGX_ATP_ROW_UNMATCHED,           /* words that only the title may have */
    NGX_ATP_ROW_TITLE,
    NGX_ATP_ROW_WORD,
    NGX_ATP_ROW_SEQ,
    NGX_ATP_ROW_NEARBY,
    NGX_ATP_ROW_VALUES
};


static ngx_int_t ngx_atp_scan_send(ngx_atp_scan_lane_t *lane);
static void ngx_atp_scan_replied(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_scan_take(ngx_atp_scan_lane_t *lane, ngx_uint_t row);


ngx_atp_script(chat_search, NGX_ATP_LUA_CHAT_SEARCH);


ngx_int_t
ngx_atp_scan_start(ngx_atp_scan_t *scan)
{
    ngx_uint_t            n;
    ngx_atp_scanned_t    *chat, **first;
    ngx_atp_scan_lane_t  *lanes;

    for (n = 0; n < scan->count; n++) {
        chat = &scan->chats[n];
        first = &scan->partitions[ngx_atp_id_partition(&chat->id)
                                  % NGX_ATP_PARTITIONS];
        chat->next = *first;
        *first = chat;
    }

    lanes = ngx_pcalloc(scan->pool,
                        NGX_ATP_SCAN_LANES * sizeof(ngx_atp_scan_lane_t));
    if (lanes == NULL) {
        return NGX_ERROR;
    }

    for (n = 0; n < NGX_ATP_SCAN_LANES; n++) {
        lanes[n].scan = scan;
        lanes[n].op = ngx_atp_op_create(scan->pool, ngx_atp_scan_replied,
                                        &lanes[n]);
        if (lanes[n].op == NULL) {
            return NGX_ERROR;
        }

        ngx_atp_buf_init(&lanes[n].title, scan->pool, NGX_ATP_MAX_TITLE);
    }

    for (n = 0; n < NGX_ATP_SCAN_LANES; n++) {
        scan->lanes += ngx_atp_scan_send(&lanes[n]) == NGX_OK;
    }

    return NGX_OK;
}


/* NGX_DONE if no chat is left for this lane */

static ngx_int_t
ngx_atp_scan_send(ngx_atp_scan_lane_t *lane)
{
    u_char              bytes[NGX_ATP_SCAN_CHATS * sizeof(ngx_atp_id_t)], *p;
    ngx_str_t           ids;
    ngx_uint_t          n;
    ngx_atp_scan_t     *scan;
    ngx_atp_scanned_t  *chat;

    scan = lane->scan;

    while (lane->rest == NULL && scan->started < NGX_ATP_PARTITIONS) {
        lane->rest = scan->partitions[scan->started++];
    }

    if (lane->rest == NULL || scan->failed) {
        return NGX_DONE;
    }

    p = bytes;

    for (chat = lane->rest, n = 0;
         chat && n < NGX_ATP_SCAN_CHATS;
         chat = chat->next, n++)
    {
        p = ngx_cpymem(p, chat->id.data, chat->id.len);
        *p++ = ' ';
    }

    ids.data = bytes;
    ids.len = p - bytes;

    ngx_atp_script_run(lane->op, &ngx_atp_lua_chat_search,
                       ngx_atp_chat_key(&lane->rest->id), 0, "VVL",
                       &scan->query, &ids, (int64_t) scan->all_archived);

    return NGX_OK;
}


static void
ngx_atp_scan_replied(ngx_atp_op_t *op)
{
    int64_t               position, read;
    ngx_uint_t            row;
    ngx_atp_scan_t       *scan;
    ngx_atp_scan_lane_t  *lane;

    lane = op->data;
    scan = lane->scan;

    read = ngx_atp_op_number(op, NGX_ATP_SCAN_READ);
    row = NGX_ATP_SCAN_ROWS;

    scan->failed |= op->status != NGX_ATP_STORE_OK;

    for (position = 1; position <= read && lane->rest; position++) {

        if (ngx_atp_op_number(op, row + NGX_ATP_ROW_POSITION) == position) {
            scan->failed |= ngx_atp_scan_take(lane, row) != NGX_OK;
            row += NGX_ATP_ROW_VALUES;
        }

        lane->rest = lane->rest->next;
    }

    if (ngx_atp_scan_send(lane) == NGX_DONE && --scan->lanes == 0) {
        scan->handler(scan);
    }
}


/* Redis cannot fold a title beyond ASCII, so those are compared here */

static ngx_int_t
ngx_atp_scan_take(ngx_atp_scan_lane_t *lane, ngx_uint_t row)
{
    ngx_str_t           unmatched, word, *title;
    ngx_atp_op_t       *op;
    ngx_atp_scanned_t  *chat;

    op = lane->op;
    chat = lane->rest;
    title = &lane->title.str;

    chat->archived = ngx_atp_op_number(op, row + NGX_ATP_ROW_ARCHIVED);

    ngx_atp_buf_reset(&lane->title);
    ngx_atp_words_fold(&lane->title,
                       ngx_atp_op_value(op, row + NGX_ATP_ROW_TITLE));

    if (lane->title.failed == NGX_ATP_BUF_NO_MEMORY) {
        return NGX_ERROR;
    }

    unmatched = ngx_atp_op_text(op, row + NGX_ATP_ROW_UNMATCHED);

    while (unmatched.len) {
        word = ngx_atp_words_next(&unmatched);

        if (title->len == 0
            || memmem(title->data, title->len, word.data, word.len) == NULL)
        {
            return NGX_OK;
        }
    }

    chat->found = 1;
    chat->seq = ngx_atp_op_number(op, row + NGX_ATP_ROW_SEQ);

    if (ngx_atp_text_copy(op->pool, &chat->word,
                          ngx_atp_op_value(op, row + NGX_ATP_ROW_WORD))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_text_copy(op->pool, &chat->nearby,
                             ngx_atp_op_value(op, row + NGX_ATP_ROW_NEARBY));
}
