
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_sha1.h>

#include "net/redis/ngx_atp_redis_topology.h"


#define NGX_ATP_REDIS_MAX_QUEUED  (256 * 1024 * 1024)

#define NGX_ATP_REDIS_PARK_TIME   20

/* long enough for one more attempt to reach a server that is just back */
#define NGX_ATP_REDIS_DOWN_TIME   160


static void ngx_atp_redis_digest(ngx_atp_redis_script_t *script);
static void ngx_atp_redis_encode(ngx_atp_redis_command_t *cmd,
    const ngx_str_t *key, const ngx_str_t *argv, ngx_uint_t argc);
static void ngx_atp_redis_parked_handler(ngx_event_t *ev);
static ngx_flag_t ngx_atp_redis_given_up(ngx_atp_redis_command_t *cmd);
static ngx_atp_redis_lane_t *ngx_atp_redis_lane_for(
    ngx_atp_redis_command_t *cmd);
static void ngx_atp_redis_debug(ngx_atp_redis_command_t *cmd,
    redisReply *reply);


static ngx_queue_t  ngx_atp_redis_parked;
static ngx_event_t  ngx_atp_redis_parked_event;
static size_t       ngx_atp_redis_queued;


void
ngx_atp_redis_commands_init(void)
{
    ngx_queue_init(&ngx_atp_redis_parked);

    ngx_atp_event_init(&ngx_atp_redis_parked_event,
                       ngx_atp_redis_parked_handler, NULL);
}


void
ngx_atp_redis_commands_exit(void)
{
    ngx_atp_event_cancel(&ngx_atp_redis_parked_event);
    ngx_atp_redis_finish_all(&ngx_atp_redis_parked, 0);
}


ngx_int_t
ngx_atp_redis_eval(ngx_atp_redis_call_t *call, ngx_atp_redis_script_t *script,
    const ngx_str_t *key, const ngx_str_t *argv, ngx_uint_t argc,
    ngx_uint_t flags)
{
    size_t                    size;
    ngx_uint_t                i;
    ngx_atp_redis_command_t  *cmd;

    if (ngx_atp_redis_conf == NULL) {
        return NGX_ERROR;
    }

    /* the absent key, the count of keys, and the two keys */
    size = 3 * (NGX_ATP_REDIS_BULK_LEN + key->len + 1);

    for (i = 0; i < argc; i++) {
        size += NGX_ATP_REDIS_BULK_LEN + argv[i].len;
    }

    if (size > NGX_ATP_REDIS_MAX_MESSAGE
        || (ngx_atp_redis_queued + size > NGX_ATP_REDIS_MAX_QUEUED
            && !(flags & NGX_ATP_REDIS_URGENT)))
    {
        ngx_atp_redis_log(NGX_LOG_ERR, NULL, "has too much waiting for it; "
                          "script \"%V\" is not sent", &script->name);
        return NGX_ERROR;
    }

    cmd = ngx_alloc(sizeof(ngx_atp_redis_command_t) + size, ngx_cycle->log);
    if (cmd == NULL) {
        return NGX_ERROR;
    }

    if (script->source.len && script->sha[0] == '\0') {
        ngx_atp_redis_digest(script);
    }

    cmd->call = call;
    cmd->script = script;
    cmd->slot = ngx_atp_redis_slot(key);
    cmd->created = ngx_current_msec;
    cmd->reply = NULL;
    cmd->urgent = (flags & NGX_ATP_REDIS_URGENT) != 0;
    cmd->durable = (flags & NGX_ATP_REDIS_DURABLE)
                   && ngx_atp_redis_conf->replicas > 0;

    ngx_atp_redis_encode(cmd, key, argv, argc);

    ngx_atp_redis_queued += sizeof(ngx_atp_redis_command_t) + cmd->words.len;
    call->command = cmd;

    ngx_atp_redis_dispatch(cmd);

    return NGX_OK;
}


static void
ngx_atp_redis_digest(ngx_atp_redis_script_t *script)
{
    u_char      digest[20];
    ngx_sha1_t  sha1;

    ngx_sha1_init(&sha1);
    ngx_sha1_update(&sha1, script->source.data, script->source.len);
    ngx_sha1_final(digest, &sha1);

    ngx_hex_dump(script->sha, digest, sizeof(digest));
}


/*
 * A script also touches keys that it does not declare, so on a slot that is
 * being migrated it could fail half-way.  A Cluster refuses to start it there
 * if one of its declared keys is missing: hence the absent key.  It can go
 * once every supported Cluster moves a slot in one step.
 */

static void
ngx_atp_redis_encode(ngx_atp_redis_command_t *cmd, const ngx_str_t *key,
    const ngx_str_t *argv, ngx_uint_t argc)
{
    u_char      *p;
    ngx_uint_t   i, nkeys;

    cmd->absent_key.data = (u_char *) (cmd + 1);
    cmd->absent_key.len = key->len + 1;

    p = ngx_cpymem(cmd->absent_key.data, key->data, key->len);
    *p++ = '~';

    nkeys = ngx_atp_redis_conf->cluster && cmd->script->source.len ? 2 : 1;

    cmd->words.data = p;
    cmd->nwords = nkeys + argc;

    if (cmd->script->source.len) {
        p = ngx_sprintf(p, "$1" CRLF "%ui" CRLF, nkeys);
        cmd->nwords++;
    }

    p = ngx_atp_redis_write_bulk(p, key);

    if (nkeys == 2) {
        p = ngx_atp_redis_write_bulk(p, &cmd->absent_key);
    }

    for (i = 0; i < argc; i++) {
        p = ngx_atp_redis_write_bulk(p, &argv[i]);
    }

    cmd->words.len = p - cmd->words.data;
}


