
#include "turn/context/ngx_atp_content.h"
#include "net/ngx_atp_account.h"


#define NGX_ATP_CONTENT_KEY_SIZE  (2 * sizeof(ngx_atp_id_t))


static ngx_atp_content_t *ngx_atp_content_lookup(ngx_str_t *key,
    const ngx_atp_id_t *chat, const ngx_str_t *id);
static ngx_queue_t *ngx_atp_content_list(ngx_atp_turn_t *turn);
static void ngx_atp_content_turn_gone(void *data);
static void ngx_atp_content_shrink(void);
static void ngx_atp_content_forget(ngx_atp_content_t *content);
static void ngx_atp_content_leave_cache(ngx_atp_content_t *content);


static ngx_rbtree_node_t  ngx_atp_contents_sentinel;

static ngx_rbtree_t       ngx_atp_contents = {
    &ngx_atp_contents_sentinel, &ngx_atp_contents_sentinel,
    ngx_str_rbtree_insert_value
};

/* the longest unused is first; those in use are counted by their queries */
static ngx_queue_t        ngx_atp_unused_contents = {
    &ngx_atp_unused_contents, &ngx_atp_unused_contents
};


ngx_atp_content_t *
ngx_atp_content_create(size_t size)
{
    ngx_pool_t         *pool;
    ngx_atp_content_t  *content;

    pool = ngx_create_pool(512, ngx_cycle->log);
    if (pool == NULL) {
        return NULL;
    }

    content = ngx_pcalloc(pool, sizeof(ngx_atp_content_t));
    if (content == NULL) {
        goto failed;
    }

    content->node.str.data = ngx_pnalloc(pool, NGX_ATP_CONTENT_KEY_SIZE);

    /* the whole size is taken at once, since growing would copy megabytes */

    ngx_atp_buf_init(&content->bytes, pool, size);
    (void) ngx_atp_buf_extend(&content->bytes, size);

    if (content->node.str.data == NULL || content->bytes.failed) {
        goto failed;
    }

    content->bytes.str.len = 0;
    content->pool = pool;
    content->users = 1;

    return content;

failed:

    ngx_destroy_pool(pool);

    return NULL;
}


ngx_atp_content_t *
ngx_atp_content_find(ngx_atp_turn_t *turn, const ngx_atp_id_t *chat,
    const ngx_str_t *id)
{
    u_char              bytes[NGX_ATP_CONTENT_KEY_SIZE];
    ngx_str_t           key = { 0, bytes };
    ngx_queue_t        *list;
    ngx_atp_content_t  *content;

    content = ngx_atp_content_lookup(&key, chat, id);
    list = content ? ngx_atp_content_list(turn) : NULL;

    if (list == NULL) {
        return NULL;
    }

    if (content->users == 0) {
        ngx_atp_content_leave_cache(content);
    }

    content->users++;

    ngx_queue_remove(&content->of_turn);
    ngx_queue_insert_tail(list, &content->of_turn);

    return content;
}


void
ngx_atp_content_keep(ngx_atp_content_t *content, ngx_atp_turn_t *turn,
    const ngx_atp_id_t *chat, const ngx_str_t *id)
{
    ngx_str_t    *key;
    ngx_queue_t  *list;

    key = &content->node.str;
    list = ngx_atp_content_list(turn);

    /* another turn may have read the same file meanwhile */

    if (list == NULL || ngx_atp_content_lookup(key, chat, id)) {
        return;
    }

    content->kept = 1;
    content->node.node.key = ngx_crc32_short(key->data, key->len);

    ngx_rbtree_insert(&ngx_atp_contents, &content->node.node);
    ngx_queue_insert_tail(list, &content->of_turn);
}


/* also writes the key into the bytes that "key" points to */

static ngx_atp_content_t *
ngx_atp_content_lookup(ngx_str_t *key, const ngx_atp_id_t *chat,
    const ngx_str_t *id)
{
    key->len = ngx_snprintf(key->data, NGX_ATP_CONTENT_KEY_SIZE, "%V%V",
                            ngx_atp_id_str(chat), id)
               - key->data;

    return (ngx_atp_content_t *)
               ngx_str_rbtree_lookup(&ngx_atp_contents, key,
                                     ngx_crc32_short(key->data, key->len));
}


static ngx_queue_t *
ngx_atp_content_list(ngx_atp_turn_t *turn)
{
    ngx_pool_cleanup_t  *cln;

    if (turn->contents) {
        return turn->contents;
    }

    cln = ngx_pool_cleanup_add(turn->pool, sizeof(ngx_queue_t));
    if (cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_content_turn_gone;

    turn->contents = cln->data;
    ngx_queue_init(turn->contents);

    return turn->contents;
}


static void
ngx_atp_content_turn_gone(void *data)
{
    ngx_queue_t  *list = data;

    while (!ngx_queue_empty(list)) {
        ngx_atp_content_forget(ngx_queue_data(ngx_queue_head(list),
                                              ngx_atp_content_t, of_turn));
    }
}


void
ngx_atp_content_release(ngx_atp_content_t *content)
{
    if (--content->users) {
        return;
    }

    if (!content->kept) {
        ngx_destroy_pool(content->pool);
        return;
    }

    ngx_queue_insert_tail(&ngx_atp_unused_contents, &content->unused);

    ngx_atp_account_cache.size += content->bytes.size;
    ngx_atp_account_cache.shrink = ngx_atp_content_shrink;
}


static void
ngx_atp_content_shrink(void)
{
    ngx_queue_t  *oldest = ngx_queue_head(&ngx_atp_unused_contents);

    ngx_atp_content_forget(ngx_queue_data(oldest, ngx_atp_content_t, unused));
}


static void
ngx_atp_content_forget(ngx_atp_content_t *content)
{
    content->kept = 0;

    ngx_rbtree_delete(&ngx_atp_contents, &content->node.node);
    ngx_queue_remove(&content->of_turn);

    if (content->users == 0) {
        ngx_atp_content_leave_cache(content);
        ngx_destroy_pool(content->pool);
    }
}


static void
ngx_atp_content_leave_cache(ngx_atp_content_t *content)
{
    ngx_queue_remove(&content->unused);

    ngx_atp_account_cache.size -= content->bytes.size;
}
