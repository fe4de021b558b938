
#include "api/command/ngx_atp_waiting_chats.h"
#include "api/command/ngx_atp_delivery.h"
#include "api/ngx_atp_request_store.h"
#include "store/chat/ngx_atp_inboxes.h"
#include "store/ngx_atp_standing.h"
#include "turn/ngx_atp_inbox.h"


/* Redis's HSCAN cursor is a 64-bit number */
#define NGX_ATP_MAX_SCAN_CURSOR  NGX_INT64_LEN


/* the user's chats come in pages, and those of a page are read side by side */

typedef struct {
    ngx_atp_request_t    *rq;
    const char           *asks;
    const ngx_str_t      *source;
    ngx_atp_handler_pt    next;
    void                 *callers_data;

    ngx_str_t             cursor;
    u_char                cursor_data[NGX_ATP_MAX_SCAN_CURSOR];

    ngx_array_t           looks;       /* pointers, reused for each page */
    ngx_uint_t            count;       /* of those in use */
    ngx_uint_t            pending;
} ngx_atp_waiting_t;


typedef struct {
    ngx_atp_waiting_t    *waiting;
    ngx_atp_op_t         *op;
    ngx_atp_id_t          chat;
    ngx_atp_id_t          request;     /* empty if the chat does not ask */
} ngx_atp_waiting_look_t;


#define ngx_atp_waiting_look(waiting, n)                                      \
    (((ngx_atp_waiting_look_t **) (waiting)->looks.elts)[n])


static void ngx_atp_waiting_replied(ngx_atp_op_t *op);
static void ngx_atp_waiting_listed(ngx_atp_request_t *rq);
static ngx_atp_waiting_look_t *ngx_atp_waiting_spare_look(
    ngx_atp_waiting_t *waiting);
static void ngx_atp_waiting_looked(ngx_atp_op_t *op);
static void ngx_atp_waiting_go_on(ngx_atp_waiting_t *waiting);
static void ngx_atp_waiting_checked(ngx_atp_request_t *rq);
static void ngx_atp_waiting_answer(ngx_atp_request_t *rq,
    const ngx_atp_waiting_look_t *look);


