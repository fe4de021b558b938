
/*
 * Taking in an attachment: telling what it is, checking a text's encoding,
 * and storing it as it came.  Its id derives from the Idempotency-Key, so a
 * repeated upload is only compared with the first.
 */


#include "api/ngx_atp_attachment.h"
#include "api/ngx_atp_account.h"
#include "api/ngx_atp_chat.h"
#include "api/ngx_atp_download.h"
#include "api/ngx_atp_upload.h"
#include "codec/ngx_atp_charset.h"
#include "codec/ngx_atp_file_type.h"
#include "codec/ngx_atp_path.h"
#include "store/ngx_atp_draft.h"

#include <openssl/evp.h>


#define NGX_ATP_MAX_FILE_NAME  255
#define NGX_ATP_SHA256_SIZE    32

#define NGX_ATP_READABLE                                                      \
    "Models read text, PDF, and PNG, JPEG, GIF or WebP images, and this "     \
    "file is none of those."


typedef struct {
    ngx_atp_upload_t    upload;
    ngx_atp_id_t        id;
    ngx_atp_json_t     *first;       /* the record under the same key */
    ngx_atp_draft_t    *draft;

    ngx_str_t           name;
    const ngx_str_t    *type;
    EVP_MD_CTX         *digest;
    u_char              sha256[2 * NGX_ATP_SHA256_SIZE + 1];

    ngx_atp_charset_t  *charset;     /* of a text */
    ngx_flag_t          said_text;
    ngx_atp_buf_t       text;
    int64_t             text_size;
} ngx_atp_intake_t;


