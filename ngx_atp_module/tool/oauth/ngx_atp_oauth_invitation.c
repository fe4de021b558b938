
#include "tool/oauth/ngx_atp_oauth_invitation.h"


static ngx_str_t  ngx_atp_invitation_owner = ngx_string("oauth invitation");


ngx_str_t *
ngx_atp_invitation_url(const ngx_atp_invitation_t *invitation, ngx_pool_t *pool,
    const ngx_atp_oauth_t *oauth, const ngx_atp_challenge_t *challenge)
{
    ngx_str_t  *json, *sealed;

    json = ngx_atp_json_format(pool, "{'source':%Q,'deadline':%L,'user':%Q,"
                               "'name':%Q,'realm':%Q,'scope':%Q,'metadata':%Q,"
                               "'step_up':%b}",
                               &oauth->source, invitation->deadline,
                               ngx_atp_id_str(&invitation->user),
                               &invitation->name, &invitation->realm,
                               ngx_atp_challenge_str(&challenge->scope),
                               ngx_atp_challenge_str(&challenge->metadata),
                               challenge->step_up);

    sealed = ngx_atp_oauth_seal(oauth->keyring, pool, &ngx_atp_invitation_owner,
                                json);
    if (sealed == NULL) {
        return NULL;
    }

    return ngx_atp_json_format(pool, "%V?connect=%V", &oauth->callback, sealed);
}


ngx_atp_json_t *
ngx_atp_invitation_open(const ngx_atp_keyring_t *keyring, ngx_pool_t *pool,
    const ngx_str_t *sealed)
{
    return ngx_atp_oauth_open(keyring, pool, &ngx_atp_invitation_owner, sealed);
}


void
ngx_atp_invitation_read(ngx_atp_invitation_t *invitation,
    const ngx_atp_json_t *json)
{
    ngx_memzero(invitation, sizeof(ngx_atp_invitation_t));

    invitation->source = *ngx_atp_json_text(json, "source");
    invitation->deadline = ngx_atp_json_integer(json, "deadline", 0);
    invitation->name = *ngx_atp_json_text(json, "name");
    invitation->realm = *ngx_atp_json_text(json, "realm");
    invitation->scope = *ngx_atp_json_text(json, "scope");
    invitation->metadata_url = *ngx_atp_json_text(json, "metadata");
    invitation->step_up = ngx_atp_json_flag(json, "step_up", 0);

    (void) ngx_atp_id_parse(&invitation->user, "prj_",
                            ngx_atp_json_text(json, "user"));
}
