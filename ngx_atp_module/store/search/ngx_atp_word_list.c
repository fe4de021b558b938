
#include "store/search/ngx_atp_word_list.h"
#include "codec/ngx_atp_words.h"


/* a tab, a seq, a kind and a line break */
#define NGX_ATP_LINE_END  (NGX_INT64_LEN + 3)

/* in a list up to this size, a word is also looked for inside other words */
#define NGX_ATP_SHORT_LIST  8192

/* a longer run of ASCII is encoded data, of which the start is enough */
#define NGX_ATP_LONGEST_WORD  256

#define NGX_ATP_FRAGMENT  sizeof(uint32_t)


static const char *ngx_atp_word_list_member(const ngx_atp_entry_t *entry);
static ngx_int_t ngx_atp_word_list_load(ngx_atp_word_list_t *list);
static ngx_int_t ngx_atp_word_list_add(ngx_atp_word_list_t *list,
    const ngx_str_t *text, int64_t seq, u_char kind);
static ngx_flag_t ngx_atp_word_list_has(ngx_atp_word_list_t *list,
    const ngx_str_t *word);
static ngx_flag_t ngx_atp_word_list_note(ngx_atp_word_list_t *list,
    const ngx_str_t *text);


void
ngx_atp_word_list_init(ngx_atp_word_list_t *list, ngx_pool_t *pool,
    const ngx_str_t *stored)
{
    list->stored = *stored;
    list->loaded = 0;

    ngx_atp_buf_init(&list->added, pool, NGX_ATP_MAX_WORD_LIST);
    ngx_atp_buf_init(&list->folded, pool, 2 * NGX_ATP_MAX_TEXT);
    ngx_atp_map_init(&list->known, pool);
}


