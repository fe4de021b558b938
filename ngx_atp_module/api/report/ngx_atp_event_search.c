
/*
 * The events of all a user's chats, latest first and without their content.
 *
 * There is no second copy of the logs to query.  Each chat's is read from its
 * end, until its events are older than all those that the page could need.
 * Redis skips the turns whose records show that they cannot match.
 */


#include "api/atp/ngx_atp_envelope.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "api/report/ngx_atp_period.h"
#include "api/workspace/ngx_atp_chat_walk.h"
#include "store/log/ngx_atp_entry.h"
#include "store/log/ngx_atp_log.h"
#include "store/ngx_atp_users.h"


#define NGX_ATP_LOG_MAX_DEPTH   10000
#define NGX_ATP_LOG_MAX_VALUES  50
#define NGX_ATP_LOG_FIRST_READ  8
#define NGX_ATP_LOG_MAX_READ    512

/* what a step of the search may have Redis read */
#define NGX_ATP_LOG_STEP_SIZE   (256 * 1024)

/* room for an entry's fields before its data, with the longest name */
#define NGX_ATP_LOG_MAX_HEAD    2048


typedef struct {
    ngx_atp_id_t        id;
    ngx_atp_id_t        workspace;
} ngx_atp_log_chat_t;


typedef struct {
    ngx_rbtree_node_t   node;
    int64_t             time;
    int64_t             seq;
    ngx_uint_t          chat;
    ngx_atp_id_t        key;
    ngx_atp_buf_t       head;
} ngx_atp_log_hit_t;


typedef struct {
    ngx_atp_period_t    period;

    /* of ngx_str_t; an empty one admits all */
    ngx_array_t         types;
    ngx_array_t         keys;
    ngx_array_t         wanted_workspaces;
    ngx_str_t          *wanted_chat;

    ngx_array_t         workspaces;    /* of ngx_atp_id_t, still to walk */
    ngx_array_t         chats;

    ngx_uint_t          chat;

    ngx_atp_log_query_t  query;

    /* the latest hits, one more than the page needs; or else the types seen */
    ngx_rbtree_t        hits;
    ngx_rbtree_node_t   sentinel;
    int64_t             nhits;
    ngx_array_t        *seen;
} ngx_atp_event_search_t;


