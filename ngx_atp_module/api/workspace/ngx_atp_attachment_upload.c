
/*
 * Taking in an attachment: telling what it is, checking a text's encoding,
 * and storing it as it came.  Its id derives from the Idempotency-Key, so a
 * repeated upload is only compared with the first.
 */


#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_attachment.h"
#include "api/workspace/ngx_atp_download.h"
#include "api/workspace/ngx_atp_upload.h"
#include "codec/ngx_atp_charset.h"
#include "codec/ngx_atp_file_type.h"
#include "codec/ngx_atp_path.h"
#include "codec/time/ngx_atp_time.h"
#include "document/ngx_atp_conversion.h"
#include "store/ngx_atp_draft.h"

#include <openssl/evp.h>


#define NGX_ATP_MAX_FILE_NAME  255
#define NGX_ATP_SHA256_SIZE    32

#define NGX_ATP_READABLE                                                      \
    "Models read text, documents, PDF, and PNG, JPEG, GIF or WebP images, "   \
    "and this file is none of those."


typedef struct {
    ngx_atp_upload_t    upload;
    ngx_atp_id_t        id;
    ngx_atp_json_t     *first;       /* an earlier upload with this key */
    ngx_atp_draft_t    *draft;

    ngx_str_t           name;
    const ngx_str_t    *type;
    ngx_str_t          *order;       /* for a document's conversion */
    EVP_MD_CTX         *digest;
    u_char              sha256[2 * NGX_ATP_SHA256_SIZE + 1];

    ngx_atp_charset_t  *charset;     /* of a text */
    ngx_flag_t          said_text;   /* by its name or its declared type */
    ngx_atp_buf_t       text;
    int64_t             text_size;
} ngx_atp_new_attachment_t;


static void ngx_atp_new_attachment_cleanup(void *data);
static void ngx_atp_new_attachment_begin(ngx_atp_request_t *rq);
static void ngx_atp_new_attachment_piece(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_new_attachment_name(ngx_atp_new_attachment_t *na);
static ngx_int_t ngx_atp_new_attachment_classify(ngx_atp_new_attachment_t *na);
static ngx_int_t ngx_atp_new_attachment_order(ngx_atp_new_attachment_t *na);
static ngx_int_t ngx_atp_new_attachment_check_text(
    ngx_atp_new_attachment_t *na);
static ngx_int_t ngx_atp_new_attachment_digest(ngx_atp_new_attachment_t *na);
static ngx_int_t ngx_atp_new_attachment_describe(ngx_atp_new_attachment_t *na);
static void ngx_atp_new_attachment_written(ngx_atp_op_t *op);
static void ngx_atp_new_attachment_compare(ngx_atp_new_attachment_t *na,
    ngx_atp_json_t *first);


void
ngx_atp_attachment_post(ngx_atp_request_t *rq)
{
    ngx_str_t                 *key;
    ngx_atp_new_attachment_t  *na;

    if (ngx_atp_idempotency_key(rq, 1, &key) != NGX_OK) {
        return;
    }

    na = ngx_atp_request_state(rq, sizeof(ngx_atp_new_attachment_t),
                               ngx_atp_new_attachment_cleanup);
    if (na == NULL) {
        return;
    }

    na->digest = EVP_MD_CTX_new();
    na->draft = ngx_atp_draft_create(rq->pool, ngx_atp_chat_shelf(rq),
                                     rq->location->user_storage,
                                     ngx_atp_new_attachment_written, na);

    if (na->digest == NULL || na->draft == NULL
        || EVP_DigestInit_ex(na->digest, EVP_sha256(), NULL) != 1
        || ngx_atp_id_derive(&na->id, NGX_ATP_ATTACHMENT_PREFIX,
                             ngx_atp_id_str(&rq->chat_id), key)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_new_attachment_begin,
                                   ngx_atp_expect(MISSING)),
                      ngx_atp_chat_shelf(rq), ngx_atp_id_str(&na->id), 0);
}


static void
ngx_atp_new_attachment_cleanup(void *data)
{
    ngx_atp_new_attachment_t  *na = data;

    EVP_MD_CTX_free(na->digest);
}


