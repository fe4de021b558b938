
#include "api/workspace/ngx_atp_attachment.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "api/workspace/ngx_atp_download.h"
#include "codec/time/ngx_atp_time.h"
#include "document/ngx_atp_conversion.h"
#include "store/chat/ngx_atp_outbox.h"


#define NGX_ATP_ATTACHMENTS  "/workspaces/{w}/chats/{c}/attachments"


typedef struct {
    ngx_atp_id_t         id;
    ngx_atp_handler_pt   next;
} ngx_atp_attachment_lookup_t;


static void ngx_atp_attachment_list(ngx_atp_request_t *rq);
static void ngx_atp_attachment_listed(ngx_atp_request_t *rq);
static int ngx_libc_cdecl ngx_atp_attachment_compare(const void *one,
    const void *two);
static void ngx_atp_attachment_download(ngx_atp_request_t *rq);
static void ngx_atp_attachment_find_derived(ngx_atp_request_t *rq);
static void ngx_atp_attachment_open(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);
static void ngx_atp_attachment_find(ngx_atp_request_t *rq);
static void ngx_atp_attachment_show(ngx_atp_request_t *rq);
static void ngx_atp_attachment_remove(ngx_atp_request_t *rq);
static void ngx_atp_attachment_removed(ngx_atp_request_t *rq);
static void ngx_atp_attachment_retry(ngx_atp_request_t *rq);
static void ngx_atp_attachment_retried(ngx_atp_request_t *rq);
static void ngx_atp_attachment_write(ngx_atp_request_t *rq,
    ngx_atp_json_t *file);
static const char *ngx_atp_attachment_lifecycle(ngx_atp_request_t *rq,
    ngx_atp_json_t *file);
static void ngx_atp_attachment_write_conversion(ngx_atp_buf_t *out,
    ngx_atp_json_t *file);


