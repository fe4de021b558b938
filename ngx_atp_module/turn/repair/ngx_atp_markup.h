
/*
 * What is left in the text when a server fails to parse its model's own
 * notation.  Tool calls are only recognised, and are never run: the text could
 * be a quotation from anywhere.  No I/O.
 */


#ifndef _NGX_ATP_MARKUP_H_INCLUDED_
#define _NGX_ATP_MARKUP_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/*
 * The stretch of the text in which the name of the called tool would be, or an
 * empty one.  Markup in a sentence, or in code beside prose, is no call.
 */
ngx_str_t ngx_atp_markup_find(const ngx_str_t *text);

/* whether that stretch has the name, as a whole word */
ngx_flag_t ngx_atp_markup_names(const ngx_str_t *head, const ngx_str_t *name);

/*
 * Where a chat template has opened the reasoning, the text has only the
 * closing tag.  Finds what comes before and after it, or returns NGX_DECLINED.
 */
ngx_int_t ngx_atp_markup_part(const ngx_str_t *text, ngx_str_t *thought,
    ngx_str_t *rest);


#endif /* _NGX_ATP_MARKUP_H_INCLUDED_ */
