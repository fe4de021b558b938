
/*
 * atp_slots, atp_secret_file, atp_turn_log and atp_audit_log.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


/* the public key is published, so a short secret could be found offline */
#define NGX_ATP_MIN_SECRET  32


char *
ngx_atp_conf_slots(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_slots_conf_t  *slots = ngx_atp_conf_field(conf, cmd);

    ngx_str_t             per_user, queue, timeout;
    ngx_atp_conf_param_t  params[] = {
        { "per_user", &per_user }, { "queue", &queue }, { "timeout", &timeout },
        { NULL, NULL }
    };

    if (slots->total != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    if (ngx_atp_conf_number(cf, ngx_atp_conf_arg(cf, 1), 0, &slots->total)
        != NGX_CONF_OK
        || ngx_atp_conf_params(cf, 2, params) != NGX_CONF_OK
        || ngx_atp_conf_number(cf, &per_user, 1, &slots->per_user)
           != NGX_CONF_OK
        || ngx_atp_conf_number(cf, &queue, 0, &slots->queue) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_conf_time(cf, &timeout, 1, &slots->timeout);
}


char *
ngx_atp_conf_secret_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_str_t        *file, *secret, line;
    ngx_array_t      *secrets;
    ngx_atp_lines_t   lines;

    if (amcf->keyring) {
        return "is duplicate";
    }

    file = ngx_atp_conf_arg(cf, 1);
    secrets = NULL;

    if (ngx_atp_conf_read_lines(cf, file, &lines) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    while (ngx_atp_lines_next(&lines, &line)) {

        if (line.data[0] == '#') {
            continue;
        }

        if (ngx_atp_conf_check_spaces(cf, file, lines.number, &line)
            != NGX_CONF_OK)
        {
            return NGX_CONF_ERROR;
        }

        if (line.len < NGX_ATP_MIN_SECRET) {
            return ngx_atp_conf_error(cf, "the secret on line %ui of \"%V\" is "
                                      "shorter than 32 characters, make one "
                                      "with \"openssl rand -hex 32\"",
                                      lines.number, file);
        }

        if (ngx_atp_text_listed(secrets, &line)) {
            return ngx_atp_conf_error(cf, "the secret on line %ui of \"%V\" is "
                                      "repeated", lines.number, file);
        }

        secret = ngx_atp_conf_push(cf, &secrets, sizeof(ngx_str_t));
        if (secret == NULL) {
            return NGX_CONF_ERROR;
        }

        *secret = line;
    }

    if (secrets == NULL) {
        return ngx_atp_conf_error(cf, "\"%V\" holds no secret", file);
    }

    amcf->keyring = ngx_atp_keyring_create(cf->pool, secrets);

    return amcf->keyring ? NGX_CONF_OK : "cannot derive its keys";
}


char *
ngx_atp_conf_turn_log(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    if (amcf->turn_log) {
        return "is duplicate";
    }

    amcf->turn_log = ngx_conf_open_file(cf->cycle, ngx_atp_conf_arg(cf, 1));

    return amcf->turn_log ? NGX_CONF_OK : NGX_CONF_ERROR;
}


char *
ngx_atp_conf_audit_log(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    if (amcf->audit_log) {
        return "is duplicate";
    }

    if (cf->args->nelts == 3) {
        if (!ngx_atp_text_is(ngx_atp_conf_arg(cf, 2), "arguments")) {
            return ngx_atp_conf_error(cf, "invalid parameter \"%V\", it must "
                                      "be \"arguments\"",
                                      ngx_atp_conf_arg(cf, 2));
        }

        amcf->audit_arguments = 1;
    }

    amcf->audit_log = ngx_conf_open_file(cf->cycle, ngx_atp_conf_arg(cf, 1));

    return amcf->audit_log ? NGX_CONF_OK : NGX_CONF_ERROR;
}
