
#include "net/credentials/ngx_atp_renewal.h"
#include "codec/time/ngx_atp_time.h"


static void ngx_atp_credentials_cleanup(void *data);
static ngx_int_t ngx_atp_credentials_refresh(
    ngx_atp_credentials_t *credentials);
static ngx_int_t ngx_atp_credentials_copy(ngx_str_t *copy,
    const ngx_str_t *text);


ngx_int_t
ngx_atp_credentials_init(ngx_atp_credentials_t *credentials, ngx_pool_t *pool)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_credentials_cleanup;
    cln->data = credentials;

    ngx_queue_init(&credentials->waiting);

    return NGX_OK;
}


static void
ngx_atp_credentials_cleanup(void *data)
{
    ngx_atp_credentials_t  *credentials = data;

    ngx_uint_t  i;

    ngx_atp_event_cancel(&credentials->timer);

    if (credentials->renewal) {
        ngx_destroy_pool(credentials->renewal);
    }

    ngx_free(credentials->keys.id.data);
    ngx_free(credentials->keys.secret.data);

    for (i = 0; i < NGX_ATP_RECENT_TOKENS; i++) {
        ngx_free(credentials->recent[i].data);
    }
}


ngx_int_t
ngx_atp_credentials_get(ngx_atp_credentials_t *credentials,
    ngx_atp_credentials_use_t *use, ngx_event_t *ready)
{
    ngx_flag_t  failed;

    if (ngx_atp_credentials_refresh(credentials) != NGX_OK) {
        ngx_atp_renewal_fail(credentials, 1, "out of memory");
        return NGX_ERROR;
    }

    failed = use->waiting && use->failures != credentials->failures;
    use->waiting = 0;

    if (credentials->ask == NULL) {
        use->version = credentials->version;
        return NGX_OK;
    }

    if (ngx_atp_now() < credentials->expires_at
        && !(use->refused && use->version == credentials->version))
    {
        if (ngx_atp_now() >= credentials->renew_at) {
            ngx_atp_renewal_schedule(credentials);
        }

        use->version = credentials->version;
        return NGX_OK;
    }

    if (failed) {
        return NGX_ERROR;
    }

    use->waiting = 1;
    use->failures = credentials->failures;

    ngx_post_event(ready, &credentials->waiting);
    ngx_atp_renewal_schedule(credentials);

    return NGX_AGAIN;
}


static ngx_int_t
ngx_atp_credentials_refresh(ngx_atp_credentials_t *credentials)
{
    u_char  *before;

    if (credentials->ask || credentials->key_file == NULL) {
        return NGX_OK;
    }

    before = credentials->key_file->text.data;

    ngx_atp_watched_file_refresh(credentials->key_file);

    return credentials->key_file->text.data == before
           ? NGX_OK : credentials->read(credentials);
}


ngx_flag_t
ngx_atp_credentials_refused(ngx_atp_credentials_t *credentials,
    ngx_atp_credentials_use_t *use)
{
    if (use->refused || ngx_atp_credentials_refresh(credentials) != NGX_OK) {
        return 0;
    }

    use->refused = 1;

    if (use->version != credentials->version) {
        return 1;
    }

    /* a server that refuses every token must not flood the issuer */

    if (credentials->ask == NULL || ngx_atp_now() < credentials->trusted_until)
    {
        return 0;
    }

    /* other servers may still take the token, so it stays until then */

    credentials->refused = 1;
    ngx_atp_renewal_schedule(credentials);

    return 1;
}


ngx_int_t
ngx_atp_credentials_set(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys)
{
    ngx_str_t           *recent;
    ngx_atp_aws_keys_t   copy = { 0 };

    if (ngx_atp_credentials_copy(&copy.id, &keys->id) != NGX_OK
        || ngx_atp_credentials_copy(&copy.secret, &keys->secret) != NGX_OK
        || ngx_atp_credentials_copy(&copy.token, &keys->token) != NGX_OK)
    {
        ngx_free(copy.id.data);
        ngx_free(copy.secret.data);
        return NGX_ERROR;
    }

    recent = credentials->recent;

    ngx_free(credentials->keys.id.data);
    ngx_free(credentials->keys.secret.data);
    ngx_free(recent[NGX_ATP_RECENT_TOKENS - 1].data);

    ngx_memmove(&recent[1], &recent[0],
                (NGX_ATP_RECENT_TOKENS - 1) * sizeof(ngx_str_t));

    recent[0] = copy.token;

    credentials->keys = copy;
    credentials->version++;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_credentials_copy(ngx_str_t *copy, const ngx_str_t *text)
{
    copy->data = ngx_alloc(text->len + 1, ngx_cycle->log);
    if (copy->data == NULL) {
        return NGX_ERROR;
    }

    copy->len = text->len;

    if (text->len) {
        ngx_memcpy(copy->data, text->data, text->len);
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_credentials_read_key(ngx_atp_credentials_t *credentials)
{
    ngx_atp_aws_keys_t  keys = { .token = credentials->key_file->text };

    return ngx_atp_credentials_set(credentials, &keys);
}
