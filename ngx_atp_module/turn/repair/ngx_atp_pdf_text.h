
/*
 * A PDF's text in its place, for a model that refuses the PDF.
 *
 * A PDF is converted only once a model has refused it.  What is found for a
 * query lives in the query's pool.
 */


#ifndef _NGX_ATP_PDF_TEXT_H_INCLUDED_
#define _NGX_ATP_PDF_TEXT_H_INCLUDED_


#include "turn/repair/ngx_atp_repair.h"


/* after a refusal; NGX_DECLINED: the request had no PDF to blame */
ngx_int_t ngx_atp_pdf_text_try(ngx_atp_repair_t *repair);

/* notes whether the query, which was refused, has such a PDF */
void ngx_atp_pdf_text_suspect(ngx_atp_query_t *query);

/*
 * Finds the texts that the query needs, and waits for their conversion.  Unless
 * it returns NGX_OK, the query's timer says when to call it again, or else the
 * turn is broken.
 */
ngx_int_t ngx_atp_pdf_text_find(ngx_atp_query_t *query);

/* the item of the text that stands for this item of "files", or else itself */
ngx_atp_json_t *ngx_atp_pdf_text_item(ngx_atp_query_t *query,
    ngx_atp_json_t *item);

/* whether the query shows the text of the PDF with this id */
ngx_flag_t ngx_atp_pdf_text_shown(ngx_atp_query_t *query, const ngx_str_t *id);

/* after a step was taken */
void ngx_atp_pdf_text_learn(ngx_atp_query_t *query);


#endif /* _NGX_ATP_PDF_TEXT_H_INCLUDED_ */
