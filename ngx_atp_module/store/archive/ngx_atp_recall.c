
#include "store/archive/ngx_atp_recall.h"
#include "codec/ngx_atp_text.h"
#include "stats/ngx_atp_stats.h"
#include "store/archive/ngx_atp_object.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_RECALL_LOG_INTERVAL  10


/* the values of wanted() in lib/open.lua */
enum {
    NGX_ATP_RECALL_KIND = 0,
    NGX_ATP_RECALL_CHAT,
    NGX_ATP_RECALL_USER,
    NGX_ATP_RECALL_REFERENCE,
    NGX_ATP_RECALL_ARGUMENTS
};


typedef struct {
    ngx_atp_op_t      *op;
    ngx_atp_object_t  *object;
    ngx_str_t         *values;
    ngx_uint_t         nvalues;
} ngx_atp_recall_t;


static ngx_int_t ngx_atp_recall_read(ngx_atp_op_t *op, redisReply *wanted);
static void ngx_atp_recall_fetched(ngx_atp_object_t *object);
static void ngx_atp_recall_give_piece(ngx_atp_recall_t *recall);
static void ngx_atp_recall_revived(ngx_atp_op_t *revival);
static void ngx_atp_recall_fail(ngx_atp_op_t *op);


ngx_atp_script(chat_revive, NGX_ATP_LUA_CHAT_REVIVE);


static ngx_flag_t  ngx_atp_recall_failing;


ngx_flag_t
ngx_atp_recall_wanted(redisReply *reply)
{
    return reply
           && reply->type == REDIS_REPLY_ARRAY
           && reply->elements
           && reply->element[0]->type == REDIS_REPLY_ARRAY
           && reply->element[0]->elements >= NGX_ATP_RECALL_ARGUMENTS;
}


void
ngx_atp_recall_start(ngx_atp_op_t *op, redisReply *reply)
{
    static time_t  logged;

    if (ngx_atp_archive_conf == NULL) {

        if (ngx_time() - logged >= NGX_ATP_RECALL_LOG_INTERVAL) {
            logged = ngx_time();

            ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                          "atp: archive: a chat or a file is in the archive, "
                          "but this nginx has no \"atp_archive\"");
        }

        ngx_atp_recall_fail(op);
        return;
    }

    /* a slow archive must not keep others from reading Redis */

    if (op->reads) {
        ngx_atp_account_release(op->reads);
    }

    if (ngx_atp_recall_read(op, reply->element[0]) != NGX_OK) {
        ngx_atp_op_finish(op, NULL);
    }
}


static ngx_int_t
ngx_atp_recall_read(ngx_atp_op_t *op, redisReply *wanted)
{
    ngx_str_t          *values;
    ngx_uint_t          n;
    ngx_atp_object_t   *object;
    ngx_atp_recall_t   *recall;

    op->recall = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, ngx_cycle->log);
    if (op->recall == NULL) {
        return NGX_ERROR;
    }

    recall = ngx_palloc(op->recall, sizeof(ngx_atp_recall_t));
    values = ngx_palloc(op->recall, wanted->elements * sizeof(ngx_str_t));
    object = ngx_atp_object_create(op->recall, ngx_atp_recall_fetched, recall);

    if (recall == NULL || values == NULL || object == NULL) {
        return NGX_ERROR;
    }

    recall->op = op;
    recall->object = object;
    recall->values = values;
    recall->nvalues = wanted->elements;

    for (n = 0; n < wanted->elements; n++) {
        values[n].data = (u_char *) wanted->element[n]->str;
        values[n].len = wanted->element[n]->len;

        if (ngx_atp_text_copy(op->recall, &values[n], &values[n]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (ngx_atp_id_parse(&object->chat, "cht_", &values[NGX_ATP_RECALL_CHAT])
        != NGX_OK
        || ngx_atp_id_parse(&object->user, "prj_", &values[NGX_ATP_RECALL_USER])
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_object_read(object, &values[NGX_ATP_RECALL_REFERENCE]);
}


static void
ngx_atp_recall_fetched(ngx_atp_object_t *object)
{
    ngx_atp_op_t      *revival;
    ngx_atp_recall_t  *recall;

    recall = object->data;

    if (object->failed) {
        ngx_atp_recall_fail(recall->op);
        return;
    }

    if (ngx_atp_text_is(&recall->values[NGX_ATP_RECALL_KIND], "piece")) {
        ngx_atp_recall_give_piece(recall);
        return;
    }

    revival = ngx_atp_op_create(recall->op->recall, ngx_atp_recall_revived,
                                recall);
    if (revival == NULL) {
        ngx_atp_op_finish(recall->op, NULL);
        return;
    }

    ngx_atp_script_run(revival, &ngx_atp_lua_chat_revive,
                       ngx_atp_chat_key(&object->chat), 0, "VVL",
                       &object->reference, ngx_atp_object_bytes(object),
                       (int64_t) ngx_atp_archive_conf->idle);
}


static void
ngx_atp_recall_give_piece(ngx_atp_recall_t *recall)
{
    ngx_str_t   *bytes;
    ngx_pool_t  *pool;
    redisReply   reply, status, piece, *elements[] = { &status, &piece };

    bytes = ngx_atp_object_bytes(recall->object);

    reply = (redisReply) { .type = REDIS_REPLY_ARRAY, .elements = 2,
                           .element = elements };
    status = (redisReply) { .type = REDIS_REPLY_STRING, .str = "ok", .len = 2 };
    piece = (redisReply) { .type = REDIS_REPLY_STRING,
                           .str = (char *) bytes->data, .len = bytes->len };

    /* the bytes have to outlast the handler, which may free the operation */

    pool = recall->op->recall;
    recall->op->recall = NULL;

    ngx_atp_op_finish(recall->op, &reply);

    ngx_destroy_pool(pool);
}


static void
ngx_atp_recall_revived(ngx_atp_op_t *revival)
{
    ngx_atp_op_t           *op;
    ngx_atp_recall_t       *recall;
    ngx_atp_op_handler_pt   decode;

    recall = revival->data;
    op = recall->op;

    if (revival->status != NGX_ATP_STORE_OK) {
        ngx_atp_op_finish(op, NULL);
        return;
    }

    ngx_atp_stats_add(ngx_atp_stats->revived_chats,
                      ngx_atp_op_number(revival, 0));

    op->recall = NULL;
    decode = op->decode;

    ngx_atp_script_runv(op, op->script, ngx_atp_chat_key(&recall->object->chat),
                        op->flags, recall->values + NGX_ATP_RECALL_ARGUMENTS,
                        recall->nvalues - NGX_ATP_RECALL_ARGUMENTS);

    op->decode = decode;

    ngx_destroy_pool(revival->pool);
}


static void
ngx_atp_recall_fail(ngx_atp_op_t *op)
{
    ngx_atp_recall_failing = 1;
    ngx_atp_op_finish(op, NULL);
    ngx_atp_recall_failing = 0;
}


ngx_flag_t
ngx_atp_recall_failed(void)
{
    return ngx_atp_recall_failing;
}
