
/*
 * The one file of this layer that does I/O: it reads a few kilobytes from
 * the local disk, as nginx does for a static file.
 */


#include "codec/time/ngx_atp_tz.h"


#define NGX_ATP_TZ_DIRECTORY  "/usr/share/zoneinfo/"
#define NGX_ATP_TZ_MAX_NAME   64
#define NGX_ATP_TZ_MAX_FILE   ((off_t) 64 * 1024)


static ngx_flag_t ngx_atp_tz_is_name(const ngx_str_t *name);
static ngx_int_t ngx_atp_tz_read(ngx_fd_t fd, ngx_pool_t *pool,
    ngx_str_t *tzif);


ngx_int_t
ngx_atp_tz_load(ngx_atp_tz_t *zone, ngx_pool_t *pool, const ngx_str_t *name)
{
    u_char     path[sizeof(NGX_ATP_TZ_DIRECTORY) + NGX_ATP_TZ_MAX_NAME];
    ngx_fd_t   fd;
    ngx_err_t  err;
    ngx_int_t  rc;
    ngx_str_t  tzif;

    if (!ngx_atp_tz_is_name(name)) {
        return NGX_DECLINED;
    }

    ngx_sprintf(path, NGX_ATP_TZ_DIRECTORY "%V%Z", name);

    fd = ngx_open_file(path, NGX_FILE_RDONLY|NGX_FILE_NONBLOCK, NGX_FILE_OPEN,
                       0);

    if (fd == NGX_INVALID_FILE) {
        err = ngx_errno;

        if (err == NGX_ENOENT || err == NGX_ENOTDIR) {
            return NGX_DECLINED;
        }

        ngx_log_error(NGX_LOG_ERR, pool->log, err,
                      ngx_open_file_n " \"%s\" failed", path);
        return NGX_ERROR;
    }

    rc = ngx_atp_tz_read(fd, pool, &tzif);

    (void) ngx_close_file(fd);

    return (rc == NGX_OK) ? ngx_atp_tz_parse(zone, &tzif) : rc;
}


/*
 * A name without a dot cannot leave the directory.  A first capital rules out
 * the files there that are not zones, such as "localtime".
 */

static ngx_flag_t
ngx_atp_tz_is_name(const ngx_str_t *name)
{
    size_t  i;
    u_char  ch;

    if (name == NULL || name->len == 0 || name->len > NGX_ATP_TZ_MAX_NAME
        || name->data[0] < 'A' || name->data[0] > 'Z')
    {
        return 0;
    }

    for (i = 1; i < name->len; i++) {
        ch = ngx_tolower(name->data[i]);

        if ((ch < 'a' || ch > 'z') && (ch < '0' || ch > '9')
            && ch != '_' && ch != '+' && ch != '-'
            && (ch != '/' || name->data[i - 1] == '/'))
        {
            return 0;
        }
    }

    return 1;
}


static ngx_int_t
ngx_atp_tz_read(ngx_fd_t fd, ngx_pool_t *pool, ngx_str_t *tzif)
{
    ngx_file_info_t  info;

    if (ngx_fd_info(fd, &info) == NGX_FILE_ERROR) {
        return NGX_ERROR;
    }

    if (!ngx_is_file(&info) || ngx_file_size(&info) > NGX_ATP_TZ_MAX_FILE) {
        return NGX_DECLINED;
    }

    tzif->len = ngx_file_size(&info);

    tzif->data = ngx_pnalloc(pool, tzif->len);
    if (tzif->data == NULL) {
        return NGX_ERROR;
    }

    return (ngx_read_fd(fd, tzif->data, tzif->len) == (ssize_t) tzif->len)
           ? NGX_OK : NGX_ERROR;
}
