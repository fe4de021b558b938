
/*
 * What a location allows its callers, and what it adds to their messages.
 */


#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_location.h"
#include "conf/ngx_atp_conf_value.h"


static ngx_flag_t ngx_atp_origin_valid(ngx_str_t *origin);
static char *ngx_atp_budget_constants(ngx_conf_t *cf, ngx_str_t *tokens,
    ngx_str_t *cost);
static ngx_int_t ngx_atp_budget_compile(ngx_conf_t *cf, ngx_str_t *value,
    ngx_http_complex_value_t **compiled);
static ngx_atp_passage_t *ngx_atp_conf_passage(ngx_conf_t *cf,
    ngx_array_t **passages, ngx_uint_t file);
static char *ngx_atp_conf_mention(ngx_conf_t *cf, ngx_command_t *cmd,
    ngx_atp_loc_conf_t *conf, ngx_flag_t needs_prices);


char *
ngx_atp_conf_origins(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_str_t   *origin;
    ngx_uint_t   i;

    for (i = 1; i < cf->args->nelts; i++) {
        origin = ngx_atp_conf_arg(cf, i);

        /* browsers send it in lower case, and without the slash */

        ngx_strlow(origin->data, origin->data, origin->len);

        if (origin->len && origin->data[origin->len - 1] == '/') {
            origin->data[--origin->len] = '\0';
        }

        if (!ngx_atp_origin_valid(origin)) {
            return ngx_atp_conf_invalid(cf, origin, "SCHEME://HOST[:PORT], "
                                        "without a wildcard, a path or "
                                        "a default port");
        }
    }

    return ngx_atp_conf_lists(cf, 1, &location->origins);
}


static ngx_flag_t
ngx_atp_origin_valid(ngx_str_t *origin)
{
    char        *text, *host, *port;
    const char  *default_port;

    text = (char *) origin->data;
    host = ngx_strstr(text, "://");

    if (host == NULL || host == text) {
        return 0;
    }

    host += sizeof("://") - 1;

    if (*host == '\0'
        || host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]")])
    {
        return 0;
    }

    port = strrchr(host, ':');

    if (ngx_strncmp(text, "http:", 5) == 0) {
        default_port = ":80";

    } else if (ngx_strncmp(text, "https:", 6) == 0) {
        default_port = ":443";

    } else {
        return 1;
    }

    /* a browser leaves the default port out, so it would never match */

    return port == NULL || ngx_strcmp(port, default_port) != 0;
}


char *
ngx_atp_conf_allow(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_str_t  *what;

    what = ngx_atp_conf_arg(cf, 1);

    if (ngx_atp_text_is(what, "send")) {
        return ngx_atp_conf_lists(cf, 2, &location->allow_send);
    }

    if (ngx_atp_text_is(what, "define")) {
        return ngx_atp_conf_lists(cf, 2, &location->allow_define);
    }

    return ngx_atp_conf_invalid(cf, what, "\"send\" or \"define\"");
}