const ngx_atp_route_t  ngx_atp_attachment_routes[] = {

    { NGX_HTTP_POST, NGX_ATP_ATTACHMENTS,
      NGX_ATP_ROUTE_UPLOAD|NGX_ATP_ROUTE_SEND,
      ngx_atp_attachment_post, ngx_atp_chat_open },

    { NGX_HTTP_GET, NGX_ATP_ATTACHMENTS,
      0, ngx_atp_attachment_list, ngx_atp_chat_open },

    { NGX_HTTP_GET, NGX_ATP_ATTACHMENTS "/{id}",
      0, ngx_atp_attachment_show, ngx_atp_attachment_open },

    { NGX_HTTP_DELETE, NGX_ATP_ATTACHMENTS "/{id}",
      0, ngx_atp_attachment_remove, ngx_atp_attachment_open },

    { NGX_HTTP_POST, NGX_ATP_ATTACHMENTS "/{id}/retry",
      NGX_ATP_ROUTE_SEND, ngx_atp_attachment_retry, ngx_atp_attachment_open },

    { NGX_HTTP_GET, NGX_ATP_ATTACHMENTS "/{id}/download",
      0, ngx_atp_attachment_download, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_error_t  ngx_atp_attachment_no_retry = {
    NGX_HTTP_CONFLICT, "conflict", "attachment_retry_not_permitted",
    "This attachment has no failed conversion that a retry could mend."
};


static void
ngx_atp_attachment_list(ngx_atp_request_t *rq)
{
    static ngx_str_t  prefix = ngx_string(NGX_ATP_ATTACHMENT_PREFIX);

    ngx_atp_file_list(ngx_atp_then(rq, ngx_atp_attachment_listed, 0),
                      ngx_atp_chat_shelf(rq), &prefix);
}


static void
ngx_atp_attachment_listed(ngx_atp_request_t *rq)
{
    ngx_uint_t        i, count;
    ngx_atp_json_t  **files;

    files = ngx_palloc(rq->pool, (rq->op->nvalues + 1) * sizeof(void *));
    if (files == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    count = 0;

    for (i = 1; i < rq->op->nvalues; i += 2) {
        files[count] = ngx_atp_op_json(rq->op, i, rq->pool);

        /* the others are the texts of documents */

        if (files[count] == NULL
            || ngx_atp_json_get(files[count], "attachment"))
        {
            count++;
        }
    }

    ngx_qsort(files, count, sizeof(void *), ngx_atp_attachment_compare);

    ngx_atp_json_write(&rq->out, "{'data':{'attachments':[");

    for (i = 0; i < count; i++) {
        ngx_atp_json_write(&rq->out, "%,");
        ngx_atp_attachment_write(rq, files[i]);
    }

    ngx_atp_json_write(&rq->out, "]}}");

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* oldest first: a file's "id" has its time, and an attachment's id has none */

static int ngx_libc_cdecl
ngx_atp_attachment_compare(const void *one, const void *two)
{
    return ngx_strcmp(ngx_atp_json_text(*(ngx_atp_json_t **) one, "id")->data,
                      ngx_atp_json_text(*(ngx_atp_json_t **) two, "id")->data);
}


static void
ngx_atp_attachment_download(ngx_atp_request_t *rq)
{
    ngx_str_t  *kind;

    kind = ngx_atp_request_arg(rq, "kind");

    if (kind && ngx_atp_text_is(kind, "original")) {
        ngx_atp_attachment_open(rq, ngx_atp_download_from_chat);

    } else if (kind && ngx_atp_text_is(kind, "derived")) {
        ngx_atp_attachment_open(rq, ngx_atp_attachment_find_derived);

    } else {
        ngx_atp_refuse_field(rq, NULL, "kind", "The argument \"kind\" must be "
                             "\"original\" or \"derived\".");
    }
}


static void
ngx_atp_attachment_find_derived(ngx_atp_request_t *rq)
{
    ngx_str_t       *name;
    ngx_atp_json_t  *file;

    file = ngx_atp_op_json(rq->op, 0, rq->pool);
    name = ngx_atp_json_format(rq->pool, "%V" NGX_ATP_DERIVED_SUFFIX,
                               ngx_atp_json_text(file, "attachment"));

    if (file == NULL || name == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (ngx_atp_json_get(file, "derived") == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, "This attachment has not been "
                       "converted. Ask for kind=original.");

    } else {
        ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_download_from_chat, 0),
                          ngx_atp_chat_shelf(rq), name, 0);
    }
}


/* "next" finds the record in "rq->op" */

static void
ngx_atp_attachment_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_attachment_lookup_t  *lookup;

    lookup = ngx_atp_request_state(rq, sizeof(ngx_atp_attachment_lookup_t),
                                   NULL);
    if (lookup == NULL) {
        return;
    }

    lookup->next = next;
    if (ngx_atp_param_id(rq, 2, NGX_ATP_ATTACHMENT_PREFIX, &lookup->id)
        == NGX_OK)
    {
        ngx_atp_chat_open(rq, ngx_atp_attachment_find);
    }
}


static void
ngx_atp_attachment_find(ngx_atp_request_t *rq)
{
    ngx_atp_attachment_lookup_t  *lookup = rq->data;

    ngx_atp_file_find(ngx_atp_then(rq, lookup->next, 0), ngx_atp_chat_shelf(rq),
                      ngx_atp_id_str(&lookup->id), 0);
}


static void
ngx_atp_attachment_show(ngx_atp_request_t *rq)
{
    ngx_atp_attachment_reply(rq, ngx_atp_op_json(rq->op, 0, rq->pool));
}


static void
ngx_atp_attachment_remove(ngx_atp_request_t *rq)
{
    ngx_atp_attachment_lookup_t  *lookup = rq->data;

    ngx_atp_file_remove(ngx_atp_then(rq, ngx_atp_attachment_removed, 0),
                        ngx_atp_chat_shelf(rq), ngx_atp_id_str(&lookup->id), 0);
}


static void
ngx_atp_attachment_removed(ngx_atp_request_t *rq)
{
    ngx_atp_outbox_deliver(&rq->chat_id);
    ngx_atp_attachment_show(rq);
}


static void
ngx_atp_attachment_retry(ngx_atp_request_t *rq)
{
    ngx_int_t                     rc;
    ngx_str_t                    *key, *order;
    ngx_atp_json_t               *file;
    ngx_atp_attachment_lookup_t  *lookup;

    lookup = rq->data;
    file = ngx_atp_op_json(rq->op, 0, rq->pool);

    if (file && ngx_atp_json_get(file, "conversion") == NULL) {
        ngx_atp_refuse_as(rq, &ngx_atp_attachment_no_retry, NULL);
        return;
    }

    if (ngx_atp_idempotency_key(rq, 1, &key) != NGX_OK) {
        return;
    }

    rc = ngx_atp_conversion_order(rq->pool, &rq->user,
                                  rq->location->user_storage, &order);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse_as(rq, &ngx_atp_attachment_no_retry,
                          NGX_ATP_NO_CONVERTER);

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else {
        ngx_atp_conversions_retry(ngx_atp_then(rq, ngx_atp_attachment_retried,
                                               ngx_atp_expect(CONFLICT)),
                                  ngx_atp_chat_shelf(rq), &lookup->id, key,
                                  order);
    }
}


static void
ngx_atp_attachment_retried(ngx_atp_request_t *rq)
{
    ngx_atp_attachment_lookup_t  *lookup = rq->data;

    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        ngx_atp_refuse_as(rq, &ngx_atp_attachment_no_retry, NULL);
        return;
    }

    ngx_atp_conversion_start(&rq->chat_id, ngx_atp_id_str(&lookup->id));
    ngx_atp_attachment_show(rq);
}


