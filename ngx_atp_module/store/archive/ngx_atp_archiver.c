
#include "store/archive/ngx_atp_archiver.h"
#include "codec/ngx_atp_text.h"
#include "stats/ngx_atp_stats.h"
#include "store/archive/ngx_atp_object.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_ARCHIVER_JOBS   4

/* after a failure of the store, no job starts for this long */
#define NGX_ATP_ARCHIVER_PAUSE  2000


/* the values of the script "archive_due"; a chat to move has only the first */
enum {
    NGX_ATP_ARCHIVER_CHAT = 0,
    NGX_ATP_ARCHIVER_FIRST,
    NGX_ATP_ARCHIVER_LAST
};

/* the values of the script "chat_archive"; none once the chat has moved */
enum {
    NGX_ATP_ARCHIVER_NUMBER = 0,
    NGX_ATP_ARCHIVER_PART,
    NGX_ATP_ARCHIVER_CURSOR
};


typedef struct {
    ngx_atp_op_t      *op;
    ngx_atp_object_t  *object;
    ngx_uint_t         partition;

    /* of a move */
    ngx_atp_ticket_t  *memory;
    ngx_str_t          part;
    ngx_str_t          cursor;

    /* of a deletion */
    int64_t            first;
    int64_t            last;
    int64_t            next;
} ngx_atp_archiver_job_t;


static void ngx_atp_archiver_start(void);
static void ngx_atp_archiver_found(ngx_atp_op_t *op);
static void ngx_atp_archiver_move(ngx_atp_archiver_job_t *job);
static void ngx_atp_archiver_write(ngx_atp_op_t *op);
static void ngx_atp_archiver_written(ngx_atp_object_t *object);
static void ngx_atp_archiver_deleted(ngx_atp_object_t *object);
static ngx_flag_t ngx_atp_archiver_goes_on(ngx_atp_archiver_job_t *job);
static void ngx_atp_archiver_end(ngx_atp_op_t *op);


ngx_atp_script(archive_due, NGX_ATP_LUA_ARCHIVE_DUE);
ngx_atp_script(archive_deleted, NGX_ATP_LUA_ARCHIVE_DELETED);
ngx_atp_script(chat_archive, NGX_ATP_LUA_CHAT_ARCHIVE);


static u_char      ngx_atp_archiver_wanted[NGX_ATP_PARTITIONS];
static ngx_uint_t  ngx_atp_archiver_jobs;
static ngx_msec_t  ngx_atp_archiver_failed;


void
ngx_atp_archiver_visit(ngx_uint_t partition)
{
    if (ngx_atp_archive_conf) {
        ngx_atp_archiver_wanted[partition] = 1;
        ngx_atp_archiver_start();
    }
}


/* the partitions take turns, a job each */

static void
ngx_atp_archiver_start(void)
{
    ngx_uint_t               n;
    ngx_atp_op_t            *op;
    static ngx_uint_t        partition;
    ngx_atp_archiver_job_t  *job;

    if (ngx_exiting
        || (ngx_atp_archiver_failed
            && ngx_current_msec - ngx_atp_archiver_failed
               < NGX_ATP_ARCHIVER_PAUSE))
    {
        return;
    }

    for (n = 0;
         n < NGX_ATP_PARTITIONS
         && ngx_atp_archiver_jobs < NGX_ATP_ARCHIVER_JOBS;
         n++)
    {
        partition = (partition + 1) % NGX_ATP_PARTITIONS;

        if (!ngx_atp_archiver_wanted[partition]) {
            continue;
        }

        op = ngx_atp_op_detached(ngx_atp_archiver_found,
                                 sizeof(ngx_atp_archiver_job_t));
        if (op == NULL) {
            return;
        }

        job = op->data;
        job->op = op;
        job->partition = partition;

        ngx_atp_archiver_wanted[partition] = 0;
        ngx_atp_archiver_jobs++;

        /* no object goes while a replica might still refer to it */

        ngx_atp_script_run(op, &ngx_atp_lua_archive_due,
                           ngx_atp_due_key(partition), NGX_ATP_REDIS_DURABLE,
                           "L", (int64_t) ngx_atp_archive_conf->idle);
    }
}


