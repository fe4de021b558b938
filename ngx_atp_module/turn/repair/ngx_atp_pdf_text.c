
#include "turn/repair/ngx_atp_pdf_text.h"
#include "document/ngx_atp_conversion.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/repair/ngx_atp_lesson.h"


#define NGX_ATP_PDF_TEXT_PAUSE  200


typedef struct {
    ngx_str_t       *id;
    ngx_atp_json_t  *item;       /* of its text; NULL if there is none */
} ngx_atp_pdf_t;


struct ngx_atp_pdf_texts_s {
    ngx_array_t      pdfs;
    ngx_uint_t       current;
    ngx_str_t       *order;      /* NULL if there is no package pool */
    ngx_atp_op_t    *op;
};


static ngx_flag_t ngx_atp_pdf_text_is_pdf(ngx_atp_json_t *item);
static ngx_flag_t ngx_atp_pdf_text_known(ngx_atp_query_t *query,
    ngx_atp_lesson_e lesson, const ngx_str_t *id);
static ngx_flag_t ngx_atp_pdf_text_wanted(ngx_atp_query_t *query,
    ngx_atp_json_t *item);
static ngx_int_t ngx_atp_pdf_text_list(ngx_atp_query_t *query);
static ngx_int_t ngx_atp_pdf_text_begin(ngx_atp_query_t *query);
static void ngx_atp_pdf_text_replied(ngx_atp_op_t *op);
static ngx_atp_json_t *ngx_atp_pdf_text_of(ngx_atp_query_t *query,
    const ngx_str_t *id);


#define ngx_atp_pdf_at(texts, n)  ((ngx_atp_pdf_t *) (texts)->pdfs.elts + (n))


void
ngx_atp_pdf_text_suspect(ngx_atp_query_t *query)
{
    ngx_str_t        *id, *order;
    ngx_uint_t        i;
    ngx_atp_json_t   *message, *item;
    ngx_atp_grant_t  *grant;

    grant = &query->agent->turn->terms.grant;

    if (ngx_atp_conversion_order(query->pool, &grant->user, 0, &order)
        != NGX_OK)
    {
        return;
    }

    for (i = 0; i < query->prompt.nmessages; i++) {
        message = query->prompt.messages[i];

        ngx_atp_json_each(item, ngx_atp_json_get(message, "files")) {
            id = ngx_atp_json_text(item, "id");

            if (ngx_atp_pdf_text_is_pdf(item)
                && !ngx_atp_pdf_text_shown(query, id)
                && !ngx_atp_pdf_text_known(query, NGX_ATP_LESSON_FILE_TAKEN,
                                           id))
            {
                query->agent->repair->pdfs_suspect = 1;
            }
        }
    }
}


static ngx_flag_t
ngx_atp_pdf_text_is_pdf(ngx_atp_json_t *item)
{
    return ngx_atp_text_is(ngx_atp_json_text(item, "media_type"),
                           "application/pdf");
}


static ngx_flag_t
ngx_atp_pdf_text_known(ngx_atp_query_t *query, ngx_atp_lesson_e lesson,
    const ngx_str_t *id)
{
    return ngx_atp_lesson_recall(query->model, lesson,
                                 ngx_atp_lesson_subject(id))
           != 0;
}


