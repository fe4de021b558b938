
/*
 * The list of users with their use in a month: a page as JSON, or all pages
 * as CSV, each sent before the next is read.  Every user has a hash tag of her
 * own, so those of a page are read side by side.
 */


#include "api/admin/ngx_atp_user_row.h"
#include "api/admin/ngx_atp_user_search.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_output.h"
#include "api/ngx_atp_page.h"
#include "api/ngx_atp_request_store.h"
#include "api/report/ngx_atp_period.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_CSV_TYPE         "text/csv; charset=utf-8"
#define NGX_ATP_MAX_USER_CURSOR  256


typedef struct {
    ngx_atp_request_t      *rq;
    ngx_atp_listed_user_t   user;
    ngx_atp_buf_t           text;
    ngx_flag_t              gone;
} ngx_atp_user_reading_t;


typedef struct {
    ngx_flag_t               csv;
    ngx_uint_t               limit;
    int64_t                  time;
    ngx_str_t                month;
    u_char                   month_text[NGX_ATP_MONTH_SIZE];
    ngx_buf_t                piece;

    ngx_pool_t              *page;      /* holds "next" and the readings */
    ngx_str_t                next;
    ngx_atp_user_reading_t  *readings;
    ngx_uint_t               count;
    ngx_uint_t               pending;
    ngx_atp_status_e         status;
} ngx_atp_user_list_t;