static void
ngx_atp_archiver_found(ngx_atp_op_t *op)
{
    ngx_atp_archiver_job_t  *job = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_archiver_end(op);
        return;
    }

    job->object = ngx_atp_object_create(op->pool, NULL, job);
    job->memory = ngx_atp_ticket_create(op->pool, NGX_ATP_CLIENT_MEMORY, NULL,
                                        NULL);

    if (job->object == NULL
        || job->memory == NULL
        || ngx_atp_id_parse(&job->object->chat, "cht_",
                            ngx_atp_op_value(op, NGX_ATP_ARCHIVER_CHAT))
           != NGX_OK)
    {
        ngx_atp_archiver_end(op);
        return;
    }

    job->first = ngx_atp_op_number(op, NGX_ATP_ARCHIVER_FIRST);
    job->last = ngx_atp_op_number(op, NGX_ATP_ARCHIVER_LAST);
    job->next = job->first;

    if (job->first) {
        job->object->handler = ngx_atp_archiver_deleted;
        ngx_atp_object_delete(job->object, job->next);

    } else {
        job->object->handler = ngx_atp_archiver_written;
        ngx_atp_archiver_move(job);
    }

    ngx_atp_archiver_visit(job->partition);
}


static void
ngx_atp_archiver_move(ngx_atp_archiver_job_t *job)
{
    job->op->handler = ngx_atp_archiver_write;

    ngx_atp_script_run(job->op, &ngx_atp_lua_chat_archive,
                       ngx_atp_chat_key(&job->object->chat),
                       NGX_ATP_REDIS_DURABLE, "LVV",
                       (int64_t) ngx_atp_archive_conf->idle,
                       &job->object->reference, &job->cursor);
}


static void
ngx_atp_archiver_write(ngx_atp_op_t *op)
{
    ngx_atp_archiver_job_t  *job = op->data;

    if (op->status == NGX_ATP_STORE_OK && op->nvalues == 0) {
        ngx_atp_stats_add(ngx_atp_stats->archived_chats, 1);
    }

    if (op->status != NGX_ATP_STORE_OK
        || op->nvalues == 0
        || ngx_atp_text_copy(op->pool, &job->part,
                             ngx_atp_op_value(op, NGX_ATP_ARCHIVER_PART))
           != NGX_OK
        || ngx_atp_text_copy(op->pool, &job->cursor,
                             ngx_atp_op_value(op, NGX_ATP_ARCHIVER_CURSOR))
           != NGX_OK)
    {
        ngx_atp_archiver_end(op);
        return;
    }

    ngx_atp_account_charge(job->memory, NULL, job->part.len);

    ngx_atp_object_write(job->object,
                         ngx_atp_op_number(op, NGX_ATP_ARCHIVER_NUMBER),
                         &job->part);
}


static void
ngx_atp_archiver_written(ngx_atp_object_t *object)
{
    ngx_atp_archiver_job_t  *job = object->data;

    (void) ngx_pfree(job->op->pool, job->part.data);

    if (ngx_atp_archiver_goes_on(job)) {
        ngx_atp_archiver_move(job);
    }
}


static void
ngx_atp_archiver_deleted(ngx_atp_object_t *object)
{
    ngx_atp_archiver_job_t  *job = object->data;

    if (!ngx_atp_archiver_goes_on(job)) {
        return;
    }

    if (job->next < job->last) {
        ngx_atp_object_delete(object, ++job->next);
        return;
    }

    job->op->handler = ngx_atp_archiver_end;

    ngx_atp_script_run(job->op, &ngx_atp_lua_archive_deleted,
                       ngx_atp_chat_key(&object->chat), 0, "LL", job->first,
                       job->last);
}


static ngx_flag_t
ngx_atp_archiver_goes_on(ngx_atp_archiver_job_t *job)
{
    if (job->object->failed) {
        ngx_atp_archiver_failed = ngx_current_msec;

    } else if (!ngx_exiting) {
        return 1;
    }

    ngx_atp_archiver_end(job->op);

    return 0;
}


static void
ngx_atp_archiver_end(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);

    ngx_atp_archiver_jobs--;
    ngx_atp_archiver_start();
}