void
ngx_atp_redis_cancel(ngx_atp_redis_call_t *call)
{
    if (call->command) {
        call->command->call = NULL;
        call->command = NULL;
    }
}


static ngx_atp_redis_lane_t *
ngx_atp_redis_lane_for(ngx_atp_redis_command_t *cmd)
{
    ngx_atp_redis_lane_t  *lane;
    ngx_atp_redis_node_t  *node;

    node = ngx_atp_redis_topology.slots[cmd->slot];

    if (node == NULL || !node->health.connected) {
        return NULL;
    }

    if (cmd->urgent && node->urgent.link.state == NGX_ATP_REDIS_READY) {
        return &node->urgent;
    }

    lane = cmd->durable ? &node->durable.lane : &node->lane;

    return lane->link.state == NGX_ATP_REDIS_READY ? lane : NULL;
}


void
ngx_atp_redis_dispatch(ngx_atp_redis_command_t *cmd)
{
    ngx_atp_redis_lane_t  *lane;

    lane = ngx_atp_redis_lane_for(cmd);

    if (lane == NULL) {
        ngx_atp_redis_park(cmd);
        return;
    }

    ngx_queue_insert_tail(&lane->unsent, &cmd->queue);
    ngx_atp_redis_link_flush(&lane->link);
}


void
ngx_atp_redis_park(ngx_atp_redis_command_t *cmd)
{
    ngx_queue_insert_tail(&ngx_atp_redis_parked, &cmd->queue);

    if (!ngx_atp_redis_parked_event.timer_set) {
        ngx_add_timer(&ngx_atp_redis_parked_event, NGX_ATP_REDIS_PARK_TIME);
    }
}


static void
ngx_atp_redis_parked_handler(ngx_event_t *ev)
{
    ngx_atp_redis_unpark();
}


void
ngx_atp_redis_unpark(void)
{
    ngx_queue_t               parked, failed;
    ngx_atp_redis_command_t  *cmd;

    if (ngx_queue_empty(&ngx_atp_redis_parked)) {
        return;
    }

    ngx_queue_init(&failed);
    ngx_queue_init(&parked);
    ngx_queue_add(&parked, &ngx_atp_redis_parked);
    ngx_queue_init(&ngx_atp_redis_parked);

    while (!ngx_queue_empty(&parked)) {
        cmd = ngx_atp_redis_first(&parked);
        ngx_queue_remove(&cmd->queue);

        if (ngx_atp_redis_given_up(cmd)) {
            ngx_queue_insert_tail(&failed, &cmd->queue);

        } else {
            ngx_atp_redis_dispatch(cmd);
        }
    }

    ngx_atp_redis_finish_all(&failed, 0);
}


static ngx_flag_t
ngx_atp_redis_given_up(ngx_atp_redis_command_t *cmd)
{
    ngx_msec_t             age;
    ngx_atp_redis_node_t  *node;

    age = ngx_current_msec - cmd->created;
    node = ngx_atp_redis_topology.slots[cmd->slot];

    if (age >= ngx_atp_redis_conf->timeout) {
        ngx_atp_redis_log(NGX_LOG_ERR, NULL, "was not ready for a command in "
                          "time, as it is connecting or moving a slot; the "
                          "command fails");
        return 1;
    }

    if (age < NGX_ATP_REDIS_DOWN_TIME) {
        return 0;
    }

    if (node == NULL) {
        return !ngx_atp_redis_topology.discovering;
    }

    return node->down;
}


void
ngx_atp_redis_finish(ngx_atp_redis_command_t *cmd, redisReply *reply)
{
    redisReply            *held;
    ngx_atp_redis_call_t  *call;

    ngx_atp_redis_debug(cmd, reply);

    call = cmd->call;
    held = cmd->reply;

    ngx_atp_redis_queued -= sizeof(ngx_atp_redis_command_t) + cmd->words.len;
    ngx_free(cmd);

    if (call) {
        call->command = NULL;

        if (ngx_atp_redis_conf) {
            call->handler(call, reply);
        }
    }

    if (held) {
        freeReplyObject(held);
    }
}


/* a reply begins with its status; the rest may be a user's text or secret */

static void
ngx_atp_redis_debug(ngx_atp_redis_command_t *cmd, redisReply *reply)
{
#if (NGX_DEBUG)
    const char  *status;

    if (!(ngx_cycle->log->log_level & NGX_LOG_DEBUG_HTTP)) {
        return;
    }

    if (reply && reply->type == REDIS_REPLY_ARRAY && reply->elements) {
        reply = reply->element[0];
    }

    if (reply) {
        status = reply->str ? reply->str : "ok";

    } else {
        status = "unavailable";
    }

    ngx_log_debug5(NGX_LOG_DEBUG_HTTP, ngx_cycle->log, 0,
                   "atp script %V on \"%*s\": %s in %M ms",
                   &cmd->script->name, cmd->absent_key.len - 1,
                   cmd->absent_key.data, status,
                   ngx_current_msec - cmd->created);
#endif
}


void
ngx_atp_redis_finish_all(ngx_queue_t *commands, ngx_flag_t succeeded)
{
    ngx_queue_t              *q, *next;
    ngx_atp_redis_command_t  *cmd;

    q = ngx_queue_head(commands);

    while (q != ngx_queue_sentinel(commands)) {
        next = ngx_queue_next(q);
        ngx_queue_remove(q);

        cmd = ngx_queue_data(q, ngx_atp_redis_command_t, queue);
        ngx_atp_redis_finish(cmd, succeeded ? cmd->reply : NULL);

        q = next;
    }
}
