
/*
 * The words of a text as a search compares them: in any script, without case
 * or accents.  Nothing is allocated but in the buffer.
 *
 * A folded word has no capital letter, control character or space.  Where a
 * script does not part its words, a whole clause is one word.
 */


#ifndef _NGX_ATP_WORDS_H_INCLUDED_
#define _NGX_ATP_WORDS_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/* appends the folded words, with a space after each */
void ngx_atp_words_fold(ngx_atp_buf_t *out, const ngx_str_t *text);

/* takes the first of those words off "words"; it is empty if there is none */
ngx_str_t ngx_atp_words_next(ngx_str_t *words);

/*
 * Appends one short line of "text", from a little before the first place that
 * has the folded "word", or else from its start.
 */
void ngx_atp_words_snippet(ngx_atp_buf_t *out, const ngx_str_t *text,
    const ngx_str_t *word);


#endif /* _NGX_ATP_WORDS_H_INCLUDED_ */
