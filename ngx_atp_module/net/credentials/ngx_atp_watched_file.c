
#include "net/credentials/ngx_atp_watched_file.h"
#include "codec/ngx_atp_text.h"


/* seconds without a read, after which the reader is dead or its disk hangs */
#define NGX_ATP_WATCHED_FILE_STALE  60


static void ngx_atp_watched_file_cleanup(void *data);
static void ngx_atp_watched_file_check_age(ngx_atp_watched_file_t *file);
static ngx_flag_t ngx_atp_watched_file_take(ngx_atp_watched_file_t *file,
    ngx_pool_t *pool, ngx_str_t *text, ngx_err_t err);
static ngx_flag_t ngx_atp_watched_file_is_line(const ngx_str_t *text);


ngx_atp_watched_file_t *
ngx_atp_watched_file_add(ngx_conf_t *cf, ngx_array_t *files,
    const ngx_str_t *name, const ngx_str_t *text)
{
    ngx_pool_cleanup_t      *cln;
    ngx_atp_watched_file_t  *file, **place;

    file = ngx_pcalloc(cf->pool, sizeof(ngx_atp_watched_file_t));
    cln = ngx_pool_cleanup_add(cf->pool, 0);
    place = ngx_array_push(files);

    if (file == NULL || cln == NULL || place == NULL) {
        return NULL;
    }

    file->name = *name;
    file->text = *text;

    file->shm.size = sizeof(ngx_atp_file_copy_t);
    file->shm.log = cf->log;

    if (ngx_shm_alloc(&file->shm) != NGX_OK) {
        return NULL;
    }

    ((ngx_atp_file_copy_t *) file->shm.addr)->read_at = ngx_time();

    cln->handler = ngx_atp_watched_file_cleanup;
    cln->data = file;

    *place = file;

    return file;
}


static void
ngx_atp_watched_file_cleanup(void *data)
{
    ngx_atp_watched_file_t  *file = data;

    if (file->pool) {
        ngx_destroy_pool(file->pool);
    }

    file->shm.log = ngx_cycle->log;
    ngx_shm_free(&file->shm);
}


void
ngx_atp_watched_file_refresh(ngx_atp_watched_file_t *file)
{
    ngx_err_t             err;
    ngx_int_t             rc;
    ngx_str_t             text;
    ngx_pool_t           *pool, *unused;
    ngx_atomic_uint_t     version;
    ngx_atp_file_copy_t  *copy;

    ngx_atp_watched_file_check_age(file);

    copy = (ngx_atp_file_copy_t *) file->shm.addr;
    version = copy->version;

    if (version == file->version || version % 2) {
        return;
    }

    pool = ngx_create_pool(1024, ngx_cycle->log);
    if (pool == NULL) {
        return;
    }

    __atomic_thread_fence(__ATOMIC_SEQ_CST);

    err = copy->err;
    text.data = copy->data;
    text.len = ngx_min(copy->len, NGX_ATP_WATCHED_FILE_MAX);

    rc = ngx_atp_text_copy(pool, &text, &text);

    __atomic_thread_fence(__ATOMIC_SEQ_CST);

    unused = pool;

    if (rc == NGX_OK && copy->version == version) {
        file->version = version;

        if (ngx_atp_watched_file_take(file, pool, &text, err)) {
            unused = file->pool;
            file->pool = pool;
        }
    }

    if (unused) {
        ngx_destroy_pool(unused);
    }
}


static void
ngx_atp_watched_file_check_age(ngx_atp_watched_file_t *file)
{
    ngx_flag_t            stale;
    ngx_atp_file_copy_t  *copy;

    copy = (ngx_atp_file_copy_t *) file->shm.addr;
    stale = ngx_time() - (time_t) copy->read_at > NGX_ATP_WATCHED_FILE_STALE;

    if (stale && !file->stale) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "atp: \"%V\" has not been read for a minute, so a change "
                      "would be missed; reload nginx", &file->name);
    }

    file->stale = stale;
}


/* returns whether the file has a new text */

static ngx_flag_t
ngx_atp_watched_file_take(ngx_atp_watched_file_t *file, ngx_pool_t *pool,
    ngx_str_t *text, ngx_err_t err)
{
    size_t  mark;

    mark = ngx_atp_text_bom(text);

    text->data += mark;
    text->len -= mark;

    ngx_atp_text_trim(text);

    if (err == 0 && ngx_atp_text_equal(text, &file->text)) {
        return 0;
    }

    if (err
        || !(file->accept ? file->accept(file, pool, text)
                          : ngx_atp_watched_file_is_line(text)))
    {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, err,
                      "atp: \"%V\" is no longer usable, so its earlier "
                      "content stays in use", &file->name);
        return 0;
    }

    file->text = *text;

    return 1;
}


static ngx_flag_t
ngx_atp_watched_file_is_line(const ngx_str_t *text)
{
    size_t  i;

    for (i = 0; i < text->len; i++) {
        if (text->data[i] < ' ' || text->data[i] > '~') {
            return 0;
        }
    }

    return text->len != 0;
}
