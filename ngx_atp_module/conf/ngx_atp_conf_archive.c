
/*
 * atp_archive.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_value.h"


#define NGX_ATP_ARCHIVE_IDLE         (7 * 24 * 3600 * 1000)
#define NGX_ATP_ARCHIVE_TIMEOUT      10000

/* lib/file/trash.lua gives a write an hour */
#define NGX_ATP_ARCHIVE_MAX_TIMEOUT  600000


static char *ngx_atp_conf_archive_finish(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);


static ngx_command_t  ngx_atp_archive_commands[] = {

    { ngx_string("idle"),
      NGX_CONF_TAKE1,
      ngx_atp_conf_time_slot,
      0,
      offsetof(ngx_atp_archive_conf_t, idle),
      NULL },

      ngx_null_command
};


char *
ngx_atp_conf_archive(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_conf_table_t  tables[3] = { { ngx_atp_archive_commands, NULL } };

    if (amcf->archive) {
        return "is duplicate";
    }

    amcf->archive = ngx_pcalloc(cf->pool, sizeof(ngx_atp_archive_conf_t));
    if (amcf->archive == NULL) {
        return NGX_CONF_ERROR;
    }

    amcf->archive->idle = NGX_CONF_UNSET_MSEC;

    tables[0].conf = amcf->archive;
    ngx_atp_conf_endpoint_table(&tables[1], &amcf->archive->bucket.endpoint);

    return ngx_atp_conf_block(cf, tables, ngx_atp_conf_archive_finish, cmd);
}


static char *
ngx_atp_conf_archive_finish(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_archive_conf_t  *archive = conf;

    ngx_atp_endpoint_t  *endpoint;

    endpoint = &archive->bucket.endpoint;

    if (endpoint->url.data == NULL) {
        return "needs \"url\"";
    }

    if (endpoint->credentials == NULL || !endpoint->credentials->signs) {
        return "needs \"credentials\" of type aws";
    }

    if (endpoint->key.data || endpoint->key_header.data) {
        return "takes its keys from \"credentials\" alone";
    }

    if (endpoint->service.len == 0) {
        ngx_str_set(&endpoint->service, "s3");
    }

    ngx_conf_init_msec_value(archive->idle, NGX_ATP_ARCHIVE_IDLE);
    ngx_conf_init_msec_value(endpoint->read_timeout, NGX_ATP_ARCHIVE_TIMEOUT);

    if (endpoint->read_timeout > NGX_ATP_ARCHIVE_MAX_TIMEOUT) {
        return "needs a \"read_timeout\" of at most 10m";
    }

    if (ngx_atp_conf_endpoint_finish(cf, endpoint) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_s3_prepare(&archive->bucket);
}
