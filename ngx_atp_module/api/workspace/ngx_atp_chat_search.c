
#include "api/workspace/ngx_atp_chat_search.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "codec/ngx_atp_words.h"
#include "store/log/ngx_atp_log.h"
#include "store/ngx_atp_users.h"
#include "store/search/ngx_atp_scan.h"
#include "store/search/ngx_atp_word_list.h"


#define NGX_ATP_MAX_QUERY     255     /* characters */
#define NGX_ATP_MAX_FOLDED    16384
#define NGX_ATP_MAX_SNIPPET   1024

/* chats in a round; a common word fills its page from the small first one */
#define NGX_ATP_FIRST_ROUND   250
#define NGX_ATP_LATER_ROUNDS  2000

/* a page that reads the archive ends after so many chats, to stay quick */
#define NGX_ATP_MAX_REVIVED   20

/* a chat may go while it is being found, and one bad chat must hide no other */
#define NGX_ATP_UNREADABLE                                                    \
    (ngx_atp_expect(MISSING)|ngx_atp_expect(DAMAGED)|ngx_atp_expect(NEWER)     \
     |ngx_atp_expect(AHEAD))


typedef struct {
    ngx_atp_chat_page_t  *page;
    ngx_str_t             query;      /* folded */

    ngx_atp_scan_t        scan;       /* the round, which has its own pool */
    ngx_uint_t            wanted;     /* chats that the round asked for */
    ngx_uint_t            visited;

    ngx_flag_t            revives;    /* archived chats are read in full */
    ngx_uint_t            revived;
    ngx_atp_scan_t        rescan;     /* of the latest of those */

    ngx_atp_chat_t        chat;       /* the latest that was found */
    size_t                batch;      /* bytes to read for its snippet */
} ngx_atp_search_t;


static ngx_int_t ngx_atp_search_fold(ngx_atp_request_t *rq,
    const ngx_str_t *query, ngx_str_t *folded);
static void ngx_atp_search_cleanup(void *data);
static void ngx_atp_search_list(ngx_atp_request_t *rq);
static void ngx_atp_search_listed(ngx_atp_request_t *rq);
static void ngx_atp_search_scanned(ngx_atp_scan_t *scan);
static void ngx_atp_search_next(ngx_atp_request_t *rq);
static void ngx_atp_search_revived(ngx_atp_request_t *rq);
static void ngx_atp_search_chat_read(ngx_atp_request_t *rq);
static void ngx_atp_search_read_entry(ngx_atp_request_t *rq);
static void ngx_atp_search_entry_read(ngx_atp_request_t *rq);
static void ngx_atp_search_write(ngx_atp_request_t *rq, const ngx_str_t *text,
    const u_char *turn);


#define ngx_atp_search_current(search)                                        \
    (&(search)->scan.chats[(search)->visited - 1])


void
ngx_atp_chat_search(ngx_atp_request_t *rq, ngx_atp_chat_page_t *page,
    const ngx_str_t *query)
{
    ngx_atp_search_t  *search;

    search = ngx_atp_request_state(rq, sizeof(ngx_atp_search_t),
                                   ngx_atp_search_cleanup);

    if (search == NULL
        || ngx_atp_search_fold(rq, query, &search->query) != NGX_OK)
    {
        return;
    }

    if (search->query.len == 0) {
        ngx_atp_chat_page_reply(rq, page, 0);
        return;
    }

    search->page = page;
    search->revives = ngx_atp_request_flag(rq, "archive");
    search->wanted = NGX_ATP_FIRST_ROUND;

    ngx_atp_search_list(rq);
}


