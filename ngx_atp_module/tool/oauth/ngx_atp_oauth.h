
/*
 * The "oauth" directive of an MCP server, which belongs to the configuration's
 * pool, and what all parts of a sign-in share: the addresses that may be
 * contacted, and sealed records.
 */


#ifndef _NGX_ATP_OAUTH_H_INCLUDED_
#define _NGX_ATP_OAUTH_H_INCLUDED_


#include "codec/ngx_atp_id.h"
#include "codec/ngx_atp_keyring.h"
#include "net/credentials/ngx_atp_watched_file.h"
#include "net/http/ngx_atp_http.h"


/* for one request to an issuer, or for a server's metadata */
#define NGX_ATP_OAUTH_TIMEOUT  10000


/* an origin that may be contacted; the endpoint has no path and no key */

typedef struct {
    ngx_str_t                origin;
    ngx_atp_endpoint_t       endpoint;
} ngx_atp_oauth_site_t;


typedef struct {
    ngx_str_t                source;

    /* the directive's parameters; each may be empty */
    ngx_str_t                issuer;
    ngx_str_t                token_url;
    ngx_str_t                client_id;
    ngx_str_t                scope;
    ngx_atp_watched_file_t  *client_secret; /* or NULL */

    ngx_str_t                server_url;    /* as the server knows itself */
    ngx_atp_oauth_site_t     server;
    ngx_atp_oauth_site_t     issuer_site;   /* the server's, without "issuer" */
    ngx_atp_oauth_site_t     token_site;    /* the issuer's, without its URL */

    ngx_str_t                callback;      /* this source's redirect URI */
    ngx_atp_keyring_t       *keyring;
} ngx_atp_oauth_t;


#define ngx_atp_oauth_is_https(url)                                           \
    ((url)->len > 8                                                           \
     && ngx_strncasecmp((url)->data, (u_char *) "https://", 8) == 0)


/*
 * Splits an http or https URL; both parts point into it.  NGX_DECLINED: it is
 * none, or has credentials, a fragment or anything but printable ASCII.
 */
ngx_int_t ngx_atp_oauth_split(const ngx_str_t *url, ngx_str_t *origin,
    ngx_str_t *path);

/* whether the URL is at that site; if so, "path" is set to the rest of it */
ngx_flag_t ngx_atp_oauth_at(const ngx_atp_oauth_site_t *site,
    const ngx_str_t *url, ngx_str_t *path);

/* whether the configuration lets this issuer be used */
ngx_flag_t ngx_atp_oauth_trusts(const ngx_atp_oauth_t *oauth,
    const ngx_str_t *issuer);

/* "owner" says what the record is; a NULL text or owner gives NULL */
ngx_str_t *ngx_atp_oauth_seal(const ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *owner, const ngx_str_t *json);

/* NULL if it is empty or does not open */
ngx_atp_json_t *ngx_atp_oauth_open(const ngx_atp_keyring_t *keyring,
    ngx_pool_t *pool, const ngx_str_t *owner, const ngx_str_t *sealed);


#endif /* _NGX_ATP_OAUTH_H_INCLUDED_ */
