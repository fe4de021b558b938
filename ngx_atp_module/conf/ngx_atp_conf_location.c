
/*
 * Which locations are ours, what they inherit, and what they must have.
 */


#include "conf/ngx_atp_conf_location.h"
#include "api/access/ngx_atp_nginx_module.h"
#include "api/ngx_atp_dispatch.h"
#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_identity.h"
#include "conf/ngx_atp_conf_value.h"


/* these would alter what users wrote, and "ssi" would run commands in it */

static const char *const  ngx_atp_location_filters[] = {
    "ngx_http_ssi_filter_module",
    "ngx_http_sub_filter_module",
    "ngx_http_charset_filter_module",
    "ngx_http_addition_filter_module",
    NULL
};


static char *ngx_atp_location_prefix(ngx_http_core_loc_conf_t *clcf,
    ngx_str_t *prefix);
static char *ngx_atp_location_leads(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);
static void ngx_atp_location_merge_values(ngx_atp_location_t *prev,
    ngx_atp_location_t *conf);
static char *ngx_atp_location_merge_lists(ngx_conf_t *cf,
    ngx_atp_loc_conf_t *prev, ngx_atp_loc_conf_t *conf);
static ngx_int_t ngx_atp_location_add_up(ngx_conf_t *cf, ngx_array_t *outer,
    ngx_array_t **inner);
static void ngx_atp_location_inherit_service(ngx_atp_loc_conf_t *prev,
    ngx_atp_loc_conf_t *conf);
static void ngx_atp_location_note_ttl(ngx_atp_main_conf_t *amcf, time_t ttl);
static char *ngx_atp_location_reset_filter(ngx_conf_t *cf, const char *name);
static char *ngx_atp_location_check(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf);
static char *ngx_atp_location_check_mentions(ngx_conf_t *cf,
    ngx_atp_loc_conf_t *conf);


void *
ngx_atp_create_loc_conf(ngx_conf_t *cf)
{
    ngx_atp_location_t  *location;

    location = ngx_pcalloc(cf->pool, sizeof(ngx_atp_loc_conf_t));
    if (location == NULL) {
        return NULL;
    }

    location->keys = NGX_CONF_UNSET_PTR;
    location->user = NGX_CONF_UNSET_PTR;
    location->groups = NGX_CONF_UNSET_PTR;
    location->user_token = NGX_CONF_UNSET_PTR;
    location->origins = NGX_CONF_UNSET_PTR;
    location->allow_send = NGX_CONF_UNSET_PTR;
    location->allow_define = NGX_CONF_UNSET_PTR;
    location->ping_interval = NGX_CONF_UNSET_MSEC;
    location->stream_time = NGX_CONF_UNSET_MSEC;
    location->wait_time = NGX_CONF_UNSET_MSEC;
    location->chat_ttl = NGX_CONF_UNSET;
    location->user_storage = NGX_CONF_UNSET;

    return location;
}


char *
ngx_atp_conf_serve(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_loc_conf_t  *alcf = conf;

    char                      *rv;
    ngx_atp_location_t        *location;
    ngx_http_core_loc_conf_t  *clcf;

    location = &alcf->location;
    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    if (clcf->handler) {
        return "cannot share a location with another handler";
    }

    clcf->handler = ngx_atp_dispatch;
    location->serve = (ngx_atp_serve_e) cmd->offset;
    ngx_atp_conf_ctx(cf)->serving = 1;

    alcf->served_by = cmd;
    alcf->place = ngx_atp_conf_place(cf);

    if (alcf->place == NULL) {
        return NGX_CONF_ERROR;
    }

    if (location->serve == NGX_ATP_SERVE_JWKS) {
        return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_CHECKS,
                                  ngx_atp_conf_need_secret, cmd, NULL);
    }

    if (location->serve == NGX_ATP_SERVE_OAUTH_CALLBACK) {
        return ngx_atp_location_prefix(clcf, &location->prefix);
    }

    if (!ngx_atp_location_has_users(location)) {
        return NGX_CONF_OK;
    }

    rv = ngx_atp_location_prefix(clcf, &location->prefix);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    if (location->serve == NGX_ATP_SERVE_ADMIN) {
        return ngx_atp_conf_lists(cf, 1, &location->admin_groups);
    }

    return ngx_atp_conf_defer(cf, NGX_ATP_STAGE_NAMES, ngx_atp_location_leads,
                              cmd, location);
}


