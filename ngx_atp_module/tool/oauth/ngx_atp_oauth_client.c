
#include "tool/oauth/ngx_atp_oauth_client.h"
#include "store/oauth/ngx_atp_connections.h"
#include "tool/oauth/ngx_atp_oauth_fetch.h"


#define NGX_ATP_OAUTH_MAX_CLIENT  8192


static const char *ngx_atp_oauth_client_method(ngx_atp_oauth_discovery_t *d,
    ngx_flag_t may_be_public);
static ngx_int_t ngx_atp_oauth_client_key(const ngx_atp_oauth_t *oauth,
    const ngx_str_t *issuer, ngx_atp_id_t *key);
static void ngx_atp_oauth_client_read(ngx_atp_op_t *op);
static void ngx_atp_oauth_client_register(ngx_atp_oauth_search_t *search);
static void ngx_atp_oauth_client_registered(ngx_atp_oauth_fetch_t *fetch);
static void ngx_atp_oauth_client_fail(ngx_atp_oauth_search_t *search,
    const char *why);


void
ngx_atp_oauth_client_find(ngx_atp_oauth_search_t *search)
{
    ngx_str_t                  *registry;
    ngx_atp_oauth_t            *oauth;
    ngx_atp_oauth_discovery_t  *d;

    d = search->discovery;
    oauth = d->oauth;

    if (oauth->client_id.len) {
        search->client.id = oauth->client_id;
        search->client.posts = ngx_strcmp(ngx_atp_oauth_client_method(d, 0),
                                          "client_secret_post") == 0;
        search->handler(search);
        return;
    }

    registry = ngx_atp_json_text(d->metadata, "registration_endpoint");

    /* this comes first, since an issuer may be unable to fetch our document */

    if (ngx_atp_oauth_at(&oauth->issuer_site, registry, &search->path)) {
        search->op = ngx_atp_op_create(d->pool, ngx_atp_oauth_client_read,
                                       search);

        if (search->op == NULL
            || ngx_atp_oauth_client_key(oauth, &d->issuer, &search->key)
               != NGX_OK)
        {
            ngx_atp_oauth_client_fail(search, "out of memory");
            return;
        }

        ngx_atp_registration_use(search->op, &search->key, NULL, NULL, NULL);
        return;
    }

    if (ngx_atp_oauth_is_https(&oauth->callback)
        && ngx_atp_json_flag(d->metadata,
                             "client_id_metadata_document_supported", 0))
    {
        search->client.id = oauth->callback;
        search->handler(search);
        return;
    }

    ngx_atp_oauth_client_fail(search, "clients cannot register themselves at "
                              "its issuer; register one there, and name it "
                              "with \"client_id=\"");
}


/* RFC 8414 makes Basic the default */

static const char *
ngx_atp_oauth_client_method(ngx_atp_oauth_discovery_t *d,
    ngx_flag_t may_be_public)
{
    ngx_uint_t       i;
    ngx_atp_json_t  *offered;

    static ngx_str_t  methods[] = {
        ngx_string("client_secret_basic"),
        ngx_string("client_secret_post"),
        ngx_string("none")
    };

    offered = ngx_atp_json_get(d->metadata,
                               "token_endpoint_auth_methods_supported");

    for (i = 0; i < (may_be_public ? 3 : 2); i++) {
        if (ngx_atp_json_lists(offered, &methods[i])) {
            return (const char *) methods[i].data;
        }
    }

    return (const char *) methods[0].data;
}