ngx_int_t
ngx_atp_word_list_add_entries(ngx_atp_word_list_t *list, ngx_str_t lines,
    int64_t seq)
{
    ngx_str_t        line, *text;
    ngx_atp_entry_t  entry;

    /* an entry that cannot be read has no words, and must not stop the rest */

    for ( /* void */ ; lines.len; seq++) {
        line = ngx_atp_entry_field(&lines, LF);

        if (ngx_atp_entry_next(&line, &entry) != NGX_OK) {
            continue;
        }

        text = ngx_atp_word_list_text(list->added.pool, &entry);

        if (text
            && ngx_atp_word_list_add(list, text, seq,
                                     entry.agent == 0 ? '!' : '?')
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_word_list_add_inherited(ngx_atp_word_list_t *list,
    const ngx_atp_json_t *turn)
{
    ngx_atp_json_t  *notice, *lead;

    if (ngx_atp_word_list_add(list, ngx_atp_json_text(turn, "input"), 0, '?')
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_json_each(notice, ngx_atp_json_get(turn, "notices")) {
        if (ngx_atp_text_is(ngx_atp_json_text(notice, "type"), "turn.steered")
            && ngx_atp_word_list_add(list,
                   ngx_atp_json_text(ngx_atp_json_get(notice, "data"), "text"),
                   0, '?')
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    lead = ngx_atp_json_first(ngx_atp_json_get(turn, "agents"));

    return ngx_atp_word_list_add(list, ngx_atp_json_text(lead, "text"), 0, '!');
}


ngx_str_t *
ngx_atp_word_list_text(ngx_pool_t *pool, const ngx_atp_entry_t *entry)
{
    const char  *member = ngx_atp_word_list_member(entry);

    if (member == NULL) {
        return NULL;
    }

    return ngx_atp_json_string(ngx_atp_json_parse(pool, &entry->data,
                                                  NGX_ATP_JSON_STORED, NULL),
                               member);
}


/* what members of the team, tools and reasoning say is not searched */

static const char *
ngx_atp_word_list_member(const ngx_atp_entry_t *entry)
{
    if (ngx_atp_text_is(&entry->type, "turn.accepted")) {
        return "input";
    }

    if (ngx_atp_text_is(&entry->type, "turn.steered")
        || (ngx_atp_text_is(&entry->type, "agent.text.done")
            && entry->agent == 0))
    {
        return "text";
    }

    return NULL;
}


static ngx_int_t
ngx_atp_word_list_load(ngx_atp_word_list_t *list)
{
    ngx_str_t  lines, line, words, word;

    list->loaded = 1;

    ngx_memzero(list->fragments, sizeof(list->fragments));

    if (list->stored.len <= NGX_ATP_SHORT_LIST) {
        (void) ngx_atp_word_list_note(list, &list->stored);
    }

    for (lines = list->stored; lines.len; /* void */) {
        line = ngx_atp_entry_field(&lines, LF);

        for (words = ngx_atp_entry_field(&line, '\t'); words.len; /* void */) {
            word = ngx_atp_words_next(&words);

            if (ngx_atp_map_add(&list->known, &word, list) == NGX_ERROR) {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_word_list_add(ngx_atp_word_list_t *list, const ngx_str_t *text,
    int64_t seq, u_char kind)
{
    size_t          start, used;
    u_char          digits[NGX_INT64_LEN], *p, *last;
    ngx_str_t       words, word;
    ngx_atp_buf_t  *folded, *added;

    folded = &list->folded;
    added = &list->added;
    start = added->str.len;

    if (!list->loaded && ngx_atp_word_list_load(list) != NGX_OK) {
        return NGX_ERROR;
    }

    /* of a text that outgrows the buffer as it is folded, the start will do */

    ngx_atp_buf_reset(folded);
    ngx_atp_words_fold(folded, text);

    if (folded->failed == NGX_ATP_BUF_NO_MEMORY) {
        return NGX_ERROR;
    }

    for (words = folded->str; words.len; /* void */) {
        word = ngx_atp_words_next(&words);

        if (word.len > NGX_ATP_LONGEST_WORD
            && ngx_atp_text_length(&word) == word.len)
        {
            word.len = NGX_ATP_LONGEST_WORD;
        }

        used = list->stored.len + added->str.len + NGX_ATP_LINE_END;

        if (used + word.len >= NGX_ATP_MAX_WORD_LIST
            || ngx_atp_word_list_has(list, &word))
        {
            continue;
        }

        if (ngx_atp_text_copy(added->pool, &word, &word) != NGX_OK
            || ngx_atp_map_add(&list->known, &word, list) != NGX_OK)
        {
            return NGX_ERROR;
        }

        ngx_atp_json_write(added, "%V ", &word);
    }

    if (added->str.len > start) {
        last = ngx_sprintf(digits, "%L", seq);

        for (p = digits; p < last; p++) {
            *p += 'A' - '0';
        }

        ngx_atp_buf_append(added, "\t", 1);
        ngx_atp_buf_append(added, digits, last - digits);
        ngx_atp_buf_append(added, &kind, 1);
        ngx_atp_buf_append(added, "\n", 1);
    }

    return added->failed ? NGX_ERROR : NGX_OK;
}


/* a search finds "plan" in "planning", so the shorter one needs no room */

static ngx_flag_t
ngx_atp_word_list_has(ngx_atp_word_list_t *list, const ngx_str_t *word)
{
    ngx_str_t  *stored, *added;

    stored = &list->stored;
    added = &list->added.str;

    if (ngx_atp_map_find(&list->known, word)) {
        return 1;
    }

    return stored->len + added->len <= NGX_ATP_SHORT_LIST
           && !ngx_atp_word_list_note(list, word)
           && (memmem(stored->data, stored->len, word->data, word->len)
               || memmem(added->data, added->len, word->data, word->len));
}


/* returns whether a fragment is new, in which case no search would find it */

static ngx_flag_t
ngx_atp_word_list_note(ngx_atp_word_list_t *list, const ngx_str_t *text)
{
    size_t      i;
    u_char      bit;
    uint32_t    hash;
    ngx_flag_t  new;

    new = 0;

    for (i = 0; i + NGX_ATP_FRAGMENT <= text->len; i++) {
        ngx_memcpy(&hash, text->data + i, NGX_ATP_FRAGMENT);

        /* Knuth's multiplicative hash, to 16 bits */
        hash = (hash * 2654435761u) >> 16;
        bit = 1 << hash % 8;

        new |= !(list->fragments[hash / 8] & bit);
        list->fragments[hash / 8] |= bit;
    }

    return new;
}
