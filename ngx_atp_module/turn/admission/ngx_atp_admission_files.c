
#include "turn/admission/ngx_atp_admission_files.h"
#include "store/ngx_atp_files.h"
#include "turn/agent/ngx_atp_media.h"


#define NGX_ATP_MAX_MESSAGE  (16 * 1024 * 1024)

#define ngx_atp_admission_files_shelf(admission)                              \
    (&(ngx_atp_shelf_t) { .user = (admission)->turn.user,                     \
                          .chat = (admission)->turn.chat })


void
ngx_atp_admission_files_find(ngx_atp_admission_t *admission)
{
    ngx_atp_file_describe(admission->op,
                          ngx_atp_admission_files_shelf(admission),
                          admission->attachment_ids);
}


ngx_atp_verdict_e
ngx_atp_admission_files_take(ngx_atp_admission_t *admission)
{
    ngx_uint_t             i;
    ngx_atp_id_t           keeper;
    ngx_atp_buf_t          message, manifests;
    ngx_atp_json_t        *file;
    ngx_atp_terms_t       *terms;
    ngx_atp_media_load_t   load = { 0 };

    if (admission->op->status != NGX_ATP_STORE_OK) {
        return NGX_ATP_REFUSED_BY_STORE;
    }

    ngx_atp_buf_init(&message, admission->pool, NGX_ATP_MAX_MESSAGE);
    ngx_atp_buf_init(&manifests, admission->pool, NGX_ATP_MAX_MESSAGE);

    ngx_atp_json_write(&message, "{'role':'user','text':%Q,'files':[",
                       &admission->terms.request.text);
    ngx_atp_json_write(&manifests, "[");

    for (i = 0; i < admission->op->nvalues; i++) {
        file = ngx_atp_op_json(admission->op, i, admission->pool);

        if (ngx_atp_json_get(file, "attachment") == NULL) {
            return NGX_ATP_REFUSED_ATTACHMENT;
        }

        if (ngx_atp_media_fit(&load, file) != NGX_OK) {
            return NGX_ATP_REFUSED_LOAD;
        }

        keeper = admission->turn.chat;
        ngx_atp_file_keeper(file, &keeper);

        ngx_atp_media_write(&message, &keeper, file);

        ngx_atp_json_write(&manifests, "%,{'attachment_id':%Q,"
                           "'original_name':%Q,'revision':1,'sha256':%Q,"
                           "'bytes':%L,'conversion':{},'mime_type':%Q,"
                           "'mode':'native'}",
                           ngx_atp_json_text(file, "attachment"),
                           ngx_atp_json_text(file, "name"),
                           ngx_atp_json_text(file, "sha256"),
                           ngx_atp_json_integer(file, "size", 0),
                           ngx_atp_json_text(file, "media_type"));
    }

    ngx_atp_json_write(&message, "]}");
    ngx_atp_json_write(&manifests, "]");

    if (message.failed || manifests.failed) {
        return NGX_ATP_REFUSED_INTERNAL;
    }

    terms = &admission->terms;

    terms->message = ngx_atp_json_parse(admission->pool, &message.str, 0, NULL);
    terms->attachments = ngx_atp_json_parse(admission->pool, &manifests.str, 0,
                                            NULL);

    if (terms->message == NULL || terms->attachments == NULL) {
        return NGX_ATP_REFUSED_INTERNAL;
    }

    return NGX_ATP_ADMITTED;
}


void
ngx_atp_admission_files_mark(ngx_atp_admission_t *admission)
{
    if (admission->attachment_ids) {
        ngx_atp_file_attach(ngx_atp_admission_files_shelf(admission),
                            admission->attachment_ids);
    }
}
