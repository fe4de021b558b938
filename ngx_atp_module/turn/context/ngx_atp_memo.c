
/*
 * The keys are addresses.  A step's texts and tools never change and last as
 * long as the turn, so nothing else in a prompt can come to have one of them.
 */


#include "turn/context/ngx_atp_memo.h"
#include "model/ngx_atp_parameters.h"


#define NGX_ATP_MEMO_MAX_SIZE  (4 * 1024 * 1024)

/* a shorter text is as soon written as found */
#define NGX_ATP_MEMO_MIN_TEXT  256

/* an entry, its key and its node */
#define NGX_ATP_MEMO_ENTRY     128


struct ngx_atp_memo_s {
    ngx_atp_map_t      written;
    size_t             size;
    ngx_atp_ticket_t  *memory;
};


static ngx_atp_memo_t *ngx_atp_memo_create(ngx_pool_t *pool);
static ngx_flag_t ngx_atp_memo_wants(ngx_atp_memo_t *memo, const ngx_str_t *key,
    size_t size);
static ngx_int_t ngx_atp_memo_add(ngx_atp_turn_t *turn, const ngx_str_t *key,
    const ngx_atp_buf_t *json, const ngx_str_t *source);


ngx_int_t
ngx_atp_memo_update(ngx_atp_query_t *query)
{
    ngx_str_t          key, *text;
    ngx_uint_t         i;
    ngx_atp_buf_t      json;
    ngx_atp_turn_t    *turn;
    ngx_atp_prompt_t  *prompt;

    turn = query->agent->turn;
    prompt = &query->prompt;

    /* with no source of tools, the first step is usually the last */

    if (query->agent->state.steps == 0
        && query->agent->terms->sources.nelts == 0)
    {
        return NGX_OK;
    }

    if (turn->memo == NULL) {
        turn->memo = ngx_atp_memo_create(turn->pool);
        if (turn->memo == NULL) {
            return NGX_ERROR;
        }
    }

    prompt->written = &turn->memo->written;

    ngx_atp_buf_init(&json, query->pool, NGX_ATP_MEMO_MAX_SIZE);

    for (i = 0; i < prompt->nfunctions; i++) {
        key = ngx_atp_written_key(&prompt->functions[i]);

        if (ngx_atp_memo_wants(turn->memo, &key, 0)) {
            ngx_atp_parameters_write(&json, prompt->functions[i]->parameters);

            if (ngx_atp_memo_add(turn, &key, &json, NULL) != NGX_OK) {
                return NGX_ERROR;
            }

            ngx_atp_buf_reset(&json);
        }
    }

    for (i = 0; i < prompt->nmessages; i++) {
        text = ngx_atp_json_text(prompt->messages[i], "text");
        key = ngx_atp_written_key(text);

        if (text->len >= NGX_ATP_MEMO_MIN_TEXT
            && ngx_atp_memo_wants(turn->memo, &key, text->len))
        {
            ngx_atp_text_escape(&json, text);

            if (ngx_atp_memo_add(turn, &key, &json, text) != NGX_OK) {
                return NGX_ERROR;
            }

            ngx_atp_buf_reset(&json);
        }
    }

    return NGX_OK;
}


static ngx_atp_memo_t *
ngx_atp_memo_create(ngx_pool_t *pool)
{
    ngx_atp_memo_t  *memo;

    memo = ngx_pcalloc(pool, sizeof(ngx_atp_memo_t));
    if (memo == NULL) {
        return NULL;
    }

    ngx_atp_map_init(&memo->written, pool);

    memo->memory = ngx_atp_ticket_create(pool, NGX_ATP_TURN_MEMORY, NULL, NULL);

    return memo->memory ? memo : NULL;
}


static ngx_flag_t
ngx_atp_memo_wants(ngx_atp_memo_t *memo, const ngx_str_t *key, size_t size)
{
    return ngx_atp_map_find(&memo->written, key) == NULL
           && memo->size + size < NGX_ATP_MEMO_MAX_SIZE
           && ngx_atp_account_ample(NGX_ATP_TURN_MEMORY);
}


/* a "source" that needs no escapes is its own JSON */

static ngx_int_t
ngx_atp_memo_add(ngx_atp_turn_t *turn, const ngx_str_t *key,
    const ngx_atp_buf_t *json, const ngx_str_t *source)
{
    ngx_str_t        kept_key, *kept;
    ngx_atp_memo_t  *memo;

    memo = turn->memo;

    if (json->failed) {
        return json->failed & NGX_ATP_BUF_NO_MEMORY ? NGX_ERROR : NGX_OK;
    }

    kept = ngx_palloc(turn->pool, sizeof(ngx_str_t));

    if (kept == NULL || ngx_atp_text_copy(turn->pool, &kept_key, key) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (source && ngx_atp_text_equal(source, &json->str)) {
        *kept = *source;

    } else if (ngx_atp_text_copy(turn->pool, kept, &json->str) == NGX_OK) {
        memo->size += kept->len;

    } else {
        return NGX_ERROR;
    }

    memo->size += NGX_ATP_MEMO_ENTRY;

    ngx_atp_account_grow(memo->memory, &turn->caller.user_id, memo->size);

    return ngx_atp_map_add(&memo->written, &kept_key, kept);
}