void
ngx_atp_attachment_reply(ngx_atp_request_t *rq, ngx_atp_json_t *file)
{
    ngx_atp_json_write(&rq->out, "{'data':");
    ngx_atp_attachment_write(rq, file);
    ngx_atp_json_write(&rq->out, "}");

    ngx_atp_reply(rq, rq->http->method == NGX_HTTP_GET ? NGX_HTTP_OK
                                                       : NGX_HTTP_ACCEPTED);
}


/* an attachment lasts as long as its chat, but ATP needs an "expires_at" */

static void
ngx_atp_attachment_write(ngx_atp_request_t *rq, ngx_atp_json_t *file)
{
    if (file == NULL) {
        rq->out.failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_atp_json_write(&rq->out,
        "{'attachment_id':%Q,'workspace_id':%Q,'chat_id':%Q,'original_name':%Q,"
        "'mime_type':%Q,'byte_size':%L,'lifecycle':%q,'revision':1,"
        "'expires_at':%T,'attached_at':%T,"
        "'usage_cost':{'status':'complete','basis':'none',"
        "'scope_status':'closed','revision':0,'as_of':%T,'invocation_count':0,"
        "'pending_invocation_count':0,'totals':[],'priced_subtotals':[]},",
        ngx_atp_json_text(file, "attachment"),
        ngx_atp_id_str(&rq->workspace_id), ngx_atp_id_str(&rq->chat_id),
        ngx_atp_json_text(file, "name"), ngx_atp_json_text(file, "media_type"),
        ngx_atp_json_integer(file, "size", 0),
        ngx_atp_attachment_lifecycle(rq, file),
        ngx_atp_time_date(9999, 1, 1),
        ngx_atp_json_integer(file, "attached", 0),
        ngx_atp_json_integer(file, "time", 1));

    ngx_atp_attachment_write_conversion(&rq->out, file);

    ngx_atp_json_write(&rq->out, "}");
}


static const char *
ngx_atp_attachment_lifecycle(ngx_atp_request_t *rq, ngx_atp_json_t *file)
{
    if (rq->http->method == NGX_HTTP_DELETE) {
        return "deleted";
    }

    if (ngx_atp_conversion_needed(file) && !ngx_atp_json_get(file, "derived")) {
        return "uploaded";
    }

    return "ready";
}


static void
ngx_atp_attachment_write_conversion(ngx_atp_buf_t *out, ngx_atp_json_t *file)
{
    ngx_str_t       *status;
    const char      *advice;
    ngx_atp_json_t  *conversion, *derived;

    static ngx_str_t  not_required = ngx_string("not_required");

    conversion = ngx_atp_json_get(file, "conversion");
    derived = ngx_atp_json_get(file, "derived");

    status = ngx_atp_json_string(conversion, "status");
    advice = ngx_atp_conversion_advice(ngx_atp_json_text(conversion, "code"));

    ngx_atp_json_write(out, "'conversion':{'status':%Q,'error_code':%Q,"
                       "'retryable':%b,'recoverable':false,"
                       "'next_retry_at':null",
                       status ? status : &not_required,
                       ngx_atp_json_string(conversion, "code"),
                       ngx_atp_json_flag(conversion, "retryable", 0));

    if (advice) {
        ngx_atp_json_write(out, ",'error_message':%q", advice);
    }

    if (derived == NULL) {
        ngx_atp_json_write(out, "},'derived':null");
        return;
    }

    ngx_atp_json_write(out, "},'derived':{'sha256':%Q,'bytes':%L,"
                       "'conversion':{}}", ngx_atp_json_text(derived, "sha256"),
                       ngx_atp_json_integer(derived, "size", 0));
}
