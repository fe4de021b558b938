
/*
 * atp_model.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_value.h"
#include "net/credentials/ngx_atp_credentials.h"
#include "net/http/ngx_atp_target.h"


/* a dollar for each token, which keeps every cost within 64 bits */
#define NGX_ATP_MAX_PRICE  ((int64_t) 1000000 * 1000000)


static char *ngx_atp_conf_protocol(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_price(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
static char *ngx_atp_conf_one_price(ngx_conf_t *cf, ngx_str_t *value,
    int64_t *price);
static int64_t ngx_atp_conf_usual_cache_write(ngx_atp_model_conf_t *model);
static char *ngx_atp_conf_body(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
static char *ngx_atp_conf_retry_delay(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_fallback(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static char *ngx_atp_conf_model_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static ngx_atp_reseller_e ngx_atp_conf_reseller(ngx_atp_endpoint_t *endpoint);


static ngx_command_t  ngx_atp_model_commands[] = {

    { ngx_string("model"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_text_slot,
      0,
      offsetof(ngx_atp_model_conf_t, dialect.model),
      NULL },

    { ngx_string("protocol"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_protocol,
      0,
      0,
      NULL },

    { ngx_string("context_window"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_number_slot,
      0,
      offsetof(ngx_atp_model_conf_t, context_window),
      NULL },

    { ngx_string("max_output_tokens"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_number_slot,
      0,
      offsetof(ngx_atp_model_conf_t, dialect.max_output_tokens),
      NULL },

    { ngx_string("price"),
      NGX_CONF_1MORE,
      ngx_atp_conf_price,
      0,
      0,
      NULL },

    { ngx_string("body"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_body,
      0,
      0,
      NULL },

    { ngx_string("retry_tries"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_number_slot,
      0,
      offsetof(ngx_atp_model_conf_t, retry_tries),
      NULL },

    { ngx_string("retry_delay"),
      NGX_CONF_1MORE,
      ngx_atp_conf_retry_delay,
      0,
      0,
      NULL },

    { ngx_string("fallback"),
      NGX_CONF_TAKE1|NGX_ATP_CONF_NAMES,
      ngx_atp_conf_fallback,
      0,
      offsetof(ngx_atp_model_conf_t, fallback),
      NULL },

      ngx_null_command
};


static ngx_str_t   ngx_atp_default_protocol = ngx_string("openai_chat");
static ngx_msec_t  ngx_atp_default_delay_values[] = { 1000, 4000 };

static ngx_array_t  ngx_atp_default_delays = {
    ngx_atp_default_delay_values, 2, sizeof(ngx_msec_t), 2, NULL
};


char *
ngx_atp_conf_model(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_model_conf_t  *model;
    ngx_atp_conf_table_t   tables[3] = { { ngx_atp_model_commands, NULL } };

    model = ngx_atp_conf_declare(cf, &amcf->models,
                                 sizeof(ngx_atp_model_conf_t));
    if (model == NULL) {
        return NGX_CONF_ERROR;
    }

    model->dialect.producer = model->name;
    model->dialect.max_output_tokens = NGX_CONF_UNSET;
    model->context_window = NGX_CONF_UNSET;
    model->cache_write_price = NGX_CONF_UNSET;
    model->retry_tries = NGX_CONF_UNSET;

    tables[0].conf = model;
    ngx_atp_conf_endpoint_table(&tables[1], &model->endpoint);

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_model_finish, cmd);
}


static char *
ngx_atp_conf_protocol(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    if (model->dialect.protocol) {
        return "is duplicate";
    }

    model->dialect.protocol = ngx_atp_model_protocol(ngx_atp_conf_arg(cf, 1));

    if (model->dialect.protocol == NULL) {
        return ngx_atp_conf_invalid(cf, ngx_atp_conf_arg(cf, 1),
                                    "\"openai_chat\", \"openai_responses\" "
                                    "or \"anthropic\"");
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_price(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    ngx_str_t             input, output, cached, cache_write;
    ngx_atp_conf_param_t  params[] = {
        { "input", &input }, { "output", &output }, { "cached", &cached },
        { "cache_write", &cache_write }, { NULL, NULL }
    };

    if (model->priced) {
        return "is duplicate";
    }

    model->priced = 1;

    if (ngx_atp_conf_params(cf, 1, params) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (input.data == NULL || output.data == NULL) {
        return "must have both \"input=\" and \"output=\"";
    }

    if (ngx_atp_conf_one_price(cf, &input, &model->input_price) != NGX_CONF_OK
        || ngx_atp_conf_one_price(cf, &output, &model->output_price)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (cache_write.data
        && ngx_atp_conf_one_price(cf, &cache_write, &model->cache_write_price)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_one_price(cf, cached.data ? &cached : &input,
                                  &model->cached_price);
}


static char *
ngx_atp_conf_one_price(ngx_conf_t *cf, ngx_str_t *value, int64_t *price)
{
    if (ngx_atp_conf_dollars(cf, value, price) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return (*price > NGX_ATP_MAX_PRICE)
           ? ngx_atp_conf_invalid(cf, value, "at most 1000000") : NGX_CONF_OK;
}


/* Anthropic and OpenAI both add a quarter; Anthropic doubles it for an hour */

static int64_t
ngx_atp_conf_usual_cache_write(ngx_atp_model_conf_t *model)
{
    ngx_atp_json_t  *control;

    control = ngx_atp_json_get(model->dialect.body, "cache_control");

    if (ngx_atp_text_is(ngx_atp_json_text(control, "ttl"), "1h")) {
        return model->input_price * 2;
    }

    return model->input_price * 5 / 4;
}


static char *
ngx_atp_conf_body(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    ngx_str_t  *text;

    if (model->dialect.body) {
        return "is duplicate";
    }

    text = ngx_atp_conf_arg(cf, 1);

    model->dialect.body = ngx_atp_conf_json(cf, text, text);

    return model->dialect.body ? NGX_CONF_OK : NGX_CONF_ERROR;
}


static char *
ngx_atp_conf_retry_delay(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    ngx_uint_t   i;
    ngx_msec_t  *delay;

    if (model->retry_delays) {
        return "is duplicate";
    }

    for (i = 1; i < cf->args->nelts; i++) {
        delay = ngx_atp_conf_push(cf, &model->retry_delays, sizeof(ngx_msec_t));

        if (delay == NULL
            || ngx_atp_conf_time(cf, ngx_atp_conf_arg(cf, i), 0, delay)
               != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_model_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  **model = ngx_atp_conf_field(conf, cmd);

    if (*model) {
        return "is duplicate";
    }

    *model = ngx_atp_conf_lookup(cf, &ngx_atp_conf_main(cf)->models,
                                 ngx_atp_conf_arg(cf, 1), "atp_model");

    return *model ? NGX_CONF_OK : NGX_CONF_ERROR;
}


static char *
ngx_atp_conf_fallback(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    char                  *rv;
    ngx_atp_model_conf_t  *next;

    rv = ngx_atp_conf_model_slot(cf, cmd, conf);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    /* there was no cycle before, so a new one goes through this model */

    for (next = model->fallback; next; next = next->fallback) {
        if (next == model) {
            return ngx_atp_conf_error(cf, "fallback cycle: \"%V\" leads back "
                                      "to \"%V\"",
                                      &model->fallback->name, &model->name);
        }
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_conf_model_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_model_conf_t  *model = conf;

    ngx_atp_dialect_t  *dialect;

    dialect = &model->dialect;

    if (dialect->model.len == 0) {
        return ngx_atp_conf_missing(cf, "model");
    }

    ngx_conf_init_value(dialect->max_output_tokens, 0);
    ngx_conf_init_value(model->context_window, 0);
    ngx_conf_init_value(model->retry_tries, 3);
    ngx_conf_init_value(model->cache_write_price,
                        ngx_atp_conf_usual_cache_write(model));

    if (model->context_window
        && dialect->max_output_tokens >= model->context_window)
    {
        return ngx_atp_conf_error(cf, "\"max_output_tokens\" of \"%V\" leaves "
                                  "no room in its \"context_window\"",
                                  &model->name);
    }

    if (dialect->protocol == NULL) {
        dialect->protocol = ngx_atp_model_protocol(&ngx_atp_default_protocol);
    }

    if (model->retry_delays == NULL) {
        model->retry_delays = &ngx_atp_default_delays;
    }

    if (model->endpoint.key_header.data == NULL
        && model->endpoint.credentials == NULL)
    {
        model->endpoint.key_header =
                                  *ngx_atp_model_key_header(dialect->protocol);
    }

    if (ngx_atp_conf_endpoint_finish(cf, &model->endpoint) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    dialect->reseller = ngx_atp_conf_reseller(&model->endpoint);

    return NGX_CONF_OK;
}


static ngx_atp_reseller_e
ngx_atp_conf_reseller(ngx_atp_endpoint_t *endpoint)
{
    ngx_str_t  path;

    path = endpoint->target->path;
    path.len -= ngx_atp_text_ends(&path, "/");

    if (ngx_atp_text_ends(&path, "/publishers/anthropic/models")
        || ngx_atp_text_ends(&path, "/endpoints/openapi"))
    {
        return NGX_ATP_VERTEX;
    }

    if ((endpoint->credentials && endpoint->credentials->signs)
        || ngx_strstr(endpoint->target->origin.data, "bedrock-"))
    {
        return NGX_ATP_BEDROCK;
    }

    return NGX_ATP_NO_RESELLER;
}
