
#include "api/access/ngx_atp_grant.h"
#include "api/access/ngx_atp_grant_budgets.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_locations.h"
#include "turn/admission/ngx_atp_review.h"
#include "turn/admission/ngx_atp_rights.h"


/* how long a request vouches for a user whom only a request can identify */
#define NGX_ATP_SIGN_ON_LIFETIME  (7 * NGX_ATP_DAY)


static ngx_atp_review_e ngx_atp_review_terms(const ngx_atp_terms_t *terms,
    ngx_atp_location_t *location, ngx_pool_t *pool);
static ngx_int_t ngx_atp_review_model(const ngx_str_t *chosen,
    ngx_atp_offer_t *offer);
static ngx_flag_t ngx_atp_review_keeps_groups(const ngx_atp_user_t *user,
    ngx_str_t earlier);
static ngx_atp_location_t *ngx_atp_review_locate(const ngx_atp_grant_t *grant,
    const ngx_atp_id_t *team);
static ngx_uint_t ngx_atp_review_likeness(const ngx_atp_grant_t *grant,
    const ngx_atp_id_t *team, ngx_atp_location_t *location);
static ngx_flag_t ngx_atp_review_same_leads(const ngx_atp_grant_t *grant,
    ngx_atp_location_t *location);
static ngx_flag_t ngx_atp_review_same_budgets(const ngx_atp_grant_t *grant,
    ngx_atp_location_t *location);
static ngx_flag_t ngx_atp_review_identify(ngx_atp_user_t *user,
    ngx_atp_location_t *location);
static ngx_flag_t ngx_atp_review_key_fits(const ngx_atp_key_t *key,
    const ngx_atp_user_t *user, ngx_atp_location_t *location);
static ngx_atp_review_e ngx_atp_review_sending(const ngx_atp_user_t *user,
    const ngx_atp_id_t *team, ngx_atp_location_t *location);


ngx_atp_review_e
ngx_atp_review_turn(const ngx_atp_terms_t *terms, int64_t started,
    ngx_pool_t *pool)
{
    ngx_atp_review_e     review;
    ngx_atp_location_t  *location;

    location = ngx_atp_review_locate(&terms->grant, &terms->team);
    if (location == NULL) {
        return NGX_ATP_REVIEW_UNKNOWN;
    }

    review = ngx_atp_review_terms(terms, location, pool);

    /* the node that admitted it may have been reloaded before this one */

    if (review != NGX_ATP_REVIEW_PASSED && started > ngx_atp_locations_loaded) {
        return NGX_ATP_REVIEW_UNKNOWN;
    }

    return review;
}


static ngx_atp_review_e
ngx_atp_review_terms(const ngx_atp_terms_t *terms, ngx_atp_location_t *location,
    ngx_pool_t *pool)
{
    ngx_int_t        rc;
    ngx_atp_user_t   user;
    ngx_atp_offer_t  offer;

    user = terms->grant.user;

    if (!ngx_atp_review_identify(&user, location)) {
        return NGX_ATP_REVIEW_NO_ENTRY;
    }

    /* any group counts, since a tool server may be told of all of them */

    if (!ngx_atp_review_keeps_groups(&user, terms->grant.user.groups)) {
        return NGX_ATP_REVIEW_NO_GROUP;
    }

    offer.pool = pool;
    offer.user = &user;
    offer.leads = location->leads;

    rc = ngx_atp_rights_cover(terms, &offer);

    if (rc == NGX_OK) {
        rc = ngx_atp_review_model(&terms->request.model, &offer);
    }

    if (rc != NGX_OK) {
        return rc == NGX_DECLINED ? NGX_ATP_REVIEW_NO_GROUP
                                  : NGX_ATP_REVIEW_FAILED;
    }

    return ngx_atp_review_sending(&user, &terms->team, location);
}


/* a model that this configuration lacks is no question of rights */