ngx_int_t
ngx_atp_pdf_text_try(ngx_atp_repair_t *repair)
{
    if (!repair->pdfs_suspect || repair->pdfs_as_text) {
        return NGX_DECLINED;
    }

    repair->pdfs_as_text = 1;
    repair->pdfs_blamed = 1;

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_pdf_text_wanted(ngx_atp_query_t *query, ngx_atp_json_t *item)
{
    ngx_str_t         *id;
    ngx_atp_repair_t  *repair;

    if (!ngx_atp_pdf_text_is_pdf(item)) {
        return 0;
    }

    id = ngx_atp_json_text(item, "id");
    repair = query->agent->repair;

    if (ngx_atp_pdf_text_known(query, NGX_ATP_LESSON_PDF_AS_TEXT, id)) {
        return 1;
    }

    return repair && repair->model == query->model && repair->pdfs_as_text
           && !ngx_atp_pdf_text_known(query, NGX_ATP_LESSON_FILE_TAKEN, id);
}


ngx_int_t
ngx_atp_pdf_text_find(ngx_atp_query_t *query)
{
    ngx_atp_turn_t       *turn;
    ngx_atp_shelf_t       shelf = { 0 };
    ngx_atp_pdf_texts_t  *texts;

    turn = query->agent->turn;

    /* the files are chosen once, and what is learnt later is too late */

    if (query->pdf_texts == NULL && query->loader == NULL
        && ngx_atp_pdf_text_list(query) != NGX_OK)
    {
        ngx_atp_turn_break(turn);
        return NGX_ERROR;
    }

    texts = query->pdf_texts;

    if (texts == NULL || texts->current == texts->pdfs.nelts) {
        return NGX_OK;
    }

    shelf.user = turn->user;
    shelf.chat = turn->lease.chat;

    ngx_atp_conversions_demand(texts->op, &shelf,
                               ngx_atp_pdf_at(texts, texts->current)->id,
                               &turn->id, texts->order);

    return NGX_AGAIN;
}


static ngx_int_t
ngx_atp_pdf_text_list(ngx_atp_query_t *query)
{
    ngx_uint_t       i;
    ngx_atp_pdf_t   *pdf;
    ngx_atp_json_t  *message, *item;

    for (i = 0; i < query->prompt.nmessages; i++) {
        message = query->prompt.messages[i];

        ngx_atp_json_each(item, ngx_atp_json_get(message, "files")) {

            if (!ngx_atp_pdf_text_wanted(query, item)) {
                continue;
            }

            if (query->pdf_texts == NULL
                && ngx_atp_pdf_text_begin(query) != NGX_OK)
            {
                return NGX_ERROR;
            }

            pdf = ngx_array_push(&query->pdf_texts->pdfs);
            if (pdf == NULL) {
                return NGX_ERROR;
            }

            pdf->id = ngx_atp_json_text(item, "id");
            pdf->item = NULL;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_pdf_text_begin(ngx_atp_query_t *query)
{
    ngx_atp_grant_t      *grant;
    ngx_atp_pdf_texts_t  *texts;

    texts = ngx_pcalloc(query->pool, sizeof(ngx_atp_pdf_texts_t));
    if (texts == NULL) {
        return NGX_ERROR;
    }

    grant = &query->agent->turn->terms.grant;

    texts->op = ngx_atp_op_create(query->pool, ngx_atp_pdf_text_replied, query);

    if (texts->op == NULL
        || ngx_array_init(&texts->pdfs, query->pool, 2, sizeof(ngx_atp_pdf_t))
           != NGX_OK
        || ngx_atp_conversion_order(query->pool, &grant->user, grant->storage,
                                    &texts->order)
           == NGX_ERROR)
    {
        return NGX_ERROR;
    }

    query->pdf_texts = texts;

    return NGX_OK;
}


static void
ngx_atp_pdf_text_replied(ngx_atp_op_t *op)
{
    ngx_atp_id_t      keeper;
    ngx_atp_buf_t     item;
    ngx_atp_pdf_t    *pdf;
    ngx_atp_json_t   *record;
    ngx_atp_turn_t   *turn;
    ngx_atp_query_t  *query;

    query = op->data;
    turn = query->agent->turn;

    if (op->status == NGX_ATP_STORE_BUSY && op->nvalues) {
        ngx_atp_conversion_start(&turn->lease.chat, ngx_atp_op_value(op, 0));
    }

    if (op->status == NGX_ATP_STORE_BUSY
        || op->status == NGX_ATP_STORE_UNAVAILABLE)
    {
        ngx_add_timer(&query->timer, NGX_ATP_PDF_TEXT_PAUSE);
        return;
    }

    pdf = ngx_atp_pdf_at(query->pdf_texts, query->pdf_texts->current++);

    if (op->status == NGX_ATP_STORE_OK) {
        record = ngx_atp_op_json(op, 0, query->pool);

        keeper = turn->lease.chat;
        ngx_atp_file_keeper(record, &keeper);

        ngx_atp_buf_init(&item, query->pool, 4096);
        ngx_atp_media_write(&item, &keeper, record);

        if (record && !item.failed) {
            pdf->item = ngx_atp_json_parse(query->pool, &item.str, 0, NULL);
        }

        if (pdf->item == NULL) {
            ngx_atp_turn_break(turn);
            return;
        }

        query->estimate += ngx_atp_json_integer(pdf->item, "tokens", 0);
    }

    ngx_add_timer(&query->timer, 1);
}


static ngx_atp_json_t *
ngx_atp_pdf_text_of(ngx_atp_query_t *query, const ngx_str_t *id)
{
    ngx_uint_t      i;
    ngx_atp_pdf_t  *pdf;

    for (i = 0; query->pdf_texts && i < query->pdf_texts->pdfs.nelts; i++) {
        pdf = ngx_atp_pdf_at(query->pdf_texts, i);

        if (ngx_atp_text_equal(pdf->id, id)) {
            return pdf->item;
        }
    }

    return NULL;
}


ngx_atp_json_t *
ngx_atp_pdf_text_item(ngx_atp_query_t *query, ngx_atp_json_t *item)
{
    ngx_atp_json_t  *text;

    text = ngx_atp_pdf_text_of(query, ngx_atp_json_text(item, "id"));

    return text ? text : item;
}


ngx_flag_t
ngx_atp_pdf_text_shown(ngx_atp_query_t *query, const ngx_str_t *id)
{
    return ngx_atp_pdf_text_of(query, id) != NULL;
}


/* if another repair came after theirs, the PDFs may be innocent */

void
ngx_atp_pdf_text_learn(ngx_atp_query_t *query)
{
    ngx_uint_t         i;
    ngx_atp_pdf_t     *pdf;
    ngx_atp_repair_t  *repair;

    repair = query->agent->repair;

    if (query->pdf_texts == NULL || repair == NULL || !repair->pdfs_blamed) {
        return;
    }

    for (i = 0; i < query->pdf_texts->pdfs.nelts; i++) {
        pdf = ngx_atp_pdf_at(query->pdf_texts, i);

        if (pdf->item) {
            ngx_atp_lesson_learn(query->model, NGX_ATP_LESSON_PDF_AS_TEXT,
                                 ngx_atp_lesson_subject(pdf->id), 1);
        }
    }
}
