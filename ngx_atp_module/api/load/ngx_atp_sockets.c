
#include "api/load/ngx_atp_sockets.h"
#include "api/load/ngx_atp_room.h"
#include "net/ngx_atp_account.h"

/* the nginx that loads the module may have HTTP/2 where this build has not */
#include <v2/ngx_http_v2.h>


/* monitoring has no user, and is needed most when the worker is full */
#define NGX_ATP_PUBLIC_SOCKETS  4


/* a user who has descriptors open */

typedef struct {
    ngx_str_node_t      node;
    ngx_rbtree_node_t   rank;           /* its key is their number */
    ngx_queue_t         descriptors;    /* oldest first */
    ngx_atp_id_t        user;
} ngx_atp_holder_t;


struct ngx_atp_descriptor_s {
    ngx_atp_ticket_t    ticket;
    ngx_atp_holder_t   *holder;         /* NULL unless it is counted */
    ngx_queue_t         queue;
    ngx_connection_t   *connection;     /* closing this closes it */
    ngx_uint_t          requests;
};


static ngx_connection_t *ngx_atp_sockets_connection(ngx_http_request_t *r);
static ngx_atp_descriptor_t *ngx_atp_sockets_find(ngx_connection_t *c);
static ngx_atp_descriptor_t *ngx_atp_sockets_create(ngx_pool_t *pool,
    ngx_connection_t *c);
static void ngx_atp_sockets_leave(void *data);
static ngx_int_t ngx_atp_sockets_count(ngx_atp_request_t *rq,
    ngx_atp_descriptor_t *descriptor);
static ngx_atp_holder_t *ngx_atp_sockets_holder(const ngx_atp_id_t *user);
static ngx_int_t ngx_atp_sockets_evict(ngx_atp_holder_t *asking);
static void ngx_atp_sockets_rank(ngx_atp_holder_t *holder, ngx_uint_t count);


static ngx_rbtree_t       ngx_atp_holders;
static ngx_rbtree_t       ngx_atp_holder_ranks;
static ngx_rbtree_node_t  ngx_atp_holder_sentinels[2];


void
ngx_atp_sockets_init_worker(void)
{
    ngx_rbtree_init(&ngx_atp_holders, &ngx_atp_holder_sentinels[0],
                    ngx_str_rbtree_insert_value);
    ngx_rbtree_init(&ngx_atp_holder_ranks, &ngx_atp_holder_sentinels[1],
                    ngx_rbtree_insert_value);
}


