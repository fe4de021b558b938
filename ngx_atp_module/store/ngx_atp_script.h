
/*
 * How the files of store/ name keys and run scripts.  No other layer
 * includes this.  A key lasts until the next one is made.
 */


#ifndef _NGX_ATP_SCRIPT_H_INCLUDED_
#define _NGX_ATP_SCRIPT_H_INCLUDED_


#include "store/ngx_atp_store.h"

#include <ngx_atp_lua.h>


#define ngx_atp_script(name, source)                                          \
    static ngx_atp_redis_script_t  ngx_atp_lua_##name =                       \
        { ngx_string(#name), ngx_string(source), { 0 } }

/* a plain command, which is run like a script; a number in reply is OK */
#define ngx_atp_plain_command(name)                                           \
    static ngx_atp_redis_script_t  ngx_atp_plain_##name =                     \
        { ngx_string(#name), ngx_null_string, { 0 } }


/*
 * A write that a client is told of: it waits for the replicas, and is sent
 * once more if its reply is lost, so the script must be idempotent.
 */
#define NGX_ATP_SCRIPT_COMMAND  (NGX_ATP_REDIS_DURABLE|NGX_ATP_SCRIPT_RESEND)
#define NGX_ATP_SCRIPT_RESEND   0x100


extern ngx_atp_redis_conf_t  *ngx_atp_store_conf;


ngx_str_t *ngx_atp_chat_key(const ngx_atp_id_t *chat);
ngx_str_t *ngx_atp_tail_key(const ngx_atp_id_t *chat, const ngx_atp_id_t *token,
    ngx_uint_t commit);
ngx_str_t *ngx_atp_due_key(ngx_uint_t partition);
ngx_str_t *ngx_atp_user_key(const ngx_atp_id_t *user);

/* for what the whole fleet shares; "name" may be NULL */
ngx_str_t *ngx_atp_fleet_key(const char *tag, const ngx_str_t *name);

/*
 * Each letter of "types" takes one argument, of at most 20: "V" an
 * ngx_str_t * or NULL, "s" a char *, "I" an ngx_atp_id_t * or NULL, and "L"
 * an int64_t.  With a NULL operation the reply is ignored.  Durable scripts
 * have a connection of their own, so a script that must come before one of
 * those, as before the outbox's, has to be durable too.
 */
void ngx_atp_script_run(ngx_atp_op_t *op, ngx_atp_redis_script_t *script,
    const ngx_str_t *key, ngx_uint_t flags, const char *types, ...);

/* NULL "argv" fails the operation, for a caller that ran out of memory */
void ngx_atp_script_runv(ngx_atp_op_t *op, ngx_atp_redis_script_t *script,
    const ngx_str_t *key, ngx_uint_t flags, const ngx_str_t *argv,
    ngx_uint_t argc);

/* fires the handler; with no reply, the status is UNAVAILABLE */
void ngx_atp_op_finish(ngx_atp_op_t *op, redisReply *reply);


#endif /* _NGX_ATP_SCRIPT_H_INCLUDED_ */
