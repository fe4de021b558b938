
#include "store/chat/ngx_atp_turns.h"
#include "codec/time/ngx_atp_time.h"
#include "store/ngx_atp_script.h"


#define NGX_ATP_COMMIT_HEAD  7


ngx_atp_script(turn_peek, NGX_ATP_LUA_TURN_PEEK);
ngx_atp_script(turn_check, NGX_ATP_LUA_TURN_CHECK);
ngx_atp_script(turn_accept, NGX_ATP_LUA_TURN_ACCEPT);
ngx_atp_script(turn_withdraw, NGX_ATP_LUA_TURN_WITHDRAW);
ngx_atp_script(turn_measure, NGX_ATP_LUA_TURN_MEASURE);
ngx_atp_script(turn_claim, NGX_ATP_LUA_TURN_CLAIM);
ngx_atp_script(turn_offer, NGX_ATP_LUA_TURN_OFFER);
ngx_atp_script(turn_renew, NGX_ATP_LUA_TURN_RENEW);
ngx_atp_script(turn_commit, NGX_ATP_LUA_TURN_COMMIT);


/* in the order of ngx_atp_if_busy_e */
static const char  *ngx_atp_if_busy_words[] = {
    "reject", "queue", "interrupt"
};


void
ngx_atp_turn_peek(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_str_t *key)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_peek, ngx_atp_chat_key(chat), 0,
                       "IV", user, key);
}


void
ngx_atp_turn_check(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn)
{
    /* a repeat is acknowledged from here, so the replicas must have it */

    ngx_atp_script_run(op, &ngx_atp_lua_turn_check,
                       ngx_atp_chat_key(&turn->chat),
                       turn->key.len ? NGX_ATP_REDIS_DURABLE : 0, "IVVLsI",
                       &turn->user, &turn->key, &turn->fingerprint,
                       (int64_t) (turn->retry_of.len != 0),
                       ngx_atp_if_busy_words[turn->if_busy], &turn->replaces);
}


void
ngx_atp_turn_accept(ngx_atp_op_t *op, const ngx_atp_acceptance_t *turn)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_accept,
                       ngx_atp_chat_key(&turn->chat), NGX_ATP_SCRIPT_COMMAND,
                       "IVVIIVVVLLLsIVILL", &turn->user, &turn->key,
                       &turn->fingerprint, &turn->turn, &turn->retry_of,
                       &turn->terms, &turn->record, &turn->entry,
                       ngx_atp_now(), (int64_t) turn->chat_ttl,
                       (int64_t) (ngx_atp_store_conf->replicas > 0),
                       ngx_atp_if_busy_words[turn->if_busy], &turn->replaces,
                       &turn->summary, &turn->token, (int64_t) turn->lease_time,
                       (int64_t) turn->room);
}


void
ngx_atp_turn_withdraw(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_id_t *turn)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_withdraw, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_COMMAND, "II", user, turn);
}


void
ngx_atp_turn_measure(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    ngx_msec_t postpone)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_measure, ngx_atp_chat_key(chat),
                       NGX_ATP_SCRIPT_RESEND, "L", (int64_t) postpone);
}


void
ngx_atp_turn_claim(ngx_atp_op_t *op, const ngx_atp_lease_t *lease, size_t size)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_claim,
                       ngx_atp_chat_key(&lease->chat), NGX_ATP_SCRIPT_RESEND,
                       "ILL", &lease->token, (int64_t) lease->time,
                       (int64_t) size);
}


ngx_int_t
ngx_atp_turn_claimed(ngx_atp_op_t *op, ngx_atp_op_t *acceptance)
{
    if (acceptance->nvalues <= NGX_ATP_ACCEPT_CLAIM) {
        return NGX_DECLINED;
    }

    ngx_atp_op_finish(op, acceptance->reply->element[1 + NGX_ATP_ACCEPT_CLAIM]);

    return NGX_OK;
}


void
ngx_atp_turn_offer(const ngx_atp_id_t *chat)
{
    ngx_atp_script_run(NULL, &ngx_atp_lua_turn_offer, ngx_atp_chat_key(chat),
                       0, "");
}


void
ngx_atp_turn_renew(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    ngx_msec_t running_time)
{
    ngx_atp_script_run(op, &ngx_atp_lua_turn_renew,
                       ngx_atp_chat_key(&lease->chat), NGX_ATP_REDIS_URGENT,
                       "ILLLL", &lease->token, lease->inbox_read,
                       (int64_t) lease->time, (int64_t) running_time,
                       (int64_t) lease->tail);
}


void
ngx_atp_turn_commit(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    ngx_uint_t number, const ngx_atp_batch_t *batch)
{
    u_char      commit[NGX_INT_T_LEN], read[NGX_INT64_LEN];
    u_char      tail[NGX_INT_T_LEN];
    ngx_str_t   few[16], *argv;
    ngx_uint_t  i, argc;

    argc = NGX_ATP_COMMIT_HEAD + ngx_atp_batch_count(batch);

    argv = argc <= sizeof(few) / sizeof(ngx_str_t)
           ? few : ngx_alloc(argc * sizeof(ngx_str_t), ngx_cycle->log);

    if (argv) {
        argv[0] = *ngx_atp_id_str(&lease->token);
        argv[1].data = commit;
        argv[1].len = ngx_sprintf(commit, "%ui", number) - commit;
        argv[2].data = read;
        argv[2].len = ngx_sprintf(read, "%L", lease->inbox_read) - read;
        argv[3].data = (u_char *) (ngx_atp_store_conf->replicas ? "1" : "0");
        argv[3].len = 1;
        argv[4] = batch->kinds.str;
        argv[5].data = tail;
        argv[5].len = ngx_sprintf(tail, "%ui", lease->tail) - tail;
        argv[6].data = (u_char *) (ngx_exiting ? "1" : "0");
        argv[6].len = 1;

        for (i = NGX_ATP_COMMIT_HEAD; i < argc; i++) {
            argv[i] = ngx_atp_batch_value(batch, i - NGX_ATP_COMMIT_HEAD);
        }
    }

    ngx_atp_script_runv(op, &ngx_atp_lua_turn_commit,
                        ngx_atp_chat_key(&lease->chat), NGX_ATP_REDIS_DURABLE,
                        argv, argc);

    if (argv != few) {
        ngx_free(argv);
    }
}
