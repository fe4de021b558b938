
#include "api/access/ngx_atp_identity.h"

#include <openssl/evp.h>


#define NGX_ATP_USER_HEADER    "X-ATP-User"
#define NGX_ATP_GROUPS_HEADER  "X-ATP-Groups"


static ngx_int_t ngx_atp_identity_bearer(ngx_atp_request_t *rq,
    ngx_str_t *token);
static const ngx_atp_denial_t *ngx_atp_identity_from_key(
    ngx_atp_request_t *rq);
static const ngx_atp_denial_t *ngx_atp_identity_from_variables(
    ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_identity_claimed(ngx_atp_request_t *rq);
static const ngx_atp_denial_t *ngx_atp_identity_act_for(ngx_atp_request_t *rq,
    const ngx_atp_key_t *key);
static const ngx_atp_denial_t *ngx_atp_identity_set_groups(
    ngx_atp_request_t *rq, const ngx_str_t *list);


static const ngx_atp_denial_t  ngx_atp_denial_failed = {
    NGX_ATP_E_INTERNAL, NULL
};

static const ngx_atp_denial_t  ngx_atp_denial_anonymous = {
    NGX_ATP_E_UNAUTHENTICATED, NULL
};

static const ngx_atp_denial_t  ngx_atp_denial_unknown_key = {
    NGX_ATP_E_UNAUTHENTICATED, "The bearer key is not known."
};

static const ngx_atp_denial_t  ngx_atp_denial_bad_name = {
    NGX_ATP_E_UNAUTHENTICATED,
    "The user's name is too long, is not UTF-8 or has a control character."
};

static const ngx_atp_denial_t  ngx_atp_denial_bad_groups = {
    NGX_ATP_E_UNAUTHENTICATED,
    "The list of groups is too long, is not UTF-8 or has a control character."
};

static const ngx_atp_denial_t  ngx_atp_denial_no_proxy = {
    NGX_ATP_E_ACCESS_DENIED,
    "Only a key with acts_for may send " NGX_ATP_USER_HEADER " and "
    NGX_ATP_GROUPS_HEADER "."
};

static const ngx_atp_denial_t  ngx_atp_denial_bad_claim = {
    NGX_ATP_E_INVALID_REQUEST,
    "Send " NGX_ATP_USER_HEADER " once, with a name in UTF-8, and "
    NGX_ATP_GROUPS_HEADER " at most once."
};


ngx_int_t
ngx_atp_key_digest(const ngx_str_t *key, u_char *digest)
{
    return EVP_Digest(key->data, key->len, digest, NULL, EVP_sha256(), NULL)
           ? NGX_OK : NGX_ERROR;
}


/* this need not take constant time: it could only reveal part of a digest */

int ngx_libc_cdecl
ngx_atp_key_compare(const void *one, const void *two)
{
    return ngx_memcmp(one, two, NGX_ATP_KEY_DIGEST_LEN);
}


int ngx_libc_cdecl
ngx_atp_key_compare_ids(const void *one, const void *two)
{
    ngx_atp_id_t  *first, *second;

    first = &(*(ngx_atp_key_t *const *) one)->id;
    second = &(*(ngx_atp_key_t *const *) two)->id;

    return (int) ngx_memn2cmp(first->data, second->data, first->len,
                              second->len);
}


ngx_atp_key_t *
ngx_atp_key_find(const ngx_atp_keys_t *keys, const ngx_atp_id_t *id)
{
    ngx_atp_key_t  sought, *key, **found;

    sought.id = *id;
    key = &sought;

    found = bsearch(&key, keys->by_id, keys->sorted.nelts,
                    sizeof(ngx_atp_key_t *), ngx_atp_key_compare_ids);

    return found ? *found : NULL;
}


ngx_flag_t
ngx_atp_identity_by_key(ngx_atp_request_t *rq)
{
    ngx_str_t  token;

    return rq->location->keys
           && (rq->location->user == NULL
               || ngx_atp_identity_bearer(rq, &token) == NGX_OK);
}


const ngx_atp_denial_t *
ngx_atp_identify(ngx_atp_request_t *rq)
{
    const ngx_atp_denial_t  *denial;

    if (rq->identified) {
        return NULL;
    }

    rq->user.realm = rq->location->realm;
    rq->by_key = ngx_atp_identity_by_key(rq);

    if (rq->by_key) {
        denial = ngx_atp_identity_from_key(rq);

    } else {
        denial = ngx_atp_identity_from_variables(rq);
    }

    if (denial) {
        return denial;
    }

    if (ngx_atp_user_derive(&rq->user) != NGX_OK) {
        return &ngx_atp_denial_failed;
    }

    if (!rq->by_key) {
        ngx_atp_id_numbered(&rq->user.key_id, "key_",
                            ngx_atp_id_ulid(&rq->user.id), 0);
    }

    rq->identified = 1;

    return NULL;
}


static ngx_int_t
ngx_atp_identity_bearer(ngx_atp_request_t *rq, ngx_str_t *token)
{
    u_char           *p, *last;
    ngx_table_elt_t  *h;

    static ngx_str_t  scheme = ngx_string("Bearer");

    h = rq->http->headers_in.authorization;

    if (h == NULL
        || h->value.len < scheme.len
        || ngx_strncasecmp(h->value.data, scheme.data, scheme.len) != 0)
    {
        return NGX_DECLINED;
    }

    p = h->value.data + scheme.len;
    last = h->value.data + h->value.len;

    if (p < last && *p != ' ') {
        return NGX_DECLINED;
    }

    while (p < last && *p == ' ') {
        p++;
    }

    token->data = p;
    token->len = last - p;

    return NGX_OK;
}


static const ngx_atp_denial_t *
ngx_atp_identity_from_key(ngx_atp_request_t *rq)
{
    u_char          digest[NGX_ATP_KEY_DIGEST_LEN];
    ngx_str_t       token;
    ngx_array_t    *keys;
    ngx_atp_key_t  *key;

    /* a key file made with an unset shell variable has the digest of "" */

    if (ngx_atp_identity_bearer(rq, &token) != NGX_OK || token.len == 0) {
        return &ngx_atp_denial_anonymous;
    }

    if (ngx_atp_key_digest(&token, digest) != NGX_OK) {
        return &ngx_atp_denial_failed;
    }

    keys = &rq->location->keys->sorted;

    key = bsearch(digest, keys->elts, keys->nelts, sizeof(ngx_atp_key_t),
                  ngx_atp_key_compare);

    if (key == NULL) {
        return &ngx_atp_denial_unknown_key;
    }

    rq->user.key_id = key->id;
    rq->user.name = key->user;
    rq->user.groups = key->groups;

    if (!ngx_atp_identity_claimed(rq)) {
        return NULL;
    }

    if (!key->acts_for) {
        return &ngx_atp_denial_no_proxy;
    }

    return ngx_atp_identity_act_for(rq, key);
}


static const ngx_atp_denial_t *
ngx_atp_identity_from_variables(ngx_atp_request_t *rq)
{
    ngx_str_t            groups;
    ngx_atp_location_t  *location;

    location = rq->location;

    ngx_str_set(&groups, "");

    if (ngx_http_complex_value(rq->http, location->user, &rq->user.name)
        != NGX_OK
        || (location->groups
            && ngx_http_complex_value(rq->http, location->groups, &groups)
               != NGX_OK))
    {
        return &ngx_atp_denial_failed;
    }

    if (rq->user.name.len == 0) {
        return &ngx_atp_denial_anonymous;
    }

    if (!ngx_atp_user_name_valid(&rq->user.name)) {
        return &ngx_atp_denial_bad_name;
    }

    if (ngx_atp_identity_claimed(rq)) {
        return &ngx_atp_denial_no_proxy;
    }

    return ngx_atp_identity_set_groups(rq, &groups);
}


/* whether the request asks to act for somebody else */

static ngx_flag_t
ngx_atp_identity_claimed(ngx_atp_request_t *rq)
{
    return ngx_atp_request_header(rq, NGX_ATP_USER_HEADER)
           || ngx_atp_request_header(rq, NGX_ATP_GROUPS_HEADER);
}


static const ngx_atp_denial_t *
ngx_atp_identity_act_for(ngx_atp_request_t *rq, const ngx_atp_key_t *key)
{
    ngx_str_t       *name, *groups;
    ngx_atp_user_t  *user;

    static ngx_str_t  none = ngx_string("");

    user = &rq->user;

    name = ngx_atp_request_header(rq, NGX_ATP_USER_HEADER);
    groups = ngx_atp_request_header(rq, NGX_ATP_GROUPS_HEADER);

    if (name == NULL
        || !ngx_atp_user_name_valid(name)
        || ngx_atp_request_repeats(rq, NGX_ATP_USER_HEADER)
        || ngx_atp_request_repeats(rq, NGX_ATP_GROUPS_HEADER))
    {
        return &ngx_atp_denial_bad_claim;
    }

    if (ngx_atp_user_derive(user) != NGX_OK) {
        return &ngx_atp_denial_failed;
    }

    if (key->realm.len) {
        user->backend = user->id;
        user->realm = key->realm;
        user->name = *name;

    } else if (ngx_atp_user_act_for(user, rq->pool, name) != NGX_OK) {
        return &ngx_atp_denial_failed;
    }

    rq->acted_for = 1;

    return ngx_atp_identity_set_groups(rq, groups ? groups : &none);
}


static const ngx_atp_denial_t *
ngx_atp_identity_set_groups(ngx_atp_request_t *rq, const ngx_str_t *list)
{
    switch (ngx_atp_user_join_groups(rq->pool, list, &rq->user.groups)) {

    case NGX_OK:
        return NULL;

    case NGX_DECLINED:
        return &ngx_atp_denial_bad_groups;

    default:
        return &ngx_atp_denial_failed;
    }
}
