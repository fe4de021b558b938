
#include "store/log/ngx_atp_packer.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/log/ngx_atp_pack.h"
#include "store/ngx_atp_script.h"
#include "store/search/ngx_atp_word_list.h"


/* how many chats a worker packs at once, and how many may wait for that */
#define NGX_ATP_PACKER_JOBS   8
#define NGX_ATP_PACKER_QUEUE  1024

/* so many ends in so many milliseconds are a burst */
#define NGX_ATP_PACKER_BURST       16
#define NGX_ATP_PACKER_BURST_TIME  40

/* with this many chats waiting, packing goes on in a burst too */
#define NGX_ATP_PACKER_BACKLOG     256


/* the making of one pack; it lives in the pool of its "op" */

typedef struct {
    ngx_atp_id_t        chat;
    ngx_atp_op_t       *op;
    ngx_event_t         resume;

    ngx_atp_packing_t  *packing;
    int64_t             first;
    int64_t             last;
    size_t              size;

    /* of the chat's word list: how many bytes stay, and what follows them */
    size_t              kept_words;
    ngx_str_t           new_words;
} ngx_atp_pack_job_t;


/* the values of the script "pack_read" */
enum {
    NGX_ATP_UNPACKED_FIRST = 0,
    NGX_ATP_UNPACKED_LAST,
    NGX_ATP_UNPACKED_LINES,
    NGX_ATP_UNPACKED_WORDS
};


static void ngx_atp_packer_enqueue(const ngx_atp_id_t *chat);
static ngx_flag_t ngx_atp_packer_awaits(const ngx_atp_id_t *chat);
static void ngx_atp_packer_burst_over(ngx_event_t *ev);
static void ngx_atp_packer_start(void);
static void ngx_atp_packer_cleanup(void *data);
static void ngx_atp_packer_read(ngx_atp_op_t *op);
static void ngx_atp_packer_compress(ngx_event_t *ev);
static void ngx_atp_packer_written(ngx_atp_op_t *op);
static void ngx_atp_packer_give_up(ngx_atp_op_t *op);
static void ngx_atp_packer_finish(ngx_atp_op_t *op);


ngx_atp_script(pack_read, NGX_ATP_LUA_PACK_READ);
ngx_atp_script(pack_write, NGX_ATP_LUA_PACK_WRITE);


/* a ring; a chat with more to pack goes to its end, so none holds up others */
static ngx_atp_id_t  ngx_atp_packer_queue[NGX_ATP_PACKER_QUEUE];
static ngx_uint_t    ngx_atp_packer_next;
static ngx_uint_t    ngx_atp_packer_waiting;

static ngx_uint_t    ngx_atp_packer_jobs;
static ngx_event_t   ngx_atp_packer_pause;


/*
 * A pack costs as much as its turn's end, and nobody waits for it.  So packs
 * wait out a burst of ends, which already holds up other turns' deltas.
 */

void
ngx_atp_packer_add(const ngx_atp_id_t *chat)
{
    static ngx_msec_t  since;
    static ngx_uint_t  count;

    if (ngx_current_msec - since >= NGX_ATP_PACKER_BURST_TIME) {
        since = ngx_current_msec;
        count = 0;
    }

    if (++count >= NGX_ATP_PACKER_BURST) {
        ngx_atp_event_init(&ngx_atp_packer_pause, ngx_atp_packer_burst_over,
                           NULL);
        ngx_atp_event_schedule(&ngx_atp_packer_pause,
                               NGX_ATP_PACKER_BURST_TIME);
    }

    ngx_atp_packer_enqueue(chat);
}


static void
ngx_atp_packer_burst_over(ngx_event_t *ev)
{
    ngx_uint_t  n;

    for (n = 0; n < NGX_ATP_PACKER_JOBS; n++) {
        ngx_atp_packer_start();
    }
}


static void
ngx_atp_packer_enqueue(const ngx_atp_id_t *chat)
{
    ngx_uint_t  place;

    /* each job that lost the race for a pack would deliver the whole outbox */

    if (!ngx_exiting && ngx_atp_packer_awaits(chat)) {
        ngx_atp_packer_start();
        return;
    }

    if (ngx_exiting || ngx_atp_packer_waiting == NGX_ATP_PACKER_QUEUE) {
        ngx_atp_outbox_deliver(chat);
        return;
    }

    place = ngx_atp_packer_next + ngx_atp_packer_waiting++;
    ngx_atp_packer_queue[place % NGX_ATP_PACKER_QUEUE] = *chat;

    ngx_atp_packer_start();
}


