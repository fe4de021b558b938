
/*
 * Text as a cell of CSV (RFC 4180) that a spreadsheet also takes for text.
 */


#ifndef _NGX_ATP_CSV_H_INCLUDED_
#define _NGX_ATP_CSV_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/* without this at a file's start, Excel does not read it as UTF-8 */
#define NGX_ATP_CSV_BOM  "\xef\xbb\xbf"


/*
 * Appends the cell and a comma.  What could pass for a formula, a number, a
 * date or a truth value gets an apostrophe before it.
 */
void ngx_atp_csv_text(ngx_atp_buf_t *out, const ngx_str_t *text);


#endif /* _NGX_ATP_CSV_H_INCLUDED_ */
