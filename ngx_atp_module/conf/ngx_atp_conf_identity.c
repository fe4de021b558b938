
#include "conf/ngx_atp_conf_identity.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_nginx_module.h"


#define NGX_ATP_AUTH_BASIC    "ngx_http_auth_basic_module"
#define NGX_ATP_AUTH_REQUEST  "ngx_http_auth_request_module"
#define NGX_ATP_SSL           "ngx_http_ssl_module"

#define NGX_ATP_REALM_ADVICE                                                  \
    "\"atp_realm\" (users stored without one are in the realm \"default\")"

#define ngx_atp_realm_stated(location)                                        \
    ((location)->realm.data != (u_char *) ngx_atp_default_realm)

#define ngx_atp_sign_on_is_callback(sign_on)                                  \
    ((sign_on)->conf->location.serve == NGX_ATP_SERVE_OAUTH_CALLBACK)


/* how a location identifies callers; a string is empty if it plays no part */

typedef struct {
    ngx_atp_loc_conf_t  *conf;
    void                *server;

    ngx_str_t            key_file;
    ngx_str_t            user;
    ngx_str_t            groups;
    ngx_str_t            password_file;
    ngx_str_t            auth_request;
    ngx_str_t            client_ca;
    ngx_str_t            trusted_ca;

    ngx_flag_t           user_varies;
    ngx_flag_t           password_file_varies;
    ngx_flag_t           password_always_asked;

    /* it may turn away a caller whom it could identify */
    ngx_flag_t           selective;
} ngx_atp_sign_on_t;


/* the configuration of ngx_http_access_module, for which nginx has no header */

typedef struct {
    ngx_array_t         *rules;
#if (NGX_HAVE_INET6)
    ngx_array_t         *rules6;
#endif
#if (NGX_HAVE_UNIX_DOMAIN)
    ngx_array_t         *rules_un;
#endif
} ngx_atp_address_rules_t;


static char *ngx_atp_sign_on_check_backends(ngx_conf_t *cf,
    ngx_atp_loc_conf_t *conf);
static void ngx_atp_sign_on_read(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf,
    ngx_atp_sign_on_t *sign_on);
static void ngx_atp_sign_on_read_password(ngx_conf_t *cf,
    ngx_atp_sign_on_t *sign_on);
static ngx_str_t ngx_atp_sign_on_text(ngx_conf_t *cf, const char *module,
    const char *directive);
static void ngx_atp_sign_on_set_audience(ngx_conf_t *cf,
    ngx_atp_sign_on_t *sign_on);
static char *ngx_atp_sign_on_check_realm(ngx_conf_t *cf,
    ngx_atp_sign_on_t *sign_on);
static void ngx_atp_sign_on_check_groups(ngx_atp_sign_on_t *callback,
    ngx_atp_sign_on_t *api);
static const char *ngx_atp_sign_on_difference(ngx_atp_sign_on_t *one,
    ngx_atp_sign_on_t *two);
static const char *ngx_atp_sign_on_password_gap(ngx_conf_t *cf,
    ngx_atp_sign_on_t *sign_on);
static ngx_flag_t ngx_atp_sign_on_by_remote_user(ngx_conf_t *cf,
    ngx_http_complex_value_t *user);
static ngx_flag_t ngx_atp_sign_on_has_address_rules(ngx_conf_t *cf);


char  ngx_atp_default_realm[] = "default";