static ngx_int_t
ngx_atp_search_fold(ngx_atp_request_t *rq, const ngx_str_t *query,
    ngx_str_t *folded)
{
    ngx_str_t      rest;
    ngx_uint_t     count;
    ngx_atp_buf_t  words;

    if (!ngx_atp_text_valid(query)
        || ngx_atp_text_length(query) > NGX_ATP_MAX_QUERY)
    {
        ngx_atp_refuse_field(rq, NULL, "q", "\"q\" takes up to %d characters "
                             "of UTF-8.", NGX_ATP_MAX_QUERY);
        return NGX_DECLINED;
    }

    ngx_atp_buf_init(&words, rq->pool, NGX_ATP_MAX_FOLDED);
    ngx_atp_words_fold(&words, query);

    if (words.failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    /* a pasted sentence is told from others well before its end */

    rest = words.str;

    for (count = 0; count < NGX_ATP_MAX_QUERY_WORDS; count++) {
        (void) ngx_atp_words_next(&rest);
    }

    folded->data = words.str.data;
    folded->len = words.str.len - rest.len;

    return NGX_OK;
}


static void
ngx_atp_search_cleanup(void *data)
{
    ngx_atp_search_t  *search = data;

    if (search->scan.pool) {
        ngx_destroy_pool(search->scan.pool);
    }

    ngx_memzero(&search->scan, sizeof(ngx_atp_scan_t));
}


static void
ngx_atp_search_list(ngx_atp_request_t *rq)
{
    ngx_atp_id_t      *last;
    ngx_atp_search_t  *search;

    search = rq->data;
    last = &search->page->last;

    ngx_atp_index_list(ngx_atp_then(rq, ngx_atp_search_listed, 0), &rq->user.id,
                       &rq->workspace_id, last->len ? last : NULL,
                       search->wanted);
}


static void
ngx_atp_search_listed(ngx_atp_request_t *rq)
{
    ngx_uint_t         n;
    ngx_atp_scan_t    *scan;
    ngx_atp_search_t  *search;

    search = rq->data;
    scan = &search->scan;

    if (rq->op->nvalues == 0) {
        ngx_atp_chat_page_reply(rq, search->page, 0);
        return;
    }

    scan->query = search->query;
    scan->count = rq->op->nvalues;
    scan->all_archived = search->revives;
    scan->handler = ngx_atp_search_scanned;
    scan->data = rq;
    scan->pool = ngx_create_pool(4096, rq->pool->log);

    if (scan->pool) {
        scan->chats = ngx_pcalloc(scan->pool,
                                  scan->count * sizeof(ngx_atp_scanned_t));
    }

    for (n = 0; scan->chats && n < scan->count; n++) {
        if (ngx_atp_id_parse(&scan->chats[n].id, "cht_",
                             ngx_atp_op_value(rq->op, n))
            != NGX_OK)
        {
            break;
        }
    }

    search->visited = 0;

    if (n < scan->count || ngx_atp_scan_start(scan) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


static void
ngx_atp_search_scanned(ngx_atp_scan_t *scan)
{
    if (scan->failed) {
        ngx_atp_refuse(scan->data, NGX_ATP_E_UNAVAILABLE, NULL);
        return;
    }

    ngx_atp_search_next(scan->data);
}


static void
ngx_atp_search_next(ngx_atp_request_t *rq)
{
    ngx_flag_t          more, unread;
    ngx_atp_search_t   *search;
    ngx_atp_scanned_t  *scanned;

    search = rq->data;

    while (search->visited < search->scan.count) {
        scanned = &search->scan.chats[search->visited++];
        unread = search->revives && scanned->archived && !scanned->found;

        if (((scanned->found || unread) && search->page->room == 0)
            || (unread && search->revived++ == NGX_ATP_MAX_REVIVED))
        {
            ngx_atp_chat_page_reply(rq, search->page, 1);
            return;
        }

        /* any read of a chat's turns revives it */

        if (unread) {
            ngx_atp_turns_page(ngx_atp_then(rq, ngx_atp_search_revived,
                                            NGX_ATP_UNREADABLE),
                               &rq->user.id, &scanned->id, 0, 0, 0);
            return;
        }

        search->page->last = scanned->id;

        if (scanned->found) {
            ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_search_chat_read,
                                           NGX_ATP_UNREADABLE),
                              &rq->user.id, &scanned->id);
            return;
        }
    }

    more = search->scan.count == search->wanted;

    if (!more || search->page->room == 0) {
        ngx_atp_chat_page_reply(rq, search->page, more);
        return;
    }

    search->wanted = NGX_ATP_LATER_ROUNDS;

    /* between rounds, other users get their turn to read */

    ngx_atp_search_cleanup(search);
    ngx_atp_room_keep_only(rq, 0);
    ngx_atp_room_for_read(rq, search->wanted * sizeof(ngx_atp_scanned_t),
                          ngx_atp_search_list);
}


/* the chat is scanned and visited once more, now with all its words */

static void
ngx_atp_search_revived(ngx_atp_request_t *rq)
{
    ngx_atp_scan_t    *rescan;
    ngx_atp_search_t  *search;

    search = rq->data;
    rescan = &search->rescan;

    if (rq->op->status != NGX_ATP_STORE_OK) {
        search->page->last = ngx_atp_search_current(search)->id;
        ngx_atp_search_next(rq);
        return;
    }

    ngx_memzero(rescan, sizeof(ngx_atp_scan_t));

    rescan->pool = search->scan.pool;
    rescan->query = search->query;
    rescan->chats = &search->scan.chats[--search->visited];
    rescan->count = 1;
    rescan->handler = ngx_atp_search_scanned;
    rescan->data = rq;

    rescan->chats->archived = 0;

    if (ngx_atp_scan_start(rescan) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


static void
ngx_atp_search_chat_read(ngx_atp_request_t *rq)
{
    ngx_atp_search_t   *search;
    ngx_atp_scanned_t  *scanned;

    search = rq->data;
    scanned = ngx_atp_search_current(search);

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_search_next(rq);
        return;
    }

    if (ngx_atp_chat_take(rq->op, search->scan.pool, &search->chat) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    search->chat.id = scanned->id;

    if (!ngx_atp_serves_chat(rq, &search->chat)) {
        ngx_atp_search_next(rq);

    } else if (scanned->seq) {
        search->batch = NGX_ATP_USUAL_READ;
        ngx_atp_room_for_read(rq, search->batch, ngx_atp_search_read_entry);

    } else {
        ngx_atp_search_write(rq, &scanned->nearby, NULL);
        ngx_atp_search_next(rq);
    }
}


static void
ngx_atp_search_read_entry(ngx_atp_request_t *rq)
{
    int64_t            seq;
    ngx_atp_search_t  *search;

    search = rq->data;
    seq = ngx_atp_search_current(search)->seq;

    ngx_atp_log_read(ngx_atp_then(rq, ngx_atp_search_entry_read,
                                  NGX_ATP_UNREADABLE),
                     &rq->user.id, &search->chat.id, seq - 1, seq,
                     search->batch);
}


static void
ngx_atp_search_entry_read(ngx_atp_request_t *rq)
{
    size_t             size;
    ngx_str_t          lines;
    ngx_pool_t        *pool;
    ngx_atp_entry_t    entry;
    ngx_atp_search_t  *search;

    search = rq->data;

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_search_next(rq);
        return;
    }

    lines = ngx_atp_log_entries(rq->op);
    size = ngx_atp_op_number(rq->op, NGX_ATP_LOG_NEXT_SIZE);

    if (lines.len == 0 && size > search->batch) {
        search->batch = size;
        ngx_atp_room_for_read(rq, search->batch, ngx_atp_search_read_entry);
        return;
    }

    /* an entry may have a megabyte, so none is kept beyond its snippet */

    pool = ngx_create_pool(4096, rq->pool->log);
    if (pool == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (ngx_atp_entry_next(&lines, &entry) == NGX_OK) {
        ngx_atp_search_write(rq, ngx_atp_word_list_text(pool, &entry),
                             entry.turn);
    } else {
        ngx_atp_search_write(rq, NULL, NULL);
    }

    ngx_destroy_pool(pool);

    ngx_atp_room_keep_only(rq, 0);
    ngx_atp_search_next(rq);
}


/* the snippet comes from "text", or from the title if there is none */

static void
ngx_atp_search_write(ngx_atp_request_t *rq, const ngx_str_t *text,
    const u_char *turn)
{
    ngx_str_t          word, rest;
    ngx_atp_buf_t      snippet;
    ngx_atp_search_t  *search;

    search = rq->data;
    word = ngx_atp_search_current(search)->word;

    if (text == NULL || text->len == 0) {
        rest = search->query;
        word = ngx_atp_words_next(&rest);
        text = &search->chat.title;
    }

    ngx_atp_buf_init(&snippet, search->scan.pool, NGX_ATP_MAX_SNIPPET);
    ngx_atp_words_snippet(&snippet, text, &word);

    ngx_atp_json_write(&rq->out, "%,{");
    ngx_atp_chat_write_members(rq, &search->chat);
    ngx_atp_json_write(&rq->out, ",'snippet':%Q,'turn_id':", &snippet.str);
    ngx_atp_json_write(&rq->out, turn ? "'cmpl_%V'}" : "null}",
                       &(ngx_str_t) { NGX_ATP_ULID_LEN, (u_char *) turn });

    rq->out.failed |= snippet.failed;

    search->page->room--;
}