char *
ngx_atp_conf_budget(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_str_t               key, tokens, cost, groups;
    ngx_atp_budget_conf_t  *budget;
    ngx_atp_conf_param_t    params[] = {
        { "key", &key }, { "tokens", &tokens }, { "cost", &cost },
        { "groups", &groups }, { NULL, NULL }
    };

    if (ngx_atp_conf_params(cf, 2, params) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (key.data == NULL || (tokens.data == NULL && cost.data == NULL)) {
        return "must have \"key=\", and \"tokens=\" or \"cost=\"";
    }

    budget = ngx_atp_conf_push(cf, &location->budgets,
                               sizeof(ngx_atp_budget_conf_t));

    if (budget == NULL
        || ngx_atp_budget_constants(cf, &tokens, &cost) != NGX_CONF_OK
        || ngx_atp_budget_compile(cf, &key, &budget->key) != NGX_OK
        || ngx_atp_budget_compile(cf, &tokens, &budget->tokens) != NGX_OK
        || ngx_atp_budget_compile(cf, &cost, &budget->cost) != NGX_OK
        || ngx_atp_conf_list(cf, &groups, &budget->groups) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    budget->name = *ngx_atp_conf_arg(cf, 1);

    return ngx_atp_conf_mention(cf, cmd, conf, budget->cost != NULL);
}


static char *
ngx_atp_budget_constants(ngx_conf_t *cf, ngx_str_t *tokens, ngx_str_t *cost)
{
    int64_t    millionths;
    ngx_int_t  n;

    if (ngx_http_script_variables_count(tokens) == 0
        && ngx_atp_conf_number(cf, tokens, 0, &n) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    /* "$5" is checked as a constant: nginx would take it for a capture */

    if (ngx_http_script_variables_count(cost) == 0
        || (cost->data[0] == '$'
            && cost->data[1] >= '0' && cost->data[1] <= '9'))
    {
        return ngx_atp_conf_dollars(cf, cost, &millionths);
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_atp_budget_compile(ngx_conf_t *cf, ngx_str_t *value,
    ngx_http_complex_value_t **compiled)
{
    ngx_http_compile_complex_value_t  ccv;

    if (value->data == NULL) {
        return NGX_OK;
    }

    *compiled = ngx_palloc(cf->pool, sizeof(ngx_http_complex_value_t));
    if (*compiled == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(&ccv, sizeof(ngx_http_compile_complex_value_t));

    ccv.cf = cf;
    ccv.value = value;
    ccv.complex_value = *compiled;

    return ngx_http_compile_complex_value(&ccv);
}


char *
ngx_atp_conf_scenario(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_atp_passage_t  *scenario;

    scenario = ngx_atp_conf_passage(cf, &location->scenarios, 2);
    if (scenario == NULL) {
        return NGX_CONF_ERROR;
    }

    scenario->name = *ngx_atp_conf_arg(cf, 1);

    return ngx_atp_conf_mention(cf, cmd, conf, 0);
}


char *
ngx_atp_conf_rules(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    return ngx_atp_conf_passage(cf, &location->rules, 1) ? NGX_CONF_OK
                                                         : NGX_CONF_ERROR;
}


/* "file" is the position of the argument that names the file */

static ngx_atp_passage_t *
ngx_atp_conf_passage(ngx_conf_t *cf, ngx_array_t **passages, ngx_uint_t file)
{
    ngx_atp_passage_t  *passage;

    passage = ngx_atp_conf_push(cf, passages, sizeof(ngx_atp_passage_t));

    if (passage == NULL
        || ngx_atp_conf_groups(cf, file + 1, &passage->groups) != NGX_CONF_OK
        || ngx_atp_conf_read_text(cf, ngx_atp_conf_arg(cf, file),
                                  &passage->text)
           != NGX_CONF_OK)
    {
        return NULL;
    }

    return passage;
}


static char *
ngx_atp_conf_mention(ngx_conf_t *cf, ngx_command_t *cmd,
    ngx_atp_loc_conf_t *conf, ngx_flag_t needs_prices)
{
    ngx_atp_mention_t  *mention;

    mention = ngx_atp_conf_push(cf, &conf->mentions, sizeof(ngx_atp_mention_t));
    if (mention == NULL) {
        return NGX_CONF_ERROR;
    }

    mention->name = *ngx_atp_conf_arg(cf, 1);
    mention->cmd = cmd;
    mention->needs_prices = needs_prices;
    mention->place = ngx_atp_conf_place(cf);

    return mention->place ? ngx_atp_conf_name(cf, &mention->name)
                          : NGX_CONF_ERROR;
}


char *
ngx_atp_conf_chat_ttl(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_str_t  *value;

    if (location->chat_ttl != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    value = ngx_atp_conf_arg(cf, 1);

    if (ngx_atp_text_is(value, "off")) {
        location->chat_ttl = 0;
        return NGX_CONF_OK;
    }

    location->chat_ttl = ngx_parse_time(value, 1);

    if (location->chat_ttl <= 0 || location->chat_ttl > NGX_MAX_INT32_VALUE) {
        return ngx_atp_conf_invalid(cf, value, "\"off\" or a time "
                                    "from 1s to 68y");
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_user_storage(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    if (location->user_storage != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    location->user_storage = ngx_parse_offset(ngx_atp_conf_arg(cf, 1));

    if (location->user_storage <= 0) {
        return ngx_atp_conf_invalid(cf, ngx_atp_conf_arg(cf, 1),
                                    "a size above 0, such as 256m");
    }

    return NGX_CONF_OK;
}