static void ngx_atp_intake_opened(ngx_atp_request_t *rq);
static void ngx_atp_intake_cleanup(void *data);
static void ngx_atp_intake_begin(ngx_atp_request_t *rq);
static void ngx_atp_intake_piece(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_intake_name(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_classify(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_check_text(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_digest(ngx_atp_intake_t *intake);
static ngx_int_t ngx_atp_intake_describe(ngx_atp_intake_t *intake);
static void ngx_atp_intake_written(ngx_atp_op_t *op);
static void ngx_atp_intake_compare(ngx_atp_intake_t *intake,
    ngx_atp_json_t *first);


void
ngx_atp_attachment_post(ngx_atp_request_t *rq)
{
    ngx_atp_chat_open(rq, ngx_atp_intake_opened);
}


static void
ngx_atp_intake_opened(ngx_atp_request_t *rq)
{
    ngx_str_t           *key;
    ngx_atp_intake_t    *intake;
    ngx_pool_cleanup_t  *cln;

    if (ngx_atp_idempotency_key(rq, 1, &key) != NGX_OK) {
        return;
    }

    cln = ngx_pool_cleanup_add(rq->pool, 0);
    intake = cln ? ngx_pcalloc(rq->pool, sizeof(ngx_atp_intake_t)) : NULL;

    if (intake == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->data = intake;

    intake->digest = EVP_MD_CTX_new();
    intake->draft = ngx_atp_draft_create(rq->pool, ngx_atp_chat_shelf(rq),
                                         rq->location->user_storage,
                                         ngx_atp_intake_written, intake);

    cln->handler = ngx_atp_intake_cleanup;
    cln->data = intake->digest;

    if (intake->digest == NULL || intake->draft == NULL
        || EVP_DigestInit_ex(intake->digest, EVP_sha256(), NULL) != 1
        || ngx_atp_id_derive(&intake->id, NGX_ATP_ATTACHMENT_PREFIX,
                             ngx_atp_id_str(&rq->chat_id), key)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_intake_begin,
                                   ngx_atp_expect(MISSING)),
                      ngx_atp_chat_shelf(rq), ngx_atp_id_str(&intake->id), 0);
}


static void
ngx_atp_intake_cleanup(void *data)
{
    EVP_MD_CTX_free(data);
}


static void
ngx_atp_intake_begin(ngx_atp_request_t *rq)
{
    off_t              size;
    ngx_atp_intake_t  *intake;

    intake = rq->data;
    intake->first = ngx_atp_op_json(rq->op, 0, rq->pool);

    size = ngx_max(rq->http->headers_in.content_length_n, 1);

    /* a file that is too large for any storage is told so instead */

    if (intake->first || size > NGX_ATP_MAX_ATTACHMENT
        || ngx_atp_account_check_room(rq, size) == NGX_OK)
    {
        ngx_atp_upload_start(rq, ngx_atp_intake_piece);
    }
}


/* each of the steps returns NGX_DECLINED once it has refused the request */

static void
ngx_atp_intake_piece(ngx_atp_request_t *rq)
{
    ngx_int_t          rc;
    ngx_atp_intake_t  *intake;

    intake = rq->data;

    rc = intake->type ? NGX_OK : ngx_atp_intake_classify(intake);

    if (rc == NGX_OK && intake->charset) {
        rc = ngx_atp_intake_check_text(intake);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_intake_digest(intake);
    }

    if (rc == NGX_OK && intake->upload.last) {
        rc = ngx_atp_intake_describe(intake);
    }

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    if (rc != NGX_OK) {
        return;
    }

    if (intake->first == NULL) {
        intake->draft->piece.bytes = intake->upload.piece;
        ngx_atp_draft_write(intake->draft);

    } else if (intake->upload.last) {
        ngx_atp_intake_compare(intake, intake->first);

    } else {
        ngx_atp_upload_resume(&intake->upload);
    }
}


static ngx_int_t
ngx_atp_intake_name(ngx_atp_intake_t *intake)
{
    size_t      i;
    ngx_str_t  *name;

    name = &intake->name;
    *name = ngx_atp_path_name(&intake->upload.file.filename);

    if (name->len == 0 || ngx_atp_text_length(name) > NGX_ATP_MAX_FILE_NAME) {
        ngx_atp_refuse_field(intake->upload.rq, NULL, "file",
                             "Send a part \"file\" with a filename of 1 to "
                             "255 characters.");
        return NGX_DECLINED;
    }

    for (i = 0; i < name->len; i++) {
        if (ngx_atp_path_is_control(name->data[i])) {
            name->data[i] = '_';
        }
    }

    return NGX_OK;
}


/*
 * A sender's word is weak: Windows calls a CSV file a workbook, and curl calls
 * most files a stream of octets.  So whatever may be a text is read as one.
 */

static ngx_int_t
ngx_atp_intake_classify(ngx_atp_intake_t *intake)
{
    ngx_str_t          *declared;
    ngx_atp_request_t  *rq;

    rq = intake->upload.rq;
    declared = &intake->upload.file.type;

    if (ngx_atp_intake_name(intake) != NGX_OK) {
        return NGX_DECLINED;
    }

    if (intake->upload.piece.len == 0) {
        ngx_atp_refuse_field(rq, NULL, "file", "The file is empty.");
        return NGX_DECLINED;
    }

    intake->type = ngx_atp_file_type_of_bytes(&intake->upload.piece);

    if (intake->type) {
        return NGX_OK;
    }

    intake->said_text = ngx_atp_file_type_of_text(&intake->name)
                        || ngx_atp_file_type_in(declared, "text/");

    if (!intake->said_text
        && (ngx_atp_file_type_in(declared, "image/")
            || ngx_atp_file_type_in(declared, "audio/")
            || ngx_atp_text_is(declared, "application/pdf")))
    {
        ngx_atp_refuse_field(rq, "unsupported_file", "file", NGX_ATP_READABLE);
        return NGX_DECLINED;
    }

    intake->type = ngx_atp_file_type_or_plain(&intake->name);
    intake->charset = ngx_atp_charset_create(rq->pool,
                                             &intake->upload.file.charset);

    ngx_atp_buf_init(&intake->text, rq->pool, 8 * NGX_ATP_PIECE);

    return intake->charset ? NGX_OK : NGX_ERROR;
}


static ngx_int_t
ngx_atp_intake_check_text(ngx_atp_intake_t *intake)
{
    ngx_int_t          rc;
    ngx_atp_upload_t  *upload;

    upload = &intake->upload;

    rc = ngx_atp_charset_feed(intake->charset, upload->piece.data,
                              upload->piece.len, &intake->text);

    if (rc == NGX_OK && upload->last) {
        rc = ngx_atp_charset_finish(intake->charset, &intake->text);
    }

    intake->text_size += intake->text.str.len;
    intake->text.str.len = 0;

    if (rc != NGX_DECLINED) {
        return rc;
    }

    if (intake->said_text) {
        ngx_atp_refuse_field(upload->rq, "unreadable_text", "file", "%V",
                             ngx_atp_charset_reason(intake->charset));

    } else {
        ngx_atp_refuse_field(upload->rq, "unsupported_file", "file",
                             NGX_ATP_READABLE " If it is meant as text: %V",
                             ngx_atp_charset_reason(intake->charset));
    }

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_intake_digest(ngx_atp_intake_t *intake)
{
    u_char      sum[EVP_MAX_MD_SIZE];
    ngx_str_t  *piece;

    piece = &intake->upload.piece;

    if (EVP_DigestUpdate(intake->digest, piece->data, piece->len) != 1) {
        return NGX_ERROR;
    }

    if (intake->upload.last) {

        if (EVP_DigestFinal_ex(intake->digest, sum, NULL) != 1) {
            return NGX_ERROR;
        }

        ngx_hex_dump(intake->sha256, sum, NGX_ATP_SHA256_SIZE);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_intake_describe(ngx_atp_intake_t *intake)
{
    ngx_atp_buf_t     members;
    ngx_atp_piece_t  *piece;

    ngx_atp_buf_init(&members, intake->upload.rq->pool,
                     8 * NGX_ATP_MULTIPART_MAX_HEAD);

    ngx_atp_json_write(&members, ",'attachment':%Q,'name':%Q,'media_type':%Q,"
                       "'sha256':%q", ngx_atp_id_str(&intake->id),
                       &intake->name, intake->type, intake->sha256);

    if (intake->charset) {
        ngx_atp_json_write(&members, ",'charset':'%E','text_size':%L",
                           &intake->upload.file.charset, intake->text_size);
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
    rq = intake->upload.rq;

    if (op->status == NGX_ATP_STORE_REPEATED) {
        ngx_atp_intake_compare(intake, ngx_atp_op_json(op, 0, rq->pool));

    } else if (op->status == NGX_ATP_STORE_FULL && ngx_atp_storage_full(op)) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);

    } else if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_refuse_status(rq, op->status);

    } else if (intake->upload.last) {
        draft->kept = 1;
        ngx_atp_attachment_reply(rq, ngx_atp_op_json(op, 0, rq->pool));

    } else {
        ngx_atp_upload_resume(&intake->upload);
    }
}


static void
ngx_atp_intake_compare(ngx_atp_intake_t *intake, ngx_atp_json_t *first)
{
    if (ngx_atp_text_equal(ngx_atp_json_text(first, "name"), &intake->name)
        && ngx_atp_text_is(ngx_atp_json_text(first, "sha256"),
                           (char *) intake->sha256))
    {
        ngx_atp_attachment_reply(intake->upload.rq, first);

    } else {
        ngx_atp_refuse(intake->upload.rq, NGX_ATP_E_IDEMPOTENCY_CONFLICT, NULL);
    }
}
