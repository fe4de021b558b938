
#include "store/archive/ngx_atp_recall.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_MAX_ARGS      20
#define NGX_ATP_RESEND_DELAY  100


typedef struct ngx_atp_resend_s {
    ngx_atp_redis_script_t  *script;
    ngx_str_t                key;
    ngx_str_t               *argv;
    ngx_uint_t               argc;
    ngx_uint_t               flags;
    ngx_msec_t               sent;
} ngx_atp_resend_t;


static void ngx_atp_op_cleanup(void *data);
static ngx_atp_resend_t *ngx_atp_op_save(ngx_atp_redis_script_t *script,
    const ngx_str_t *key, ngx_uint_t flags, const ngx_str_t *argv,
    ngx_uint_t argc, ngx_log_t *log);
static void ngx_atp_op_replied(ngx_atp_redis_call_t *call, redisReply *reply);
static void ngx_atp_op_failed(ngx_event_t *ev);
static ngx_atp_status_e ngx_atp_op_status(redisReply *reply);
static void ngx_atp_store_linger(ngx_event_t *ev);


ngx_atp_redis_conf_t  *ngx_atp_store_conf;

static ngx_uint_t      ngx_atp_pending_ops;
static ngx_event_t     ngx_atp_linger_timer;
static ngx_queue_t     ngx_atp_detached_ops;

/* in the order of ngx_atp_status_e */
static const char     *ngx_atp_statuses[] = {
    "ok", "missing", "damaged", "newer", "busy", "idle", "conflict",
    "repeated", "full", "ahead", "lost", "resolved", "expired", NULL
};


ngx_int_t
ngx_atp_store_init_worker(ngx_cycle_t *cycle, ngx_atp_redis_conf_t *conf)
{
    ngx_atp_store_conf = conf;

    ngx_queue_init(&ngx_atp_detached_ops);

    /* not cancelable: it keeps an exiting worker until its operations end */

    ngx_atp_linger_timer.handler = ngx_atp_store_linger;
    ngx_atp_linger_timer.data = cycle;
    ngx_atp_linger_timer.log = cycle->log;

    return ngx_atp_redis_init_worker(cycle, conf);
}


void
ngx_atp_store_exit_worker(ngx_cycle_t *cycle)
{
    ngx_queue_t  *q;

    while (ngx_atp_store_conf && !ngx_queue_empty(&ngx_atp_detached_ops)) {
        q = ngx_queue_head(&ngx_atp_detached_ops);

        ngx_destroy_pool((ngx_queue_data(q, ngx_atp_op_t, detached))->pool);
    }

    ngx_atp_redis_exit_worker(cycle);
}


void
ngx_atp_store_drain(void)
{
    if (!ngx_atp_linger_timer.timer_set) {
        ngx_add_timer(&ngx_atp_linger_timer, 20);
    }
}


static void
ngx_atp_store_linger(ngx_event_t *ev)
{
    if (ngx_atp_pending_ops) {
        ngx_atp_store_drain();
    }
}


ngx_atp_op_t *
ngx_atp_op_create(ngx_pool_t *pool, ngx_atp_op_handler_pt handler, void *data)
{
    ngx_atp_op_t        *op;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_op_t));
    if (cln == NULL) {
        return NULL;
    }

    op = cln->data;
    ngx_memzero(op, sizeof(ngx_atp_op_t));

    op->handler = handler;
    op->data = data;
    op->pool = pool;

    op->call.handler = ngx_atp_op_replied;
    op->call.data = op;

    op->failure.handler = ngx_atp_op_failed;
    op->failure.data = op;
    op->failure.log = ngx_cycle->log;

    cln->handler = ngx_atp_op_cleanup;

    return op;
}