ngx_int_t
ngx_atp_sockets_add_connection(ngx_atp_request_t *rq)
{
    ngx_connection_t      *c;
    ngx_pool_cleanup_t    *cln;
    ngx_atp_descriptor_t  *descriptor;

    c = ngx_atp_sockets_connection(rq->http);

    descriptor = ngx_atp_sockets_find(c);

    if (descriptor == NULL) {
        descriptor = ngx_atp_sockets_create(c->pool, c);
    }

    cln = ngx_pool_cleanup_add(rq->pool, 0);

    if (descriptor == NULL || cln == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    if (descriptor->requests) {
        if (ngx_atp_room_for_request(rq) != NGX_OK) {
            return NGX_DECLINED;
        }

    } else if (ngx_atp_sockets_count(rq, descriptor) != NGX_OK) {
        return NGX_DECLINED;
    }

    descriptor->requests++;

    cln->handler = ngx_atp_sockets_leave;
    cln->data = descriptor;

    return NGX_OK;
}


ngx_atp_descriptor_t *
ngx_atp_sockets_add_file(ngx_atp_request_t *rq)
{
    ngx_atp_descriptor_t  *descriptor;

    descriptor = ngx_atp_sockets_create(rq->pool,
                                        ngx_atp_sockets_connection(rq->http));
    if (descriptor == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    return ngx_atp_sockets_count(rq, descriptor) == NGX_OK ? descriptor : NULL;
}


static ngx_connection_t *
ngx_atp_sockets_connection(ngx_http_request_t *r)
{
    if (r->stream) {
        return r->stream->connection->connection;
    }

    return r->connection;
}


/* a module has no context in a connection, so a clean-up handler marks it */

static ngx_atp_descriptor_t *
ngx_atp_sockets_find(ngx_connection_t *c)
{
    ngx_pool_cleanup_t  *cln;

    for (cln = c->pool->cleanup; cln; cln = cln->next) {
        if (cln->handler == ngx_atp_sockets_remove) {
            return cln->data;
        }
    }

    return NULL;
}


static ngx_atp_descriptor_t *
ngx_atp_sockets_create(ngx_pool_t *pool, ngx_connection_t *c)
{
    ngx_pool_cleanup_t    *cln;
    ngx_atp_descriptor_t  *descriptor;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_descriptor_t));
    if (cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_sockets_remove;

    descriptor = cln->data;
    descriptor->holder = NULL;
    descriptor->connection = c;
    descriptor->requests = 0;

    ngx_atp_ticket_init(&descriptor->ticket, NGX_ATP_INBOUND, NULL, NULL);

    return descriptor;
}


/* nginx itself closes idle connections when it runs short */

static void
ngx_atp_sockets_leave(void *data)
{
    ngx_atp_descriptor_t  *descriptor = data;

    if (--descriptor->requests == 0) {
        ngx_atp_sockets_remove(descriptor);
    }
}


static ngx_int_t
ngx_atp_sockets_count(ngx_atp_request_t *rq, ngx_atp_descriptor_t *descriptor)
{
    ngx_str_t         *user;
    ngx_flag_t         entitled;
    ngx_atp_holder_t  *holder;

    holder = ngx_atp_sockets_holder(&rq->user.id);
    if (holder == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    user = &holder->node.str;
    entitled = !rq->identified && holder->rank.key < NGX_ATP_PUBLIC_SOCKETS;

    if (ngx_atp_account_try(&descriptor->ticket, user, 1) != NGX_OK) {

        if (!entitled && ngx_atp_sockets_evict(holder) != NGX_OK) {

            /* this frees a holder that has nothing */
            ngx_atp_sockets_rank(holder, holder->rank.key);

            ngx_atp_room_refuse(rq, NGX_ATP_INBOUND);
            return NGX_DECLINED;
        }

        ngx_atp_account_charge(&descriptor->ticket, user, 1);
    }

    descriptor->holder = holder;

    ngx_queue_insert_tail(&holder->descriptors, &descriptor->queue);
    ngx_atp_sockets_rank(holder, holder->rank.key + 1);

    return NGX_OK;
}


static ngx_atp_holder_t *
ngx_atp_sockets_holder(const ngx_atp_id_t *user)
{
    uint32_t           hash;
    ngx_atp_holder_t  *holder;

    hash = ngx_crc32_short((u_char *) user->data, user->len);

    holder = (ngx_atp_holder_t *)
                 ngx_str_rbtree_lookup(&ngx_atp_holders, ngx_atp_id_str(user),
                                       hash);
    if (holder) {
        return holder;
    }

    holder = ngx_calloc(sizeof(ngx_atp_holder_t), ngx_cycle->log);
    if (holder == NULL) {
        return NULL;
    }

    holder->user = *user;
    holder->node.str = *ngx_atp_id_str(&holder->user);
    holder->node.node.key = hash;

    ngx_queue_init(&holder->descriptors);
    ngx_rbtree_insert(&ngx_atp_holders, &holder->node.node);
    ngx_rbtree_insert(&ngx_atp_holder_ranks, &holder->rank);

    return holder;
}


/*
 * The oldest is nearly always a stream, which its client resumes, or else a
 * transfer that has stalled.
 */

static ngx_int_t
ngx_atp_sockets_evict(ngx_atp_holder_t *asking)
{
    ngx_connection_t      *c;
    ngx_atp_holder_t      *heaviest;
    ngx_rbtree_node_t     *node;
    ngx_atp_descriptor_t  *oldest;

    node = ngx_atp_holder_ranks.root;

    while (node->right != ngx_atp_holder_ranks.sentinel) {
        node = node->right;
    }

    /* two who are one apart would only take turns at evicting each other */

    if (node->key <= asking->rank.key + 1) {
        return NGX_DECLINED;
    }

    heaviest = ngx_rbtree_data(node, ngx_atp_holder_t, rank);
    oldest = ngx_queue_data(ngx_queue_head(&heaviest->descriptors),
                            ngx_atp_descriptor_t, queue);
    c = oldest->connection;

    ngx_log_error(NGX_LOG_INFO, c->log, 0, "atp: closing one of the %ui "
                  "connections of %V to let another user in",
                  (ngx_uint_t) node->key, &heaviest->node.str);

    /* as nginx ends a connection at worker_shutdown_timeout */

    c->close = 1;
    c->error = 1;

    ngx_post_event(c->read, &ngx_posted_events);

    ngx_atp_sockets_remove(oldest);

    return NGX_OK;
}


void
ngx_atp_sockets_remove(void *data)
{
    ngx_atp_descriptor_t  *descriptor = data;

    if (descriptor->holder == NULL) {
        return;
    }

    ngx_atp_account_release(&descriptor->ticket);
    ngx_queue_remove(&descriptor->queue);
    ngx_atp_sockets_rank(descriptor->holder, descriptor->holder->rank.key - 1);

    descriptor->holder = NULL;
}


static void
ngx_atp_sockets_rank(ngx_atp_holder_t *holder, ngx_uint_t count)
{
    ngx_rbtree_delete(&ngx_atp_holder_ranks, &holder->rank);

    if (count == 0) {
        ngx_rbtree_delete(&ngx_atp_holders, &holder->node.node);
        ngx_free(holder);
        return;
    }

    holder->rank.key = count;

    ngx_rbtree_insert(&ngx_atp_holder_ranks, &holder->rank);
}
