
#include "turn/admission/ngx_atp_admission_files.h"
#include "document/ngx_atp_conversion.h"
#include "turn/context/ngx_atp_media.h"


#define NGX_ATP_MAX_MESSAGE  (16 * 1024 * 1024)

#define ngx_atp_admission_files_shelf(admission)                              \
    (&(ngx_atp_shelf_t) { .user = (admission)->turn.user,                     \
                          .chat = (admission)->turn.chat })


static ngx_atp_json_t *ngx_atp_admission_files_text(ngx_pool_t *pool,
    ngx_atp_json_t *document);
static void ngx_atp_admission_files_manifest(ngx_atp_buf_t *out,
    ngx_atp_json_t *file);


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
    ngx_str_t             *fault;
    ngx_uint_t             i;
    ngx_atp_id_t           keeper;
    ngx_atp_buf_t          message, manifests;
    ngx_atp_json_t        *file, *shown;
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

        shown = file;

        if (ngx_atp_conversion_needed(file)) {

            fault = ngx_atp_json_text(ngx_atp_json_get(file, "conversion"),
                                      "code");

            /* a package may manage it; with no "chat", a model gets its name */

            if (ngx_atp_text_is(fault, "document_too_complex")) {
                admission->too_complex = 1;

                ngx_atp_json_write(&message,
                                   "%,{'id':%Q,'name':%Q,'media_type':%Q}",
                                   ngx_atp_json_text(file, "id"),
                                   ngx_atp_json_text(file, "name"),
                                   ngx_atp_json_text(file, "media_type"));
                ngx_atp_admission_files_manifest(&manifests, file);
                continue;
            }

            if (fault->len) {
                return NGX_ATP_REFUSED_UNCONVERTED;
            }

            if (ngx_atp_json_get(file, "derived") == NULL) {
                return NGX_ATP_REFUSED_CONVERTING;
            }

            shown = ngx_atp_admission_files_text(admission->pool, file);
            if (shown == NULL) {
                return NGX_ATP_REFUSED_INTERNAL;
            }
        }

        if (ngx_atp_media_fit(&load, shown) != NGX_OK) {
            admission->oversized = 1;
        }

        keeper = admission->turn.chat;
        ngx_atp_file_keeper(file, &keeper);

        ngx_atp_media_write(&message, &keeper, shown);
        ngx_atp_admission_files_manifest(&manifests, file);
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


/* a record of the document's text, under the document's own name */

static ngx_atp_json_t *
ngx_atp_admission_files_text(ngx_pool_t *pool, ngx_atp_json_t *document)
{
    int64_t          size;
    ngx_str_t       *record;
    ngx_atp_json_t  *derived;

    derived = ngx_atp_json_get(document, "derived");
    size = ngx_atp_json_integer(derived, "size", 0);

    record = ngx_atp_json_format(pool, "{'id':%Q,'name':%Q,'media_type':%q,"
                                 "'size':%L,'text_size':%L}",
                                 ngx_atp_json_text(derived, "id"),
                                 ngx_atp_json_text(document, "name"),
                                 NGX_ATP_DERIVED_TYPE, size, size);

    return record ? ngx_atp_json_parse(pool, record, 0, NULL) : NULL;
}


static void
ngx_atp_admission_files_manifest(ngx_atp_buf_t *out, ngx_atp_json_t *file)
{
    ngx_atp_json_t  *sent = file;

    if (ngx_atp_conversion_needed(file) && ngx_atp_json_get(file, "derived")) {
        sent = ngx_atp_json_get(file, "derived");
    }

    ngx_atp_json_write(out, "%,{'attachment_id':%Q,'original_name':%Q,"
                       "'revision':1,'sha256':%Q,'bytes':%L,'conversion':{}",
                       ngx_atp_json_text(file, "attachment"),
                       ngx_atp_json_text(file, "name"),
                       ngx_atp_json_text(sent, "sha256"),
                       ngx_atp_json_integer(sent, "size", 0));

    if (sent == file) {
        ngx_atp_json_write(out, ",'mime_type':%Q,'mode':'native'",
                           ngx_atp_json_text(file, "media_type"));
    }

    ngx_atp_json_write(out, "}");
}


ngx_flag_t
ngx_atp_admission_files_usable(ngx_atp_admission_t *admission)
{
    ngx_uint_t         i, n;
    ngx_array_t       *names;
    ngx_atp_source_t  *source;

    if (!admission->oversized && !admission->too_complex) {
        return 1;
    }

    for (i = 0; i < admission->terms.nagents; i++) {
        names = &admission->terms.agents[i].sources;

        for (n = 0; n < names->nelts; n++) {
            source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                            (ngx_str_t *) names->elts + n);

            if (source && source->package_pool) {
                return 1;
            }
        }
    }

    return 0;
}


void
ngx_atp_admission_files_mark(ngx_atp_admission_t *admission)
{
    if (admission->attachment_ids) {
        ngx_atp_file_attach(ngx_atp_admission_files_shelf(admission),
                            admission->attachment_ids, &admission->turn.turn);
    }
}
