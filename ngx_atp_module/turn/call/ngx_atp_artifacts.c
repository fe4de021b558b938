
#include "turn/call/ngx_atp_artifacts.h"
#include "codec/ngx_atp_file_type.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/ngx_atp_journal.h"


#define NGX_ATP_ARTIFACT_PAUSE     200
#define NGX_ATP_ARTIFACT_SETBACKS  25


typedef struct {
    ngx_atp_draft_t  *draft;
    ngx_atp_json_t   *record;
} ngx_atp_artifact_t;


static void ngx_atp_artifacts_cleanup(void *data);
static void ngx_atp_artifacts_next(ngx_atp_artifacts_t *artifacts);
static ngx_int_t ngx_atp_artifacts_begin(ngx_atp_artifacts_t *artifacts);
static void ngx_atp_artifacts_write(ngx_event_t *ev);
static void ngx_atp_artifacts_written(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_artifacts_keep(ngx_atp_artifacts_t *artifacts,
    ngx_atp_op_t *op);
static void ngx_atp_artifacts_lose(ngx_atp_artifacts_t *artifacts,
    ngx_atp_op_t *op);


#define ngx_atp_artifacts_file(artifacts)                                     \
    ((ngx_atp_made_file_t *) (artifacts)->result.files->elts                  \
     + (artifacts)->current)


ngx_atp_artifacts_t *
ngx_atp_artifacts_create(ngx_atp_agent_t *agent, ngx_pool_t *pool,
    const ngx_atp_result_t *result)
{
    ngx_pool_cleanup_t   *cln;
    ngx_atp_artifacts_t  *artifacts;

    cln = ngx_pool_cleanup_add(pool, 0);
    artifacts = ngx_pcalloc(pool, sizeof(ngx_atp_artifacts_t));

    if (cln == NULL || artifacts == NULL) {
        ngx_atp_turn_break(agent->turn);
        return NULL;
    }

    cln->handler = ngx_atp_artifacts_cleanup;
    cln->data = artifacts;

    artifacts->pool = pool;
    artifacts->agent = agent;
    artifacts->result = *result;

    artifacts->pause.handler = ngx_atp_artifacts_write;
    artifacts->pause.data = artifacts;
    artifacts->pause.log = ngx_cycle->log;

    ngx_atp_buf_init(&artifacts->notes, pool, NGX_ATP_MAX_RESULT);
    ngx_atp_buf_init(&artifacts->images, pool, NGX_ATP_MAX_RESULT);

    if (ngx_atp_text_copy(pool, &artifacts->result.text, &result->text)
        != NGX_OK
        || ngx_array_init(&artifacts->saved, pool, 1,
                          sizeof(ngx_atp_artifact_t))
           != NGX_OK)
    {
        ngx_atp_turn_break(agent->turn);
        return NULL;
    }

    return artifacts;
}


void
ngx_atp_artifacts_save(ngx_atp_artifacts_t *artifacts,
    ngx_atp_artifacts_pt handler, void *data)
{
    artifacts->handler = handler;
    artifacts->data = data;

    ngx_atp_artifacts_next(artifacts);
}


static void
ngx_atp_artifacts_cleanup(void *data)
{
    ngx_atp_artifacts_t  *artifacts = data;

    if (artifacts->pause.timer_set) {
        ngx_del_timer(&artifacts->pause);
    }
}


static void
ngx_atp_artifacts_next(ngx_atp_artifacts_t *artifacts)
{
    if (artifacts->current == artifacts->result.files->nelts) {
        artifacts->handler(artifacts);

    } else if (ngx_atp_artifacts_begin(artifacts) == NGX_OK) {
        ngx_atp_artifacts_write(&artifacts->pause);

    } else {
        ngx_atp_turn_break(artifacts->agent->turn);
    }
}


static ngx_int_t
ngx_atp_artifacts_begin(ngx_atp_artifacts_t *artifacts)
{
    ngx_str_t            *members;
    ngx_pool_t           *pool;
    ngx_atp_turn_t       *turn;
    const ngx_str_t      *type;
    ngx_atp_shelf_t       shelf = { 0 };
    ngx_atp_made_file_t  *file;

    pool = artifacts->pool;
    turn = artifacts->agent->turn;
    file = ngx_atp_artifacts_file(artifacts);

    shelf.user = turn->user;
    shelf.chat = turn->lease.chat;

    artifacts->draft = ngx_atp_draft_create(pool, &shelf,
                               turn->terms.grant.storage,
                               ngx_atp_artifacts_written, artifacts);

    /* providers refuse an image whose type is not that of its bytes */

    type = ngx_atp_file_type_in(&file->media_type, "image/")
           ? ngx_atp_file_type_of_bytes(&file->content) : NULL;

    if (artifacts->draft == NULL
        || ngx_atp_id_new(&artifacts->id, NGX_ATP_ARTIFACT_PREFIX,
                          ngx_atp_now())
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    members = ngx_atp_json_format(pool, ",'artifact':%Q,'name':%Q,"
                                  "'media_type':%Q,'shown':%b,'turns':[%Q]",
                                  ngx_atp_id_str(&artifacts->id), &file->name,
                                  type ? type : &file->media_type,
                                  (ngx_flag_t) (type != NULL),
                                  ngx_atp_id_str(&turn->id));
    if (members == NULL) {
        return NGX_ERROR;
    }

    artifacts->draft->piece.members = *members;
    artifacts->draft->piece.mode = NGX_ATP_FILE_DRAFT;

    return NGX_OK;
}


static void
ngx_atp_artifacts_write(ngx_event_t *ev)
{
    size_t                left;
    ngx_str_t            *content;
    ngx_atp_piece_t      *piece;
    ngx_atp_artifacts_t  *artifacts;

    artifacts = ev->data;
    piece = &artifacts->draft->piece;
    content = &ngx_atp_artifacts_file(artifacts)->content;

    left = content->len - piece->offset;

    piece->bytes.data = content->data + piece->offset;
    piece->bytes.len = ngx_min(left, NGX_ATP_PIECE);

    if (left <= NGX_ATP_PIECE) {
        piece->name = *ngx_atp_id_str(&artifacts->id);
    }

    ngx_atp_draft_write(artifacts->draft);
}


static void
ngx_atp_artifacts_written(ngx_atp_op_t *op)
{
    ngx_atp_draft_t      *draft;
    ngx_atp_artifacts_t  *artifacts;

    draft = op->data;
    artifacts = draft->data;

    if (op->status == NGX_ATP_STORE_UNAVAILABLE
        && artifacts->setbacks++ < NGX_ATP_ARTIFACT_SETBACKS)
    {
        ngx_add_timer(&artifacts->pause, NGX_ATP_ARTIFACT_PAUSE);
        return;
    }

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_artifacts_lose(artifacts, op);

    } else if (draft->piece.name.len == 0) {
        ngx_atp_artifacts_write(&artifacts->pause);
        return;

    } else if (ngx_atp_artifacts_keep(artifacts, op) != NGX_OK) {
        ngx_atp_turn_break(artifacts->agent->turn);
        return;
    }

    artifacts->current++;

    ngx_atp_artifacts_next(artifacts);
}


static ngx_int_t
ngx_atp_artifacts_keep(ngx_atp_artifacts_t *artifacts, ngx_atp_op_t *op)
{
    ngx_atp_json_t      *record;
    ngx_atp_artifact_t  *artifact;

    record = ngx_atp_op_json(op, 0, op->pool);

    artifact = record ? ngx_array_push(&artifacts->saved) : NULL;
    if (artifact == NULL) {
        return NGX_ERROR;
    }

    artifact->draft = artifacts->draft;
    artifact->record = record;

    ngx_atp_json_write(&artifacts->notes, "\n[The user has been given the file "
                       "%Q (%V, %L bytes).]",
                       ngx_atp_json_text(record, "name"),
                       ngx_atp_json_text(record, "media_type"),
                       ngx_atp_json_integer(record, "size", 0));

    if (ngx_atp_json_flag(record, "shown", 0)) {
        ngx_atp_media_write(&artifacts->images, &artifacts->draft->shelf.chat,
                            record);
    }

    return NGX_OK;
}


static void
ngx_atp_artifacts_lose(ngx_atp_artifacts_t *artifacts, ngx_atp_op_t *op)
{
    const char  *reason;

    if (op->status != NGX_ATP_STORE_FULL) {
        reason = "the store is unavailable";

    } else if (ngx_atp_storage_full(op)) {
        reason = "the storage of the user is full";

    } else {
        reason = "the chat has as many files as is allowed";
    }

    ngx_log_error(NGX_LOG_WARN, &artifacts->agent->turn->log, 0,
                  "atp: a file that a tool made is not saved, since %s",
                  reason);

    ngx_atp_json_write(&artifacts->notes, "\n[The file %Q could not be given "
                       "to the user, since %s. Tell them.]",
                       &ngx_atp_artifacts_file(artifacts)->name, reason);
}


ngx_int_t
ngx_atp_artifacts_announce(ngx_atp_artifacts_t *artifacts)
{
    ngx_uint_t           i;
    ngx_atp_json_t      *record;
    ngx_atp_agent_t     *agent;
    ngx_atp_artifact_t  *saved;

    agent = artifacts->agent;
    saved = artifacts->saved.elts;

    if (artifacts->notes.failed || artifacts->images.failed) {
        ngx_atp_turn_break(agent->turn);
        return NGX_ERROR;
    }

    for (i = 0; i < artifacts->saved.nelts; i++) {
        record = saved[i].record;
        saved[i].draft->kept = 1;

        ngx_atp_write(agent->turn, NGX_ATP_WRITE_KEPT, "%V",
                      ngx_atp_json_text(record, "id"));

        ngx_atp_emit(agent, "agent.artifact", "{'artifact_id':%Q,'name':%Q,"
                     "'media_type':%Q,'size':%L}",
                     ngx_atp_json_text(record, "artifact"),
                     ngx_atp_json_text(record, "name"),
                     ngx_atp_json_text(record, "media_type"),
                     ngx_atp_json_integer(record, "size", 0));
    }

    return NGX_OK;
}
