
#include "turn/call/ngx_atp_call_audit.h"
#include "codec/json/ngx_atp_canonical.h"
#include "codec/ngx_atp_sigv4.h"
#include "team/ngx_atp_audit.h"
#include "turn/call/ngx_atp_call.h"


static ngx_int_t ngx_atp_call_audit(ngx_atp_call_t *call, const char *kind,
    const char *fmt, ...);
static ngx_int_t ngx_atp_call_audit_arguments(ngx_atp_buf_t *out,
    const ngx_atp_json_t *arguments, ngx_flag_t in_full);


ngx_int_t
ngx_atp_call_audit_sending(ngx_atp_call_t *call)
{
    ngx_atp_user_t  *user = &call->agent->turn->terms.grant.user;

    /* a client tool's second run only takes the client's output */

    if (!ngx_atp_auditing() || call->state.requested) {
        return NGX_OK;
    }

    /* nobody but a chat's owner can answer its questions */

    return ngx_atp_call_audit(call, "tool_call", ",'approved_by':%Q",
                              call->state.approved ? &user->name : NULL);
}


void
ngx_atp_call_audit_approval(ngx_atp_call_t *call, const ngx_atp_json_t *answer)
{
    ngx_str_t   *action;
    const char  *outcome;

    if (!ngx_atp_auditing()) {
        return;
    }

    action = ngx_atp_json_text(answer, "action");

    if (ngx_atp_text_is(action, "accept")) {
        outcome = "approved";

    } else if (ngx_atp_text_is(action, "expire")) {
        outcome = "unanswered";

    } else {
        outcome = "refused";
    }

    (void) ngx_atp_call_audit(call, "approval", ",'outcome':%q,'by':%J",
                              outcome, ngx_atp_json_get(answer, "by"));
}


void
ngx_atp_call_audit_decision(ngx_atp_call_t *call, ngx_flag_t approved)
{
    if (ngx_atp_auditing()) {
        (void) ngx_atp_call_audit(call, "approval",
                                  ",'outcome':%q,'by':{'agent':%Q}",
                                  approved ? "approved" : "refused",
                                  &call->agent->turn->root->terms->name);
    }
}


void
ngx_atp_call_audit_result(ngx_atp_call_t *call, const char *outcome)
{
    if (ngx_atp_auditing()) {
        (void) ngx_atp_call_audit(call, "tool_result", ",'outcome':%q",
                                  outcome);
    }
}


static ngx_int_t
ngx_atp_call_audit(ngx_atp_call_t *call, const char *kind, const char *fmt, ...)
{
    va_list          args;
    ngx_int_t        rc;
    ngx_pool_t      *pool;
    ngx_atp_buf_t    members;
    ngx_atp_turn_t  *turn;

    turn = call->agent->turn;

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        ngx_atp_turn_break(turn);
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&members, pool, NGX_ATP_MAX_AUDIT_LINE);

    ngx_atp_json_write(&members, ",'chat_id':%Q,'turn_id':%Q,'cron_id':%Q,"
                       "'agent':%Q,'call_id':%Q,'source':%Q,'tool':%Q",
                       &turn->caller.chat_id, ngx_atp_id_str(&turn->id),
                       ngx_atp_json_string(turn->terms.occurrence, "cron_id"),
                       &call->agent->terms->name, ngx_atp_id_str(&call->id),
                       ngx_atp_json_string(call->target, "source"),
                       ngx_atp_json_text(call->target, "title"));

    va_start(args, fmt);
    ngx_atp_json_vwrite(&members, fmt, args);
    va_end(args);

    rc = NGX_OK;

    if (ngx_strcmp(kind, "tool_result") != 0) {
        rc = ngx_atp_call_audit_arguments(&members, ngx_atp_call_args(call),
                                          ngx_atp_main_conf->audit_arguments);
    }

    if (rc == NGX_OK && !members.failed) {
        rc = ngx_atp_audit(&turn->terms.grant.user, kind, "%V", &members.str);

    } else {
        ngx_atp_turn_break(turn);
        rc = NGX_ERROR;
    }

    ngx_destroy_pool(pool);

    return rc;
}


static ngx_int_t
ngx_atp_call_audit_arguments(ngx_atp_buf_t *out,
    const ngx_atp_json_t *arguments, ngx_flag_t in_full)
{
    u_char         digest[NGX_ATP_SHA256_LEN], hex[2 * NGX_ATP_SHA256_LEN + 1];
    ngx_atp_buf_t  text;

    ngx_atp_buf_init(&text, out->pool, NGX_ATP_MAX_AUDIT_LINE);

    /* a number beyond binary64 has no canonical form */

    if (ngx_atp_canonical_write(&text, arguments) != NGX_OK) {
        ngx_atp_buf_reset(&text);
        ngx_atp_json_write(&text, "%J", arguments);
    }

    if (text.failed || ngx_atp_sha256(digest, &text.str) != NGX_OK) {
        return NGX_ERROR;
    }

    *ngx_hex_dump(hex, digest, NGX_ATP_SHA256_LEN) = '\0';

    ngx_atp_json_write(out, ",'arguments_sha256':'%s'", (char *) hex);

    if (in_full) {
        ngx_atp_json_write(out, ",'arguments':%J", arguments);
    }

    return NGX_OK;
}
