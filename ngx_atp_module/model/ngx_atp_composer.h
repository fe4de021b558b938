
/*
 * Writes a request's body as a list of pieces, so that a large file is
 * pointed at and not copied.  The pieces belong to the request's pool; the
 * dialog and "temp" last until the request is made.
 */


#ifndef _NGX_ATP_COMPOSER_H_INCLUDED_
#define _NGX_ATP_COMPOSER_H_INCLUDED_


#include "model/ngx_atp_dialog.h"


typedef struct {
    const ngx_atp_dialect_t  *dialect;
    const ngx_atp_prompt_t   *prompt;
    ngx_atp_dialog_t          dialog;

    ngx_atp_buf_t             out;       /* the piece being written */
    ngx_array_t              *pieces;    /* of ngx_str_t */
    ngx_pool_t               *temp;
    ngx_atp_buf_t             aside;     /* JSON that is needed as text */
    ngx_uint_t                failed;    /* as a buffer's */
} ngx_atp_composer_t;


/* as ngx_atp_model_request(), of which this makes the body */
ngx_int_t ngx_atp_composer_run(ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect, const ngx_atp_prompt_t *prompt,
    ngx_array_t *pieces);


/* each of these writes one JSON string */

/* a part's text and content */
void ngx_atp_composer_string(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part);

/* all the text parts, as paragraphs, with a mark on a failed call's result */
void ngx_atp_composer_paragraphs(ngx_atp_composer_t *composer,
    const ngx_atp_utterance_t *utterance);

void ngx_atp_composer_data_url(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *part);
void ngx_atp_composer_arguments(ngx_atp_composer_t *composer,
    const ngx_atp_part_t *call);


/* for the quirks of a family of models; the letter case does not matter */
ngx_flag_t ngx_atp_model_begins(const ngx_atp_dialect_t *dialect,
    const char *prefix);


#endif /* _NGX_ATP_COMPOSER_H_INCLUDED_ */
