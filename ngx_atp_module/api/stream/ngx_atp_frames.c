
#include "api/stream/ngx_atp_frames.h"


#define NGX_ATP_MAX_FRAMES  (8 * 1024 * 1024)


static ngx_int_t ngx_atp_frames_add(ngx_atp_audience_t *audience, int64_t seq,
    const ngx_atp_entry_t *entry);
static ngx_atp_frames_t *ngx_atp_frames_take(const ngx_atp_frames_t *header);
static void ngx_atp_frames_clear(void);


/* frames are written here, and then copied to a block of their exact size */
static ngx_atp_buf_t  ngx_atp_rendering;


void
ngx_atp_frames_init_worker(ngx_cycle_t *cycle)
{
    ngx_atp_buf_init(&ngx_atp_rendering, cycle->pool, NGX_ATP_MAX_FRAMES);
}


ngx_atp_frames_t *
ngx_atp_frames_render(ngx_atp_audience_t *audience, int64_t seq,
    ngx_str_t entries)
{
    ngx_int_t         rc;
    ngx_atp_entry_t   entry;
    ngx_atp_frames_t  header;

    ngx_memzero(&header, sizeof(ngx_atp_frames_t));

    header.frontend = audience->frontend;

    while (entries.len) {
        rc = ngx_atp_entry_next(&entries, &entry);

        if (rc == NGX_OK) {
            rc = ngx_atp_frames_add(audience, seq + header.count, &entry);
        }

        if (rc == NGX_ERROR) {
            ngx_atp_frames_clear();
            return NULL;
        }

        header.count++;
        header.between_turns = ngx_atp_entry_terminal(&entry)
                               && audience->awaited == NULL;

        if (rc == NGX_DONE && !header.ends_turn) {
            header.ends_turn = 1;
            header.turn_size = ngx_atp_rendering.str.len;
        }
    }

    return ngx_atp_frames_take(&header);
}


static ngx_int_t
ngx_atp_frames_add(ngx_atp_audience_t *audience, int64_t seq,
    const ngx_atp_entry_t *entry)
{
    u_char      *ulid;
    ngx_int_t    rc;
    ngx_flag_t   withdrawn;

    withdrawn = 0;

    if (audience->awaited) {
        ulid = (u_char *) ngx_atp_id_ulid(audience->awaited);

        withdrawn = ngx_atp_text_is(&entry->type, NGX_ATP_QUEUE_WITHDRAWN)
                    && ngx_strlcasestrn(entry->data.data,
                                        entry->data.data + entry->data.len,
                                        ulid, NGX_ATP_ULID_LEN - 1);

        if (!withdrawn && ngx_memcmp(entry->turn, ulid, NGX_ATP_ULID_LEN) != 0)
        {
            return NGX_OK;
        }

        audience->awaited = NULL;
    }

    rc = audience->frontend->frame(&ngx_atp_rendering, audience->chat, seq,
                                   entry, audience->state);

    return withdrawn && rc == NGX_OK ? NGX_DONE : rc;
}


ngx_atp_frames_t *
ngx_atp_frames_of_update(ngx_atp_audience_t *audience,
    ngx_atp_feed_update_t *update)
{
    ngx_atp_frames_t  *frames;

    if (audience->state || audience->awaited) {
        return ngx_atp_frames_render(audience, update->first, update->entries);
    }

    if (update->shared == NULL) {
        update->shared = ngx_atp_frames_render(audience, update->first,
                                               update->entries);
        update->release = ngx_atp_frames_release;
    }

    frames = update->shared;

    if (frames && frames->frontend == audience->frontend) {
        frames->references++;
        return frames;
    }

    return ngx_atp_frames_render(audience, update->first, update->entries);
}


ngx_atp_frames_t *
ngx_atp_frames_ping(const ngx_atp_audience_t *audience)
{
    static ngx_atp_frames_t  no_events;

    audience->frontend->ping(&ngx_atp_rendering, audience->chat);

    return ngx_atp_frames_take(&no_events);
}


ngx_atp_frames_t *
ngx_atp_frames_broken(const ngx_atp_audience_t *audience)
{
    static ngx_atp_frames_t  no_events;

    audience->frontend->broken(&ngx_atp_rendering, audience->state);

    return ngx_atp_frames_take(&no_events);
}


static ngx_atp_frames_t *
ngx_atp_frames_take(const ngx_atp_frames_t *header)
{
    ngx_str_t         *text;
    ngx_atp_frames_t  *frames;

    text = &ngx_atp_rendering.str;
    frames = NULL;

    if (!ngx_atp_rendering.failed) {
        frames = ngx_alloc(sizeof(ngx_atp_frames_t) + text->len,
                           ngx_cycle->log);
    }

    if (frames) {
        *frames = *header;
        frames->references = 1;
        frames->size = text->len;

        ngx_memcpy(frames->data, text->data, text->len);
    }

    ngx_atp_frames_clear();

    return frames;
}


/* unlike a reset it keeps the block, so that the cycle's pool does not grow */

static void
ngx_atp_frames_clear(void)
{
    ngx_atp_rendering.str.len = 0;
    ngx_atp_rendering.failed = 0;
}


void
ngx_atp_frames_release(void *data)
{
    ngx_atp_frames_t  *frames = data;

    if (frames && --frames->references == 0) {
        ngx_free(frames);
    }
}
