
#include "tool/mcp/ngx_atp_source_cache.h"


static ngx_atp_source_entry_t *ngx_atp_source_cache_find(
    ngx_atp_source_cache_t *cache, const ngx_atp_id_t *key);
static void ngx_atp_source_cache_append(ngx_atp_source_cache_t *cache,
    ngx_atp_source_entry_t entry);
static void ngx_atp_source_cache_drop(ngx_atp_source_cache_t *cache,
    ngx_atp_source_entry_t *entry);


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

    identity = ngx_atp_json_format(link->pool, "[%Q,%Q,%J,%L,%Q]",
                                   &link->caller->groups, chat, link->values,
                                   link->connected,
                                   link->source->endpoint.takes_user_token
                                   ? &link->caller->user_token : NULL);
    if (identity == NULL) {
        return NGX_ERROR;
    }

    return ngx_atp_id_derive(key, "ls_", link->user_id, identity);
}


void
ngx_atp_source_cache_clear(ngx_atp_source_cache_t *cache)
{
    while (cache->count) {
        ngx_atp_source_cache_drop(cache, &cache->entries[cache->count - 1]);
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

    ngx_atp_source_cache_append(cache, *entry);

    return cache->entries[cache->count - 1].catalog;
}


void
ngx_atp_source_cache_put(ngx_atp_source_cache_t *cache, const ngx_atp_id_t *key,
    ngx_atp_mcp_catalog_t *catalog)
{
    ngx_atp_source_entry_t  entry = { *key, ngx_current_msec, catalog };

    ngx_atp_source_cache_append(cache, entry);
}


static ngx_atp_source_entry_t *
ngx_atp_source_cache_find(ngx_atp_source_cache_t *cache,
    const ngx_atp_id_t *key)
{
    ngx_uint_t  i;

    for (i = 0; i < cache->count; i++) {
        if (ngx_atp_id_equal(&cache->entries[i].key, key)) {
            return &cache->entries[i];
        }
    }

    return NULL;
}


/* in place of any entry with that key */

static void
ngx_atp_source_cache_append(ngx_atp_source_cache_t *cache,
    ngx_atp_source_entry_t entry)
{
    size_t                   size;
    ngx_atp_source_entry_t  *old;

    entry.catalog->holders++;
    size = entry.catalog->entries.len;

    old = ngx_atp_source_cache_find(cache, &entry.key);

    if (old) {
        ngx_atp_source_cache_drop(cache, old);
    }

    while (cache->count == NGX_ATP_SOURCE_CACHE_ENTRIES
           || (cache->count && cache->size + size > NGX_ATP_SOURCE_CACHE_SIZE))
    {
        ngx_atp_source_cache_drop(cache, &cache->entries[0]);
    }

    cache->entries[cache->count++] = entry;
    cache->size += size;
}


static void
ngx_atp_source_cache_drop(ngx_atp_source_cache_t *cache,
    ngx_atp_source_entry_t *entry)
{
    cache->count--;
    cache->size -= entry->catalog->entries.len;

    ngx_atp_mcp_catalog_release(entry->catalog);

    ngx_memmove(entry, entry + 1,
                (&cache->entries[cache->count] - entry) * sizeof(*entry));
}
