
#include "tool/oauth/ngx_atp_challenge.h"


static u_char *ngx_atp_challenge_skip(u_char *p, u_char *last,
    const char *set);
static u_char *ngx_atp_challenge_value(u_char *p, u_char *last,
    ngx_atp_challenge_value_t *value);
static ngx_flag_t ngx_atp_scope_next(ngx_str_t *rest, ngx_str_t *scope);
static ngx_flag_t ngx_atp_scope_listed(ngx_str_t list, const ngx_str_t *scope);


#define ngx_atp_challenge_among(c, set)  ((c) && ngx_strchr(set, c))


/* RFC 9110, 11.6.1: a word that no "=" follows begins the next scheme */

void
ngx_atp_challenge_read(ngx_atp_challenge_t *challenge, const ngx_str_t *header)
{
    u_char                     *p, *last;
    ngx_str_t                   word;
    ngx_flag_t                  bearer;
    ngx_atp_challenge_value_t   value;

    ngx_memzero(challenge, sizeof(ngx_atp_challenge_t));

    if (header->len == 0) {
        return;
    }

    bearer = 0;

    p = header->data;
    last = p + header->len;

    while ((p = ngx_atp_challenge_skip(p, last, " \t,")) < last) {
        word.data = p;

        while (p < last && !ngx_atp_challenge_among(*p, " \t,=")) {
            p++;
        }

        word.len = p - word.data;

        p = ngx_atp_challenge_skip(p, last, " \t");

        if (p == last || *p != '=') {
            bearer = ngx_atp_text_among(&word, "bearer");
            continue;
        }

        p = ngx_atp_challenge_skip(p + 1, last, " \t");
        p = ngx_atp_challenge_value(p, last, &value);

        if (!bearer) {
            continue;
        }

        if (ngx_atp_text_among(&word, "scope")) {
            challenge->scope = value;

        } else if (ngx_atp_text_among(&word, "resource_metadata")) {
            challenge->metadata = value;

        } else if (ngx_atp_text_among(&word, "error")) {
            challenge->step_up = ngx_atp_text_is(ngx_atp_challenge_str(&value),
                                                 "insufficient_scope");
        }
    }
}


static u_char *
ngx_atp_challenge_skip(u_char *p, u_char *last, const char *set)
{
    while (p < last && ngx_atp_challenge_among(*p, set)) {
        p++;
    }

    return p;
}


static u_char *
ngx_atp_challenge_value(u_char *p, u_char *last,
    ngx_atp_challenge_value_t *value)
{
    size_t      len;
    ngx_flag_t  quoted;

    quoted = (p < last && *p == '"');
    len = 0;

    for (p += quoted; p < last; p++) {

        if (ngx_atp_challenge_among(*p, quoted ? "\"" : " \t,")) {
            p++;
            break;
        }

        if (quoted && *p == '\\' && p + 1 < last) {
            p++;
        }

        if (len < sizeof(value->data)) {
            value->data[len] = *p;
        }

        len++;
    }

    value->len = len <= sizeof(value->data) ? len : 0;

    return p;
}


void
ngx_atp_scope_add(ngx_atp_buf_t *all, const ngx_str_t *scopes)
{
    ngx_str_t  rest, scope;

    rest = *scopes;

    while (!all->failed && ngx_atp_scope_next(&rest, &scope)) {

        if (ngx_atp_scope_listed(all->str, &scope)) {
            continue;
        }

        if (all->str.len) {
            ngx_atp_buf_append(all, " ", 1);
        }

        ngx_atp_buf_add(all, &scope);
    }
}


static ngx_flag_t
ngx_atp_scope_next(ngx_str_t *rest, ngx_str_t *scope)
{
    while (rest->len && rest->data[0] == ' ') {
        rest->data++;
        rest->len--;
    }

    scope->data = rest->data;
    scope->len = 0;

    while (rest->len && rest->data[0] != ' ') {
        rest->data++;
        rest->len--;
        scope->len++;
    }

    return scope->len != 0;
}


static ngx_flag_t
ngx_atp_scope_listed(ngx_str_t list, const ngx_str_t *scope)
{
    ngx_str_t  other;

    while (ngx_atp_scope_next(&list, &other)) {
        if (ngx_atp_text_equal(&other, scope)) {
            return 1;
        }
    }

    return 0;
}