static void ngx_atp_event_search_get(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_event_search_filter(ngx_atp_request_t *rq,
    ngx_array_t *values, const char *one, const char *many);
static ngx_int_t ngx_atp_event_search_join(ngx_pool_t *pool,
    ngx_array_t *values, ngx_str_t *list);
static void ngx_atp_event_search_workspaces(ngx_atp_request_t *rq);
static void ngx_atp_event_search_next_workspace(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_event_search_add_chat(ngx_atp_request_t *rq,
    ngx_atp_chat_t *chat);
static void ngx_atp_event_search_go_on(ngx_atp_request_t *rq);
static void ngx_atp_event_search_read(ngx_atp_request_t *rq);
static void ngx_atp_event_search_scan(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_event_search_piece(ngx_atp_request_t *rq,
    ngx_uint_t n);
static ngx_int_t ngx_atp_event_search_offer(ngx_atp_request_t *rq, int64_t seq,
    ngx_str_t key, ngx_str_t line);
static ngx_int_t ngx_atp_event_search_see(ngx_atp_request_t *rq,
    const ngx_str_t *type);
static void ngx_atp_event_search_insert(ngx_rbtree_node_t *temp,
    ngx_rbtree_node_t *node, ngx_rbtree_node_t *sentinel);
static void ngx_atp_event_search_reply(ngx_atp_request_t *rq);
static void ngx_atp_event_search_write(ngx_atp_request_t *rq,
    ngx_atp_log_hit_t *hit);


const ngx_atp_route_t  ngx_atp_event_search_routes[] = {

    { NGX_HTTP_GET, "/projects/{p}/logs", 0, ngx_atp_event_search_get, NULL },

    { 0, NULL, 0, NULL, NULL }
};


#define ngx_atp_event_search_admits(list, value)                              \
    ((list)->nelts == 0 || ngx_atp_text_listed(list, value))

#define ngx_atp_event_search_is_full(log)                                     \
    ((log)->nhits > (log)->period.page.skip + (log)->period.page.size)

#define ngx_atp_event_search_oldest(log)                                      \
    ((ngx_atp_log_hit_t *) ngx_rbtree_min((log)->hits.root, &(log)->sentinel))


static void
ngx_atp_event_search_get(ngx_atp_request_t *rq)
{
    ngx_str_t               *view;
    ngx_atp_event_search_t  *log;

    log = ngx_pcalloc(rq->pool, sizeof(ngx_atp_event_search_t));

    if (log == NULL
        || ngx_array_init(&log->workspaces, rq->pool, 4, sizeof(ngx_atp_id_t))
           != NGX_OK
        || ngx_array_init(&log->chats, rq->pool, 16, sizeof(ngx_atp_log_chat_t))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->data = log;

    ngx_rbtree_init(&log->hits, &log->sentinel, ngx_atp_event_search_insert);

    if (ngx_atp_period_read(rq, &log->period) != NGX_OK
        || ngx_atp_event_search_filter(rq, &log->types, "type",
                                       "types[]") != NGX_OK
        || ngx_atp_event_search_filter(rq, &log->keys, "api_key_id",
                                       "api_key_ids[]")
           != NGX_OK
        || ngx_atp_event_search_filter(rq, &log->wanted_workspaces,
                                       "workspace_id", "workspace_ids[]")
           != NGX_OK)
    {
        return;
    }

    log->wanted_chat = ngx_atp_request_arg(rq, "chat_id");
    view = ngx_atp_request_arg(rq, "view");

    if (view && ngx_atp_text_is(view, "filters")) {
        log->seen = ngx_array_create(rq->pool, 32, sizeof(ngx_str_t));

        if (log->seen == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

    } else if (view && !ngx_atp_text_is(view, "events")) {
        ngx_atp_refuse_field(rq, NULL, "view",
                             "\"view\" must be events or filters.");
        return;
    }

    if (log->period.page.skip >= NGX_ATP_LOG_MAX_DEPTH) {
        ngx_atp_refuse_field(rq, NULL, "page", "Pages end after 10,000 events. "
                             "Narrow the dates or the filters.");
        return;
    }

    if (ngx_atp_event_search_join(rq->pool, &log->keys, &log->query.keys)
        != NGX_OK
        || ngx_atp_event_search_join(rq->pool, &log->types, &log->query.types)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    log->query.distinct = log->seen != NULL;
    log->query.from = log->period.from;
    log->query.until = log->period.until;

    ngx_atp_document_ids(ngx_atp_then(rq, ngx_atp_event_search_workspaces, 0),
                         &rq->user.id, NGX_ATP_WORKSPACES);
}


static ngx_int_t
ngx_atp_event_search_filter(ngx_atp_request_t *rq, ngx_array_t *values,
    const char *one, const char *many)
{
    size_t      offset;
    ngx_str_t  *single, *value, *slot;

    if (ngx_array_init(values, rq->pool, 1, sizeof(ngx_str_t)) != NGX_OK) {
        goto failed;
    }

    offset = 0;
    single = ngx_atp_request_arg(rq, one);
    value = ngx_atp_request_next_arg(rq, many, &offset);

    if (single && value) {
        ngx_atp_refuse_field(rq, NULL, one, "Send \"%s\" or \"%s\", not both.",
                             one, many);
        return NGX_DECLINED;
    }

    for (value = single ? single : value;
         value;
         value = ngx_atp_request_next_arg(rq, many, &offset))
    {
        if (values->nelts == NGX_ATP_LOG_MAX_VALUES
            || ngx_atp_text_listed(values, value))
        {
            ngx_atp_refuse_field(rq, NULL, many, "\"%s\" takes up to 50 "
                                 "distinct values.", many);
            return NGX_DECLINED;
        }

        slot = ngx_array_push(values);
        if (slot == NULL) {
            goto failed;
        }

        *slot = *value;
    }

    return NGX_OK;

failed:

    ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    return NGX_ERROR;
}


static ngx_int_t
ngx_atp_event_search_join(ngx_pool_t *pool, ngx_array_t *values,
    ngx_str_t *list)
{
    ngx_uint_t     i;
    ngx_atp_buf_t  joined;

    ngx_atp_buf_init(&joined, pool, NGX_ATP_MAX_REPLY);

    for (i = 0; i < values->nelts; i++) {
        ngx_atp_json_write(&joined, "\n%V\n", (ngx_str_t *) values->elts + i);
    }

    *list = joined.str;

    return joined.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_event_search_workspaces(ngx_atp_request_t *rq)
{
    ngx_str_t               *name;
    ngx_uint_t               n;
    ngx_atp_id_t            *id;
    ngx_atp_event_search_t  *log;

    log = rq->data;

    for (n = 0; n < rq->op->nvalues; n++) {
        name = ngx_atp_op_value(rq->op, n);

        if (!ngx_atp_event_search_admits(&log->wanted_workspaces, name)) {
            continue;
        }

        id = ngx_array_push(&log->workspaces);

        if (id == NULL || ngx_atp_id_parse(id, "wsp_", name) != NGX_OK) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }
    }

    if (log->workspaces.nelts < log->wanted_workspaces.nelts) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    ngx_atp_event_search_next_workspace(rq);
}


static void
ngx_atp_event_search_next_workspace(ngx_atp_request_t *rq)
{
    ngx_atp_event_search_t  *log = rq->data;

    if (log->workspaces.nelts) {
        rq->workspace_id =
               ((ngx_atp_id_t *) log->workspaces.elts)[--log->workspaces.nelts];

        ngx_atp_chat_walk(rq, ngx_atp_event_search_add_chat,
                          ngx_atp_event_search_next_workspace);

    } else if (log->wanted_chat && log->chats.nelts == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else {
        ngx_atp_event_search_go_on(rq);
    }
}


static ngx_int_t
ngx_atp_event_search_add_chat(ngx_atp_request_t *rq, ngx_atp_chat_t *chat)
{
    ngx_atp_log_chat_t      *added;
    ngx_atp_event_search_t  *log;

    log = rq->data;

    if (!ngx_atp_serves_chat(rq, chat)
        || (log->wanted_chat
            && !ngx_atp_text_equal(log->wanted_chat,
                                   ngx_atp_id_str(&chat->id))))
    {
        return NGX_OK;
    }

    added = ngx_array_push(&log->chats);
    if (added == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    added->id = chat->id;
    added->workspace = chat->workspace;

    return NGX_OK;
}


static void
ngx_atp_event_search_go_on(ngx_atp_request_t *rq)
{
    ngx_atp_event_search_t  *log = rq->data;

    if (log->chat == log->chats.nelts) {
        ngx_atp_event_search_reply(rq);

    } else {
        ngx_atp_room_for_read(rq, NGX_ATP_LOG_STEP_SIZE,
                              ngx_atp_event_search_read);
    }
}


static void
ngx_atp_event_search_read(ngx_atp_request_t *rq)
{
    ngx_atp_log_chat_t      *chats;
    ngx_atp_log_query_t     *query;
    ngx_atp_event_search_t  *log;

    log = rq->data;
    chats = log->chats.elts;
    query = &log->query;

    query->count = query->before
                   ? ngx_min(query->count * 4, NGX_ATP_LOG_MAX_READ)
                   : NGX_ATP_LOG_FIRST_READ;

    if (ngx_atp_event_search_is_full(log)) {
        query->from = ngx_atp_event_search_oldest(log)->time + 1;
    }

    ngx_atp_log_heads(ngx_atp_then(rq, ngx_atp_event_search_scan,
                                   ngx_atp_expect(MISSING)
                                   |ngx_atp_expect(DAMAGED)),
                      &rq->user.id, &chats[log->chat].id, query);
}


static void
ngx_atp_event_search_scan(ngx_atp_request_t *rq)
{
    ngx_int_t                rc;
    ngx_uint_t               n;
    ngx_atp_event_search_t  *log;

    log = rq->data;
    rc = NGX_OK;

    for (n = NGX_ATP_HEADS_FOUND;
         n < rq->op->nvalues && rc == NGX_OK;
         n += NGX_ATP_PIECE_VALUES)
    {
        rc = ngx_atp_event_search_piece(rq, n);
    }

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    log->query.before = ngx_atp_op_number(rq->op, NGX_ATP_HEADS_BEFORE);
    log->query.turn = ngx_atp_op_number(rq->op, NGX_ATP_HEADS_TURN);

    if (rc == NGX_DONE || log->query.before == 0) {
        log->chat++;
        log->query.before = 0;
    }

    ngx_atp_event_search_go_on(rq);
}


static ngx_int_t
ngx_atp_event_search_piece(ngx_atp_request_t *rq, ngx_uint_t n)
{
    int64_t    seq;
    ngx_int_t  rc;
    ngx_str_t  key, lines;

    rc = ngx_atp_log_piece(rq->op, n, &lines);

    /* a damaged chat is passed over */

    if (rc == NGX_DECLINED) {
        return NGX_DONE;
    }

    key = ngx_atp_op_text(rq->op, n + NGX_ATP_PIECE_KEY);
    seq = ngx_atp_op_number(rq->op, n + NGX_ATP_PIECE_LAST);

    while (rc == NGX_OK && lines.len) {
        rc = ngx_atp_event_search_offer(rq, seq--, key,
                                        ngx_atp_entry_last(&lines));
    }

    return rc;
}


/* NGX_DONE: this event, and so the rest of its chat, is too old to matter */

static ngx_int_t
ngx_atp_event_search_offer(ngx_atp_request_t *rq, int64_t seq, ngx_str_t key,
    ngx_str_t line)
{
    ngx_str_t                head;
    ngx_atp_entry_t          entry;
    ngx_atp_log_hit_t       *hit;
    ngx_atp_event_search_t  *log;

    log = rq->data;
    head = line;

    if (ngx_atp_entry_next(&line, &entry) != NGX_OK) {
        return NGX_ERROR;
    }

    hit = ngx_atp_event_search_is_full(log) ? ngx_atp_event_search_oldest(log)
                                            : NULL;

    if (entry.time < log->period.from || (hit && entry.time <= hit->time)) {
        return NGX_DONE;
    }

    if (entry.time >= log->period.until
        || !ngx_atp_event_search_admits(&log->keys, &key)
        || !ngx_atp_event_search_admits(&log->types,
                                        ngx_atp_entry_type(&entry)))
    {
        return NGX_OK;
    }

    if (log->seen) {
        return ngx_atp_event_search_see(rq, ngx_atp_entry_type(&entry));
    }

    if (hit) {
        ngx_rbtree_delete(&log->hits, &hit->node);
        ngx_atp_buf_reset(&hit->head);

    } else {
        hit = ngx_palloc(rq->pool, sizeof(ngx_atp_log_hit_t));
        if (hit == NULL) {
            return NGX_ERROR;
        }

        ngx_atp_buf_init(&hit->head, rq->pool, NGX_ATP_LOG_MAX_HEAD);
        log->nhits++;
    }

    hit->time = entry.time;
    hit->seq = seq;
    hit->chat = log->chat;

    head.len = entry.type.data + entry.type.len - head.data;

    ngx_atp_buf_add(&hit->head, &head);
    ngx_rbtree_insert(&log->hits, &hit->node);

    if (hit->head.failed || ngx_atp_id_parse(&hit->key, "key_", &key) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_event_search_see(ngx_atp_request_t *rq, const ngx_str_t *type)
{
    ngx_str_t               *slot;
    ngx_atp_event_search_t  *log;

    log = rq->data;

    if (ngx_atp_text_listed(log->seen, type)) {
        return NGX_OK;
    }

    slot = ngx_array_push(log->seen);

    if (slot == NULL || ngx_atp_text_copy(rq->pool, slot, type) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_atp_event_search_join(rq->pool, log->seen,
                                     &log->query.unwanted_types);
}


/* of two hits with the same time, the one found first sorts as the later */

static void
ngx_atp_event_search_insert(ngx_rbtree_node_t *temp, ngx_rbtree_node_t *node,
    ngx_rbtree_node_t *sentinel)
{
    ngx_rbtree_node_t  **p;

    for ( ;; ) {
        if (((ngx_atp_log_hit_t *) node)->time
            <= ((ngx_atp_log_hit_t *) temp)->time)
        {
            p = &temp->left;

        } else {
            p = &temp->right;
        }

        if (*p == sentinel) {
            break;
        }

        temp = *p;
    }

    *p = node;
    node->parent = temp;
    node->left = sentinel;
    node->right = sentinel;
    ngx_rbt_red(node);
}


static void
ngx_atp_event_search_reply(ngx_atp_request_t *rq)
{
    int64_t                  i;
    ngx_atp_page_t          *page;
    ngx_atp_log_hit_t       *hit, *shown[NGX_ATP_MAX_PAGE_SIZE] = { NULL };
    ngx_atp_event_search_t  *log;

    log = rq->data;
    page = &log->period.page;

    if (log->seen) {
        ngx_atp_json_write(&rq->out, "{'data':{'types':[");

        for (i = 0; i < (int64_t) log->seen->nelts; i++) {
            ngx_atp_json_write(&rq->out, "%,%Q",
                               (ngx_str_t *) log->seen->elts + i);
        }

        ngx_atp_json_write(&rq->out, "]}}");
        ngx_atp_reply(rq, NGX_HTTP_OK);
        return;
    }

    for (i = log->nhits - 1; i >= page->skip; i--) {
        hit = ngx_atp_event_search_oldest(log);
        ngx_rbtree_delete(&log->hits, &hit->node);

        if (i < page->skip + page->size) {
            shown[i - page->skip] = hit;
        }
    }

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (i = 0; i < page->size && shown[i]; i++) {
        ngx_atp_event_search_write(rq, shown[i]);
    }

    page->open_ended = ngx_atp_event_search_is_full(log);

    ngx_atp_page_reply(rq, page, log->nhits);
}


static void
ngx_atp_event_search_write(ngx_atp_request_t *rq, ngx_atp_log_hit_t *hit)
{
    ngx_str_t            turn;
    ngx_atp_id_t         id;
    ngx_atp_entry_t      entry;
    ngx_atp_log_chat_t  *chat;

    chat = ((ngx_atp_event_search_t *) rq->data)->chats.elts;
    chat += hit->chat;

    if (ngx_atp_entry_next(&hit->head.str, &entry) != NGX_OK) {
        return;
    }

    turn.data = entry.turn;
    turn.len = NGX_ATP_ULID_LEN;

    ngx_atp_id_numbered(&id, "evt_", ngx_atp_id_ulid(&chat->id), hit->seq);

    ngx_atp_json_write(&rq->out, "%,{'id':%Q,'project_id':%Q,'workspace_id':%Q,"
                       "'chat_id':%Q,'turn_id':'cmpl_%V','api_key_id':%Q,"
                       "'actor_api_key_id':null,'type':%Q,'seq':%L,'ts':%T,"
                       "'data':{},'agent':", ngx_atp_id_str(&id),
                       ngx_atp_id_str(&rq->user.id),
                       ngx_atp_id_str(&chat->workspace),
                       ngx_atp_id_str(&chat->id), &turn,
                       ngx_atp_id_str(&hit->key), ngx_atp_entry_type(&entry),
                       hit->seq, hit->time);

    if (entry.agent == NGX_ERROR) {
        ngx_atp_json_write(&rq->out, "{}");

    } else {
        ngx_atp_envelope_agent(&rq->out, &entry);
    }

    ngx_atp_json_write(&rq->out, "}");
}
