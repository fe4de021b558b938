
#include "store/chat/ngx_atp_tail.h"
#include "store/chat/ngx_atp_entry.h"
#include "store/chat/ngx_atp_feed.h"
#include "store/ngx_atp_script.h"


/* it becomes one item of the stream, which is read and packed whole */
#define NGX_ATP_TAIL_SIZE  16384


static void ngx_atp_tail_publish(const ngx_atp_lease_t *lease,
    const ngx_str_t *entry);


ngx_atp_plain_command(RPUSHX);
ngx_atp_plain_command(LSET);
ngx_atp_plain_command(SPUBLISH);


#define ngx_atp_tail_of(lease)                                                \
    ngx_atp_tail_key(&(lease)->chat, &(lease)->token, (lease)->tail)

#define ngx_atp_tail_one_event(batch)                                         \
    (ngx_atp_batch_count(batch) == 1                                          \
     && (batch)->kinds.str.data[0] == NGX_ATP_WRITE_EVENT)


void
ngx_atp_tail_committed(ngx_atp_lease_t *lease, ngx_uint_t number,
    const ngx_atp_batch_t *batch)
{
    lease->tail = ngx_atp_tail_one_event(batch) ? number : 0;
    lease->tail_count = 0;
    lease->tail_size = 0;
}


ngx_flag_t
ngx_atp_tail_takes(const ngx_atp_lease_t *lease, const ngx_atp_batch_t *batch)
{
    ngx_str_t        line;
    ngx_atp_entry_t  entry;

    line = batch->bytes.str;

    return lease->tail
           && ngx_atp_tail_one_event(batch)
           && lease->tail_size + line.len < NGX_ATP_TAIL_SIZE
           && ngx_atp_entry_next(&line, &entry) == NGX_OK
           && ngx_atp_entry_is_delta(&entry);
}


void
ngx_atp_tail_append(ngx_atp_op_t *op, const ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch)
{
    ngx_atp_script_runv(op, &ngx_atp_plain_RPUSHX, ngx_atp_tail_of(lease),
                        NGX_ATP_REDIS_DURABLE, &batch->bytes.str, 1);
}


ngx_int_t
ngx_atp_tail_appended(ngx_atp_op_t *op, ngx_atp_lease_t *lease,
    const ngx_atp_batch_t *batch)
{
    if (op->status != NGX_ATP_STORE_OK || op->reply->integer == 0) {
        return NGX_DECLINED;
    }

    /* the list has its first item, the earlier deltas, and this one */

    if (op->reply->integer != (long long) lease->tail_count + 2) {
        return NGX_ABORT;
    }

    lease->seq++;
    lease->tail_count++;
    lease->tail_size += batch->bytes.str.len + 1;

    if (ngx_atp_store_conf->replicas) {
        ngx_atp_script_run(NULL, &ngx_atp_plain_LSET, ngx_atp_tail_of(lease), 0,
                           "sL", "0", (int64_t) lease->tail_count);
    }

    ngx_atp_tail_publish(lease, &batch->bytes.str);
    ngx_atp_feed_tell(&lease->chat, lease->seq, &batch->bytes.str);

    return NGX_OK;
}


/* only after the reply, since nothing fences a message */

static void
ngx_atp_tail_publish(const ngx_atp_lease_t *lease, const ngx_str_t *entry)
{
    u_char     text[NGX_INT64_LEN + 1 + NGX_ATP_TAIL_SIZE];
    ngx_str_t  message;

    message.data = text;
    message.len = ngx_sprintf(text, "%L\n%V", lease->seq, entry) - text;

    ngx_atp_script_runv(NULL, &ngx_atp_plain_SPUBLISH,
                        ngx_atp_chat_key(&lease->chat), 0, &message, 1);
}