static ngx_int_t
ngx_atp_review_model(const ngx_str_t *chosen, ngx_atp_offer_t *offer)
{
    ngx_array_t  *offered;

    if (ngx_atp_main_conf_find(&ngx_atp_main_conf->models, chosen) == NULL) {
        return NGX_OK;
    }

    offered = ngx_atp_offer_models(offer);
    if (offered == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_main_conf_find(offered, chosen) ? NGX_OK : NGX_DECLINED;
}


static ngx_flag_t
ngx_atp_review_keeps_groups(const ngx_atp_user_t *user, ngx_str_t earlier)
{
    ngx_str_t    group;
    ngx_array_t  one = { .elts = &group, .nelts = 1, .size = sizeof(group) };

    if (ngx_atp_text_equal(&user->groups, &earlier)) {
        return 1;
    }

    while (ngx_atp_user_next_group(&earlier, &group)) {
        if (!ngx_atp_user_in(user, &one)) {
            return 0;
        }
    }

    return 1;
}


const ngx_str_t *
ngx_atp_review_location(const ngx_atp_grant_t *grant, const ngx_atp_id_t *team)
{
    ngx_atp_location_t  *location;

    location = ngx_atp_review_locate(grant, team);

    return location ? &location->name : NULL;
}


ngx_atp_review_e
ngx_atp_review_grant(ngx_atp_grant_t *grant, const ngx_atp_id_t *team,
    ngx_pool_t *pool)
{
    ngx_int_t               rc;
    ngx_flag_t              in_key_file;
    ngx_atp_user_t          user;
    ngx_atp_review_e        review;
    ngx_atp_budget_scope_t  scope = { 0 };

    scope.location = ngx_atp_review_locate(grant, team);
    if (scope.location == NULL) {
        return NGX_ATP_REVIEW_UNKNOWN;
    }

    if (!ngx_atp_review_identify(&grant->user, scope.location)) {
        return NGX_ATP_REVIEW_NO_ENTRY;
    }

    /* budgets see the groups even after they lapse, or some would not apply */

    user = grant->user;

    scope.pool = pool;
    scope.user = &user;
    scope.seen = grant->budgets;

    in_key_file = ngx_atp_user_by_key(&user) && user.backend.len == 0;

    grant->lapsed = !in_key_file
                    && grant->granted + NGX_ATP_SIGN_ON_LIFETIME
                       < ngx_atp_now();

    if (grant->lapsed) {
        grant->user.groups.len = 0;
        scope.keep_seen = 1;
    }

    if (ngx_atp_grant_fill(grant, scope.location, pool) != NGX_OK) {
        return NGX_ATP_REVIEW_FAILED;
    }

    review = ngx_atp_review_sending(&grant->user, team, scope.location);

    if (review != NGX_ATP_REVIEW_PASSED) {
        return review;
    }

    rc = ngx_atp_grant_budgets(&scope, &grant->budgets);

    if (rc == NGX_DECLINED) {
        return NGX_ATP_REVIEW_NO_BUDGET;
    }

    return rc == NGX_OK ? NGX_ATP_REVIEW_PASSED : NGX_ATP_REVIEW_FAILED;
}


/* a grant from version 0.1.0 names no location, so the likeliest is taken */

static ngx_atp_location_t *
ngx_atp_review_locate(const ngx_atp_grant_t *grant, const ngx_atp_id_t *team)
{
    ngx_uint_t           i, likeness, most;
    ngx_atp_location_t  *location, *likeliest;

    if (grant->location.len) {
        return ngx_atp_location_find(&grant->location, &grant->user);
    }

    likeliest = NULL;
    most = 0;

    for (i = 0; i < ngx_atp_locations->nelts; i++) {
        location = ngx_atp_item(ngx_atp_locations, i);
        likeness = ngx_atp_review_likeness(grant, team, location);

        if (likeness > most) {
            likeliest = location;
            most = likeness;
        }
    }

    return likeliest;
}


/* each sign outweighs all those after it */

static ngx_uint_t
ngx_atp_review_likeness(const ngx_atp_grant_t *grant, const ngx_atp_id_t *team,
    ngx_atp_location_t *location)
{
    ngx_atp_user_t  user;

    if (!ngx_atp_location_has_realm(location, &grant->user)) {
        return 0;
    }

    user = grant->user;

    return 16 * ngx_atp_offer_serves(location->leads, team)
           + 8 * ngx_atp_review_same_leads(grant, location)
           + 4 * ngx_atp_review_identify(&user, location)
           + 2 * ngx_atp_review_same_budgets(grant, location)
           + 1;
}


static ngx_flag_t
ngx_atp_review_same_leads(const ngx_atp_grant_t *grant,
    ngx_atp_location_t *location)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    for (i = 0; i < location->leads->nelts; i++) {
        lead = ngx_atp_item(location->leads, i);

        if (!ngx_atp_text_listed(&grant->leads, &lead->name)) {
            return 0;
        }
    }

    return location->leads->nelts == grant->leads.nelts;
}


