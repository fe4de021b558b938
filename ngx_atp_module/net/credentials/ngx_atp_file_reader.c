
/*
 * The process that reads the watched files.  It makes nothing but system
 * calls, and has no log: a worker reports what went wrong.
 */


#include "net/credentials/ngx_atp_watched_file.h"

#include <poll.h>


#define NGX_ATP_FILE_READER_INTERVAL  1000


static void ngx_atp_file_reader_run(ngx_array_t *files, ngx_fd_t lifeline);
static void ngx_atp_file_reader_close_from(int first);
static void ngx_atp_file_reader_update(ngx_atp_watched_file_t *file);
static ngx_err_t ngx_atp_file_reader_read(u_char *name, u_char *data,
    size_t *len);


void
ngx_atp_file_reader_start(ngx_cycle_t *cycle, ngx_array_t *files)
{
    ngx_fd_t                  ends[2];
    ngx_pid_t                 pid;
    ngx_pool_cleanup_t       *cln;
    ngx_pool_cleanup_file_t  *held;

    if (files->nelts == 0 || ngx_test_config) {
        return;
    }

    cln = ngx_pool_cleanup_add(cycle->pool, sizeof(ngx_pool_cleanup_file_t));

    if (cln == NULL || pipe2(ends, O_CLOEXEC) == -1) {
        ngx_log_error(NGX_LOG_ALERT, cycle->log, ngx_errno,
                      "atp: pipe2() failed, so key files are not read again");
        return;
    }

    /* the master holds this end until a reload, and each worker inherits it */

    held = cln->data;
    held->fd = ends[1];
    held->name = (u_char *) "the key file reader's pipe";
    held->log = cycle->log;

    cln->handler = ngx_pool_cleanup_file;

    pid = fork();

    if (pid == 0) {
        ngx_atp_file_reader_run(files, ends[0]);
        _exit(0);
    }

    if (pid == -1) {
        ngx_log_error(NGX_LOG_ALERT, cycle->log, ngx_errno,
                      "atp: fork() failed, so key files are not read again");

    } else {
        ngx_log_error(NGX_LOG_NOTICE, cycle->log, 0,
                      "atp: start key file reader %P", pid);
    }

    (void) close(ends[0]);
}


static void
ngx_atp_file_reader_run(ngx_array_t *files, ngx_fd_t lifeline)
{
    sigset_t                  all;
    ngx_uint_t                i;
    struct pollfd             ended = { .fd = 0, .events = POLLIN };
    ngx_atp_watched_file_t  **file;

    /* signals that are sent to every process named nginx are not for us */

    (void) sigfillset(&all);
    (void) sigprocmask(SIG_SETMASK, &all, NULL);

    if (dup2(lifeline, ended.fd) == -1) {
        return;
    }

    ngx_atp_file_reader_close_from(ended.fd + 1);

    ngx_setproctitle("key file reader");

    file = files->elts;

    do {
        for (i = 0; i < files->nelts; i++) {
            ngx_atp_file_reader_update(file[i]);
        }

    } while (poll(&ended, 1, NGX_ATP_FILE_READER_INTERVAL) == 0);
}


/* the listening sockets and the logs must close when nginx closes them */

static void
ngx_atp_file_reader_close_from(int first)
{
    int  fd, limit;

#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) {
        return;
    }
#endif

    limit = getdtablesize();

    for (fd = first; fd < limit; fd++) {
        (void) close(fd);
    }
}


static void
ngx_atp_file_reader_update(ngx_atp_watched_file_t *file)
{
    size_t                len;
    ngx_err_t             err;
    ngx_atp_file_copy_t  *copy;

    static u_char  data[NGX_ATP_WATCHED_FILE_MAX];

    copy = (ngx_atp_file_copy_t *) file->shm.addr;

    len = 0;
    err = ngx_atp_file_reader_read(file->name.data, data, &len);

    copy->read_at = time(NULL);

    if (copy->version && err == copy->err && len == copy->len
        && ngx_memcmp(data, copy->data, len) == 0)
    {
        return;
    }

    (void) ngx_atomic_fetch_add(&copy->version, 1);

    copy->err = err;
    copy->len = len;
    ngx_memcpy(copy->data, data, len);

    (void) ngx_atomic_fetch_add(&copy->version, 1);
}


/* opening it by name follows a rename, and Kubernetes' swap of a symlink */

static ngx_err_t
ngx_atp_file_reader_read(u_char *name, u_char *data, size_t *len)
{
    ssize_t    n;
    ngx_fd_t   fd;
    ngx_err_t  err;

    fd = ngx_open_file(name, NGX_FILE_RDONLY|NGX_FILE_NONBLOCK|O_NOCTTY,
                       NGX_FILE_OPEN, 0);

    if (fd == NGX_INVALID_FILE) {
        return ngx_errno;
    }

    n = pread(fd, data, NGX_ATP_WATCHED_FILE_MAX, 0);
    err = ngx_errno;

    (void) ngx_close_file(fd);

    if (n == -1) {
        return err;
    }

    if (n == NGX_ATP_WATCHED_FILE_MAX) {
        return EFBIG;
    }

    *len = n;

    return 0;
}
