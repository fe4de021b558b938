
#include "api/transcript/ngx_atp_transcript_admission.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_lookout.h"
#include "store/ngx_atp_draft.h"
#include "turn/context/ngx_atp_media.h"

#include <openssl/sha.h>


typedef struct {
    ngx_atp_request_t     *rq;
    ngx_atp_admission_t   *admission;
    ngx_atp_transcript_t  *transcript;
    ngx_atp_admitted_pt    admitted;

    ngx_atp_shelf_t        shelf;
    ngx_uint_t             stored;      /* files */
    ngx_atp_id_t           id;          /* of the next */
    ngx_atp_draft_t       *draft;

    /* the ids of the last message's files and of the others, as JSON items */
    ngx_atp_buf_t          latest;
    ngx_atp_buf_t          earlier;
} ngx_atp_intake_t;


static void ngx_atp_intake_next_file(ngx_atp_intake_t *intake);
static void ngx_atp_intake_write_piece(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_describe(ngx_atp_intake_t *intake,
    ngx_atp_inline_file_t *file);
static void ngx_atp_intake_written(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_intake_take_record(ngx_atp_intake_t *intake,
    const ngx_atp_json_t *record);
static ngx_int_t ngx_atp_intake_fill(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_fill_messages(ngx_atp_intake_t *intake);


#define ngx_atp_intake_file(intake)                                           \
    ((ngx_atp_inline_file_t *) (intake)->transcript->files.elts               \
     + (intake)->stored)


void
ngx_atp_transcript_admit(ngx_atp_request_t *rq, ngx_atp_admission_t *admission,
    ngx_atp_transcript_t *transcript, ngx_atp_admitted_pt admitted)
{
    ngx_atp_intake_t  *intake;

    if (ngx_atp_transcript_check(transcript) != NGX_OK) {
        ngx_atp_refuse_field(rq, NULL, "messages", "%s", transcript->flaw);
        return;
    }

    intake = ngx_pcalloc(rq->pool, sizeof(ngx_atp_intake_t));
    if (intake == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    intake->rq = rq;
    intake->admission = admission;
    intake->transcript = transcript;
    intake->admitted = admitted;
    intake->shelf.user = rq->user.id;
    intake->shelf.chat = rq->chat_id;

    ngx_atp_buf_init(&intake->latest, rq->pool, NGX_ATP_MAX_JSON_BODY);
    ngx_atp_buf_init(&intake->earlier, rq->pool, NGX_ATP_MAX_JSON_BODY);

    ngx_atp_intake_next_file(intake);
}


static void
ngx_atp_intake_next_file(ngx_atp_intake_t *intake)
{
    ngx_atp_request_t  *rq = intake->rq;

    if (intake->stored < intake->transcript->files.nelts) {
        intake->draft = ngx_atp_draft_create(rq->pool, &intake->shelf,
                                             rq->location->user_storage,
                                             ngx_atp_intake_written, intake);
        if (intake->draft) {
            ngx_atp_intake_write_piece(intake);
            return;
        }

    } else if (ngx_atp_intake_fill(intake) == NGX_OK) {
        ngx_atp_lookout_start(rq);
        ngx_atp_request_admit(intake->admission, intake->admitted);
        return;
    }

    ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
}


static void
ngx_atp_intake_write_piece(ngx_atp_intake_t *intake)
{
    size_t                  left;
    ngx_atp_piece_t        *piece;
    ngx_atp_inline_file_t  *file;

    file = ngx_atp_intake_file(intake);
    piece = &intake->draft->piece;

    left = file->bytes.len - piece->offset;

    piece->bytes.data = file->bytes.data + piece->offset;
    piece->bytes.len = ngx_min(left, NGX_ATP_PIECE);

    if (left <= NGX_ATP_PIECE
        && ngx_atp_intake_describe(intake, file) != NGX_OK)
    {
        ngx_atp_refuse(intake->rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_draft_write(intake->draft);
}


/* its id derives from its content, so that a repeat keeps no second copy */

static ngx_int_t
ngx_atp_intake_describe(ngx_atp_intake_t *intake, ngx_atp_inline_file_t *file)
{
    u_char            sum[SHA256_DIGEST_LENGTH];
    u_char            hex[2 * SHA256_DIGEST_LENGTH + 1];
    ngx_str_t        *key;
    ngx_atp_buf_t     members;
    ngx_atp_piece_t  *piece;

    if (SHA256(file->bytes.data, file->bytes.len, sum) == NULL) {
        return NGX_ERROR;
    }

    *ngx_hex_dump(hex, sum, sizeof(sum)) = '\0';

    key = ngx_atp_json_format(intake->rq->pool, "inline %i %s %V",
                              intake->stored, hex, &file->name);

    if (key == NULL
        || ngx_atp_id_derive(&intake->id, NGX_ATP_ATTACHMENT_PREFIX,
                             ngx_atp_id_str(&intake->shelf.chat), key)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&members, intake->rq->pool, NGX_ATP_MAX_JSON_BODY);

    ngx_atp_json_write(&members, ",'attachment':%Q,'name':%Q,'media_type':%Q,"
                       "'sha256':%q", ngx_atp_id_str(&intake->id), &file->name,
                       file->type, hex);

    if (file->is_text) {
        ngx_atp_json_write(&members, ",'charset':'','text_size':%L",
                           (int64_t) (file->bytes.len
                                      - ngx_atp_text_bom(&file->bytes)));
    }

    piece = &intake->draft->piece;

    piece->name = *ngx_atp_id_str(&intake->id);
    piece->members = members.str;
    piece->mode = NGX_ATP_FILE_CREATE;

    return members.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_intake_written(ngx_atp_op_t *op)
{
    ngx_atp_draft_t    *draft;
    ngx_atp_intake_t   *intake;
    ngx_atp_request_t  *rq;

    draft = op->data;
    intake = draft->data;
    rq = intake->rq;

    if (op->status == NGX_ATP_STORE_FULL && ngx_atp_storage_full(op)) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK && op->status != NGX_ATP_STORE_REPEATED)
    {
        ngx_atp_refuse_status(rq, op->status);
        return;
    }

    if (draft->piece.name.len == 0) {
        ngx_atp_intake_write_piece(intake);
        return;
    }

    draft->kept = (op->status == NGX_ATP_STORE_OK);

    if (ngx_atp_intake_take_record(intake, ngx_atp_op_json(op, 0, rq->pool))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    intake->stored++;

    ngx_atp_intake_next_file(intake);
}


static ngx_int_t
ngx_atp_intake_take_record(ngx_atp_intake_t *intake,
    const ngx_atp_json_t *record)
{
    ngx_atp_buf_t           item, *ids;
    ngx_atp_inline_file_t  *file;

    file = ngx_atp_intake_file(intake);

    ids = file->message + 1 == intake->transcript->messages.nelts
          ? &intake->latest : &intake->earlier;

    ngx_atp_json_write(ids, "%,%Q", ngx_atp_id_str(&intake->id));

    ngx_atp_buf_init(&item, intake->rq->pool, NGX_ATP_MAX_JSON_BODY);
    ngx_atp_media_write(&item, &intake->shelf.chat, record);

    file->item = item.str;

    return record == NULL || item.failed || ids->failed ? NGX_ERROR : NGX_OK;
}


static ngx_int_t
ngx_atp_intake_fill(ngx_atp_intake_t *intake)
{
    ngx_str_t               *text;
    ngx_pool_t              *pool;
    ngx_atp_transcript_t    *transcript;
    ngx_atp_turn_request_t  *request;

    pool = intake->rq->pool;
    transcript = intake->transcript;
    request = &intake->admission->terms.request;

    request->system = transcript->system.str;

    text = ngx_atp_json_format(pool, "[%V]", &transcript->tools.str);

    if (text) {
        request->tools = ngx_atp_json_parse(pool, text, NGX_ATP_JSON_STORED,
                                            NULL);
    }

    if (request->tools == NULL) {
        return NGX_ERROR;
    }

    if (intake->latest.str.len) {
        text = ngx_atp_json_format(pool, "[%V]", &intake->latest.str);
        if (text == NULL) {
            return NGX_ERROR;
        }

        intake->admission->attachment_ids = text;
    }

    if (intake->earlier.str.len) {
        text = ngx_atp_json_format(pool, "[%V]", &intake->earlier.str);
        if (text == NULL) {
            return NGX_ERROR;
        }

        ngx_atp_file_attach(&intake->shelf, text, NULL);
    }

    return ngx_atp_intake_fill_messages(intake);
}


static ngx_int_t
ngx_atp_intake_fill_messages(ngx_atp_intake_t *intake)
{
    ngx_flag_t               asks;
    ngx_atp_json_t          *before_last;
    ngx_atp_said_t          *last;
    ngx_atp_transcript_t    *transcript;
    ngx_atp_turn_request_t  *request;

    transcript = intake->transcript;
    request = &intake->admission->terms.request;

    last = ngx_atp_transcript_last(transcript);
    asks = (last->speaker == NGX_ATP_FROM_USER);

    request->history = ngx_atp_transcript_history(transcript,
                                            transcript->messages.nelts - asks);
    if (request->history == NULL) {
        return NGX_ERROR;
    }

    if (asks) {
        request->text = last->text.str;
        request->input = last->text.str;

        if (request->input.len == 0) {
            ngx_str_set(&request->input, "[Files]");
        }

        return NGX_OK;
    }

    /* the last result is the turn's message, and its call must come with it */

    before_last = ngx_atp_json_at(request->history,
                                  request->history->count - 2);

    intake->admission->terms.message = before_last->next;

    before_last->next = NULL;
    request->history->count--;
    request->adds_history = 1;

    ngx_str_set(&request->input, "[Results of the client's tools]");
    request->text = request->input;

    return NGX_OK;
}