static void
ngx_atp_new_attachment_begin(ngx_atp_request_t *rq)
{
    off_t                      size;
    ngx_atp_new_attachment_t  *na;

    na = rq->data;
    na->first = ngx_atp_op_json(rq->op, 0, rq->pool);

    size = ngx_max(rq->http->headers_in.content_length_n, 1);

    /* a repeat stores nothing, and a file over the limit gets its own error */

    if (na->first || size > NGX_ATP_MAX_ATTACHMENT
        || ngx_atp_check_storage(rq, size) == NGX_OK)
    {
        ngx_atp_upload_start(rq, ngx_atp_new_attachment_piece);
    }
}


/* each of the steps returns NGX_DECLINED once it has refused the request */

static void
ngx_atp_new_attachment_piece(ngx_atp_request_t *rq)
{
    ngx_int_t                  rc;
    ngx_atp_new_attachment_t  *na;

    na = rq->data;

    rc = na->type ? NGX_OK : ngx_atp_new_attachment_classify(na);

    if (rc == NGX_OK && na->charset) {
        rc = ngx_atp_new_attachment_check_text(na);
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_new_attachment_digest(na);
    }

    if (rc == NGX_OK && na->upload.last) {
        rc = ngx_atp_new_attachment_describe(na);
    }

    if (rc == NGX_ERROR) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }

    if (rc != NGX_OK) {
        return;
    }

    if (na->first == NULL) {
        na->draft->piece.bytes = na->upload.piece;
        ngx_atp_draft_write(na->draft);

    } else if (na->upload.last) {
        ngx_atp_new_attachment_compare(na, na->first);

    } else {
        ngx_atp_upload_resume(&na->upload);
    }
}