ngx_atp_op_t *
ngx_atp_op_detached(ngx_atp_op_handler_pt handler, size_t size)
{
    void          *data;
    ngx_pool_t    *pool;
    ngx_atp_op_t  *op;

    pool = ngx_create_pool(1024, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    data = ngx_pcalloc(pool, size);
    op = data ? ngx_atp_op_create(pool, handler, data) : NULL;

    if (op == NULL) {
        ngx_destroy_pool(pool);
        return NULL;
    }

    ngx_queue_insert_tail(&ngx_atp_detached_ops, &op->detached);

    return op;
}


static void
ngx_atp_op_cleanup(void *data)
{
    ngx_atp_op_t  *op = data;

    ngx_atp_op_cancel(op);

    if (op->detached.next) {
        ngx_queue_remove(&op->detached);
    }
}


void
ngx_atp_op_cancel(ngx_atp_op_t *op)
{
    if (!op->pending) {
        return;
    }

    op->pending = 0;
    ngx_atp_pending_ops--;

    if (op->call.command) {
        ngx_atp_redis_cancel(&op->call);
    }

    ngx_atp_event_cancel(&op->failure);

    if (op->recall) {
        ngx_destroy_pool(op->recall);
        op->recall = NULL;
    }

    ngx_free(op->resend);
    op->resend = NULL;
}


void
ngx_atp_script_run(ngx_atp_op_t *op, ngx_atp_redis_script_t *script,
    const ngx_str_t *key, ngx_uint_t flags, const char *types, ...)
{
    u_char         numbers[NGX_ATP_MAX_ARGS][NGX_INT64_LEN];
    va_list        args;
    ngx_str_t      argv[NGX_ATP_MAX_ARGS], *text;
    ngx_uint_t     n;
    ngx_atp_id_t  *id;

    va_start(args, types);

    for (n = 0; types[n] && n < NGX_ATP_MAX_ARGS; n++) {
        ngx_str_set(&argv[n], "");

        switch (types[n]) {

        case 'V':
            text = va_arg(args, ngx_str_t *);

            if (text && text->len) {
                argv[n] = *text;
            }

            break;

        case 'I':
            id = va_arg(args, ngx_atp_id_t *);

            if (id) {
                argv[n] = *ngx_atp_id_str(id);
            }

            break;

        case 's':
            argv[n].data = va_arg(args, u_char *);
            argv[n].len = ngx_strlen(argv[n].data);
            break;

        default: /* 'L' */
            argv[n].data = numbers[n];
            argv[n].len = ngx_sprintf(numbers[n], "%L", va_arg(args, int64_t))
                          - numbers[n];
        }
    }

    va_end(args);

    ngx_atp_script_runv(op, script, key, flags, argv, n);
}


void
ngx_atp_script_runv(ngx_atp_op_t *op, ngx_atp_redis_script_t *script,
    const ngx_str_t *key, ngx_uint_t flags, const ngx_str_t *argv,
    ngx_uint_t argc)
{
    ngx_atp_redis_call_t  call;

    if (ngx_exiting) {
        ngx_atp_store_drain();
    }

    if (op == NULL) {
        ngx_memzero(&call, sizeof(ngx_atp_redis_call_t));

        if (argv
            && ngx_atp_redis_eval(&call, script, key, argv, argc,
                                  flags & NGX_ATP_REDIS_DURABLE)
               == NGX_OK)
        {
            ngx_atp_redis_cancel(&call);
        }

        return;
    }

    ngx_atp_op_cancel(op);

    op->decode = NULL;
    op->pending = 1;
    ngx_atp_pending_ops++;

    if (op->durable) {
        flags |= NGX_ATP_REDIS_DURABLE;
    }

    op->script = script;
    op->flags = flags;

    if (argv == NULL
        || ngx_atp_redis_eval(&op->call, script, key, argv, argc,
                              flags & ~NGX_ATP_SCRIPT_RESEND)
           != NGX_OK)
    {
        ngx_add_timer(&op->failure, 1);
        return;
    }

    if (flags & NGX_ATP_SCRIPT_RESEND) {
        op->resend = ngx_atp_op_save(script, key,
                                     flags & ~NGX_ATP_SCRIPT_RESEND,
                                     argv, argc, op->failure.log);
    }
}


static ngx_atp_resend_t *
ngx_atp_op_save(ngx_atp_redis_script_t *script, const ngx_str_t *key,
    ngx_uint_t flags, const ngx_str_t *argv, ngx_uint_t argc, ngx_log_t *log)
{
    u_char            *p;
    size_t             size;
    ngx_uint_t         i;
    ngx_atp_resend_t  *resend;

    size = sizeof(ngx_atp_resend_t) + argc * sizeof(ngx_str_t) + key->len;

    for (i = 0; i < argc; i++) {
        size += argv[i].len;
    }

    resend = ngx_alloc(size, log);
    if (resend == NULL) {
        return NULL;
    }

    resend->script = script;
    resend->argv = (ngx_str_t *) (resend + 1);
    resend->argc = argc;
    resend->flags = flags;
    resend->sent = ngx_current_msec;

    p = (u_char *) (resend->argv + argc);

    resend->key.data = p;
    resend->key.len = key->len;
    p = ngx_cpymem(p, key->data, key->len);

    for (i = 0; i < argc; i++) {
        resend->argv[i].data = p;
        resend->argv[i].len = argv[i].len;

        if (argv[i].len) {
            p = ngx_cpymem(p, argv[i].data, argv[i].len);
        }
    }

    return resend;
}


static void
ngx_atp_op_replied(ngx_atp_redis_call_t *call, redisReply *reply)
{
    ngx_atp_op_t  *op;

    op = call->data;

    /* after a whole timeout the client has waited long enough */

    if (reply == NULL
        && op->resend
        && ngx_current_msec - op->resend->sent < ngx_atp_store_conf->timeout)
    {
        ngx_add_timer(&op->failure, NGX_ATP_RESEND_DELAY);
        return;
    }

    if (ngx_atp_recall_wanted(reply)) {
        ngx_atp_recall_start(op, reply);

    } else {
        ngx_atp_op_finish(op, reply);
    }
}


void
ngx_atp_op_finish(ngx_atp_op_t *op, redisReply *reply)
{
    ngx_atp_op_cancel(op);

    op->reply = reply;
    op->status = ngx_atp_op_status(reply);
    op->nvalues = 0;

    if (op->status != NGX_ATP_STORE_UNAVAILABLE && reply->elements) {
        op->nvalues = reply->elements - 1;
    }

    ngx_str_set(&op->decoded, "");

    if (op->decode && op->status == NGX_ATP_STORE_OK) {
        op->decode(op);
    }

    op->handler(op);
}


static void
ngx_atp_op_failed(ngx_event_t *ev)
{
    ngx_atp_op_t      *op;
    ngx_atp_resend_t  *resend;

    op = ev->data;
    resend = op->resend;

    if (resend == NULL) {
        ngx_atp_op_replied(&op->call, NULL);
        return;
    }

    op->resend = NULL;

    ngx_atp_script_runv(op, resend->script, &resend->key, resend->flags,
                        resend->argv, resend->argc);
    ngx_free(resend);
}


static ngx_atp_status_e
ngx_atp_op_status(redisReply *reply)
{
    ngx_uint_t  status;

    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        return NGX_ATP_STORE_OK;
    }

    if (reply && reply->type == REDIS_REPLY_ARRAY && reply->elements) {
        reply = reply->element[0];
    }

    if (reply == NULL || reply->type != REDIS_REPLY_STRING) {
        return NGX_ATP_STORE_UNAVAILABLE;
    }

    for (status = 0; ngx_atp_statuses[status]; status++) {
        if (ngx_strcmp(ngx_atp_statuses[status], reply->str) == 0) {
            break;
        }
    }

    return status;
}


ngx_str_t
ngx_atp_op_text(ngx_atp_op_t *op, ngx_uint_t n)
{
    ngx_str_t    text = ngx_string("");
    redisReply  *element;

    element = n < op->nvalues ? op->reply->element[n + 1] : NULL;

    if (element && element->type == REDIS_REPLY_STRING) {
        text.data = (u_char *) element->str;
        text.len = element->len;
    }

    return text;
}


int64_t
ngx_atp_op_number(ngx_atp_op_t *op, ngx_uint_t n)
{
    off_t       number;
    ngx_str_t  *text;

    if (n < op->nvalues
        && op->reply->element[n + 1]->type == REDIS_REPLY_INTEGER)
    {
        return op->reply->element[n + 1]->integer;
    }

    text = ngx_atp_op_value(op, n);
    number = ngx_atoof(text->data, text->len);

    return ngx_max(number, 0);
}


ngx_atp_json_t *
ngx_atp_op_json(ngx_atp_op_t *op, ngx_uint_t n, ngx_pool_t *pool)
{
    ngx_str_t  *text;

    text = ngx_atp_op_value(op, n);

    return text->len ? ngx_atp_json_parse(pool, text, NGX_ATP_JSON_STORED, NULL)
                     : NULL;
}
