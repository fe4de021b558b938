
/*
 * AWS's keys: from a shared credentials file, from STS for a web identity, and
 * from the services of a container and of an EC2 instance.
 */


#include "net/credentials/ngx_atp_renewal.h"


static ngx_flag_t ngx_atp_aws_next_line(ngx_str_t *rest, ngx_str_t *line);
static void ngx_atp_aws_parse_key(ngx_str_t *line, ngx_atp_aws_keys_t *keys);
static void ngx_atp_aws_take_xml(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);
static void ngx_atp_aws_ask_role(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);
static void ngx_atp_aws_ask_keys(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);
static void ngx_atp_aws_take_json(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer);
static void ngx_atp_aws_take(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys, const ngx_str_t *expiry);


static ngx_str_t  ngx_atp_aws_no_path = ngx_string("");
static ngx_str_t  ngx_atp_aws_roles_path =
                      ngx_string("/latest/meta-data/iam/security-credentials/");


/* lines before any [profile] are the default */

ngx_flag_t
ngx_atp_aws_parse_file(const ngx_str_t *text, const ngx_str_t *profile,
    ngx_atp_aws_keys_t *keys)
{
    ngx_str_t  rest, line, section = ngx_string("default");

    ngx_memzero(keys, sizeof(ngx_atp_aws_keys_t));

    rest = *text;

    while (ngx_atp_aws_next_line(&rest, &line)) {

        if (line.len > 1 && line.data[0] == '['
            && line.data[line.len - 1] == ']')
        {
            section.data = line.data + 1;
            section.len = line.len - 2;

            ngx_atp_text_trim(&section);

        } else if (ngx_atp_text_equal(&section, profile)) {
            ngx_atp_aws_parse_key(&line, keys);
        }
    }

    return keys->id.len && keys->secret.len;
}


static ngx_flag_t
ngx_atp_aws_next_line(ngx_str_t *rest, ngx_str_t *line)
{
    size_t  mark;

    if (rest->len == 0) {
        return 0;
    }

    mark = ngx_atp_text_bom(rest);

    line->data = rest->data + mark;
    line->len = 0;

    rest->data += mark;
    rest->len -= mark;

    while (rest->len) {
        rest->len--;

        if (*rest->data++ == LF || rest->data[-1] == CR) {
            break;
        }

        line->len++;
    }

    ngx_atp_text_trim(line);

    return 1;
}


static void
ngx_atp_aws_parse_key(ngx_str_t *line, ngx_atp_aws_keys_t *keys)
{
    u_char     *equals;
    ngx_str_t   name, value;

    equals = ngx_strlchr(line->data, line->data + line->len, '=');
    if (equals == NULL) {
        return;
    }

    name.data = line->data;
    name.len = equals - line->data;

    value.data = equals + 1;
    value.len = line->len - name.len - 1;

    ngx_atp_text_trim(&name);
    ngx_atp_text_trim(&value);

    if (ngx_atp_text_among(&name, "aws_access_key_id")) {
        keys->id = value;

    } else if (ngx_atp_text_among(&name, "aws_secret_access_key")) {
        keys->secret = value;

    } else if (ngx_atp_text_among(&name, "aws_session_token")) {
        keys->token = value;
    }
}


ngx_flag_t
ngx_atp_aws_keys_valid(const ngx_atp_aws_keys_t *keys)
{
    return ngx_atp_token_valid(&keys->id)
           && keys->secret.len
           && (keys->token.len == 0 || ngx_atp_token_valid(&keys->token));
}


ngx_flag_t
ngx_atp_aws_accept_file(ngx_atp_watched_file_t *file, ngx_pool_t *temp,
    const ngx_str_t *text)
{
    ngx_atp_credentials_t  *credentials = file->data;

    ngx_atp_aws_keys_t  keys;

    return ngx_atp_aws_parse_file(text, &credentials->profile, &keys)
           && ngx_atp_aws_keys_valid(&keys);
}


ngx_int_t
ngx_atp_aws_read_file(ngx_atp_credentials_t *credentials)
{
    ngx_atp_aws_keys_t  keys;

    (void) ngx_atp_aws_parse_file(&credentials->key_file->text,
                                  &credentials->profile, &keys);

    return ngx_atp_credentials_set(credentials, &keys);
}


