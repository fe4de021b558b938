
/*
 * Tool calls that a model has written as text, which happens when a server
 * fails to parse its model's own notation.  They are only recognised, and are
 * never run: the text could be a quotation from anywhere.  No I/O.
 */


#ifndef _NGX_ATP_MARKUP_H_INCLUDED_
#define _NGX_ATP_MARKUP_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/*
 * The stretch of the text in which the name of the called tool would be, or an
 * empty one.  Markup in Markdown's code, or with prose after it, is no call.
 */
ngx_str_t ngx_atp_markup_find(const ngx_str_t *text);

/* whether that stretch has the name, as a whole word */
ngx_flag_t ngx_atp_markup_names(const ngx_str_t *head, const ngx_str_t *name);


#endif /* _NGX_ATP_MARKUP_H_INCLUDED_ */