static char *
ngx_atp_location_prefix(ngx_http_core_loc_conf_t *clcf, ngx_str_t *prefix)
{
    if (clcf->named || clcf->exact_match
#if (NGX_PCRE)
        || clcf->regex
#endif
       )
    {
        return "needs a prefix location, not a regular expression, "
               "an exact or a named one";
    }

    *prefix = clcf->name;

    if (prefix->len && prefix->data[prefix->len - 1] == '/') {
        prefix->len--;
    }

    return NGX_CONF_OK;
}


static char *
ngx_atp_location_leads(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    return ngx_atp_conf_link(cf, &location->leads,
                             &ngx_atp_conf_main(cf)->agents, "atp_agent");
}


char *
ngx_atp_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_atp_loc_conf_t  *prev = parent;
    ngx_atp_loc_conf_t  *conf = child;

    ngx_conf_t          there;
    const char *const  *filter;

    conf->core = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);
    conf->error_pages = conf->core->error_pages;

    ngx_atp_location_merge_values(&prev->location, &conf->location);

    if (ngx_atp_location_merge_lists(cf, prev, conf) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    ngx_atp_location_inherit_service(prev, conf);

    if (conf->served_by == NULL) {
        return NGX_CONF_OK;
    }

    if (ngx_atp_conf_enlist_location(cf, prev, conf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    ngx_atp_location_note_ttl(ngx_atp_conf_main(cf),
                              conf->location.chat_ttl);

    for (filter = ngx_atp_location_filters; *filter; filter++) {
        if (ngx_atp_location_reset_filter(cf, *filter) != NGX_CONF_OK) {
            return NGX_CONF_ERROR;
        }
    }

    /* the site's error pages are HTML, which an API's client cannot read */

    if (conf->error_pages == prev->error_pages) {
        conf->core->error_pages = NULL;

        /* those that an outer location of ours has set are meant for the API */

        if (prev->served_by) {
            conf->core->error_pages = prev->core->error_pages;
        }
    }

    there = *cf;
    there.conf_file = conf->place;

    return ngx_atp_location_check(&there, conf);
}


static void
ngx_atp_location_merge_values(ngx_atp_location_t *prev,
    ngx_atp_location_t *conf)
{
    ngx_conf_merge_ptr_value(conf->keys, prev->keys, NULL);
    ngx_conf_merge_ptr_value(conf->user, prev->user, NULL);
    ngx_conf_merge_ptr_value(conf->groups, prev->groups, NULL);
    ngx_conf_merge_ptr_value(conf->user_token, prev->user_token, NULL);
    ngx_conf_merge_str_value(conf->realm, prev->realm, ngx_atp_default_realm);
    ngx_conf_merge_ptr_value(conf->origins, prev->origins, NULL);
    ngx_conf_merge_ptr_value(conf->allow_send, prev->allow_send, NULL);
    ngx_conf_merge_ptr_value(conf->allow_define, prev->allow_define, NULL);
    ngx_conf_merge_msec_value(conf->ping_interval, prev->ping_interval, 15000);
    ngx_conf_merge_msec_value(conf->stream_time, prev->stream_time, 3600000);
    ngx_conf_merge_msec_value(conf->wait_time, prev->wait_time, 900000);
    ngx_conf_merge_sec_value(conf->chat_ttl, prev->chat_ttl, 0);
    ngx_conf_merge_off_value(conf->user_storage, prev->user_storage,
                             256 * 1024 * 1024);
}


static char *
ngx_atp_location_merge_lists(ngx_conf_t *cf, ngx_atp_loc_conf_t *prev,
    ngx_atp_loc_conf_t *conf)
{
    ngx_atp_location_t  *outer, *inner;

    outer = &prev->location;
    inner = &conf->location;

    if (ngx_atp_location_add_up(cf, outer->budgets, &inner->budgets) != NGX_OK
        || ngx_atp_location_add_up(cf, outer->rules, &inner->rules) != NGX_OK
        || ngx_atp_location_add_up(cf, outer->scenarios, &inner->scenarios)
           != NGX_OK
        || ngx_atp_location_add_up(cf, prev->mentions, &conf->mentions)
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_atp_location_add_up(ngx_conf_t *cf, ngx_array_t *outer, ngx_array_t **inner)
{
    u_char       *p;
    ngx_array_t  *own, *all;

    own = *inner;

    if (outer == NULL || own == NULL) {
        *inner = own ? own : outer;
        return NGX_OK;
    }

    all = ngx_array_create(cf->pool, outer->nelts + own->nelts, own->size);
    if (all == NULL) {
        return NGX_ERROR;
    }

    all->nelts = all->nalloc;

    p = ngx_cpymem(all->elts, outer->elts, outer->nelts * outer->size);
    ngx_memcpy(p, own->elts, own->nelts * own->size);

    *inner = all;

    return NGX_OK;
}


/*
 * Without this, "limit_except" and a nested location that only sets a limit
 * would serve files from the root, to anyone.  A nested location that has
 * a handler of its own is not ours; "if" and "limit_except" always are.
 */

static void
ngx_atp_location_inherit_service(ngx_atp_loc_conf_t *prev,
    ngx_atp_loc_conf_t *conf)
{
    if (conf->served_by
        || prev->served_by == NULL
        || (conf->core->handler && !conf->core->noname))
    {
        return;
    }

    conf->served_by = prev->served_by;
    conf->place = prev->place;

    conf->location.serve = prev->location.serve;
    conf->location.prefix = prev->location.prefix;
    conf->location.leads = prev->location.leads;
    conf->location.admin_groups = prev->location.admin_groups;

    if (conf->core->handler == NULL) {
        conf->core->handler = ngx_atp_dispatch;
    }
}


static void
ngx_atp_location_note_ttl(ngx_atp_main_conf_t *amcf, time_t ttl)
{
    if (ttl && (amcf->shortest_ttl == 0 || ttl < amcf->shortest_ttl)) {
        amcf->shortest_ttl = ttl;
    }
}


/*
 * Turns one of nginx's filters off here, by giving the location that module's
 * defaults.  Nothing in a reply could do it: "ssi_types *" matches any type.
 * Those modules are merged before ours, so nested locations keep their values.
 */

static char *
ngx_atp_location_reset_filter(ngx_conf_t *cf, const char *name)
{
    void               *outer, *inner;
    ngx_module_t       *module;
    ngx_http_module_t  *filter;

    module = ngx_atp_nginx_module(cf, name);
    if (module == NULL) {
        return NGX_CONF_OK;
    }

    filter = module->ctx;

    outer = filter->create_loc_conf(cf);
    inner = filter->create_loc_conf(cf);

    if (outer == NULL || inner == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_http_conf_get_module_loc_conf(cf, (*module)) = inner;

    return filter->merge_loc_conf(cf, outer, inner);
}


static char *
ngx_atp_location_check(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_str_t           *directive;
    ngx_atp_location_t  *location;

    location = &conf->location;
    directive = &conf->served_by->name;

    if (conf->core->handler != ngx_atp_dispatch) {
        return ngx_atp_conf_error(cf, "\"%V\" directive cannot share "
                                  "a location with another handler", directive);
    }

    if (location->serve != NGX_ATP_SERVE_JWKS
        && ngx_atp_conf_main(cf)->redis == NULL)
    {
        return ngx_atp_conf_error(cf, "\"%V\" directive requires \"atp_redis\"",
                                  directive);
    }

    if (location->serve == NGX_ATP_SERVE_OAUTH_CALLBACK) {
        return ngx_atp_conf_callback_identity(cf, conf);
    }

    if (!ngx_atp_location_has_users(location)) {
        return NGX_CONF_OK;
    }

    if (ngx_atp_conf_check_identity(cf, conf) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_location_check_mentions(cf, conf);
}


static char *
ngx_atp_location_check_mentions(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_atp_mention_t     *first, *mention, *earlier;
    ngx_atp_model_conf_t  *unpriced;

    if (conf->mentions == NULL) {
        return NGX_CONF_OK;
    }

    unpriced = ngx_atp_conf_unpriced_model(cf, conf->location.leads);
    first = conf->mentions->elts;

    for (mention = first; mention < first + conf->mentions->nelts; mention++) {
        cf->conf_file = mention->place;

        for (earlier = first; earlier < mention; earlier++) {

            if (earlier->cmd == mention->cmd
                && ngx_atp_text_equal(&earlier->name, &mention->name))
            {
                return ngx_atp_conf_error(cf, "duplicate name \"%V\" in \"%V\" "
                                          "directive", &mention->name,
                                          &mention->cmd->name);
            }
        }

        if (mention->needs_prices && unpriced) {
            return ngx_atp_conf_error(cf, "budget \"%V\" limits cost, but "
                                      "location \"%V\" reaches atp_model "
                                      "\"%V\", which has no \"price\"",
                                      &mention->name, &conf->core->name,
                                      &unpriced->name);
        }
    }

    return NGX_CONF_OK;
}
