
/*
 * What a server or an issuer says can be read safely: a challenge, a list of
 * scopes, and an address, which is at our site only if it begins like it.
 *
 * Links: tool/oauth/ngx_atp_challenge.c tool/oauth/ngx_atp_oauth.c
 */


#include "ngx_atp_fuzz.h"
#include "tool/oauth/ngx_atp_challenge.h"
#include "tool/oauth/ngx_atp_oauth.h"


static const ngx_atp_oauth_site_t  site = {
    .origin = ngx_string("https://a.example")
};


FUZZ
{
    size_t               once;
    ngx_str_t            path;
    ngx_atp_buf_t        scopes;
    ngx_atp_challenge_t  challenge;

    ngx_atp_challenge_read(&challenge, input);

    expect(challenge.scope.len + challenge.metadata.len <= input->len);

    ngx_atp_buf_init(&scopes, pool, NGX_ATP_MAX_SCOPE);

    ngx_atp_scope_add(&scopes, ngx_atp_challenge_str(&challenge.scope));
    once = scopes.str.len;
    ngx_atp_scope_add(&scopes, ngx_atp_challenge_str(&challenge.scope));

    expect(!scopes.failed && scopes.str.len == once);

    if (ngx_atp_oauth_at(&site, input, &path)) {
        expect(ngx_atp_text_among(&(ngx_str_t) { input->len - path.len,
                                                 input->data },
                                  "https://a.example|https://a.example:443"));
        expect(path.len == 0 || path.data[0] == '/' || path.data[0] == '?');
    }
}
