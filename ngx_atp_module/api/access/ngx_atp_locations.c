
#include "api/access/ngx_atp_locations.h"


static ngx_flag_t ngx_atp_location_covers(const ngx_atp_location_t *one,
    const ngx_atp_location_t *two);
static ngx_str_t ngx_atp_location_path(const ngx_str_t *name);


ngx_array_t  *ngx_atp_locations;
int64_t       ngx_atp_locations_loaded;


ngx_flag_t
ngx_atp_location_has_realm(const ngx_atp_location_t *location,
    const ngx_atp_user_t *user)
{
    u_char     *slash;
    ngx_str_t   realm;

    realm = user->realm;
    slash = ngx_strlchr(realm.data, realm.data + realm.len, '/');

    if (slash) {
        realm.len = slash - realm.data;
    }

    return ngx_atp_text_equal(&location->realm, &realm);
}


ngx_atp_location_t *
ngx_atp_location_find(const ngx_str_t *name, const ngx_atp_user_t *user)
{
    ngx_str_t            path, other_path;
    ngx_uint_t           i;
    ngx_flag_t           ambiguous;
    ngx_atp_location_t  *location, *renamed;

    path = ngx_atp_location_path(name);
    renamed = NULL;
    ambiguous = 0;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);

        if (!ngx_atp_location_has_realm(location, user)) {
            continue;
        }

        if (ngx_atp_text_equal(&location->name, name)) {
            return location;
        }

        other_path = ngx_atp_location_path(&location->name);

        if (!ngx_atp_text_equal(&other_path, &path)) {
            continue;
        }

        if (renamed == NULL) {
            renamed = location;

        } else if (!ngx_atp_text_equal(&renamed->name, &location->name)) {
            ambiguous = 1;
        }
    }

    return ambiguous ? NULL : renamed;
}


ngx_flag_t
ngx_atp_locations_serve(const ngx_atp_id_t *team, const ngx_atp_user_t *user)
{
    ngx_uint_t           i;
    ngx_atp_location_t  *location;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);

        if (ngx_atp_location_has_realm(location, user)
            && ngx_atp_offer_serves(location->leads, team))
        {
            return 1;
        }
    }

    return 0;
}


ngx_flag_t
ngx_atp_location_is_outdone(const ngx_atp_location_t *location)
{
    ngx_uint_t           i;
    ngx_atp_location_t  *other;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        other = ngx_atp_item(ngx_atp_locations, i);

        if (other->audience == location->audience
            && ngx_atp_text_equal(&other->realm, &location->realm)
            && ngx_atp_location_covers(other, location)
            && !ngx_atp_location_covers(location, other))
        {
            return 1;
        }
    }

    return 0;
}


/* whether the first has every team of the second */

static ngx_flag_t
ngx_atp_location_covers(const ngx_atp_location_t *one,
    const ngx_atp_location_t *two)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    for (i = 0; i < two->leads->nelts; i++) {
        lead = ngx_atp_item(two->leads, i);

        if (ngx_atp_offer_lead(one->leads, &lead->team_id) == NULL) {
            return 0;
        }
    }

    return 1;
}


static ngx_str_t
ngx_atp_location_path(const ngx_str_t *name)
{
    u_char     *last;
    ngx_str_t   path;

    last = name->data + name->len;

    path.data = ngx_strlchr(name->data, last, '/');
    path.len = path.data ? last - path.data : 0;

    return path;
}