static void ngx_atp_user_list(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_user_list_read_args(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_user_list_is_cursor(const ngx_str_t *text);
static void ngx_atp_user_list_ask(ngx_atp_request_t *rq,
    const ngx_str_t *cursor);
static void ngx_atp_user_list_page(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_user_list_read_user(ngx_atp_request_t *rq,
    ngx_uint_t n);
static void ngx_atp_user_list_user_read(ngx_atp_op_t *op);
static void ngx_atp_user_list_drop_gone(ngx_atp_request_t *rq);
static void ngx_atp_user_list_write(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_user_list_begin_csv(ngx_atp_request_t *rq);
static void ngx_atp_user_list_send(ngx_atp_request_t *rq);
static void ngx_atp_user_list_sent(ngx_atp_request_t *rq);
static void ngx_atp_user_list_go_on(ngx_atp_request_t *rq);
static void ngx_atp_user_list_free_page(void *data);


const ngx_atp_route_t  ngx_atp_admin_list_routes[] = {

    { NGX_HTTP_GET, "/users", 0, ngx_atp_user_list, ngx_atp_user_search },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_user_list(ngx_atp_request_t *rq)
{
    if (ngx_atp_request_state(rq, sizeof(ngx_atp_user_list_t),
                              ngx_atp_user_list_free_page)
        && ngx_atp_user_list_read_args(rq) == NGX_OK)
    {
        ngx_atp_user_list_ask(rq, ngx_atp_request_arg(rq, "cursor"));
    }
}


static ngx_int_t
ngx_atp_user_list_read_args(ngx_atp_request_t *rq)
{
    ngx_int_t             limit;
    ngx_str_t            *value;
    ngx_atp_user_list_t  *list;

    list = rq->data;
    value = ngx_atp_request_arg(rq, "format");

    if (value && !ngx_atp_text_among(value, "json|csv")) {
        ngx_atp_refuse_field(rq, NULL, "format",
                             "\"format\" takes \"json\" or \"csv\".");
        return NGX_DECLINED;
    }

    list->csv = value && ngx_atp_text_among(value, "csv");

    value = ngx_atp_request_arg(rq, "limit");
    limit = value ? ngx_atoi(value->data, value->len) : NGX_ATP_MAX_PAGE_SIZE;

    if (limit < 1 || limit > NGX_ATP_MAX_PAGE_SIZE) {
        ngx_atp_refuse_field(rq, NULL, "limit", "\"limit\" takes a number from "
                             "1 to %d.", NGX_ATP_MAX_PAGE_SIZE);
        return NGX_DECLINED;
    }

    list->limit = limit;

    value = ngx_atp_request_arg(rq, "cursor");

    if (value && !ngx_atp_user_list_is_cursor(value)) {
        ngx_atp_refuse_field(rq, NULL, "cursor",
                             "\"cursor\" takes the \"next\" of a reply.");
        return NGX_DECLINED;
    }

    list->time = ngx_atp_period_month(rq);
    if (list->time == NGX_ERROR) {
        return NGX_DECLINED;
    }

    list->month.data = list->month_text;
    list->month.len = ngx_strlen(ngx_atp_time_write_month(list->month_text,
                                                          list->time));

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_user_list_is_cursor(const ngx_str_t *text)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (ngx_hextoi(text->data + i, 1) == NGX_ERROR) {
            return 0;
        }
    }

    return text->len % 2 == 0 && text->len <= NGX_ATP_MAX_USER_CURSOR;
}


static void
ngx_atp_user_list_ask(ngx_atp_request_t *rq, const ngx_str_t *cursor)
{
    ngx_atp_user_list_t  *list = rq->data;

    ngx_atp_roster_page(ngx_atp_then(rq, ngx_atp_user_list_page, 0),
                        ngx_atp_request_arg(rq, "q"), cursor, list->limit);
}


static void
ngx_atp_user_list_page(ngx_atp_request_t *rq)
{
    ngx_uint_t            n;
    ngx_atp_user_list_t  *list;

    list = rq->data;

    ngx_atp_user_list_free_page(list);

    list->count = (rq->op->nvalues - 1) / NGX_ATP_ROSTER_ROW;

    list->page = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, rq->pool->log);
    if (list->page == NULL) {
        goto failed;
    }

    list->readings = ngx_pcalloc(list->page,
                                 list->count * sizeof(ngx_atp_user_reading_t));

    if (list->readings == NULL
        || ngx_atp_text_copy(list->page, &list->next,
                             ngx_atp_op_value(rq->op, 0))
           != NGX_OK)
    {
        goto failed;
    }

    for (n = 0; n < list->count; n++) {
        if (ngx_atp_user_list_read_user(rq, n) != NGX_OK) {
            goto failed;
        }
    }

    list->pending = list->count;

    if (list->pending == 0) {
        ngx_atp_user_list_write(rq);
    }

    return;

failed:

    ngx_atp_user_list_free_page(list);
    ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
}


static ngx_int_t
ngx_atp_user_list_read_user(ngx_atp_request_t *rq, ngx_uint_t n)
{
    ngx_atp_id_t             id;
    ngx_atp_op_t            *op;
    ngx_atp_user_list_t     *list;
    ngx_atp_listed_user_t   *user;
    ngx_atp_user_reading_t  *reading;

    list = rq->data;

    reading = &list->readings[n];
    reading->rq = rq;

    ngx_atp_buf_init(&reading->text, list->page, NGX_ATP_MAX_JSON_BODY);

    user = &reading->user;
    ngx_atp_user_row_take(user, rq->op, 1 + n * NGX_ATP_ROSTER_ROW);

    op = ngx_atp_op_create(list->page, ngx_atp_user_list_user_read, reading);

    if (op == NULL
        || ngx_atp_id_parse(&id, "prj_", &user->id) != NGX_OK
        || ngx_atp_text_copy(list->page, &user->id, &user->id) != NGX_OK
        || ngx_atp_text_copy(list->page, &user->name, &user->name) != NGX_OK
        || ngx_atp_text_copy(list->page, &user->realm, &user->realm) != NGX_OK
        || ngx_atp_text_copy(list->page, &user->backend, &user->backend)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_roster_month(op, &id, list->time);

    return NGX_OK;
}


static void
ngx_atp_user_list_user_read(ngx_atp_op_t *op)
{
    ngx_atp_user_list_t     *list;
    ngx_atp_listed_user_t    user;
    ngx_atp_user_reading_t  *reading;

    reading = op->data;
    list = reading->rq->data;
    user = reading->user;

    if (user.name.len == 0) {
        user.name = ngx_atp_op_text(op, NGX_ATP_MONTH_NAME);
        user.realm = ngx_atp_op_text(op, NGX_ATP_MONTH_REALM);
        user.backend = ngx_atp_op_text(op, NGX_ATP_MONTH_BACKEND);
    }

    if (op->status == NGX_ATP_STORE_MISSING) {
        reading->gone = 1;

    } else if (op->status != NGX_ATP_STORE_OK) {
        list->status = op->status;

    } else if (list->csv) {
        ngx_atp_user_row_csv(&reading->text, &user, &list->month, op);

    } else {
        ngx_atp_user_row_json(&reading->text, &user, &list->month, op);
    }

    if (--list->pending) {
        return;
    }

    if (list->status == NGX_ATP_STORE_OK) {
        ngx_atp_user_list_drop_gone(reading->rq);

    } else {
        ngx_atp_refuse_status(reading->rq, list->status);
    }
}


/* such as a user whom a worker of version 0.1.0 has erased */

static void
ngx_atp_user_list_drop_gone(ngx_atp_request_t *rq)
{
    ngx_uint_t            n;
    ngx_atp_buf_t         ids;
    ngx_atp_user_list_t  *list;

    list = rq->data;

    ngx_atp_buf_init(&ids, list->page, NGX_ATP_MAX_JSON_BODY);

    for (n = 0; n < list->count; n++) {
        if (list->readings[n].gone) {
            ngx_atp_json_write(&ids, "%,%Q", &list->readings[n].user.id);
        }
    }

    if (ids.failed || ids.str.len == 0) {
        ngx_atp_user_list_write(rq);
        return;
    }

    ngx_atp_roster_write(ngx_atp_then(rq, ngx_atp_user_list_write,
                                      NGX_ATP_EXPECT_ANY),
                         "drop",
                         ngx_atp_json_format(list->page, "[%V]", &ids.str));
}


static void
ngx_atp_user_list_write(ngx_atp_request_t *rq)
{
    ngx_uint_t            n;
    ngx_atp_buf_t        *text;
    ngx_atp_user_list_t  *list;

    list = rq->data;

    if (!list->csv) {
        ngx_atp_json_write(&rq->out, "{'data':[");

    } else if (!rq->head_sent && ngx_atp_user_list_begin_csv(rq) != NGX_OK) {
        return;
    }

    for (n = 0; n < list->count; n++) {
        text = &list->readings[n].text;

        if (text->failed) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        if (text->str.len) {
            ngx_atp_json_write(&rq->out, list->csv ? "%V" : "%,%V", &text->str);
        }
    }

    if (list->csv) {
        ngx_atp_user_list_send(rq);
        return;
    }

    ngx_atp_json_write(&rq->out, "],'next':%Q}",
                       list->next.len ? &list->next : NULL);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* after anything but NGX_OK the request has ended */

static ngx_int_t
ngx_atp_user_list_begin_csv(ngx_atp_request_t *rq)
{
    ngx_int_t             rc;
    ngx_str_t            *name;
    ngx_atp_user_list_t  *list;

    list = rq->data;
    name = ngx_atp_json_format(rq->pool, "users-%V.csv", &list->month);

    if (name == NULL || ngx_atp_output_name(rq, name) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    rc = ngx_atp_send_head(rq, NGX_HTTP_OK, NGX_ATP_CSV_TYPE, -1);

    if (rc == NGX_ERROR || rc > NGX_OK || rq->http->header_only) {
        ngx_atp_finish(rq, rc);
        return NGX_DONE;
    }

    ngx_atp_watch_client(rq);
    ngx_atp_user_row_csv_head(&rq->out);

    return NGX_OK;
}


/* a failure from here on closes the connection, which shows it */

static void
ngx_atp_user_list_send(ngx_atp_request_t *rq)
{
    ngx_buf_t            *piece;
    ngx_atp_user_list_t  *list;

    list = rq->data;
    piece = &list->piece;

    if (rq->out.failed) {
        ngx_atp_finish(rq, NGX_ERROR);
        return;
    }

    piece->last_buf = list->next.len == 0;
    piece->memory = rq->out.str.len != 0;
    piece->pos = rq->out.str.data;
    piece->last = piece->pos;

    if (piece->memory) {
        piece->last += rq->out.str.len;
    }

    ngx_atp_room_set_reply(rq, rq->out.size);
    ngx_atp_output_send(rq, piece, ngx_atp_user_list_sent);
}


static void
ngx_atp_user_list_sent(ngx_atp_request_t *rq)
{
    ngx_atp_buf_reset(&rq->out);

    ngx_atp_room_set_reply(rq, 0);
    ngx_atp_room_for_read(rq, NGX_ATP_USUAL_READ, ngx_atp_user_list_go_on);
}


static void
ngx_atp_user_list_go_on(ngx_atp_request_t *rq)
{
    ngx_atp_user_list_t  *list = rq->data;

    ngx_atp_user_list_ask(rq, &list->next);
}


static void
ngx_atp_user_list_free_page(void *data)
{
    ngx_atp_user_list_t  *list = data;

    if (list->page) {
        ngx_destroy_pool(list->page);
        list->page = NULL;
    }
}