char *
ngx_atp_conf_check_identity(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    const char         *gap;
    ngx_atp_sign_on_t  *sign_on;

    if (conf->location.keys == NULL && conf->location.user == NULL) {
        return ngx_atp_conf_error(cf, "location \"%V\" cannot identify its "
                                  "callers, it needs \"atp_key_file\" or "
                                  "\"atp_user\"", &conf->core->name);
    }

    sign_on = ngx_atp_conf_push(cf, &ngx_atp_conf_ctx(cf)->sign_ons,
                                sizeof(ngx_atp_sign_on_t));
    if (sign_on == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_atp_sign_on_read(cf, conf, sign_on);
    ngx_atp_sign_on_set_audience(cf, sign_on);

    if (ngx_atp_sign_on_check_realm(cf, sign_on) != NGX_CONF_OK
        || ngx_atp_sign_on_check_backends(cf, conf) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    gap = ngx_atp_sign_on_password_gap(cf, sign_on);

    if (gap) {
        return ngx_atp_conf_error(cf, "location \"%V\" would take $remote_user "
                                  "%s", &conf->core->name, gap);
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_callback_identity(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_atp_sign_on_t  *sign_on;

    if (conf->location.user == NULL) {
        return NGX_CONF_OK;
    }

    sign_on = ngx_atp_conf_push(cf, &ngx_atp_conf_ctx(cf)->sign_ons,
                                sizeof(ngx_atp_sign_on_t));
    if (sign_on == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_atp_sign_on_read(cf, conf, sign_on);

    conf->location.recognises = !ngx_atp_sign_on_password_gap(cf, sign_on);

    return ngx_atp_sign_on_check_realm(cf, sign_on);
}


/* a key file opens no realm but the one that the configuration gives it */

static char *
ngx_atp_sign_on_check_backends(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_uint_t           i;
    ngx_atp_key_t       *keys;
    ngx_atp_location_t  *location;

    location = &conf->location;

    /* at "atp_admin", whoever is acted for is refused */

    if (location->keys == NULL || location->serve != NGX_ATP_SERVE_API) {
        return NGX_CONF_OK;
    }

    keys = location->keys->sorted.elts;

    for (i = 0; i < location->keys->sorted.nelts; i++) {

        if (keys[i].realm.len
            && !ngx_atp_text_equal(&keys[i].realm, &location->realm))
        {
            return ngx_atp_conf_error(cf, "line %ui of \"%V\" acts for another "
                                      "realm than \"%V\", which is the "
                                      "\"atp_realm\" of location \"%V\"",
                                      keys[i].line, &location->keys->file,
                                      &location->realm, &conf->core->name);
        }
    }

    return NGX_CONF_OK;
}


/* nginx's own modules come before ours, so their values are merged by now */

static void
ngx_atp_sign_on_read(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf,
    ngx_atp_sign_on_t *sign_on)
{
    ngx_uint_t  *verify;

    sign_on->conf = conf;
    sign_on->server = ngx_http_conf_get_module_srv_conf(cf,
                                                        ngx_http_core_module);

    if (conf->location.keys) {
        sign_on->key_file = conf->location.keys->file;
    }

    if (conf->location.user == NULL) {
        return;
    }

    sign_on->user = conf->location.user->value;
    sign_on->user_varies = conf->location.user->lengths != NULL;

    if (conf->location.groups) {
        sign_on->groups = conf->location.groups->value;
    }

    ngx_atp_sign_on_read_password(cf, sign_on);

    sign_on->auth_request = ngx_atp_sign_on_text(cf, NGX_ATP_AUTH_REQUEST,
                                                 "auth_request");

    verify = ngx_atp_nginx_value(cf, NGX_ATP_SSL, "ssl_verify_client");

    if (verify && *verify) {
        sign_on->client_ca = ngx_atp_sign_on_text(cf, NGX_ATP_SSL,
                                                  "ssl_client_certificate");
        sign_on->trusted_ca = ngx_atp_sign_on_text(cf, NGX_ATP_SSL,
                                                   "ssl_trusted_certificate");
    }
}


static void
ngx_atp_sign_on_read_password(ngx_conf_t *cf, ngx_atp_sign_on_t *sign_on)
{
    ngx_http_complex_value_t  **prompt, **file;

    prompt = ngx_atp_nginx_value(cf, NGX_ATP_AUTH_BASIC, "auth_basic");
    file = ngx_atp_nginx_value(cf, NGX_ATP_AUTH_BASIC, "auth_basic_user_file");

    if (prompt == NULL || *prompt == NULL || file == NULL || *file == NULL
        || ngx_atp_text_is(&(*prompt)->value, "off"))
    {
        return;
    }

    sign_on->password_file = (*file)->value;
    sign_on->password_file_varies = (*file)->lengths != NULL;

    /* a prompt that begins with a variable may turn out to be "off" */

    sign_on->password_always_asked = (*prompt)->lengths == NULL
                                     || (*prompt)->value.data[0] != '$';
}


static ngx_str_t
ngx_atp_sign_on_text(ngx_conf_t *cf, const char *module, const char *directive)
{
    ngx_str_t  *value, none = ngx_null_string;

    value = ngx_atp_nginx_value(cf, module, directive);

    return value ? *value : none;
}


static void
ngx_atp_sign_on_set_audience(ngx_conf_t *cf, ngx_atp_sign_on_t *sign_on)
{
    ngx_atp_sign_on_t  *first, *other, basic = { 0 };

    ngx_atp_sign_on_read_password(cf, &basic);

    sign_on->selective =
            ngx_atp_sign_on_has_address_rules(cf)
            || ngx_atp_sign_on_text(cf, NGX_ATP_AUTH_REQUEST,
                                    "auth_request").len
            || (basic.password_file.len && sign_on->user.len == 0);

    first = ngx_atp_conf_ctx(cf)->sign_ons->elts;

    for (other = first; other < sign_on; other++) {
        if (!other->selective && !sign_on->selective
            && !ngx_atp_sign_on_is_callback(other)
            && other->server == sign_on->server
            && ngx_atp_sign_on_difference(other, sign_on) == NULL)
        {
            break;
        }
    }

    sign_on->conf->location.audience = other - first;
}


/* two sources of names may both know an "alice", and mean different people */

static char *
ngx_atp_sign_on_check_realm(ngx_conf_t *cf, ngx_atp_sign_on_t *sign_on)
{
    const char          *difference;
    ngx_atp_sign_on_t   *earlier;
    ngx_atp_loc_conf_t  *conf, *other;

    conf = sign_on->conf;

    if (sign_on->password_file_varies && !ngx_atp_realm_stated(&conf->location))
    {
        return ngx_atp_conf_error(cf, "location \"%V\" may use several "
                                  "\"auth_basic_user_file\", state its "
                                  NGX_ATP_REALM_ADVICE, &conf->core->name);
    }

    earlier = ngx_atp_conf_ctx(cf)->sign_ons->elts;

    for ( /* void */ ; earlier < sign_on; earlier++) {
        other = earlier->conf;

        if (!ngx_atp_text_equal(&conf->location.realm, &other->location.realm))
        {
            continue;
        }

        ngx_atp_sign_on_check_groups(sign_on, earlier);
        ngx_atp_sign_on_check_groups(earlier, sign_on);

        if (ngx_atp_realm_stated(&conf->location)
            && ngx_atp_realm_stated(&other->location))
        {
            continue;
        }

        difference = ngx_atp_sign_on_difference(earlier, sign_on);

        if (difference == NULL) {
            continue;
        }

        if (ngx_atp_sign_on_is_callback(sign_on)) {
            conf->location.recognises &= ngx_atp_sign_on_is_callback(earlier);

        } else if (ngx_atp_sign_on_is_callback(earlier)) {
            other->location.recognises = 0;

        } else {
            return ngx_atp_conf_error(cf, "locations \"%V\" (%V:%ui) and "
                                      "\"%V\" %s, state their "
                                      NGX_ATP_REALM_ADVICE, &other->core->name,
                                      &other->place->file.name,
                                      other->place->line, &conf->core->name,
                                      difference);
        }
    }

    return NGX_CONF_OK;
}


/*
 * A sign-in lets waiting turns go on, which needs the user's groups of today.
 * A callback that cannot tell them leaves the last step to the API.
 */

static void
ngx_atp_sign_on_check_groups(ngx_atp_sign_on_t *callback,
    ngx_atp_sign_on_t *api)
{
    if (ngx_atp_sign_on_is_callback(callback)
        && api->conf->location.serve == NGX_ATP_SERVE_API
        && api->user.len
        && !ngx_atp_text_equal(&callback->groups, &api->groups))
    {
        callback->conf->location.recognises = 0;
    }
}


/* NULL if a name is sure to mean the same person at both */

static const char *
ngx_atp_sign_on_difference(ngx_atp_sign_on_t *one, ngx_atp_sign_on_t *two)
{
    ngx_flag_t  known_verifier, keys_count;

    keys_count = !ngx_atp_sign_on_is_callback(one)
                 && !ngx_atp_sign_on_is_callback(two);

    if ((keys_count && !ngx_atp_text_equal(&one->key_file, &two->key_file))
        || !ngx_atp_text_equal(&one->user, &two->user))
    {
        return "identify callers in different ways";
    }

    if (!ngx_atp_text_equal(&one->password_file, &two->password_file)) {
        return "differ in \"auth_basic_user_file\"";
    }

    if (!ngx_atp_text_equal(&one->auth_request, &two->auth_request)) {
        return "differ in \"auth_request\"";
    }

    if (!ngx_atp_text_equal(&one->client_ca, &two->client_ca)
        || !ngx_atp_text_equal(&one->trusted_ca, &two->trusted_ca))
    {
        return "trust different authorities for client certificates";
    }

    if (one->server == two->server) {
        return NULL;
    }

    /* the same URI leads to another location in another server */

    if (one->auth_request.len) {
        return "have an \"auth_request\" each, in different servers";
    }

    known_verifier = one->password_file.len || one->client_ca.len
                     || one->trusted_ca.len;

    if (one->user_varies && !known_verifier) {
        return "take names from variables in different servers";
    }

    return NULL;
}


/*
 * $remote_user is what the client sent, unless a module checks the password.
 * NULL if one does, or if the name comes from elsewhere.
 */

static const char *
ngx_atp_sign_on_password_gap(ngx_conf_t *cf, ngx_atp_sign_on_t *sign_on)
{
    ngx_atp_loc_conf_t  *conf;

    conf = sign_on->conf;

    /* ngx_atp_password.c lets no password get past "auth_basic" unchecked */

    if (sign_on->password_always_asked
        || !ngx_atp_sign_on_by_remote_user(cf, conf->location.user))
    {
        return NULL;
    }

    if (conf->core->satisfy == NGX_HTTP_SATISFY_ANY
        && ngx_atp_sign_on_has_address_rules(cf))
    {
        return "from an allowed address with any password, "
               "use \"satisfy all\"";
    }

    if (sign_on->auth_request.len == 0) {
        return "with any password, turn \"auth_basic\" on for every request, "
               "or if something else checks it, copy the name with \"set\"";
    }

    return NULL;
}


static ngx_flag_t
ngx_atp_sign_on_by_remote_user(ngx_conf_t *cf, ngx_http_complex_value_t *user)
{
    ngx_uint_t                 *index;
    ngx_http_variable_t        *variables;
    ngx_http_core_main_conf_t  *cmcf;

    if (user == NULL || user->flushes == NULL) {
        return 0;
    }

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    variables = cmcf->variables.elts;

    /* "flushes" lists the variables that the value uses */

    for (index = user->flushes; *index != (ngx_uint_t) -1; index++) {
        if (ngx_atp_text_is(&variables[*index].name, "remote_user")) {
            return 1;
        }
    }

    return 0;
}


static ngx_flag_t
ngx_atp_sign_on_has_address_rules(ngx_conf_t *cf)
{
    ngx_atp_address_rules_t  *rules, none = { 0 };

    rules = ngx_atp_nginx_value(cf, "ngx_http_access_module", "allow");

    return rules && ngx_memcmp(rules, &none, sizeof(none)) != 0;
}
