
#include "team/ngx_atp_chat_sessions.h"
#include "store/chat/ngx_atp_outbox.h"
#include "team/ngx_atp_settings.h"
#include "tool/ngx_atp_link_token.h"
#include "tool/ngx_atp_session_end.h"


/* it includes the wait for a connection, behind a whole workspace's chats */
#define NGX_ATP_CHAT_SESSION_TIMEOUT  30000


typedef struct {
    ngx_atp_id_t             user;
    ngx_atp_id_t             chat;
    ngx_atp_caller_t         caller;
    ngx_atp_link_t           link;
    ngx_atp_oauth_access_t  *access;
} ngx_atp_chat_session_t;


static ngx_int_t ngx_atp_chat_sessions_end(const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_json_t *sessions);
static ngx_int_t ngx_atp_chat_session_copy(ngx_atp_op_t *op,
    const ngx_str_t *saved, const ngx_str_t *caller);
static void ngx_atp_chat_session_send(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_chat_session_get_token(
    ngx_atp_chat_session_t *session);
static void ngx_atp_chat_session_got_token(ngx_atp_oauth_access_t *access);
static void ngx_atp_chat_session_cleanup(void *data);


void
ngx_atp_chat_sessions_init_worker(void)
{
    ngx_atp_outbox_end_sessions = ngx_atp_chat_sessions_end;
}


static ngx_int_t
ngx_atp_chat_sessions_end(const ngx_atp_id_t *user, const ngx_atp_id_t *chat,
    const ngx_atp_json_t *sessions)
{
    ngx_atp_op_t            *op;
    ngx_atp_json_t          *saved;
    ngx_atp_source_t        *source;
    ngx_atp_chat_session_t  *session;

    if (ngx_atp_session_end_crowded()) {
        return NGX_AGAIN;
    }

    ngx_atp_json_each(saved, sessions) {
        source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                        &saved->key);
        if (source == NULL) {
            continue;
        }

        op = ngx_atp_op_detached(ngx_atp_chat_session_send,
                                 sizeof(ngx_atp_chat_session_t));
        if (op == NULL) {
            return NGX_AGAIN;
        }

        session = op->data;
        session->user = *user;
        session->chat = *chat;
        session->link.source = source;

        if (ngx_atp_chat_session_copy(op, &saved->text,
                          ngx_atp_json_text(sessions, NGX_ATP_SESSION_CALLER))
            != NGX_OK)
        {
            ngx_destroy_pool(op->pool);
            return NGX_AGAIN;
        }

        if (source->settings) {
            ngx_atp_settings_read(op, user, source);

        } else {
            ngx_atp_chat_session_send(op);
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_chat_session_copy(ngx_atp_op_t *op, const ngx_str_t *saved,
    const ngx_str_t *caller)
{
    ngx_atp_json_t          *who;
    ngx_atp_chat_session_t  *session;

    session = op->data;
    who = caller->len ? ngx_atp_json_parse(op->pool, caller, 0, NULL) : NULL;

    session->caller.user = *ngx_atp_json_text(who, "user");
    session->caller.groups = *ngx_atp_json_text(who, "groups");
    session->caller.user_id = *ngx_atp_id_str(&session->user);
    session->caller.chat_id = *ngx_atp_id_str(&session->chat);

    session->link.pool = op->pool;
    session->link.log = op->pool->log;
    session->link.caller = &session->caller;

    return ngx_atp_text_copy(op->pool, &session->link.session, saved);
}


static void
ngx_atp_chat_session_send(ngx_atp_op_t *op)
{
    ngx_atp_chat_session_t  *session = op->data;

    /* without the settings, the server may still take it */

    if (session->link.source->settings && op->status == NGX_ATP_STORE_OK) {
        (void) ngx_atp_settings_open(op, &session->user, session->link.source,
                                     op->pool, &session->link.values);
    }

    if (session->link.source->oauth
        && ngx_atp_chat_session_get_token(session) == NGX_OK)
    {
        return;
    }

    ngx_atp_session_end(&session->link, NGX_ATP_CHAT_SESSION_TIMEOUT);

    ngx_destroy_pool(op->pool);
}


static ngx_int_t
ngx_atp_chat_session_get_token(ngx_atp_chat_session_t *session)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(session->link.pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_chat_session_cleanup;
    cln->data = session;

    session->access = ngx_atp_oauth_access_start(session->link.source->oauth,
                                                 &session->caller.user_id,
                                                 ngx_atp_chat_session_got_token,
                                                 session);

    return session->access ? NGX_OK : NGX_ERROR;
}


static void
ngx_atp_chat_session_got_token(ngx_atp_oauth_access_t *access)
{
    ngx_atp_chat_session_t  *session = access->data;

    (void) ngx_atp_link_set_token(&session->link, &access->connection);

    ngx_atp_session_end(&session->link, NGX_ATP_CHAT_SESSION_TIMEOUT);

    ngx_destroy_pool(session->link.pool);
}


static void
ngx_atp_chat_session_cleanup(void *data)
{
    ngx_atp_chat_session_t  *session = data;

    ngx_atp_oauth_access_close(session->access);
}
