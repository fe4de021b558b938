
#include "tool/ngx_atp_link_token.h"


static ngx_int_t ngx_atp_link_remember(ngx_atp_link_t *link,
    const ngx_str_t *token);


ngx_int_t
ngx_atp_link_set_token(ngx_atp_link_t *link,
    const ngx_atp_oauth_connection_t *connection)
{
    link->connected = connection->connected;

    if (ngx_atp_text_equal(&link->token, &connection->access_token)) {
        return NGX_OK;
    }

    ngx_str_null(&link->token);

    if (connection->access_token.len == 0) {
        return NGX_OK;
    }

    /* a server that is its own issuer knows the refresh token too */

    if (ngx_atp_link_remember(link, &connection->refresh_token) != NGX_OK
        || ngx_atp_link_remember(link, &connection->access_token) != NGX_OK)
    {
        return NGX_ERROR;
    }

    link->token = link->tokens->first->text;

    return NGX_OK;
}


/* makes a new array, by which a call that is under way sees the change */

static ngx_int_t
ngx_atp_link_remember(ngx_atp_link_t *link, const ngx_str_t *token)
{
    ngx_atp_json_t  *array, *item;

    array = ngx_pcalloc(link->pool, sizeof(ngx_atp_json_t));
    item = ngx_pcalloc(link->pool, sizeof(ngx_atp_json_t));

    if (array == NULL
        || item == NULL
        || ngx_atp_text_copy(link->pool, &item->text, token) != NGX_OK)
    {
        return NGX_ERROR;
    }

    item->type = NGX_ATP_JSON_STRING;
    item->next = ngx_atp_json_first(link->tokens);

    array->type = NGX_ATP_JSON_ARRAY;
    array->first = item;
    array->count = link->tokens ? link->tokens->count + 1 : 1;

    link->tokens = array;

    return NGX_OK;
}


ngx_flag_t
ngx_atp_link_set_challenge(ngx_atp_link_t *link, const ngx_str_t *header)
{
    if (link->challenge == NULL) {
        link->challenge = ngx_palloc(link->pool, sizeof(ngx_atp_challenge_t));
        if (link->challenge == NULL) {
            return 0;
        }
    }

    ngx_atp_challenge_read(link->challenge, header);

    return link->challenge->step_up;
}