static ngx_flag_t
ngx_atp_packer_awaits(const ngx_atp_id_t *chat)
{
    ngx_uint_t     n;
    ngx_atp_id_t  *waiting;

    for (n = 0; n < ngx_atp_packer_waiting; n++) {
        waiting = &ngx_atp_packer_queue[(ngx_atp_packer_next + n)
                                        % NGX_ATP_PACKER_QUEUE];

        if (ngx_atp_text_equal(ngx_atp_id_str(waiting), ngx_atp_id_str(chat))) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_packer_start(void)
{
    ngx_atp_op_t        *op;
    ngx_atp_pack_job_t  *job;
    ngx_pool_cleanup_t  *cln;

    if (ngx_exiting
        || ngx_atp_packer_waiting == 0
        || ngx_atp_packer_jobs == NGX_ATP_PACKER_JOBS
        || (ngx_atp_packer_pause.timer_set
            && ngx_atp_packer_waiting < NGX_ATP_PACKER_BACKLOG))
    {
        return;
    }

    op = ngx_atp_op_detached(ngx_atp_packer_read, sizeof(ngx_atp_pack_job_t));
    if (op == NULL) {
        return;
    }

    cln = ngx_pool_cleanup_add(op->pool, 0);
    if (cln == NULL) {
        ngx_destroy_pool(op->pool);
        return;
    }

    job = op->data;
    job->op = op;
    job->chat = ngx_atp_packer_queue[ngx_atp_packer_next];

    ngx_atp_event_init(&job->resume, ngx_atp_packer_compress, job);

    cln->handler = ngx_atp_packer_cleanup;
    cln->data = job;

    ngx_atp_packer_next = (ngx_atp_packer_next + 1) % NGX_ATP_PACKER_QUEUE;
    ngx_atp_packer_waiting--;
    ngx_atp_packer_jobs++;

    ngx_atp_script_run(op, &ngx_atp_lua_pack_read, ngx_atp_chat_key(&job->chat),
                       0, "L", (int64_t) NGX_ATP_PACK_SIZE);
}


static void
ngx_atp_packer_cleanup(void *data)
{
    ngx_atp_pack_job_t  *job = data;

    ngx_atp_event_cancel(&job->resume);
    ngx_atp_packer_jobs--;
}


static void
ngx_atp_packer_read(ngx_atp_op_t *op)
{
    ngx_str_t             lines;
    ngx_atp_pack_job_t   *job;
    ngx_atp_word_list_t   words;

    job = op->data;
    lines = ngx_atp_op_text(op, NGX_ATP_UNPACKED_LINES);

    if (op->status == NGX_ATP_STORE_OK) {
        job->packing = ngx_atp_pack_begin(op->pool, &lines);
    }

    if (job->packing == NULL) {
        ngx_atp_packer_give_up(op);
        return;
    }

    job->first = ngx_atp_op_number(op, NGX_ATP_UNPACKED_FIRST);
    job->last = ngx_atp_op_number(op, NGX_ATP_UNPACKED_LAST);
    job->size = lines.len;

    ngx_atp_word_list_init(&words, op->pool,
                           ngx_atp_op_value(op, NGX_ATP_UNPACKED_WORDS));

    if (ngx_atp_word_list_add_entries(&words, lines, job->first) != NGX_OK) {
        ngx_atp_packer_give_up(op);
        return;
    }

    job->kept_words = words.stored.len;
    job->new_words = words.added.str;

    ngx_atp_packer_compress(&job->resume);
}


static void
ngx_atp_packer_compress(ngx_event_t *ev)
{
    ngx_int_t            rc;
    ngx_str_t            pack;
    ngx_atp_pack_job_t  *job;

    job = ev->data;
    rc = ngx_atp_pack_continue(job->packing, &pack);

    /* a timer, since a posted event would run in this same pass of the loop */

    if (rc == NGX_AGAIN) {
        ngx_add_timer(ev, 1);
        return;
    }

    if (rc != NGX_OK) {
        ngx_atp_packer_give_up(job->op);
        return;
    }

    job->op->handler = ngx_atp_packer_written;

    ngx_atp_script_run(job->op, &ngx_atp_lua_pack_write,
                       ngx_atp_chat_key(&job->chat), NGX_ATP_REDIS_DURABLE,
                       "LLLVLV", job->first, job->last, (int64_t) job->size,
                       &pack, (int64_t) job->kept_words, &job->new_words);
}


/* OK: there is more to pack.  IDLE: the chat's user is to learn its new size */

static void
ngx_atp_packer_written(ngx_atp_op_t *op)
{
    ngx_atp_pack_job_t  *job = op->data;

    if (op->status == NGX_ATP_STORE_OK) {
        ngx_atp_packer_enqueue(&job->chat);

    } else if (op->status == NGX_ATP_STORE_IDLE) {
        ngx_atp_outbox_deliver_head(&job->chat, op);

    } else {
        ngx_atp_outbox_deliver(&job->chat);
    }

    ngx_atp_packer_finish(op);
}


static void
ngx_atp_packer_give_up(ngx_atp_op_t *op)
{
    ngx_atp_pack_job_t  *job = op->data;

    ngx_atp_outbox_deliver(&job->chat);
    ngx_atp_packer_finish(op);
}


static void
ngx_atp_packer_finish(ngx_atp_op_t *op)
{
    ngx_destroy_pool(op->pool);
    ngx_atp_packer_start();
}
