
/*
 * The process that reads the watched files.  It makes nothing but system
 * calls, and has no log: a worker reports what went wrong.
 *
 * The master cannot restart it: a module's last chance to run in the master
 * comes before nginx forks to become a daemon.  So the reader keeps a spare,
 * and whichever of the two outlives the other reads, and forks a new spare.
 */


#include "net/credentials/ngx_atp_watched_file.h"

#include <poll.h>


#define NGX_ATP_FILE_READER_INTERVAL  1000

/* the descriptor of a pipe that closes with the configuration's last process */
#define NGX_ATP_FILE_READER_LIFELINE  0


typedef struct {
    ngx_pid_t  pid;
    ngx_fd_t   leash;     /* the spare wakes when this closes */
} ngx_atp_file_spare_t;


static ngx_int_t ngx_atp_file_reader_detach(ngx_cycle_t *cycle,
    ngx_fd_t lifeline);
static void ngx_atp_file_reader_close_from(int first);
static void ngx_atp_file_reader_unmap(ngx_list_t *zones);
static void ngx_atp_file_reader_run(ngx_array_t *files);
static void ngx_atp_file_reader_keep_spare(ngx_atp_file_spare_t *spare);
static ngx_flag_t ngx_atp_file_reader_closed(ngx_fd_t fd, int timeout);
static void ngx_atp_file_reader_update(ngx_atp_watched_file_t *file);
static ngx_err_t ngx_atp_file_reader_read(u_char *name, u_char *data,
    size_t *len);
static ngx_err_t ngx_atp_file_reader_check_link(u_char *name, ngx_fd_t fd);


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
        if (ngx_atp_file_reader_detach(cycle, ends[0]) == NGX_OK) {
            ngx_atp_file_reader_run(files);
        }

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


static ngx_int_t
ngx_atp_file_reader_detach(ngx_cycle_t *cycle, ngx_fd_t lifeline)
{
    sigset_t  all;

    /* signals that are sent to every process named nginx are not for us */

    (void) sigfillset(&all);
    (void) sigprocmask(SIG_SETMASK, &all, NULL);

    /* nor is the end of the terminal or the job that started nginx */

    (void) setsid();

    if (dup2(lifeline, NGX_ATP_FILE_READER_LIFELINE) == -1) {
        return NGX_ERROR;
    }

    ngx_atp_file_reader_close_from(NGX_ATP_FILE_READER_LIFELINE + 1);

    ngx_atp_file_reader_unmap(&cycle->shared_memory);
    ngx_atp_file_reader_unmap(&cycle->old_cycle->shared_memory);

    return NGX_OK;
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


/* a zone that a reload has dropped must give its memory back */

static void
ngx_atp_file_reader_unmap(ngx_list_t *zones)
{
    ngx_uint_t        i;
    ngx_shm_zone_t   *zone;
    ngx_list_part_t  *part;

    for (part = &zones->part; part; part = part->next) {
        zone = part->elts;

        for (i = 0; i < part->nelts; i++) {
            if (zone[i].shm.addr) {
                (void) munmap(zone[i].shm.addr, zone[i].shm.size);
            }
        }
    }
}


static void
ngx_atp_file_reader_run(ngx_array_t *files)
{
    ngx_uint_t                i;
    ngx_atp_file_spare_t      spare = { NGX_INVALID_PID, NGX_INVALID_FILE };
    ngx_atp_watched_file_t  **file;

    file = files->elts;

    ngx_setproctitle("key file reader");

    do {
        ngx_atp_file_reader_keep_spare(&spare);

        for (i = 0; i < files->nelts; i++) {
            ngx_atp_file_reader_update(file[i]);
        }

    } while (!ngx_atp_file_reader_closed(NGX_ATP_FILE_READER_LIFELINE,
                                         NGX_ATP_FILE_READER_INTERVAL));

    /* a container's first process may not collect an orphan */

    if (spare.pid != NGX_INVALID_PID) {
        (void) close(spare.leash);
        (void) waitpid(spare.pid, NULL, 0);
    }
}


/* in a spare, this returns once it has become the reader */

static void
ngx_atp_file_reader_keep_spare(ngx_atp_file_spare_t *spare)
{
    ngx_fd_t  ends[2];

    if (spare->pid != NGX_INVALID_PID) {
        if (waitpid(spare->pid, NULL, WNOHANG) == 0) {
            return;
        }

        (void) close(spare->leash);
        spare->pid = NGX_INVALID_PID;
    }

    while (pipe(ends) == 0) {
        spare->pid = fork();

        if (spare->pid > 0) {
            spare->leash = ends[1];
            (void) close(ends[0]);
            return;
        }

        (void) close(ends[1]);

        if (spare->pid == NGX_INVALID_PID) {
            (void) close(ends[0]);
            return;
        }

        spare->pid = NGX_INVALID_PID;

        ngx_setproctitle("spare key file reader");

        while (!ngx_atp_file_reader_closed(ends[0], -1)) { /* void */ }

        (void) close(ends[0]);

        /* the pause keeps readers that die at once from forking in a rush */

        if (ngx_atp_file_reader_closed(NGX_ATP_FILE_READER_LIFELINE,
                                       NGX_ATP_FILE_READER_INTERVAL))
        {
            _exit(0);
        }

        ngx_setproctitle("key file reader");
    }
}


/* waits for the other end of a pipe to close */

static ngx_flag_t
ngx_atp_file_reader_closed(ngx_fd_t fd, int timeout)
{
    struct pollfd  end = { .fd = fd, .events = POLLIN };

    return poll(&end, 1, timeout) == 1;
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

    if (err == NGX_EAGAIN) {
        return;
    }

    /* it is odd already if a reader was killed as it wrote */

    if (copy->version % 2 == 0) {

        if (copy->version && err == copy->err && len == copy->len
            && ngx_memcmp(data, copy->data, len) == 0)
        {
            return;
        }

        (void) ngx_atomic_fetch_add(&copy->version, 1);
    }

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

    n = -1;
    err = ngx_atp_file_reader_check_link(name, fd);

    if (err == 0) {
        n = pread(fd, data, NGX_ATP_WATCHED_FILE_MAX, 0);
        err = ngx_errno;
    }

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


/*
 * A user who may replace the file must not get at root's files by making it a
 * symlink.  NGX_EAGAIN: the name has changed since "fd" was opened.
 */

static ngx_err_t
ngx_atp_file_reader_check_link(u_char *name, ngx_fd_t fd)
{
    ngx_file_info_t  named, opened;

    if (geteuid() != 0) {
        return 0;
    }

    if (ngx_link_info(name, &named) == NGX_FILE_ERROR
        || ngx_fd_info(fd, &opened) == NGX_FILE_ERROR)
    {
        return ngx_errno;
    }

    if (ngx_is_link(&named)) {
        return (named.st_uid == 0 || named.st_uid == opened.st_uid)
               ? 0 : NGX_EACCES;
    }

    return (named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
           ? 0 : NGX_EAGAIN;
}
