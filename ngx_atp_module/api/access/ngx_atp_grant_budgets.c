
#include "api/access/ngx_atp_grant_budgets.h"
#include "store/ngx_atp_limits.h"
#include "turn/ngx_atp_terms.h"


#define NGX_ATP_MAX_BUDGET_KEY  1024


static ngx_int_t ngx_atp_grant_write_budget(const ngx_atp_budget_scope_t *scope,
    ngx_atp_buf_t *out, ngx_atp_budget_conf_t *budget,
    const ngx_atp_json_t *seen);
static ngx_flag_t ngx_atp_grant_by_name(const ngx_atp_location_t *location,
    const ngx_atp_budget_conf_t *budget);
static ngx_int_t ngx_atp_grant_write_limit(const ngx_atp_budget_scope_t *scope,
    ngx_atp_buf_t *out, ngx_http_complex_value_t *value, ngx_flag_t dollars,
    const ngx_atp_json_t *seen);
static ngx_int_t ngx_atp_grant_evaluate(const ngx_atp_budget_scope_t *scope,
    ngx_http_complex_value_t *value, ngx_str_t *text);
static u_char *ngx_atp_grant_variable_name(u_char *p, u_char *last,
    ngx_str_t *name);
static ngx_int_t ngx_atp_grant_add_variable(ngx_atp_buf_t *out,
    const ngx_atp_user_t *user, const ngx_str_t *name);


ngx_int_t
ngx_atp_grant_budgets(const ngx_atp_budget_scope_t *scope,
    ngx_atp_json_t **budgets)
{
    ngx_int_t               rc;
    ngx_uint_t              i;
    ngx_atp_buf_t           out;
    ngx_atp_json_t         *seen;
    ngx_atp_budget_conf_t  *budget;

    ngx_atp_buf_init(&out, scope->pool, NGX_ATP_MAX_GRANT);
    ngx_atp_json_write(&out, "[");

    for (i = 0; i < ngx_atp_count(scope->location->budgets); i++) {
        budget = (ngx_atp_budget_conf_t *) scope->location->budgets->elts + i;
        seen = ngx_atp_json_find_item(scope->seen, "name", &budget->name);

        if (!ngx_atp_user_in(scope->user, budget->groups)
            && !(seen && scope->keep_seen))
        {
            continue;
        }

        rc = ngx_atp_grant_write_budget(scope, &out, budget, seen);

        if (rc == NGX_DECLINED) {
            ngx_log_error(NGX_LOG_ERR, scope->pool->log, 0,
                          "atp: the key or a limit of budget \"%V\" is empty "
                          "or malformed for this user, who cannot send",
                          &budget->name);
        }

        if (rc != NGX_OK) {
            return rc;
        }
    }

    ngx_atp_json_write(&out, "]");

    if (out.failed) {
        return NGX_ERROR;
    }

    *budgets = ngx_atp_json_parse(scope->pool, &out.str, NGX_ATP_JSON_STORED,
                                  NULL);

    return *budgets ? NGX_OK : NGX_ERROR;
}


static ngx_int_t
ngx_atp_grant_write_budget(const ngx_atp_budget_scope_t *scope,
    ngx_atp_buf_t *out, ngx_atp_budget_conf_t *budget,
    const ngx_atp_json_t *seen)
{
    ngx_int_t  rc;
    ngx_str_t  key;

    rc = ngx_atp_grant_evaluate(scope, budget->key, &key);

    if (rc == NGX_ERROR) {
        return NGX_ERROR;
    }

    if (rc == NGX_DECLINED) {
        key = *ngx_atp_json_text(seen, "key");
    }

    if (key.len > NGX_ATP_MAX_BUDGET_KEY || !ngx_atp_text_valid(&key)
        || ngx_atp_text_blank(&key))
    {
        return NGX_DECLINED;
    }

    ngx_atp_json_write(out, "%,{'name':%Q,'key':%Q", &budget->name, &key);

    if (ngx_atp_grant_by_name(scope->location, budget)) {
        ngx_atp_json_write(out, ",'owner':%Q",
                           ngx_atp_id_str(&scope->user->id));
    }

    rc = ngx_atp_grant_write_limit(scope, out, budget->tokens, 0, seen);

    if (rc == NGX_OK) {
        rc = ngx_atp_grant_write_limit(scope, out, budget->cost, 1, seen);
    }

    ngx_atp_json_write(out, "}");

    return rc;
}


/* whether the key has $atp_user, or is what "atp_user" takes the name from */

static ngx_flag_t
ngx_atp_grant_by_name(const ngx_atp_location_t *location,
    const ngx_atp_budget_conf_t *budget)
{
    u_char     *p, *last;
    ngx_str_t   name;

    p = budget->key->value.data;
    last = p + budget->key->value.len;

    while ((p = ngx_strlchr(p, last, '$'))) {
        p = ngx_atp_grant_variable_name(p + 1, last, &name);

        if (ngx_atp_text_is(&name, "atp_user")) {
            return 1;
        }
    }

    return location->user && location->user->lengths
           && ngx_atp_text_equal(&location->user->value, &budget->key->value);
}


