
#include "team/ngx_atp_settings.h"
#include "store/ngx_atp_users.h"


#define NGX_ATP_MAX_SETTINGS  (256 * 1024)
#define NGX_ATP_MAX_SETTING   8192


static ngx_str_t *ngx_atp_settings_owner(ngx_pool_t *pool,
    const ngx_atp_id_t *user, const ngx_atp_source_t *source);
static ngx_flag_t ngx_atp_settings_fit(const ngx_str_t *value);


static ngx_str_t *
ngx_atp_settings_owner(ngx_pool_t *pool, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source)
{
    return ngx_atp_json_format(pool, "%V %V", ngx_atp_id_str(user),
                               &source->name);
}


void
ngx_atp_settings_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source)
{
    ngx_atp_document_read(op, user, NGX_ATP_SETTINGS, &source->name);
}


ngx_int_t
ngx_atp_settings_open(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source, ngx_pool_t *pool, ngx_atp_json_t **values)
{
    ngx_int_t   rc;
    ngx_str_t  *owner, sealed, plain;

    *values = NULL;

    sealed = ngx_atp_op_text(op, 0);

    if (sealed.len == 0) {
        return NGX_OK;
    }

    owner = ngx_atp_settings_owner(pool, user, source);
    if (owner == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_keyring_open(ngx_atp_main_conf->keyring, pool, owner, &sealed,
                              &plain);

    if (rc == NGX_DECLINED) {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, 0,
                      "atp: no secret in atp_secret_file opens the settings of "
                      "%V for \"%V\"; the user will be asked again",
                      ngx_atp_id_str(user), &source->name);
        return NGX_OK;
    }

    if (rc == NGX_OK) {
        *values = ngx_atp_json_parse(pool, &plain, NGX_ATP_JSON_STORED, NULL);
    }

    return *values ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_atp_settings_merge(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source, const ngx_atp_json_t *given)
{
    ngx_str_t                *owner, sealed;
    ngx_uint_t                i;
    ngx_atp_buf_t             plain;
    ngx_atp_json_t           *stored, *value;
    ngx_atp_user_setting_t   *settings;

    owner = ngx_atp_settings_owner(op->pool, user, source);

    if (owner == NULL
        || ngx_atp_settings_open(op, user, source, op->pool, &stored) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&plain, op->pool, NGX_ATP_MAX_SETTINGS);
    ngx_atp_json_write(&plain, "{");

    settings = source->settings->elts;

    for (i = 0; i < source->settings->nelts; i++) {
        value = ngx_atp_json_find(given, &settings[i].name);

        if (value && !ngx_atp_settings_fit(ngx_atp_json_text(value, NULL))) {
            return NGX_DECLINED;
        }

        if (value == NULL) {
            value = ngx_atp_json_find(stored, &settings[i].name);
        }

        if (ngx_atp_json_is(value, NGX_ATP_JSON_STRING)) {
            ngx_atp_json_write(&plain, "%,%Q:%J", &settings[i].name, value);
        }
    }

    ngx_atp_json_write(&plain, "}");

    if (plain.failed
        || ngx_atp_keyring_seal(ngx_atp_main_conf->keyring, op->pool, owner,
                                &plain.str, &sealed)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_document_write(op, user, NGX_ATP_SETTINGS, &source->name,
                           ngx_atp_op_value(op, 0), &sealed);

    return NGX_OK;
}


/* a setting may go in a header */

static ngx_flag_t
ngx_atp_settings_fit(const ngx_str_t *value)
{
    size_t  i;

    for (i = 0; i < value->len; i++) {
        if (value->data[i] < 0x20 || value->data[i] == 0x7f) {
            return 0;
        }
    }

    return value->len <= NGX_ATP_MAX_SETTING && !ngx_atp_text_blank(value);
}
