
/*
 * What a client sends with a request besides its message: earlier messages, a
 * system message, files, and tools that it runs itself.  A front end adds the
 * pieces in their order, and none of them is trusted.  No I/O.
 *
 * All belongs to the pool, and what is passed in must last as long.  After
 * NGX_DECLINED, "flaw" is a sentence for the client.
 */


#ifndef _NGX_ATP_TRANSCRIPT_H_INCLUDED_
#define _NGX_ATP_TRANSCRIPT_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


typedef enum {
    NGX_ATP_FROM_USER = 0,
    NGX_ATP_FROM_ASSISTANT
} ngx_atp_speaker_e;


typedef struct {
    ngx_str_t           name;
    const ngx_str_t    *type;
    ngx_str_t           bytes;
    ngx_flag_t          is_text;
    ngx_uint_t          message;    /* its position */
    ngx_str_t           item;       /* in the message's "files", once stored */
} ngx_atp_inline_file_t;


typedef struct {
    ngx_atp_speaker_e   speaker;
    ngx_atp_buf_t       text;
    ngx_array_t        *calls;      /* or NULL */
    ngx_uint_t          nfiles;
} ngx_atp_said_t;


typedef struct {
    ngx_pool_t         *pool;
    const char         *flaw;

    /* its chat is not kept, so it may have calls of any tool */
    ngx_flag_t          temporary;

    ngx_atp_buf_t       system;
    ngx_array_t         messages;   /* of ngx_atp_said_t */
    ngx_array_t         files;      /* of ngx_atp_inline_file_t */
    ngx_array_t         tool_names; /* of ngx_str_t */
    ngx_atp_buf_t       tools;
} ngx_atp_transcript_t;


/* NULL if memory ran out */
ngx_atp_transcript_t *ngx_atp_transcript_create(ngx_pool_t *pool);

ngx_int_t ngx_atp_transcript_system(ngx_atp_transcript_t *transcript,
    const ngx_str_t *text);

/* "parameters" is a JSON Schema, or NULL */
ngx_int_t ngx_atp_transcript_tool(ngx_atp_transcript_t *transcript,
    const ngx_str_t *name, const ngx_str_t *description,
    const ngx_atp_json_t *parameters);

ngx_int_t ngx_atp_transcript_begin(ngx_atp_transcript_t *transcript,
    ngx_atp_speaker_e speaker);

/* these add to the message that was begun last */

ngx_int_t ngx_atp_transcript_text(ngx_atp_transcript_t *transcript,
    const ngx_str_t *text);

/* "name" may be NULL; only a "data:" URL is taken, and nothing is fetched */
ngx_int_t ngx_atp_transcript_file(ngx_atp_transcript_t *transcript,
    const ngx_str_t *name, const ngx_str_t *url);

/* "arguments" is an object, or a string that holds one */
ngx_int_t ngx_atp_transcript_call(ngx_atp_transcript_t *transcript,
    const ngx_str_t *id, const ngx_str_t *name,
    const ngx_atp_json_t *arguments);

ngx_int_t ngx_atp_transcript_result(ngx_atp_transcript_t *transcript,
    const ngx_str_t *id, const ngx_str_t *text, ngx_flag_t error);

/* whether it ends with something to answer: the user's message, or a result */
ngx_int_t ngx_atp_transcript_check(ngx_atp_transcript_t *transcript);

/*
 * The first "count" messages, as an array in the form of ngx_atp_model.h.
 * NULL if memory ran out.
 */
ngx_atp_json_t *ngx_atp_transcript_history(ngx_atp_transcript_t *transcript,
    ngx_uint_t count);


#define ngx_atp_transcript_last(transcript)                                   \
    ((ngx_atp_said_t *) (transcript)->messages.elts                           \
     + (transcript)->messages.nelts - 1)


#endif /* _NGX_ATP_TRANSCRIPT_H_INCLUDED_ */
