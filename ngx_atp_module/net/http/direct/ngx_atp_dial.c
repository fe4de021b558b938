
/*
 * A direct transfer's new connection.  libcurl looks the name up, tries its
 * addresses and gets through a proxy, and then gives its socket up.
 */


#include "net/http/ngx_atp_transfer.h"


static void ngx_atp_dial_on_end(ngx_atp_curl_job_t *job, CURLcode code);
static ngx_int_t ngx_atp_dial_take_over(ngx_atp_transfer_t *t);


ngx_int_t
ngx_atp_dial_prepare(ngx_atp_transfer_t *t)
{
    CURL              *easy;
    ngx_atp_target_t  *target;

    /* an earlier try has met an obstacle */

    if (t->job.easy) {
        return NGX_OK;
    }

    easy = curl_easy_init();
    if (easy == NULL) {
        return NGX_ERROR;
    }

    t->job.easy = easy;
    t->job.handler = ngx_atp_dial_on_end;
    t->job.only_connects = 1;
    t->route.data = NULL;

    target = t->http->endpoint->target;

    if (curl_easy_setopt(easy, CURLOPT_URL, target->without_tls.data)
        || curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L)
        || curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L))
    {
        return NGX_ERROR;
    }

    return ngx_atp_connect_set_options(t);
}


static void
ngx_atp_dial_on_end(ngx_atp_curl_job_t *job, CURLcode code)
{
    ngx_atp_transfer_t  *t;

    t = ngx_atp_transfer_of(job);

    if (code == CURLE_OK && ngx_atp_dial_take_over(t) == NGX_OK) {
        return;
    }

    ngx_atp_transfer_end(t, code == CURLE_OK ? CURLE_COULDNT_CONNECT : code);
}


static ngx_int_t
ngx_atp_dial_take_over(ngx_atp_transfer_t *t)
{
    ngx_socket_t     fd;
    curl_socket_t    connected;
    ngx_atp_conn_t  *conn;

    if (curl_easy_getinfo(t->job.easy, CURLINFO_ACTIVESOCKET, &connected)
        || connected == CURL_SOCKET_BAD)
    {
        return NGX_ERROR;
    }

    /* libcurl closes its own descriptor when the job is removed */

    fd = fcntl(connected, F_DUPFD_CLOEXEC, 0);

    if (fd == -1) {
        t->job.obstacle = NGX_ATP_CURL_NO_DESCRIPTOR;
        return NGX_ERROR;
    }

    ngx_atp_curl_remove(&t->job);

    curl_easy_cleanup(t->job.easy);
    t->job.easy = NULL;

    conn = ngx_atp_conn_create(t->http->endpoint, &t->http->peer, fd);

    if (conn == NULL) {
        t->job.local_fault = "out of memory";
        return NGX_ERROR;
    }

    return ngx_atp_direct_start(t, conn);
}
