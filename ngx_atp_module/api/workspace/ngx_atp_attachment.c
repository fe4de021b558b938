
#include "api/workspace/ngx_atp_attachment.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "api/workspace/ngx_atp_download.h"
#include "codec/time/ngx_atp_time.h"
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
static void ngx_atp_attachment_open(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);
static void ngx_atp_attachment_find(ngx_atp_request_t *rq);
static void ngx_atp_attachment_show(ngx_atp_request_t *rq);
static void ngx_atp_attachment_remove(ngx_atp_request_t *rq);
static void ngx_atp_attachment_removed(ngx_atp_request_t *rq);
static void ngx_atp_attachment_refuse_retry(ngx_atp_request_t *rq);
static void ngx_atp_attachment_write(ngx_atp_request_t *rq,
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
      0, ngx_atp_attachment_refuse_retry, ngx_atp_attachment_open },

    { NGX_HTTP_GET, NGX_ATP_ATTACHMENTS "/{id}/download",
      0, ngx_atp_attachment_download, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_error_t  ngx_atp_attachment_unconverted = {
    NGX_HTTP_CONFLICT, "conflict", "attachment_retry_not_permitted",
    "An attachment is kept as it came, so there is no conversion to retry."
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

    count = rq->op->nvalues / 2;

    files = ngx_palloc(rq->pool, (count + 1) * sizeof(void *));
    if (files == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    for (i = 0; i < count; i++) {
        files[i] = ngx_atp_op_json(rq->op, 2 * i + 1, rq->pool);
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
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, "An attachment is kept as it "
                       "came. Ask for kind=original.");

    } else {
        ngx_atp_refuse_field(rq, NULL, "kind", "The argument \"kind\" must be "
                             "\"original\" or \"derived\".");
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
ngx_atp_attachment_refuse_retry(ngx_atp_request_t *rq)
{
    ngx_atp_refuse_as(rq, &ngx_atp_attachment_unconverted, NULL);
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
        "'conversion':{'status':'not_required','error_code':null,"
        "'retryable':false,'recoverable':false,'next_retry_at':null},"
        "'derived':null,'expires_at':%T,'attached_at':%T,"
        "'usage_cost':{'status':'complete','basis':'none',"
        "'scope_status':'closed','revision':0,'as_of':%T,'invocation_count':0,"
        "'pending_invocation_count':0,'totals':[],'priced_subtotals':[]}}",
        ngx_atp_json_text(file, "attachment"),
        ngx_atp_id_str(&rq->workspace_id), ngx_atp_id_str(&rq->chat_id),
        ngx_atp_json_text(file, "name"), ngx_atp_json_text(file, "media_type"),
        ngx_atp_json_integer(file, "size", 0),
        rq->http->method == NGX_HTTP_DELETE ? "deleted" : "ready",
        ngx_atp_time_date(9999, 1, 1),
        ngx_atp_json_integer(file, "attached", 0),
        ngx_atp_json_integer(file, "time", 1));
}