void
ngx_atp_aws_ask_sts(ngx_atp_credentials_t *credentials)
{
    ngx_atp_token_request_t  *request;

    static ngx_str_t  action = ngx_string("AssumeRoleWithWebIdentity");
    static ngx_str_t  version = ngx_string("2011-06-15");
    static ngx_str_t  session = ngx_string("ngx_atp_module");
    static ngx_str_t  xml = ngx_string("text/xml");

    request = ngx_atp_renewal_request(credentials, "POST");
    if (request == NULL) {
        return;
    }

    request->any_answer = 1;

    ngx_atp_token_request_header(request, "Accept", &xml);
    ngx_atp_token_request_field(request, "Action", &action);
    ngx_atp_token_request_field(request, "Version", &version);
    ngx_atp_token_request_field(request, "RoleArn", &credentials->role);
    ngx_atp_token_request_field(request, "RoleSessionName", &session);
    ngx_atp_token_request_field(request, "WebIdentityToken",
                                ngx_atp_renewal_secret(credentials));

    ngx_atp_renewal_send(request, &ngx_atp_aws_no_path, ngx_atp_aws_take_xml);
}


static void
ngx_atp_aws_take_xml(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_str_t           expiry;
    ngx_atp_aws_keys_t  keys;

    keys.id = ngx_atp_token_request_element(answer, "<AccessKeyId>");
    keys.secret = ngx_atp_token_request_element(answer, "<SecretAccessKey>");
    keys.token = ngx_atp_token_request_element(answer, "<SessionToken>");
    expiry = ngx_atp_token_request_element(answer, "<Expiration>");

    ngx_atp_aws_take(credentials, &keys, &expiry);
}


void
ngx_atp_aws_ask_container(ngx_atp_credentials_t *credentials)
{
    ngx_str_t                *secret;
    ngx_atp_token_request_t  *request;

    request = ngx_atp_renewal_request(credentials, "GET");
    if (request == NULL) {
        return;
    }

    request->any_answer = 1;

    secret = ngx_atp_renewal_secret(credentials);

    if (secret->len) {
        ngx_atp_token_request_header(request, "Authorization", secret);
    }

    ngx_atp_renewal_send(request, &ngx_atp_aws_no_path, ngx_atp_aws_take_json);
}


/* IMDSv2: a token for the service itself, the role's name, and its keys */

void
ngx_atp_aws_ask_machine(ngx_atp_credentials_t *credentials)
{
    ngx_atp_token_request_t  *request;

    static ngx_str_t  path = ngx_string("/latest/api/token");
    static ngx_str_t  seconds = ngx_string("300");

    request = ngx_atp_renewal_request(credentials, "PUT");
    if (request == NULL) {
        return;
    }

    request->any_answer = 1;

    ngx_atp_token_request_header(request,
                                 "x-aws-ec2-metadata-token-ttl-seconds",
                                 &seconds);

    ngx_atp_renewal_send(request, &path, ngx_atp_aws_ask_role);
}


static void
ngx_atp_aws_ask_role(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_atp_token_request_t  *request;

    request = ngx_atp_renewal_request(credentials, "GET");
    if (request == NULL) {
        return;
    }

    request->any_answer = 1;

    ngx_atp_text_trim(&answer->content.str);
    ngx_atp_token_request_header(request, "x-aws-ec2-metadata-token",
                                 &answer->content.str);

    ngx_atp_renewal_send(request, &ngx_atp_aws_roles_path,
                         ngx_atp_aws_ask_keys);
}


static void
ngx_atp_aws_ask_keys(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_str_t                *role;
    ngx_atp_token_request_t  *request;

    role = &answer->content.str;

    ngx_atp_text_trim(role);

    if (!ngx_atp_token_valid(role)) {
        ngx_atp_renewal_fail(credentials, 0, "the instance has no role");
        return;
    }

    request = ngx_atp_renewal_request(credentials, "GET");
    if (request == NULL) {
        return;
    }

    request->any_answer = 1;
    request->http.headers = answer->http.headers;

    ngx_atp_renewal_send(request,
                         ngx_atp_json_format(credentials->renewal, "%V%V",
                                             &ngx_atp_aws_roles_path, role),
                         ngx_atp_aws_take_json);
}


static void
ngx_atp_aws_take_json(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_atp_aws_keys_t  keys;

    keys.id = *ngx_atp_json_text(answer->json, "AccessKeyId");
    keys.secret = *ngx_atp_json_text(answer->json, "SecretAccessKey");
    keys.token = *ngx_atp_json_text(answer->json, "Token");

    ngx_atp_aws_take(credentials, &keys,
                     ngx_atp_json_text(answer->json, "Expiration"));
}


static void
ngx_atp_aws_take(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys, const ngx_str_t *expiry)
{
    if (ngx_atp_aws_keys_valid(keys)) {
        ngx_atp_renewal_finish(credentials, keys,
                               ngx_atp_renewal_lifetime(expiry));

    } else {
        ngx_atp_renewal_fail(credentials, 1, "the answer has no usable keys");
    }
}