ngx_int_t
ngx_atp_grant_name_place(const ngx_atp_location_t *location,
    const ngx_str_t *budget, ngx_atp_name_place_t *place)
{
    u_char                 *p, *last, *dollar;
    ngx_str_t               name;
    ngx_uint_t              i;
    ngx_atp_budget_conf_t  *conf;

    for (i = 0; /* void */ ; i++) {

        if (i == ngx_atp_count(location->budgets)) {
            return NGX_DECLINED;
        }

        conf = (ngx_atp_budget_conf_t *) location->budgets->elts + i;

        if (ngx_atp_text_equal(&conf->name, budget)
            && ngx_atp_grant_by_name(location, conf))
        {
            break;
        }
    }

    ngx_memzero(place, sizeof(ngx_atp_name_place_t));

    p = conf->key->value.data;
    last = p + conf->key->value.len;

    while ((dollar = ngx_strlchr(p, last, '$'))) {
        place->before.data = p;
        place->before.len = dollar - p;

        p = ngx_atp_grant_variable_name(dollar + 1, last, &name);

        if (ngx_atp_text_is(&name, "atp_user")) {
            dollar = ngx_strlchr(p, last, '$');

            place->after.data = p;
            place->after.len = (dollar ? dollar : last) - p;
            place->open_end = (dollar != NULL);

            return NGX_OK;
        }

        place->open_start = 1;
    }

    /* the whole key is what "atp_user" takes the name from */

    ngx_memzero(place, sizeof(ngx_atp_name_place_t));

    return NGX_OK;
}


static ngx_int_t
ngx_atp_grant_write_limit(const ngx_atp_budget_scope_t *scope,
    ngx_atp_buf_t *out, ngx_http_complex_value_t *value, ngx_flag_t dollars,
    const ngx_atp_json_t *seen)
{
    int64_t      limit;
    ngx_str_t    text;
    const char  *member;

    if (value == NULL) {
        return NGX_OK;
    }

    member = dollars ? "cost" : "tokens";

    switch (ngx_atp_grant_evaluate(scope, value, &text)) {

    case NGX_OK:
        limit = dollars ? ngx_atofp(text.data, text.len, 9)
                        : ngx_atoof(text.data, text.len);
        break;

    case NGX_DECLINED:
        limit = ngx_atp_json_integer(seen, member, NGX_ERROR);
        break;

    default:
        return NGX_ERROR;
    }

    if (limit == NGX_ERROR) {
        return NGX_DECLINED;
    }

    ngx_atp_json_write(out, ",%q:%L", member,
                       ngx_min(limit, NGX_ATP_MAX_COUNTER));

    return NGX_OK;
}


/* NGX_DECLINED: it needs a request, and there is none */

static ngx_int_t
ngx_atp_grant_evaluate(const ngx_atp_budget_scope_t *scope,
    ngx_http_complex_value_t *value, ngx_str_t *text)
{
    u_char         *p, *last;
    ngx_str_t       name;
    ngx_atp_buf_t   out;

    if (scope->http) {
        return ngx_http_complex_value(scope->http, value, text);
    }

    ngx_atp_buf_init(&out, scope->pool, NGX_ATP_MAX_GRANT);

    p = value->value.data;
    last = p + value->value.len;

    while (p < last) {

        if (*p != '$') {
            ngx_atp_buf_append(&out, p++, 1);
            continue;
        }

        p = ngx_atp_grant_variable_name(p + 1, last, &name);

        if (ngx_atp_grant_add_variable(&out, scope->user, &name) != NGX_OK) {
            return NGX_DECLINED;
        }
    }

    *text = out.str;

    return out.failed ? NGX_ERROR : NGX_OK;
}


/* reads "name" or "{name}", which nginx has checked, and returns its end */

static u_char *
ngx_atp_grant_variable_name(u_char *p, u_char *last, ngx_str_t *name)
{
    ngx_flag_t  braces;

    braces = (p < last && *p == '{');
    name->data = p + braces;

    for (p = name->data; p < last && (isalnum(*p) || *p == '_'); p++) {
        /* void */
    }

    name->len = p - name->data;

    return p + braces;
}


static ngx_int_t
ngx_atp_grant_add_variable(ngx_atp_buf_t *out, const ngx_atp_user_t *user,
    const ngx_str_t *name)
{
    if (ngx_atp_text_is(name, "atp_user")) {
        ngx_atp_buf_add(out, &user->name);

    } else if (ngx_atp_text_is(name, "atp_groups")) {
        ngx_atp_buf_add(out, &user->groups);

    } else if (ngx_atp_text_is(name, "atp_project_id")) {
        ngx_atp_buf_add(out, ngx_atp_id_str(&user->id));

    } else {
        return NGX_DECLINED;
    }

    return NGX_OK;
}
