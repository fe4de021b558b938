
#include "api/admin/ngx_atp_admin_target.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_locations.h"
#include "api/ngx_atp_request_store.h"
#include "store/ngx_atp_users.h"


static ngx_int_t ngx_atp_admin_target_check_args(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_admin_target_read_name(ngx_atp_request_t *rq);
static void ngx_atp_admin_target_take_id(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_admin_target_key_at(ngx_atp_location_t *location,
    const ngx_atp_id_t *id);


void
ngx_atp_admin_target_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_id_t    id;
    ngx_atp_user_t  user;

    if (ngx_atp_admin_target_check_args(rq) != NGX_OK
        || ngx_atp_admin_target_read_name(rq) != NGX_OK)
    {
        return;
    }

    if (ngx_atp_admin_target_derive(rq, &user) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->user.id = user.id;

    if (ngx_atp_request_arg(rq, "realm")
        || ngx_atp_request_arg(rq, "backend")
        || ngx_atp_id_parse(&id, "prj_", &rq->params[0]) != NGX_OK)
    {
        next(rq);
        return;
    }

    /* it reads as an id, but a user may have chosen it as a name */

    rq->next = next;

    ngx_atp_user_enter(ngx_atp_then(rq, ngx_atp_admin_target_take_id, 0),
                       &rq->user.id);
}


/* with "backend" misspelt, the name would be somebody else's */

static ngx_int_t
ngx_atp_admin_target_check_args(ngx_atp_request_t *rq)
{
    ngx_uint_t     i, earlier;
    ngx_flag_t     valid;
    ngx_keyval_t  *args;

    args = rq->args.elts;

    for (i = 0; i < rq->args.nelts; i++) {
        valid = ngx_atp_text_is(&args[i].key, "realm")
                || ngx_atp_text_is(&args[i].key, "backend")
                || ngx_atp_text_is(&args[i].key, "force");

        for (earlier = 0; earlier < i; earlier++) {
            if (ngx_atp_text_equal(&args[earlier].key, &args[i].key)) {
                valid = 0;
            }
        }

        if (!valid) {
            ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "The query may have "
                           "\"realm\", \"backend\" and \"force\", once each, "
                           "but not this \"%V\".", &args[i].key);
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


/*
 * nginx decodes a path and then merges its slashes and resolves "..", which
 * would turn the name "x/../bob" into "bob".  So the name is read again from
 * the path as it was sent.
 */

static ngx_int_t
ngx_atp_admin_target_read_name(ngx_atp_request_t *rq)
{
    size_t               before_name;
    u_char              *src, *dst, *query;
    ngx_str_t            sent;
    ngx_http_request_t  *r;

    r = rq->http;

    src = r->unparsed_uri.data;
    query = ngx_strlchr(src, src + r->unparsed_uri.len, '?');

    sent.len = query ? (size_t) (query - src) : r->unparsed_uri.len;
    sent.data = ngx_pcalloc(rq->pool, sent.len + 1);

    if (sent.data == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    dst = sent.data;
    ngx_unescape_uri(&dst, &src, sent.len, 0);
    sent.len = dst - sent.data;

    before_name = rq->params[0].data - r->uri.data;

    if (r->valid_unparsed_uri
        && sent.len > before_name
        && ngx_memcmp(sent.data, r->uri.data, before_name) == 0)
    {
        rq->params[0].data = sent.data + before_name;
        rq->params[0].len = sent.len - before_name;

        return NGX_OK;
    }

    /* after a "rewrite" there is only what nginx has made of the name */

    if (ngx_strstr(sent.data, "//") || ngx_strstr(sent.data, "/.")) {
        ngx_atp_refuse(rq, NGX_ATP_E_INVALID_REQUEST, "This name cannot be "
                       "read from this path. Give the user's prj_ id.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_admin_target_derive(ngx_atp_request_t *rq, ngx_atp_user_t *user)
{
    ngx_str_t  *realm, *backend;

    realm = ngx_atp_request_arg(rq, "realm");
    backend = ngx_atp_request_arg(rq, "backend");

    user->realm = realm ? *realm : rq->location->realm;
    user->name = backend ? *backend : rq->params[0];

    if (ngx_atp_user_derive(user) != NGX_OK) {
        return NGX_ERROR;
    }

    return backend ? ngx_atp_user_act_for(user, rq->pool, &rq->params[0])
                   : NGX_OK;
}


static void
ngx_atp_admin_target_take_id(ngx_atp_request_t *rq)
{
    if (ngx_atp_op_number(rq->op, NGX_ATP_USER_EXISTS)) {
        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "This id is also a user's name. "
                       "Give the name of the user that you mean, with "
                       "\"realm\" in the query.");
        return;
    }

    (void) ngx_atp_id_parse(&rq->user.id, "prj_", &rq->params[0]);

    rq->next(rq);
}


ngx_int_t
ngx_atp_admin_target_has_key(ngx_atp_request_t *rq)
{
    ngx_int_t   rc;
    ngx_uint_t  i;

    rc = ngx_atp_admin_target_key_at(rq->location, &rq->user.id);

    for (i = 0; rc == NGX_DECLINED && i < ngx_atp_locations->nelts; i++) {
        rc = ngx_atp_admin_target_key_at(ngx_atp_item(ngx_atp_locations, i),
                                         &rq->user.id);
    }

    return rc;
}


static ngx_int_t
ngx_atp_admin_target_key_at(ngx_atp_location_t *location,
    const ngx_atp_id_t *id)
{
    ngx_uint_t       i;
    ngx_atp_key_t   *keys;
    ngx_atp_user_t   holder;

    if (location->keys == NULL) {
        return NGX_DECLINED;
    }

    keys = location->keys->sorted.elts;
    holder.realm = location->realm;

    for (i = 0; i < location->keys->sorted.nelts; i++) {
        holder.name = keys[i].user;

        if (ngx_atp_user_derive(&holder) != NGX_OK) {
            return NGX_ERROR;
        }

        if (ngx_atp_id_equal(&holder.id, id)) {
            return NGX_OK;
        }
    }

    return NGX_DECLINED;
}
