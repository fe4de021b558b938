
#include "worker/ngx_atp_secret_watch.h"
#include "net/ngx_atp_event.h"
#include "store/ngx_atp_fleet.h"
#include "team/ngx_atp_main_conf.h"


static void ngx_atp_secret_watch_announce(ngx_event_t *ev);
static void ngx_atp_secret_watch_compare(ngx_atp_op_t *op);
static ngx_flag_t ngx_atp_secret_watch_have(const ngx_str_t *id);
static ngx_str_t *ngx_atp_secret_watch_id(ngx_uint_t n);


static ngx_event_t  ngx_atp_secret_watch_timer;
static ngx_flag_t   ngx_atp_secret_watch_lacking;

/* earlier announcements are ignored: they may be from before a reload */
static int64_t      ngx_atp_secret_watch_since;


ngx_int_t
ngx_atp_secret_watch_init_worker(ngx_cycle_t *cycle)
{
    ngx_atp_op_t  *op;

    op = ngx_atp_op_create(cycle->pool, ngx_atp_secret_watch_compare, NULL);
    if (op == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_event_init(&ngx_atp_secret_watch_timer,
                       ngx_atp_secret_watch_announce, op);

    /* nginx tells the old workers to stop 100 ms after it starts the new */

    ngx_add_timer(&ngx_atp_secret_watch_timer, 500);

    return NGX_OK;
}


static void
ngx_atp_secret_watch_announce(ngx_event_t *ev)
{
    if (ngx_exiting) {
        return;
    }

    ngx_atp_fleet_announce_secret(ev->data, ngx_atp_secret_watch_id(0),
                                  ngx_atp_secret_watch_since,
                                  3 * ngx_atp_main_conf->lease_time);

    ngx_add_timer(ev, ngx_atp_main_conf->lease_time);
}


static void
ngx_atp_secret_watch_compare(ngx_atp_op_t *op)
{
    ngx_uint_t  n;
    ngx_flag_t  lacking;

    if (op->status != NGX_ATP_STORE_OK) {
        return;
    }

    if (ngx_atp_secret_watch_since == 0) {
        ngx_atp_secret_watch_since = ngx_atp_op_number(op, 0);
    }

    for (n = 1; n < op->nvalues; n++) {
        if (!ngx_atp_secret_watch_have(ngx_atp_op_value(op, n))) {
            break;
        }
    }

    lacking = (n < op->nvalues);

    if (lacking && !ngx_atp_secret_watch_lacking) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "atp: this node's secrets differ from the fleet's: "
                      "another node uses the key \"%V\", which is not in "
                      "atp_secret_file here", ngx_atp_op_value(op, n));

    } else if (!lacking && ngx_atp_secret_watch_lacking) {
        ngx_log_error(NGX_LOG_NOTICE, ngx_cycle->log, 0,
                      "atp: this node's secrets agree with the fleet's again");
    }

    ngx_atp_secret_watch_lacking = lacking;
}


static ngx_flag_t
ngx_atp_secret_watch_have(const ngx_str_t *id)
{
    ngx_uint_t  n;

    for (n = 0; ngx_atp_secret_watch_id(n); n++) {
        if (ngx_atp_text_equal(ngx_atp_secret_watch_id(n), id)) {
            return 1;
        }
    }

    return 0;
}


static ngx_str_t *
ngx_atp_secret_watch_id(ngx_uint_t n)
{
    if (ngx_atp_main_conf->keyring == NULL) {
        return NULL;
    }

    return ngx_atp_keyring_id(ngx_atp_main_conf->keyring, n);
}