void
ngx_atp_waiting_chats_answer(ngx_atp_request_t *rq, const char *asks,
    const ngx_str_t *source, ngx_atp_handler_pt next)
{
    ngx_atp_waiting_t  *waiting;

    /* the OAuth callback is a public route, and those have no operation */

    if (rq->op == NULL) {
        rq->op = ngx_atp_op_create(rq->pool, ngx_atp_waiting_replied, rq);
    }

    waiting = ngx_pcalloc(rq->pool, sizeof(ngx_atp_waiting_t));

    if (waiting == NULL
        || rq->op == NULL
        || ngx_array_init(&waiting->looks, rq->pool, 16,
                          sizeof(ngx_atp_waiting_look_t *))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    waiting->rq = rq;
    waiting->asks = asks;
    waiting->source = source;
    waiting->next = next;
    waiting->callers_data = rq->data;
    waiting->cursor.data = waiting->cursor_data;

    rq->data = waiting;

    ngx_atp_standing_chats(ngx_atp_then(rq, ngx_atp_waiting_listed, 0),
                           &rq->user.id, NULL);
}


/* the account is connected, so the page says that even if Redis is now away */

static void
ngx_atp_waiting_replied(ngx_atp_op_t *op)
{
    ngx_atp_request_t  *rq = op->data;
    ngx_atp_waiting_t  *waiting = rq->data;

    if (op->status == NGX_ATP_STORE_OK) {
        rq->then(rq);
        return;
    }

    waiting->cursor.len = 0;
    waiting->count = 0;

    ngx_atp_waiting_go_on(waiting);
}


static void
ngx_atp_waiting_listed(ngx_atp_request_t *rq)
{
    ngx_str_t                cursor;
    ngx_uint_t               n;
    ngx_atp_waiting_t       *waiting;
    ngx_atp_waiting_look_t  *look;

    waiting = rq->data;
    cursor = ngx_atp_op_text(rq->op, 0);

    waiting->cursor.len = ngx_min(cursor.len, NGX_ATP_MAX_SCAN_CURSOR);

    if (waiting->cursor.len) {
        ngx_memcpy(waiting->cursor_data, cursor.data, waiting->cursor.len);
    }

    for (n = 1; n < rq->op->nvalues; n++) {
        look = ngx_atp_waiting_spare_look(waiting);

        if (look == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        if (ngx_atp_id_parse(&look->chat, "cht_", ngx_atp_op_value(rq->op, n))
            == NGX_OK
            && !ngx_atp_id_equal(&look->chat, &rq->chat_id))
        {
            waiting->count++;
        }
    }

    waiting->pending = waiting->count;

    for (n = 0; n < waiting->count; n++) {
        look = ngx_atp_waiting_look(waiting, n);

        ngx_atp_inbox_find(look->op, &rq->user.id, &look->chat, waiting->asks,
                           waiting->source);
    }

    if (waiting->count == 0) {
        ngx_atp_waiting_go_on(waiting);
    }
}


static ngx_atp_waiting_look_t *
ngx_atp_waiting_spare_look(ngx_atp_waiting_t *waiting)
{
    ngx_atp_waiting_look_t  *look, **slot;

    if (waiting->count < waiting->looks.nelts) {
        return ngx_atp_waiting_look(waiting, waiting->count);
    }

    look = ngx_palloc(waiting->rq->pool, sizeof(ngx_atp_waiting_look_t));
    slot = ngx_array_push(&waiting->looks);

    if (look == NULL || slot == NULL) {
        return NULL;
    }

    *slot = look;

    look->waiting = waiting;
    look->op = ngx_atp_op_create(waiting->rq->pool, ngx_atp_waiting_looked,
                                 look);

    return look->op ? look : NULL;
}


static void
ngx_atp_waiting_looked(ngx_atp_op_t *op)
{
    ngx_atp_waiting_look_t  *look = op->data;

    if (op->status != NGX_ATP_STORE_OK
        || ngx_atp_id_parse(&look->request, "req_", ngx_atp_op_value(op, 0))
           != NGX_OK)
    {
        look->request.len = 0;
    }

    if (--look->waiting->pending == 0) {
        ngx_atp_waiting_go_on(look->waiting);
    }
}


/* a turn's terms may be large, so those are read one at a time */

static void
ngx_atp_waiting_go_on(ngx_atp_waiting_t *waiting)
{
    ngx_atp_request_t       *rq;
    ngx_atp_waiting_look_t  *look;

    rq = waiting->rq;

    while (waiting->count) {
        look = ngx_atp_waiting_look(waiting, --waiting->count);

        if (look->request.len) {
            ngx_atp_inbox_check(ngx_atp_then(rq, ngx_atp_waiting_checked,
                                             ngx_atp_expect(MISSING)
                                             |ngx_atp_expect(DAMAGED)),
                                &rq->user.id, &look->chat, NULL, 1);
            return;
        }
    }

    if (waiting->cursor.len) {
        ngx_atp_standing_chats(ngx_atp_then(rq, ngx_atp_waiting_listed, 0),
                               &rq->user.id, &waiting->cursor);
        return;
    }

    rq->data = waiting->callers_data;

    waiting->next(rq);
}


static void
ngx_atp_waiting_checked(ngx_atp_request_t *rq)
{
    ngx_atp_waiting_t       *waiting;
    ngx_atp_waiting_look_t  *look;

    waiting = rq->data;
    look = ngx_atp_waiting_look(waiting, waiting->count);

    if (rq->op->status == NGX_ATP_STORE_OK
        && (rq->location->serve == NGX_ATP_SERVE_OAUTH_CALLBACK
            || ngx_atp_serves_replied_chat(rq, NGX_ATP_INBOX_TEAM))
        && ngx_atp_delivery_rights(rq) == NGX_OK)
    {
        ngx_atp_waiting_answer(rq, look);
    }

    ngx_atp_waiting_go_on(waiting);
}


/* if the letter is lost, the person can still accept */

static void
ngx_atp_waiting_answer(ngx_atp_request_t *rq,
    const ngx_atp_waiting_look_t *look)
{
    ngx_str_t         *entry;
    ngx_atp_letter_t   letter = { 0 };

    letter.chat = look->chat;
    letter.request = *ngx_atp_id_str(&look->request);

    entry = ngx_atp_json_format(rq->pool, "{'kind':'answer','id':%Q,"
                                "'action':'accept'}", &letter.request);

    if (entry) {
        letter.entry = *entry;
        ngx_atp_inbox_send(&letter);
    }
}
