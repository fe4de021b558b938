
/*
 * Most servers make up the id of a call, and any other will do in its place.
 * Kimi K2 writes its own, as in "functions.search:0", and stops calling tools
 * once its history shows it ids of another form.  So an id that holds the
 * tool's name goes back to its producer, unless it has been used before.
 */


#include "codec/ngx_atp_map.h"
#include "model/ngx_atp_dialog.h"


ngx_flag_t
ngx_atp_call_id_is_models(const ngx_str_t *id, const ngx_str_t *tool)
{
    return tool->len && id->len > tool->len
           && memmem(id->data, id->len, tool->data, tool->len) != NULL;
}


ngx_int_t
ngx_atp_call_ids_restore(ngx_atp_dialog_t *dialog, ngx_pool_t *pool)
{
    ngx_int_t             rc;
    ngx_atp_map_t         used;
    ngx_atp_part_t       *part;
    ngx_atp_utterance_t  *utterance, *result;

    ngx_atp_map_init(&used, pool);

    ngx_atp_dialog_each(utterance, &dialog->utterances) {

        /* the results follow, one for each call and in their order */

        result = utterance;

        ngx_atp_dialog_each(part, &utterance->parts) {

            if (part->kind != NGX_ATP_PART_CALL) {
                continue;
            }

            result++;

            if (!ngx_atp_call_id_is_models(&part->label, &part->name)) {
                continue;
            }

            rc = ngx_atp_map_add(&used, &part->label, part);

            if (rc == NGX_ERROR) {
                return NGX_ERROR;
            }

            if (rc == NGX_OK) {
                part->id = part->label;
                result->id = part->label;
            }
        }
    }

    return NGX_OK;
}
