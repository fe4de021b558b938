
/*
 * What a search knows of a chat: each folded word of its messages and answers,
 * once, on the line of the entry that first had it.  All memory is the pool's,
 * and there is no I/O.  A line is:
 *
 *     the words, with a space after each; a tab; the entry's seq; its kind
 *
 * The seq has the letters A to J for digits, so that no search matches it, and
 * is 0 for what a fork has inherited.  The kind is "?" for a message and "!"
 * for an answer.  lua/lib/words.lua reads the lines.
 */


#ifndef _NGX_ATP_WORD_LIST_H_INCLUDED_
#define _NGX_ATP_WORD_LIST_H_INCLUDED_


#include "codec/ngx_atp_map.h"
#include "store/log/ngx_atp_entry.h"


/* about 30,000 different words; a search misses those that come later */
#define NGX_ATP_MAX_WORD_LIST  (256 * 1024)


typedef struct {
    ngx_str_t       stored;
    ngx_atp_buf_t   added;       /* the lines that are to follow those */
    ngx_atp_buf_t   folded;      /* the text that is being added */
    ngx_atp_map_t   known;
    ngx_flag_t      loaded;      /* "known" has the stored words */

    /* of a short list: a bit for the hash of each four bytes in a word */
    u_char          fragments[8192];
} ngx_atp_word_list_t;


/* "stored" must last as long as words are added */
void ngx_atp_word_list_init(ngx_atp_word_list_t *list, ngx_pool_t *pool,
    const ngx_str_t *stored);

/* "lines" are entries of the log, of which the first has this seq */
ngx_int_t ngx_atp_word_list_add_entries(ngx_atp_word_list_t *list,
    ngx_str_t lines, int64_t seq);

/* "turn" is as a snapshot has it */
ngx_int_t ngx_atp_word_list_add_inherited(ngx_atp_word_list_t *list,
    const ngx_atp_json_t *turn);

/* the message or answer that an entry holds; NULL if none, or on failure */
ngx_str_t *ngx_atp_word_list_text(ngx_pool_t *pool,
    const ngx_atp_entry_t *entry);


#endif /* _NGX_ATP_WORD_LIST_H_INCLUDED_ */
