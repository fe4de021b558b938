
/*
 * History as every provider accepts it: a user speaks first and last, each
 * call has its result, nothing is empty, and one role never speaks twice in
 * a row.  Files are resolved and echoes put back in their places.
 *
 * A dialog lives in the pool it was built in, and points into the prompt.
 */


#ifndef _NGX_ATP_DIALOG_H_INCLUDED_
#define _NGX_ATP_DIALOG_H_INCLUDED_


#include "model/ngx_atp_model.h"


typedef enum {
    NGX_ATP_ROLE_USER = 0,
    NGX_ATP_ROLE_ASSISTANT,
    NGX_ATP_ROLE_TOOL
} ngx_atp_role_e;


/* echoes store these numbers */

typedef enum {
    NGX_ATP_PART_TEXT = 0,
    NGX_ATP_PART_CALL = 1,
    NGX_ATP_PART_THOUGHT = 2,
    NGX_ATP_PART_ITEM = 3,            /* the work of a provider's own tool */
    NGX_ATP_PART_IMAGE,
    NGX_ATP_PART_PDF
} ngx_atp_part_e;


typedef struct {
    ngx_atp_part_e      kind;
    ngx_str_t           text;
    ngx_str_t           content;      /* of a file; it follows the text */
    ngx_str_t           media_type;
    ngx_str_t           name;         /* of a file or a function */
    ngx_str_t           id;           /* ours, of a call */
    ngx_atp_json_t     *arguments;

    /* from the echo */
    ngx_str_t           label;        /* the provider's own id */
    ngx_atp_json_t     *members;      /* or NULL */
} ngx_atp_part_t;


typedef struct {
    ngx_atp_role_e      role;
    ngx_array_t         parts;        /* of ngx_atp_part_t; never empty */
    ngx_str_t           id;           /* of the call that a tool answers */
    unsigned            error:1;
    unsigned            paused:1;
} ngx_atp_utterance_t;


typedef struct {
    ngx_array_t         utterances;   /* of ngx_atp_utterance_t */
    ngx_flag_t          has_calls;
} ngx_atp_dialog_t;


ngx_int_t ngx_atp_dialog_build(ngx_atp_dialog_t *dialog, ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect, const ngx_atp_prompt_t *prompt);

/* the first part of a kind, or NULL */
ngx_atp_part_t *ngx_atp_dialog_find(const ngx_atp_utterance_t *utterance,
    ngx_atp_part_e kind);

/* whether there is an image or a PDF */
ngx_flag_t ngx_atp_dialog_has_media(const ngx_atp_utterance_t *utterance);

/* the "by" of the echoes that this dialect makes and takes; NULL on failure */
ngx_str_t *ngx_atp_dialog_producer(ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect);

/* whether the model itself has written the id, and so wants it back */
ngx_flag_t ngx_atp_call_id_is_models(const ngx_str_t *id,
    const ngx_str_t *tool);

/* puts such ids in the place of ours */
ngx_int_t ngx_atp_call_ids_restore(ngx_atp_dialog_t *dialog, ngx_pool_t *pool);


#define ngx_atp_dialog_each(item, array)                                      \
    for (item = (array)->elts;                                                \
         (u_char *) item < (u_char *) (array)->elts                           \
                           + (array)->nelts * (array)->size;                  \
         item++)


#endif /* _NGX_ATP_DIALOG_H_INCLUDED_ */
