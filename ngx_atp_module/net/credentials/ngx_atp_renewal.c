
#include "net/credentials/ngx_atp_renewal.h"
#include "codec/time/ngx_atp_time.h"


/* in milliseconds */

/* from the end of one renewal to the start of the next */
#define NGX_ATP_RENEWAL_PAUSE         250

/* the same after a failure, while the old token is still good */
#define NGX_ATP_RENEWAL_LONG_PAUSE    5000

#define NGX_ATP_RENEWAL_AHEAD         (10 * 60 * 1000)

/* a token must outlast its request's way to the server */
#define NGX_ATP_RENEWAL_MARGIN        30000

/* between two renewals that refusals cause */
#define NGX_ATP_RENEWAL_TRUST         10000

/* in seconds */

#define NGX_ATP_RENEWAL_UNSAID        3600
#define NGX_ATP_RENEWAL_OVERDUE       60
#define NGX_ATP_RENEWAL_LOG_INTERVAL  10


typedef struct {
    ngx_atp_token_request_t   request;
    ngx_atp_renewal_step_pt   next;
} ngx_atp_renewal_step_t;


static void ngx_atp_renewal_start(ngx_event_t *ev);
static void ngx_atp_renewal_answered(ngx_atp_token_request_t *request);
static void ngx_atp_renewal_end(ngx_atp_credentials_t *credentials);


void
ngx_atp_renewal_schedule(ngx_atp_credentials_t *credentials)
{
    int64_t  since;

    if (credentials->renewal || credentials->timer.timer_set) {
        return;
    }

    since = ngx_max(ngx_atp_now() - credentials->ended_at, 0);

    ngx_atp_event_init(&credentials->timer, ngx_atp_renewal_start, credentials);
    ngx_add_timer(&credentials->timer,
                  (ngx_msec_t) ngx_max(NGX_ATP_RENEWAL_PAUSE - since, 1));
}


static void
ngx_atp_renewal_start(ngx_event_t *ev)
{
    ngx_atp_credentials_t  *credentials = ev->data;

    credentials->renewal = ngx_create_pool(4096, ngx_cycle->log);

    if (credentials->renewal) {
        credentials->ask(credentials);

    } else {
        ngx_atp_renewal_fail(credentials, 1, "out of memory");
    }
}


ngx_atp_token_request_t *
ngx_atp_renewal_request(ngx_atp_credentials_t *credentials, const char *method)
{
    ngx_atp_renewal_step_t   *step;
    ngx_atp_token_request_t  *request;

    step = ngx_palloc(credentials->renewal, sizeof(ngx_atp_renewal_step_t));
    if (step == NULL) {
        ngx_atp_renewal_fail(credentials, 1, "out of memory");
        return NULL;
    }

    request = &step->request;

    ngx_atp_token_request_init(request, credentials->renewal,
                               &credentials->issuer);

    request->http.method = method;
    request->handler = ngx_atp_renewal_answered;
    request->data = credentials;

    /* those who wait for it may hold every connection */

    request->http.take = NGX_ATP_TAKE_OVER;

    return request;
}


void
ngx_atp_renewal_send(ngx_atp_token_request_t *request, const ngx_str_t *path,
    ngx_atp_renewal_step_pt next)
{
    ((ngx_atp_renewal_step_t *) request)->next = next;

    if (path) {
        request->http.path = *path;
    }

    if (path == NULL || ngx_atp_token_request_start(request) != NGX_OK) {
        ngx_atp_renewal_fail(request->data, 1, "the request could not be made");
    }
}


static void
ngx_atp_renewal_answered(ngx_atp_token_request_t *request)
{
    if (request->failure.len) {
        ngx_atp_renewal_fail(request->data, request->transient, "\"%V\": %V",
                             &request->http.peer, &request->failure);

    } else {
        ((ngx_atp_renewal_step_t *) request)->next(request->data, request);
    }
}


void
ngx_atp_renewal_take_token(ngx_atp_credentials_t *credentials,
    ngx_atp_token_request_t *answer)
{
    ngx_atp_aws_keys_t  keys = { .token = answer->access_token };

    ngx_atp_renewal_finish(credentials, &keys, answer->expires_in);
}


void
ngx_atp_renewal_finish(ngx_atp_credentials_t *credentials,
    const ngx_atp_aws_keys_t *keys, time_t lifetime)
{
    int64_t  now, life;

    if (ngx_atp_credentials_set(credentials, keys) != NGX_OK) {
        ngx_atp_renewal_fail(credentials, 1, "out of memory");
        return;
    }

    /* the clocks may differ, so it is for the server to refuse an old one */

    if (lifetime <= 0) {
        lifetime = lifetime ? NGX_ATP_RENEWAL_OVERDUE : NGX_ATP_RENEWAL_UNSAID;
    }

    now = ngx_atp_now();
    life = (int64_t) lifetime * 1000;

    credentials->renew_at = now + life
                            - ngx_min(life / 2, NGX_ATP_RENEWAL_AHEAD);
    credentials->expires_at = now + life
                              - ngx_min(life / 10, NGX_ATP_RENEWAL_MARGIN);

    if (credentials->refused) {
        credentials->refused = 0;
        credentials->trusted_until = now + NGX_ATP_RENEWAL_TRUST;
    }

    ngx_atp_renewal_end(credentials);
}


void
ngx_atp_renewal_fail(ngx_atp_credentials_t *credentials, ngx_flag_t transient,
    const char *fmt, ...)
{
    u_char   *p, *last;
    va_list   args;

    p = credentials->failure;
    last = p + sizeof(credentials->failure) - 1;

    p = ngx_slprintf(p, last, "credentials \"%V\" got no token: ",
                     &credentials->name);

    va_start(args, fmt);
    *ngx_vslprintf(p, last, fmt, args) = '\0';
    va_end(args);

    credentials->failures++;
    credentials->transient = transient;
    credentials->renew_at = ngx_atp_now() + NGX_ATP_RENEWAL_LONG_PAUSE;

    if (ngx_time() - credentials->logged_at >= NGX_ATP_RENEWAL_LOG_INTERVAL) {
        credentials->logged_at = ngx_time();

        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0, "atp: %s",
                      credentials->failure);
    }

    ngx_atp_renewal_end(credentials);
}


static void
ngx_atp_renewal_end(ngx_atp_credentials_t *credentials)
{
    if (credentials->renewal) {
        ngx_destroy_pool(credentials->renewal);
        credentials->renewal = NULL;
    }

    credentials->ended_at = ngx_atp_now();

    if (!ngx_queue_empty(&credentials->waiting)) {
        ngx_queue_add(&ngx_posted_events, &credentials->waiting);
        ngx_queue_init(&credentials->waiting);
    }
}


ngx_str_t *
ngx_atp_renewal_secret(ngx_atp_credentials_t *credentials)
{
    if (credentials->secret_file == NULL) {
        return &credentials->secret;
    }

    ngx_atp_watched_file_refresh(credentials->secret_file);

    return &credentials->secret_file->text;
}


time_t
ngx_atp_renewal_lifetime(const ngx_str_t *expiry)
{
    time_t   lifetime;
    int64_t  msec;

    msec = ngx_atp_time_parse(expiry);

    if (msec == NGX_ERROR) {
        return 0;
    }

    lifetime = (time_t) (msec / 1000) - ngx_time();

    return lifetime > 0 ? lifetime : -1;
}
