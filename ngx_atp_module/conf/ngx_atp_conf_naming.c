
/*
 * The names by which turns and schedules remember their location.  A name
 * must be the same after a reload and on every node, so it is the server's
 * first name and the path, and has a port only if that is not enough.
 */


#include "conf/ngx_atp_conf_location.h"
#include "team/ngx_atp_offer.h"


static ngx_flag_t ngx_atp_naming_same_policy(ngx_atp_location_t *one,
    ngx_atp_location_t *two);
static ngx_int_t ngx_atp_naming_name(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf);
static ngx_flag_t ngx_atp_naming_has_twin(ngx_conf_t *cf,
    ngx_atp_loc_conf_t *conf);
static ngx_uint_t ngx_atp_naming_port(ngx_conf_t *cf,
    ngx_http_core_srv_conf_t *server);


ngx_int_t
ngx_atp_conf_enlist_location(ngx_conf_t *cf, ngx_atp_loc_conf_t *prev,
    ngx_atp_loc_conf_t *conf)
{
    ngx_atp_loc_conf_t  **slot;

    if (conf->location.serve != NGX_ATP_SERVE_API) {
        return NGX_OK;
    }

    conf->server = ngx_http_conf_get_module_srv_conf(cf, ngx_http_core_module);
    conf->outer = conf->place == prev->place ? prev : NULL;

    slot = ngx_array_push(&ngx_atp_conf_ctx(cf)->locations);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = conf;

    return NGX_OK;
}


ngx_int_t
ngx_atp_conf_name_locations(ngx_conf_t *cf)
{
    ngx_uint_t           i;
    ngx_array_t         *all;
    ngx_atp_loc_conf_t  *conf;

    all = &ngx_atp_conf_ctx(cf)->locations;

    /* an outer location comes before those that are nested in it */

    for (i = 0; i < all->nelts; i++) {
        conf = ngx_atp_item(all, i);

        if (conf->outer
            && ngx_atp_naming_same_policy(&conf->outer->location,
                                          &conf->location))
        {
            conf->location.name = conf->outer->location.name;

        } else if (ngx_atp_naming_name(cf, conf) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* what is inherited is the same pointer */

static ngx_flag_t
ngx_atp_naming_same_policy(ngx_atp_location_t *one, ngx_atp_location_t *two)
{
    return one->keys == two->keys
           && one->user == two->user
           && one->groups == two->groups
           && one->realm.data == two->realm.data
           && one->allow_send == two->allow_send
           && one->budgets == two->budgets
           && one->rules == two->rules
           && one->chat_ttl == two->chat_ttl
           && one->user_storage == two->user_storage;
}


static ngx_int_t
ngx_atp_naming_name(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_atp_buf_t  out;

    ngx_atp_buf_init(&out, cf->pool, NGX_MAX_INT32_VALUE);
    ngx_atp_buf_add(&out, &conf->server->server_name);

    if (ngx_atp_naming_has_twin(cf, conf)) {
        ngx_atp_json_write(&out, ":%i", ngx_atp_naming_port(cf, conf->server));
    }

    ngx_atp_json_write(&out, "%V/", &conf->location.prefix);

    if (conf->outer) {
        ngx_atp_json_write(&out, " %V", &conf->core->name);
    }

    conf->location.name = out.str;

    return out.failed ? NGX_ERROR : NGX_OK;
}


static ngx_flag_t
ngx_atp_naming_has_twin(ngx_conf_t *cf, ngx_atp_loc_conf_t *conf)
{
    ngx_uint_t           i;
    ngx_array_t         *all;
    ngx_atp_loc_conf_t  *other;

    all = &ngx_atp_conf_ctx(cf)->locations;

    for (i = 0; i < all->nelts; i++) {
        other = ngx_atp_item(all, i);

        if (other->server != conf->server
            && ngx_atp_text_equal(&other->server->server_name,
                                  &conf->server->server_name)
            && ngx_atp_text_equal(&other->location.prefix,
                                  &conf->location.prefix)
            && ngx_atp_text_equal(&other->location.realm,
                                  &conf->location.realm))
        {
            return 1;
        }
    }

    return 0;
}


/* the lowest that the server listens on */

static ngx_uint_t
ngx_atp_naming_port(ngx_conf_t *cf, ngx_http_core_srv_conf_t *server)
{
    ngx_uint_t                  p, a, lowest;
    ngx_http_conf_port_t       *port;
    ngx_http_conf_addr_t       *addr;
    ngx_http_core_main_conf_t  *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    lowest = 65535;

    for (p = 0; p < ngx_atp_count(cmcf->ports); p++) {
        port = (ngx_http_conf_port_t *) cmcf->ports->elts + p;
        addr = port->addrs.elts;

        for (a = 0; a < port->addrs.nelts; a++) {
            if (ngx_atp_offer_index(&addr[a].servers, server) != NGX_DECLINED) {
                lowest = ngx_min(lowest, port->port);
            }
        }
    }

    return lowest;
}
