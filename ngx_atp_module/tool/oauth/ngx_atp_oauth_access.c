
#include "tool/oauth/ngx_atp_oauth_access.h"
#include "codec/time/ngx_atp_time.h"
#include "store/oauth/ngx_atp_connections.h"
#include "tool/oauth/ngx_atp_oauth_refresh.h"


#define NGX_ATP_ACCESS_FIRST_PAUSE  20
#define NGX_ATP_ACCESS_MAX_PAUSE    250

/* enough for a refresh that dies with its worker, and for the next */
#define NGX_ATP_ACCESS_TIME         (2 * NGX_ATP_OAUTH_REFRESH_TIME)


static void ngx_atp_oauth_access_read(ngx_event_t *ev);
static void ngx_atp_oauth_access_found(ngx_atp_op_t *op);
static ngx_flag_t ngx_atp_oauth_access_stale(ngx_atp_oauth_access_t *access);
static void ngx_atp_oauth_access_wait(ngx_atp_oauth_access_t *access,
    const char *failure);
static void ngx_atp_oauth_access_fail(ngx_atp_oauth_access_t *access,
    const char *failure);


#define ngx_atp_oauth_access_refused(access)                                  \
    ngx_atp_text_equal(&(access)->refused, &(access)->connection.access_token)


ngx_atp_oauth_access_t *
ngx_atp_oauth_access_start(ngx_atp_oauth_t *oauth, const ngx_str_t *user_id,
    ngx_atp_oauth_access_pt handler, void *data)
{
    ngx_pool_t              *pool;
    ngx_atp_oauth_access_t  *access;

    pool = ngx_create_pool(4096, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    access = ngx_pcalloc(pool, sizeof(ngx_atp_oauth_access_t));

    if (access) {
        access->op = ngx_atp_op_create(pool, ngx_atp_oauth_access_found,
                                       access);
    }

    if (access == NULL
        || access->op == NULL
        || ngx_atp_id_parse(&access->user, "prj_", user_id) != NGX_OK)
    {
        ngx_destroy_pool(pool);
        return NULL;
    }

    access->handler = handler;
    access->data = data;
    access->pool = pool;
    access->oauth = oauth;
    access->pause = NGX_ATP_ACCESS_FIRST_PAUSE;
    access->started = ngx_current_msec;

    ngx_atp_event_init(&access->timer, ngx_atp_oauth_access_read, access);
    ngx_atp_oauth_access_read(&access->timer);

    return access;
}


static void
ngx_atp_oauth_access_read(ngx_event_t *ev)
{
    ngx_atp_oauth_access_t  *access = ev->data;

    ngx_atp_connection_read(access->op, &access->user, &access->oauth->source);
}


static void
ngx_atp_oauth_access_found(ngx_atp_op_t *op)
{
    ngx_str_t                sealed, refresher;
    ngx_flag_t               first;
    ngx_atp_oauth_access_t  *access;

    static const char  not_refreshed[] = "its issuer has not refreshed the "
                                         "user's token";

    access = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_oauth_access_wait(access, "Redis is unavailable");
        return;
    }

    sealed = ngx_atp_op_text(op, NGX_ATP_CONNECTION_TEXT);
    refresher = ngx_atp_op_text(op, NGX_ATP_CONNECTION_REFRESH);
    first = (access->stale.len == 0);

    if (first || !ngx_atp_text_equal(&sealed, &access->stale)) {

        /* what has replaced a stale connection is taken, however short-lived */

        if (ngx_atp_oauth_connection_open(&access->connection, access->pool,
                                          access->oauth, &access->user, &sealed)
            != NGX_OK
            || !first
            || !ngx_atp_oauth_access_stale(access))
        {
            access->handler(access);
            return;
        }

        if (ngx_atp_text_copy(access->pool, &access->stale, &sealed) != NGX_OK)
        {
            ngx_atp_oauth_access_fail(access, "out of memory");
            return;
        }

    } else if (ngx_atp_text_is(&refresher, "failed")) {
        ngx_atp_oauth_access_fail(access, not_refreshed);
        return;
    }

    if (refresher.len == 0) {
        ngx_atp_oauth_refresh(access->oauth, &access->user, &sealed);
    }

    ngx_atp_oauth_access_wait(access, not_refreshed);
}


/* without a refresh token, a token is used until the server refuses it */

static ngx_flag_t
ngx_atp_oauth_access_stale(ngx_atp_oauth_access_t *access)
{
    ngx_atp_oauth_connection_t  *connection = &access->connection;

    if (access->as_it_is) {
        return 0;
    }

    return ngx_atp_oauth_access_refused(access)
           || (connection->refresh_token.len
               && connection->expires
               && connection->renew <= ngx_atp_now());
}


static void
ngx_atp_oauth_access_wait(ngx_atp_oauth_access_t *access, const char *failure)
{
    if (ngx_current_msec - access->started > NGX_ATP_ACCESS_TIME) {
        ngx_atp_oauth_access_fail(access, failure);
        return;
    }

    ngx_add_timer(&access->timer, access->pause);

    access->pause = ngx_min(2 * access->pause, NGX_ATP_ACCESS_MAX_PAUSE);
}


/* a token that was only due to be renewed still serves */

static void
ngx_atp_oauth_access_fail(ngx_atp_oauth_access_t *access, const char *failure)
{
    if (access->connection.expires <= ngx_atp_now()
        || ngx_atp_oauth_access_refused(access))
    {
        access->failure = failure;
    }

    access->handler(access);
}


void
ngx_atp_oauth_access_close(ngx_atp_oauth_access_t *access)
{
    if (access) {
        ngx_atp_event_cancel(&access->timer);
        ngx_destroy_pool(access->pool);
    }
}
