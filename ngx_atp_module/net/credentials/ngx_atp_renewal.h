
/*
 * Getting new keys from an issuer, in one request or several, and each
 * issuer's way of doing so.
 *
 * A renewal's memory is in "credentials->renewal", which is gone once it has
 * finished or failed.  It must end in one of those two.
 */


#ifndef _NGX_ATP_RENEWAL_H_INCLUDED_
#define _NGX_ATP_RENEWAL_H_INCLUDED_


#include "net/credentials/ngx_atp_credentials.h"


/* fires only after a success */
typedef void (*ngx_atp_renewal_step_pt)(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);


/* does nothing while one is due or under way */
void ngx_atp_renewal_schedule(ngx_atp_credentials_t *credentials);

/* to "issuer"; NULL: the renewal has failed */
ngx_atp_token_request_t *ngx_atp_renewal_request(
    ngx_atp_credentials_t *credentials, const char *method);

/* a NULL "path" is a failure */
void ngx_atp_renewal_send(ngx_atp_token_request_t *request,
    const ngx_str_t *path, ngx_atp_renewal_step_pt next);

/* "lifetime" is in seconds: 0 if it is not said, and negative if it is over */
void ngx_atp_renewal_finish(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys, time_t lifetime);

/* finishes with the answer's "access_token" */
void ngx_atp_renewal_take_token(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);

void ngx_atp_renewal_fail(ngx_atp_credentials_t *credentials,
    ngx_flag_t transient, const char *fmt, ...);

/* what "secret_file" holds now, or else "secret" */
ngx_str_t *ngx_atp_renewal_secret(ngx_atp_credentials_t *credentials);

/* from a time in RFC 3339 */
time_t ngx_atp_renewal_lifetime(const ngx_str_t *expiry);


void ngx_atp_aws_ask_sts(ngx_atp_credentials_t *credentials);
void ngx_atp_aws_ask_container(ngx_atp_credentials_t *credentials);
void ngx_atp_aws_ask_machine(ngx_atp_credentials_t *credentials);

/* "keys" point into the text of a shared credentials file */
ngx_flag_t ngx_atp_aws_parse_file(const ngx_str_t *text,
    const ngx_str_t *profile, ngx_atp_aws_keys_t *keys);
ngx_flag_t ngx_atp_aws_keys_valid(const ngx_atp_aws_keys_t *keys);
ngx_int_t ngx_atp_aws_read_file(ngx_atp_credentials_t *credentials);
ngx_flag_t ngx_atp_aws_accept_file(ngx_atp_watched_file_t *file,
    ngx_pool_t *temp, const ngx_str_t *text);

void ngx_atp_google_ask_with_key(ngx_atp_credentials_t *credentials);
void ngx_atp_google_ask_sts(ngx_atp_credentials_t *credentials);
void ngx_atp_google_ask_machine(ngx_atp_credentials_t *credentials);
ngx_flag_t ngx_atp_google_accept_file(ngx_atp_watched_file_t *file,
    ngx_pool_t *temp, const ngx_str_t *text);

void ngx_atp_client_ask_with_secret(ngx_atp_credentials_t *credentials);
void ngx_atp_client_ask_with_assertion(ngx_atp_credentials_t *credentials);

void ngx_atp_azure_ask_with_secret(ngx_atp_credentials_t *credentials);
void ngx_atp_azure_ask_container(ngx_atp_credentials_t *credentials);
void ngx_atp_azure_ask_machine(ngx_atp_credentials_t *credentials);


#endif /* _NGX_ATP_RENEWAL_H_INCLUDED_ */