static ngx_int_t
ngx_atp_oauth_client_key(const ngx_atp_oauth_t *oauth, const ngx_str_t *issuer,
    ngx_atp_id_t *key)
{
    ngx_atp_id_t  of_source;

    if (ngx_atp_id_derive(&of_source, "oc_", &oauth->source, &oauth->callback)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_atp_id_derive(key, "oc_", ngx_atp_id_str(&of_source), issuer);
}


static void
ngx_atp_oauth_client_read(ngx_atp_op_t *op)
{
    int64_t                     expires;
    ngx_str_t                   sealed;
    ngx_atp_json_t             *client;
    ngx_atp_oauth_search_t     *search;
    ngx_atp_oauth_discovery_t  *d;

    search = op->data;
    d = search->discovery;

    if (op->status != NGX_ATP_STORE_OK) {
        ngx_atp_oauth_client_fail(search, "Redis is unavailable");
        return;
    }

    sealed = ngx_atp_op_text(op, 0);
    client = ngx_atp_oauth_open(d->oauth->keyring, d->pool,
                                ngx_atp_id_str(&search->key), &sealed);

    expires = ngx_atp_json_integer(client, "expires", 0);

    if (client && (expires == 0 || expires > ngx_time())) {
        search->client.id = *ngx_atp_json_text(client, "id");
        search->client.secret = *ngx_atp_json_text(client, "secret");
        search->client.posts = ngx_atp_json_flag(client, "posts", 0);
        search->client.registered = 1;

        search->handler(search);

    } else if (search->offered) {
        ngx_atp_oauth_client_fail(search, "its issuer has registered a client "
                                          "that cannot be used");

    } else if (ngx_atp_text_copy(d->pool, &search->useless, &sealed) != NGX_OK)
    {
        ngx_atp_oauth_client_fail(search, "out of memory");

    } else {
        ngx_atp_oauth_client_register(search);
    }
}


static void
ngx_atp_oauth_client_register(ngx_atp_oauth_search_t *search)
{
    ngx_atp_buf_t               body;
    ngx_atp_oauth_discovery_t  *d;

    d = search->discovery;

    ngx_atp_buf_init(&body, d->pool, NGX_ATP_OAUTH_MAX_CLIENT);

    ngx_atp_json_write(&body, "{");
    ngx_atp_oauth_client_describe(&body, &d->oauth->callback,
                                  ngx_atp_oauth_client_method(d, 1));
    ngx_atp_json_write(&body, "}");

    if (body.failed
        || ngx_atp_oauth_fetch(d->pool, d->caller, &d->oauth->issuer_site,
                               &search->path, &body.str,
                               ngx_atp_oauth_client_registered, search)
           != NGX_OK)
    {
        ngx_atp_oauth_client_fail(search, "out of memory");
    }
}


void
ngx_atp_oauth_client_describe(ngx_atp_buf_t *out, const ngx_str_t *callback,
    const char *method)
{
    ngx_str_t  origin, path, host;

    /* the person is asked to trust this name, and knows our host's best */

    origin = *callback;
    (void) ngx_atp_oauth_split(callback, &origin, &path);

    host.data = origin.data + (ngx_atp_oauth_is_https(callback) ? 8 : 7);
    host.len = origin.data + origin.len - host.data;

    ngx_atp_json_write(out, "%,'client_name':%Q,'redirect_uris':[%Q],"
                       "'application_type':'web','response_types':['code'],"
                       "'grant_types':['authorization_code','refresh_token'],"
                       "'token_endpoint_auth_method':%q",
                       &host, callback, method);
}


static void
ngx_atp_oauth_client_registered(ngx_atp_oauth_fetch_t *fetch)
{
    ngx_str_t                  *id, *secret, *method, *sealed, *why;
    ngx_flag_t                  posts;
    ngx_atp_oauth_search_t     *search;
    ngx_atp_oauth_discovery_t  *d;

    search = fetch->data;
    d = search->discovery;

    id = ngx_atp_json_text(fetch->json, "client_id");
    secret = ngx_atp_json_text(fetch->json, "client_secret");

    if (id->len == 0 || id->len + secret->len > NGX_ATP_OAUTH_MAX_CLIENT) {
        why = ngx_atp_json_format(d->pool, "its issuer has registered no "
                                  "client (%V); register one there, and name "
                                  "it with 'client_id='", &fetch->failure);
        if (why == NULL) {
            ngx_atp_oauth_client_fail(search, "out of memory");
            return;
        }

        search->failure = *why;
        search->handler(search);
        return;
    }

    method = ngx_atp_json_string(fetch->json, "token_endpoint_auth_method");

    if (method == NULL) {
        method = ngx_atp_json_format(d->pool, "%s",
                                     ngx_atp_oauth_client_method(d, 1));
    }

    posts = method && ngx_atp_text_is(method, "client_secret_post");

    if (method && ngx_atp_text_is(method, "none")) {
        secret = NULL;
    }

    sealed = ngx_atp_oauth_seal(d->oauth->keyring, d->pool,
                 ngx_atp_id_str(&search->key),
                 ngx_atp_json_format(d->pool, "{'id':%Q,'secret':%Q,'posts':%b,"
                                     "'expires':%L}", id, secret, posts,
                                     ngx_atp_json_integer(fetch->json,
                                         "client_secret_expires_at", 0)));

    if (method == NULL || sealed == NULL) {
        ngx_atp_oauth_client_fail(search, "out of memory");
        return;
    }

    /* of those that have registered at once, all go on with the first */

    search->offered = 1;

    ngx_atp_registration_use(search->op, &search->key, &search->useless, id,
                             sealed);
}


void
ngx_atp_oauth_client_settle(const ngx_atp_oauth_t *oauth,
    const ngx_str_t *issuer, const ngx_atp_oauth_client_t *client,
    ngx_flag_t known)
{
    ngx_atp_id_t  key;

    if (client->registered
        && ngx_atp_oauth_client_key(oauth, issuer, &key) == NGX_OK)
    {
        ngx_atp_registration_settle(&key, &client->id, known);
    }
}


static void
ngx_atp_oauth_client_fail(ngx_atp_oauth_search_t *search, const char *why)
{
    search->failure.data = (u_char *) why;
    search->failure.len = ngx_strlen(why);

    search->handler(search);
}
