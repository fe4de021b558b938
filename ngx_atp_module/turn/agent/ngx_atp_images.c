
#include "turn/agent/ngx_atp_images.h"
#include "codec/ngx_atp_file_type.h"
#include "turn/call/ngx_atp_artifacts.h"


static ngx_array_t *ngx_atp_images_name(ngx_pool_t *pool,
    const ngx_array_t *images);
static void ngx_atp_images_saved(ngx_atp_artifacts_t *artifacts);


void
ngx_atp_images_save(ngx_atp_query_t *query)
{
    ngx_atp_result_t      result = { 0 };
    ngx_atp_attempt_t    *attempt;
    ngx_atp_artifacts_t  *artifacts;

    attempt = query->attempt;

    /* a response that stays open after its end marker would end once more */

    ngx_atp_http_abort(&attempt->http);

    result.files = ngx_atp_images_name(attempt->pool, attempt->answer.images);
    if (result.files == NULL) {
        ngx_atp_turn_break(query->agent->turn);
        return;
    }

    artifacts = ngx_atp_artifacts_create(query->agent, attempt->pool, &result);

    if (artifacts) {
        ngx_atp_artifacts_save(artifacts, ngx_atp_images_saved, query);
    }
}


static ngx_array_t *
ngx_atp_images_name(ngx_pool_t *pool, const ngx_array_t *images)
{
    ngx_str_t            *name;
    ngx_uint_t            i;
    ngx_array_t          *files;
    const ngx_str_t      *type;
    ngx_atp_made_file_t  *file;

    static ngx_str_t  unknown = ngx_string("application/octet-stream");

    files = ngx_array_create(pool, images->nelts, sizeof(ngx_atp_made_file_t));

    for (i = 0; files && i < images->nelts; i++) {
        file = ngx_array_push(files);
        if (file == NULL) {
            return NULL;
        }

        file->content = ((ngx_str_t *) images->elts)[i];

        type = ngx_atp_file_type_of_bytes(&file->content);

        name = ngx_atp_json_format(pool, "image-%i.%s", i + 1,
                                   type ? ngx_strchr(type->data, '/') + 1
                                        : "bin");
        if (name == NULL) {
            return NULL;
        }

        file->name = *name;
        file->media_type = type ? *type : unknown;
    }

    return files;
}


static void
ngx_atp_images_saved(ngx_atp_artifacts_t *artifacts)
{
    ngx_atp_query_t   *query;
    ngx_atp_deltas_t  *deltas;

    static ngx_str_t  lost = ngx_string("\n\n[An image could not be saved. "
                                        "Your storage may be full.]");

    query = artifacts->data;
    deltas = &query->attempt->deltas;

    if (ngx_atp_artifacts_announce(artifacts) != NGX_OK) {
        return;
    }

    if (artifacts->saved.nelts < artifacts->result.files->nelts) {

        if (ngx_atp_deltas_text(deltas, &lost) == NGX_ERROR) {
            ngx_atp_turn_break(query->agent->turn);
            return;
        }

        ngx_atp_deltas_show(deltas);
    }

    query->attempt->answer.images = NULL;
    query->handler(query);
}