static ngx_int_t
ngx_atp_new_attachment_name(ngx_atp_new_attachment_t *na)
{
    size_t      i;
    ngx_str_t  *name;

    name = &na->name;
    *name = ngx_atp_path_name(&na->upload.file.filename);

    if (name->len == 0 || ngx_atp_text_length(name) > NGX_ATP_MAX_FILE_NAME) {
        ngx_atp_refuse_field(na->upload.rq, NULL, "file",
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
 * The declared type is unreliable: Windows sends a CSV file as a workbook, and
 * curl sends most files as octets.  So whatever may be a text is read as one.
 */

static ngx_int_t
ngx_atp_new_attachment_classify(ngx_atp_new_attachment_t *na)
{
    ngx_str_t          *declared;
    ngx_atp_request_t  *rq;

    rq = na->upload.rq;
    declared = &na->upload.file.type;

    if (ngx_atp_new_attachment_name(na) != NGX_OK) {
        return NGX_DECLINED;
    }

    if (na->upload.piece.len == 0) {
        ngx_atp_refuse_field(rq, NULL, "file", "The file is empty.");
        return NGX_DECLINED;
    }

    na->type = ngx_atp_file_type_of_bytes(&na->upload.piece);

    if (na->type) {
        return NGX_OK;
    }

    na->type = ngx_atp_file_type_of_document(&na->name);

    if (na->type && ngx_atp_file_type_is_container(&na->upload.piece)) {
        return ngx_atp_new_attachment_order(na);
    }

    na->said_text = ngx_atp_file_type_of_text(&na->name)
                    || ngx_atp_file_type_in(declared, "text/");

    if (!na->said_text
        && (ngx_atp_file_type_in(declared, "image/")
            || ngx_atp_file_type_in(declared, "audio/")
            || ngx_atp_text_is(declared, "application/pdf")))
    {
        ngx_atp_refuse_field(rq, "unsupported_file", "file", NGX_ATP_READABLE);
        return NGX_DECLINED;
    }

    na->type = ngx_atp_file_type_or_plain(&na->name);
    na->charset = ngx_atp_charset_create(rq->pool, &na->upload.file.charset);

    ngx_atp_buf_init(&na->text, rq->pool, 8 * NGX_ATP_PIECE);

    return na->charset ? NGX_OK : NGX_ERROR;
}


static ngx_int_t
ngx_atp_new_attachment_order(ngx_atp_new_attachment_t *na)
{
    ngx_int_t           rc;
    ngx_atp_request_t  *rq;

    rq = na->upload.rq;

    rc = ngx_atp_conversion_order(rq->pool, &rq->user,
                                  rq->location->user_storage, &na->order);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse_field(rq, "unsupported_file", "file",
                             NGX_ATP_NO_CONVERTER);
    }

    return rc;
}


static ngx_int_t
ngx_atp_new_attachment_check_text(ngx_atp_new_attachment_t *na)
{
    ngx_int_t          rc;
    ngx_atp_upload_t  *upload;

    upload = &na->upload;

    rc = ngx_atp_charset_feed(na->charset, upload->piece.data,
                              upload->piece.len, &na->text);

    if (rc == NGX_OK && upload->last) {
        rc = ngx_atp_charset_finish(na->charset, &na->text);
    }

    na->text_size += na->text.str.len;
    na->text.str.len = 0;

    if (rc != NGX_DECLINED) {
        return rc;
    }

    if (na->said_text) {
        ngx_atp_refuse_field(upload->rq, "unreadable_text", "file", "%V",
                             ngx_atp_charset_reason(na->charset));

    } else if (ngx_atp_file_type_of_document(&na->name)) {
        ngx_atp_refuse_field(upload->rq, "unsupported_file", "file",
                             NGX_ATP_DAMAGED_DOCUMENT);

    } else {
        ngx_atp_refuse_field(upload->rq, "unsupported_file", "file",
                             NGX_ATP_READABLE " If it is meant as text: %V",
                             ngx_atp_charset_reason(na->charset));
    }

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_new_attachment_digest(ngx_atp_new_attachment_t *na)
{
    u_char      sum[EVP_MAX_MD_SIZE];
    ngx_str_t  *piece;

    piece = &na->upload.piece;

    if (EVP_DigestUpdate(na->digest, piece->data, piece->len) != 1) {
        return NGX_ERROR;
    }

    if (na->upload.last) {

        if (EVP_DigestFinal_ex(na->digest, sum, NULL) != 1) {
            return NGX_ERROR;
        }

        ngx_hex_dump(na->sha256, sum, NGX_ATP_SHA256_SIZE);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_new_attachment_describe(ngx_atp_new_attachment_t *na)
{
    ngx_atp_buf_t     members;
    ngx_atp_piece_t  *piece;

    ngx_atp_buf_init(&members, na->upload.rq->pool,
                     8 * NGX_ATP_MULTIPART_MAX_HEAD);

    ngx_atp_json_write(&members, ",'attachment':%Q,'name':%Q,'media_type':%Q,"
                       "'sha256':%q", ngx_atp_id_str(&na->id),
                       &na->name, na->type, na->sha256);

    if (na->charset) {
        ngx_atp_json_write(&members, ",'charset':'%E','text_size':%L",
                           &na->upload.file.charset, na->text_size);
    }

    if (na->order) {
        ngx_atp_json_write(&members, ",'conversion':{'status':'queued',"
                           "'since':%L,'order':%V}", ngx_atp_now(), na->order);
    }

    piece = &na->draft->piece;

    piece->name = *ngx_atp_id_str(&na->id);
    piece->members = members.str;
    piece->mode = NGX_ATP_FILE_CREATE;

    return members.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_new_attachment_written(ngx_atp_op_t *op)
{
    ngx_atp_draft_t           *draft;
    ngx_atp_new_attachment_t  *na;
    ngx_atp_request_t         *rq;

    draft = op->data;
    na = draft->data;
    rq = na->upload.rq;

    if (op->status == NGX_ATP_STORE_REPEATED) {
        ngx_atp_new_attachment_compare(na, ngx_atp_op_json(op, 0, rq->pool));

    } else if (op->status == NGX_ATP_STORE_FULL && ngx_atp_storage_full(op)) {
        ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);

    } else if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_refuse_status(rq, op->status);

    } else if (na->upload.last) {
        draft->kept = 1;

        if (na->order) {
            ngx_atp_conversion_start(&rq->chat_id, ngx_atp_id_str(&na->id));
        }

        ngx_atp_attachment_reply(rq, ngx_atp_op_json(op, 0, rq->pool));

    } else {
        ngx_atp_upload_resume(&na->upload);
    }
}


static void
ngx_atp_new_attachment_compare(ngx_atp_new_attachment_t *na,
    ngx_atp_json_t *first)
{
    if (ngx_atp_text_equal(ngx_atp_json_text(first, "name"), &na->name)
        && ngx_atp_text_is(ngx_atp_json_text(first, "sha256"),
                           (char *) na->sha256))
    {
        ngx_atp_attachment_reply(na->upload.rq, first);

    } else {
        ngx_atp_refuse(na->upload.rq, NGX_ATP_E_IDEMPOTENCY_CONFLICT, NULL);
    }
}
