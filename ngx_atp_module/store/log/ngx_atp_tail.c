
#include "store/log/ngx_atp_tail.h"
#include "store/log/ngx_atp_entry.h"
#include "store/log/ngx_atp_feed.h"
#include "store/ngx_atp_script.h"


/* it becomes one item of the stream, which is read and packed whole */
#define NGX_ATP_TAIL_SIZE  16384


static ngx_flag_t ngx_atp_tail_only_events(const ngx_atp_batch_t *batch);
static u_char *ngx_atp_tail_join(u_char *p, const ngx_atp_batch_t *batch);
static void ngx_atp_tail_publish(const ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch);


ngx_atp_plain_command(RPUSHX);


#define ngx_atp_tail_of(lease)                                                \
    ngx_atp_tail_key(&(lease)->chat, &(lease)->token, (lease)->tail)

/* of its entries, each with a line break */
#define ngx_atp_tail_size(batch)                                              \
    ((batch)->bytes.str.len + ngx_atp_batch_count(batch))


void
ngx_atp_tail_committed(ngx_atp_lease_t *lease, ngx_uint_t number,
    const ngx_atp_batch_t *batch)
{
    ngx_flag_t  opened;

    opened = ngx_atp_tail_only_events(batch)
             || memchr(batch->kinds.str.data, NGX_ATP_WRITE_TAIL,
                       ngx_atp_batch_count(batch));

    if (lease->tail_items) {
        ngx_atp_feed_tail_closed(&lease->chat);
    }

    lease->tail = opened ? number : 0;
    lease->tail_items = 0;
    lease->tail_entries = 0;
    lease->tail_size = 0;
}


static ngx_flag_t
ngx_atp_tail_only_events(const ngx_atp_batch_t *batch)
{
    ngx_uint_t  n;

    for (n = 0; n < ngx_atp_batch_count(batch); n++) {
        if (batch->kinds.str.data[n] != NGX_ATP_WRITE_EVENT) {
            return 0;
        }
    }

    return 1;
}


ngx_flag_t
ngx_atp_tail_takes(const ngx_atp_lease_t *lease, const ngx_atp_batch_t *batch)
{
    ngx_str_t        line;
    ngx_uint_t       n;
    ngx_atp_entry_t  entry;

    if (lease->tail == 0
        || lease->tail_size + ngx_atp_tail_size(batch) > NGX_ATP_TAIL_SIZE
        || !ngx_atp_tail_only_events(batch))
    {
        return 0;
    }

    for (n = 0; n < ngx_atp_batch_count(batch); n++) {
        line = ngx_atp_batch_value(batch, n);

        if (ngx_atp_entry_next(&line, &entry) != NGX_OK
            || !ngx_atp_entry_is_delta(&entry))
        {
            return 0;
        }
    }

    return 1;
}


void
ngx_atp_tail_append(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch)
{
    u_char     text[NGX_ATP_TAIL_SIZE];
    ngx_str_t  item;

    item.data = text;
    item.len = ngx_atp_tail_join(text, batch) - text;

    ngx_atp_script_runv(op, &ngx_atp_plain_RPUSHX, ngx_atp_tail_of(lease),
                        NGX_ATP_REDIS_DURABLE, &item, 1);
}


static u_char *
ngx_atp_tail_join(u_char *p, const ngx_atp_batch_t *batch)
{
    ngx_str_t   line;
    ngx_uint_t  n;

    for (n = 0; n < ngx_atp_batch_count(batch); n++) {
        line = ngx_atp_batch_value(batch, n);

        if (n) {
            *p++ = LF;
        }

        p = ngx_cpymem(p, line.data, line.len);
    }

    return p;
}


ngx_int_t
ngx_atp_tail_appended(ngx_atp_op_t *op, ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch, ngx_msec_t interval)
{
    ngx_msec_t  patience;

    if (op->status != NGX_ATP_STORE_OK || op->reply->integer == 0) {
        return NGX_DECLINED;
    }

    /* the list has the item that it opened with, the earlier ones, and this */

    if (op->reply->integer != (long long) lease->tail_items + 2) {
        return NGX_ABORT;
    }

    lease->seq += ngx_atp_batch_count(batch);
    lease->tail_items++;
    lease->tail_entries += ngx_atp_batch_count(batch);
    lease->tail_size += ngx_atp_tail_size(batch);

    if (ngx_atp_store_conf->replicas) {

        /* only after a quick succession is the next item likely to be soon */

        patience = 2 * interval;

        if (ngx_current_msec - lease->appended >= patience) {
            patience = 0;
        }

        lease->appended = ngx_current_msec;

        ngx_atp_feed_note_replicated(lease, patience);
    }

    ngx_atp_tail_publish(lease, batch);

    return NGX_OK;
}


/* only after the reply, since nothing fences a message */

static void
ngx_atp_tail_publish(const ngx_atp_lease_t *lease, const ngx_atp_batch_t *batch)
{
    u_char     text[NGX_INT64_LEN + 1 + NGX_ATP_TAIL_SIZE], *p;
    ngx_str_t  message;

    p = ngx_sprintf(text, "%L\n", lease->seq);

    message.data = text;
    message.len = ngx_atp_tail_join(p, batch) - text;

    ngx_atp_feed_publish(&lease->chat, &message);
}
