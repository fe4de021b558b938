
#include "turn/admission/ngx_atp_user_token.h"
#include "net/credentials/ngx_atp_token_request.h"


#define NGX_ATP_MAX_USER_TOKEN  (32 * 1024)


static ngx_flag_t ngx_atp_user_token_wanted(const ngx_atp_terms_t *terms);
static ngx_str_t *ngx_atp_user_token_owner(const ngx_atp_terms_t *terms,
    const ngx_atp_id_t *turn, ngx_pool_t *pool);


ngx_int_t
ngx_atp_user_token_seal(ngx_atp_terms_t *terms, const ngx_atp_id_t *turn,
    const ngx_str_t *value, ngx_pool_t *pool)
{
    ngx_str_t  token, *owner;

    static ngx_str_t  scheme = ngx_string("Bearer");

    token = *value;

    if (token.len >= scheme.len
        && ngx_strncasecmp(token.data, scheme.data, scheme.len) == 0
        && (token.len == scheme.len || token.data[scheme.len] == ' '))
    {
        token.data += scheme.len;
        token.len -= scheme.len;
    }

    ngx_atp_text_trim(&token);

    if (token.len > NGX_ATP_MAX_USER_TOKEN
        || !ngx_atp_token_valid(&token)
        || !ngx_atp_user_token_wanted(terms))
    {
        return NGX_OK;
    }

    owner = ngx_atp_user_token_owner(terms, turn, pool);
    if (owner == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_keyring_seal(ngx_atp_main_conf->keyring, pool, owner, &token,
                                &terms->sealed_token);
}


static ngx_flag_t
ngx_atp_user_token_wanted(const ngx_atp_terms_t *terms)
{
    ngx_str_t         *name;
    ngx_uint_t         i, j;
    ngx_atp_source_t  *source;

    for (i = 0; i < terms->nagents; i++) {
        name = terms->agents[i].sources.elts;

        for (j = 0; j < terms->agents[i].sources.nelts; j++) {
            source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources,
                                            &name[j]);

            if (source && source->endpoint.takes_user_token) {
                return 1;
            }
        }
    }

    return 0;
}


ngx_int_t
ngx_atp_user_token_open(const ngx_atp_terms_t *terms, const ngx_atp_id_t *turn,
    ngx_str_t *token, ngx_pool_t *pool)
{
    ngx_int_t   rc;
    ngx_str_t   plain, *owner;

    if (terms->sealed_token.len == 0 || ngx_atp_main_conf->keyring == NULL) {
        return NGX_OK;
    }

    owner = ngx_atp_user_token_owner(terms, turn, pool);
    if (owner == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_atp_keyring_open(ngx_atp_main_conf->keyring, pool, owner,
                              &terms->sealed_token, &plain);

    if (rc == NGX_OK) {
        *token = plain;
    }

    if (rc == NGX_DECLINED) {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, 0,
                      "atp: no secret in atp_secret_file opens the user's "
                      "token in %V; it is not sent", ngx_atp_id_str(turn));
        return NGX_OK;
    }

    return rc;
}


static ngx_str_t *
ngx_atp_user_token_owner(const ngx_atp_terms_t *terms, const ngx_atp_id_t *turn,
    ngx_pool_t *pool)
{
    return ngx_atp_json_format(pool, "token %V %V",
                               ngx_atp_id_str(&terms->grant.user.id),
                               ngx_atp_id_str(turn));
}
