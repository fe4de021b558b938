
#include "api/access/ngx_atp_removed_keys.h"
#include "api/access/ngx_atp_identity.h"
#include "api/access/ngx_atp_locations.h"


#define NGX_ATP_REMOVED_KEYS  1024


/* a ring, which only the master writes */

typedef struct {
    ngx_atomic_t   count;
    ngx_atp_id_t   keys[NGX_ATP_REMOVED_KEYS];
} ngx_atp_removed_keys_t;


static ngx_int_t ngx_atp_removed_keys_init_zone(ngx_shm_zone_t *zone,
    void *data);
static void ngx_atp_removed_keys_compare(ngx_atp_location_t *old);
static ngx_flag_t ngx_atp_removed_keys_kept(ngx_atp_key_t *key,
    ngx_atp_location_t *location);


static ngx_atp_removed_keys_t  *ngx_atp_removed_keys;
static ngx_uint_t               ngx_atp_removed_before_start;


ngx_int_t
ngx_atp_removed_keys_add_zone(ngx_conf_t *cf)
{
    size_t           size;
    ngx_shm_zone_t  *zone;

    static ngx_str_t  name = ngx_string("atp_removed_keys");

    /* with room for the slab allocator's own records */

    size = ngx_align(sizeof(ngx_atp_removed_keys_t), ngx_pagesize)
           + 8 * ngx_pagesize;

    zone = ngx_shared_memory_add(cf, &name, size, &name);
    if (zone == NULL) {
        return NGX_ERROR;
    }

    zone->init = ngx_atp_removed_keys_init_zone;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_removed_keys_init_zone(ngx_shm_zone_t *zone, void *data)
{
    ngx_slab_pool_t  *slab = (ngx_slab_pool_t *) zone->shm.addr;

    if (slab->data == NULL) {
        slab->data = ngx_slab_calloc(slab, sizeof(ngx_atp_removed_keys_t));
        if (slab->data == NULL) {
            return NGX_ERROR;
        }
    }

    ngx_atp_removed_keys = slab->data;

    return NGX_OK;
}


void
ngx_atp_removed_keys_record(const ngx_array_t *old_locations)
{
    ngx_uint_t           i;
    ngx_atp_location_t  *old;

    for (i = 0; i < old_locations->nelts; i++) {
        old = ngx_atp_item(old_locations, i);

        if (old->keys) {
            ngx_atp_removed_keys_compare(old);
        }
    }
}


static void
ngx_atp_removed_keys_compare(ngx_atp_location_t *old)
{
    ngx_uint_t               i;
    ngx_atp_key_t           *keys;
    ngx_atp_user_t           anyone = { .realm = old->realm };
    ngx_atp_location_t      *location;
    ngx_atp_removed_keys_t  *ring;

    location = ngx_atp_locations ? ngx_atp_location_find(&old->name, &anyone)
                                 : NULL;

    keys = old->keys->sorted.elts;
    ring = ngx_atp_removed_keys;

    for (i = 0; i < old->keys->sorted.nelts; i++) {

        if (!ngx_atp_removed_keys_kept(&keys[i], location)) {
            ring->keys[ring->count % NGX_ATP_REMOVED_KEYS] = keys[i].id;

            (void) ngx_atomic_fetch_add(&ring->count, 1);
        }
    }
}


/* a change of groups does not count: her own chats stay hers to read */

static ngx_flag_t
ngx_atp_removed_keys_kept(ngx_atp_key_t *key, ngx_atp_location_t *location)
{
    ngx_array_t    *keys;
    ngx_atp_key_t  *now;

    if (location == NULL || location->keys == NULL) {
        return 0;
    }

    keys = &location->keys->sorted;

    now = bsearch(key->digest, keys->elts, keys->nelts, sizeof(ngx_atp_key_t),
                  ngx_atp_key_compare);

    if (now == NULL || !ngx_atp_text_equal(&now->user, &key->user)) {
        return 0;
    }

    return !key->acts_for
           || (now->acts_for && ngx_atp_text_equal(&now->realm, &key->realm));
}


void
ngx_atp_removed_keys_init_worker(void)
{
    if (ngx_atp_removed_keys) {
        ngx_atp_removed_before_start = ngx_atp_removed_keys->count;
    }
}


ngx_uint_t
ngx_atp_removed_keys_count(void)
{
    return ngx_atp_removed_keys->count - ngx_atp_removed_before_start;
}


ngx_flag_t
ngx_atp_removed_keys_have(const ngx_atp_id_t *key)
{
    ngx_uint_t  i, n, count;

    count = ngx_atp_removed_keys_count();

    /* it may have been overwritten; a key that is still good gets in again */

    if (count > NGX_ATP_REMOVED_KEYS) {
        return 1;
    }

    for (i = 0; i < count; i++) {
        n = (ngx_atp_removed_before_start + i) % NGX_ATP_REMOVED_KEYS;

        if (ngx_atp_id_equal(&ngx_atp_removed_keys->keys[n], key)) {
            return 1;
        }
    }

    return 0;
}