static ngx_flag_t
ngx_atp_review_same_budgets(const ngx_atp_grant_t *grant,
    ngx_atp_location_t *location)
{
    ngx_uint_t              i, found;
    ngx_atp_budget_conf_t  *budget;

    found = 0;

    for (i = 0; i < ngx_atp_count(location->budgets); i++) {
        budget = (ngx_atp_budget_conf_t *) location->budgets->elts + i;

        if (ngx_atp_json_find_item(grant->budgets, "name", &budget->name)) {
            found++;

        } else if (ngx_atp_user_in(&grant->user, budget->groups)) {
            return 0;
        }
    }

    return found == (grant->budgets ? grant->budgets->count : 0);
}


/*
 * Returns whether the location still lets the user in, and takes the groups
 * of a key from its file.  No other key of the user stands in for one that is
 * gone, since that one may have been stolen.
 */

static ngx_flag_t
ngx_atp_review_identify(ngx_atp_user_t *user, ngx_atp_location_t *location)
{
    ngx_atp_key_t  *key;

    if (!ngx_atp_user_by_key(user)) {
        return location->user != NULL;
    }

    key = location->keys ? ngx_atp_key_find(location->keys, &user->key_id)
                         : NULL;

    if (key == NULL || !ngx_atp_review_key_fits(key, user, location)) {
        return 0;
    }

    if (user->backend.len == 0) {
        user->groups = key->groups;
    }

    return 1;
}


static ngx_flag_t
ngx_atp_review_key_fits(const ngx_atp_key_t *key, const ngx_atp_user_t *user,
    ngx_atp_location_t *location)
{
    ngx_str_t       backend;
    ngx_atp_user_t  holder;

    if (user->backend.len == 0) {
        return ngx_atp_text_equal(&key->user, &user->name);
    }

    if (key->realm.len) {
        holder.realm = location->realm;
        holder.name = key->user;

        return ngx_atp_text_equal(&key->realm, &user->realm)
               && ngx_atp_user_derive(&holder) == NGX_OK
               && ngx_atp_id_equal(&holder.id, &user->backend);
    }

    /* the realm of a back end's own user is "REALM/BACKEND" */

    if (user->realm.len <= location->realm.len) {
        return 0;
    }

    backend.data = user->realm.data + location->realm.len + 1;
    backend.len = user->realm.len - location->realm.len - 1;

    return key->acts_for && ngx_atp_text_equal(&key->user, &backend);
}


static ngx_atp_review_e
ngx_atp_review_sending(const ngx_atp_user_t *user, const ngx_atp_id_t *team,
    ngx_atp_location_t *location)
{
    ngx_atp_agent_conf_t  *lead;

    if (!ngx_atp_user_in(user, location->allow_send)) {
        return NGX_ATP_REVIEW_NO_SENDING;
    }

    if (!ngx_atp_id_derived(team)) {
        return NGX_ATP_REVIEW_PASSED;
    }

    lead = ngx_atp_offer_lead(location->leads, team);

    if (lead == NULL) {
        return NGX_ATP_REVIEW_NO_TEAM;
    }

    return ngx_atp_user_in(user, lead->groups) ? NGX_ATP_REVIEW_PASSED
                                               : NGX_ATP_REVIEW_NO_GROUP;
}
