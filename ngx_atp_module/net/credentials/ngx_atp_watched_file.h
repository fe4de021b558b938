
/*
 * Files with secrets, which may change while nginx runs.
 *
 * A worker may not have the right to open such a file, and must not wait for
 * a disk.  So one small process with the master's rights reads them by name
 * every second, into shared memory.  It takes nothing from the workers, and
 * ends when the last process of its configuration does.
 *
 * A file belongs to the configuration's pool.
 */


#ifndef _NGX_ATP_WATCHED_FILE_H_INCLUDED_
#define _NGX_ATP_WATCHED_FILE_H_INCLUDED_


#include "net/http/ngx_atp_http.h"


#define NGX_ATP_WATCHED_FILE_MAX  (64 * 1024)


/* what the reader shares */

typedef struct {
    ngx_atomic_t              version;      /* odd while it is being written */
    ngx_atomic_t              read_at;      /* in Unix time */
    ngx_err_t                 err;
    size_t                    len;
    u_char                    data[NGX_ATP_WATCHED_FILE_MAX];
} ngx_atp_file_copy_t;


struct ngx_atp_watched_file_s {
    ngx_str_t                 name;         /* full, and NUL-ended */

    /* trimmed, without a BOM; good until the next refresh */
    ngx_str_t                 text;

    /* whether a new text is usable; NULL: one line of ASCII is */
    ngx_flag_t              (*accept)(ngx_atp_watched_file_t *file,
                                      ngx_pool_t *temp, const ngx_str_t *text);
    void                     *data;

    ngx_shm_t                 shm;
    ngx_atomic_uint_t         version;
    ngx_pool_t               *pool;         /* of "text", once it has changed */
    ngx_flag_t                stale;        /* the log has said so */
};


/* "files" is of pointers; "text" is what the file holds now */
ngx_atp_watched_file_t *ngx_atp_watched_file_add(ngx_conf_t *cf,
    ngx_array_t *files, const ngx_str_t *name, const ngx_str_t *text);

/*
 * Cheap enough for every request.  A file that is gone or unusable keeps its
 * text, and the log says so.
 */
void ngx_atp_watched_file_refresh(ngx_atp_watched_file_t *file);

/* in the master, once the configuration is accepted; a failure is logged */
void ngx_atp_file_reader_start(ngx_cycle_t *cycle, ngx_array_t *files);


#endif /* _NGX_ATP_WATCHED_FILE_H_INCLUDED_ */
