
#include "tool/ngx_atp_source_cache.h"


typedef struct {
    ngx_queue_t             queue;
    ngx_atp_id_t            key;
    ngx_msec_t              made;
    ngx_atp_mcp_catalog_t  *catalog;
} ngx_atp_source_entry_t;


static ngx_atp_source_entry_t *ngx_atp_source_cache_find(
    ngx_atp_source_cache_t *cache, const ngx_atp_id_t *key);
static void ngx_atp_source_cache_drop(ngx_atp_source_cache_t *cache,
    ngx_queue_t *q);


#define ngx_atp_source_entry(q)                                               \
    (ngx_queue_data(q, ngx_atp_source_entry_t, queue))


ngx_int_t
ngx_atp_source_cache_key(ngx_atp_link_t *link, ngx_atp_id_t *key)
{
    ngx_str_t     *identity, *chat;
    ngx_uint_t     i;
    ngx_array_t   *headers;
    ngx_keyval_t  *header;

    static u_char  variable[] = "atp_chat_id";

    headers = link->source->endpoint.headers;
    chat = NULL;

    for (i = 0; headers && i < headers->nelts; i++) {
        header = (ngx_keyval_t *) headers->elts + i;

        if (header->value.len >= sizeof(variable)
            && ngx_strlcasestrn(header->value.data,
                                header->value.data + header->value.len,
                                variable, sizeof(variable) - 2))
        {
            chat = &link->caller->chat_id;
        }
    }

    identity = ngx_atp_json_format(link->pool, "[%Q,%Q,%J]",
                                   &link->caller->groups, chat, link->values);
    if (identity == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_id_derive(key, "ls_", link->user_id, identity);
}


void
ngx_atp_source_cache_init(ngx_atp_source_cache_t *cache)
{
    ngx_queue_init(&cache->entries);

    cache->count = 0;
    cache->size = 0;
}


void
ngx_atp_source_cache_clear(ngx_atp_source_cache_t *cache)
{
    while (cache->count) {
        ngx_atp_source_cache_drop(cache, ngx_queue_last(&cache->entries));
    }
}


ngx_atp_mcp_catalog_t *
ngx_atp_source_cache_get(ngx_atp_source_cache_t *cache, const ngx_atp_id_t *key,
    ngx_msec_t max_age)
{
    ngx_atp_source_entry_t  *entry;

    entry = ngx_atp_source_cache_find(cache, key);

    if (entry == NULL || ngx_current_msec - entry->made >= max_age) {
        return NULL;
    }

    ngx_queue_remove(&entry->queue);
    ngx_queue_insert_head(&cache->entries, &entry->queue);

    return entry->catalog;
}


void
ngx_atp_source_cache_put(ngx_atp_source_cache_t *cache, const ngx_atp_id_t *key,
    ngx_atp_mcp_catalog_t *catalog)
{
    ngx_atp_source_entry_t  *entry;

    catalog->holders++;

    entry = ngx_atp_source_cache_find(cache, key);

    if (entry) {
        ngx_atp_source_cache_drop(cache, &entry->queue);
    }

    entry = ngx_alloc(sizeof(ngx_atp_source_entry_t), catalog->pool->log);

    if (entry == NULL) {
        ngx_atp_mcp_catalog_release(catalog);
        return;
    }

    entry->key = *key;
    entry->made = ngx_current_msec;
    entry->catalog = catalog;

    ngx_queue_insert_head(&cache->entries, &entry->queue);

    cache->count++;
    cache->size += catalog->entries.len;

    while (cache->count > NGX_ATP_SOURCE_CACHE_ENTRIES
           || cache->size > NGX_ATP_SOURCE_CACHE_SIZE)
    {
        ngx_atp_source_cache_drop(cache, ngx_queue_last(&cache->entries));
    }
}


static ngx_atp_source_entry_t *
ngx_atp_source_cache_find(ngx_atp_source_cache_t *cache,
    const ngx_atp_id_t *key)
{
    ngx_queue_t  *q;

    for (q = ngx_queue_head(&cache->entries);
         q != ngx_queue_sentinel(&cache->entries);
         q = ngx_queue_next(q))
    {
        if (ngx_memcmp(ngx_atp_source_entry(q)->key.data, key->data, key->len)
            == 0)
        {
            return ngx_atp_source_entry(q);
        }
    }

    return NULL;
}


static void
ngx_atp_source_cache_drop(ngx_atp_source_cache_t *cache, ngx_queue_t *q)
{
    ngx_atp_source_entry_t  *entry;

    entry = ngx_atp_source_entry(q);

    ngx_queue_remove(q);

    cache->count--;
    cache->size -= entry->catalog->entries.len;

    ngx_atp_mcp_catalog_release(entry->catalog);
    ngx_free(entry);
}
