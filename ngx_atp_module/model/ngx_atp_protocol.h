
/*
 * What one provider format has to supply.  A protocol is a constant table;
 * its writers are called from ngx_atp_model_request() and its readers from
 * "feed" and "finish".  Failures are sticky, so no handler returns one.
 */


#ifndef _NGX_ATP_PROTOCOL_H_INCLUDED_
#define _NGX_ATP_PROTOCOL_H_INCLUDED_


#include "model/ngx_atp_composer.h"
#include "model/ngx_atp_reader.h"


struct ngx_atp_protocol_s {
    ngx_str_t      name;
    ngx_str_t      path;
    ngx_str_t      key_header;
    ngx_keyval_t   version_header;

    const char    *history_key;
    const char    *no_calls;        /* the "tool_choice" that forbids them */
    const char    *stand_in_tool;   /* where past calls need a tool list */
    const char    *end_marker;      /* event data that is not JSON */

    /* a tool's result holds no image or PDF */
    ngx_flag_t     text_results;

    /* an answer is a sequence of blocks, which must not end in reasoning */
    ngx_flag_t     ordered;

    /* where a request must have an output cap; else NULL */
    int64_t      (*default_cap)(const ngx_atp_dialect_t *dialect);

    /* every member of the request but the history and the tools */
    void         (*write_options)(ngx_atp_composer_t *composer,
                                  ngx_atp_buf_t *out);

    /* a tool's definition; "schema" is JSON text */
    void         (*write_function)(ngx_atp_buf_t *out,
                                   const ngx_atp_function_t *function,
                                   const ngx_str_t *schema);

    /* the elements of the history's array */
    void         (*write_history)(ngx_atp_composer_t *composer);

    void         (*read_event)(ngx_atp_reader_t *reader, ngx_atp_json_t *event);

    /* from a server that did not stream */
    void         (*read_whole)(ngx_atp_reader_t *reader, ngx_atp_json_t *body);

    /* at the end: moves what was streamed into the block's "members" */
    void         (*complete_block)(ngx_atp_reader_t *reader,
                                   ngx_atp_block_t *block);
};


extern const ngx_atp_protocol_t  ngx_atp_openai_chat;
extern const ngx_atp_protocol_t  ngx_atp_openai_responses;
extern const ngx_atp_protocol_t  ngx_atp_anthropic;


#endif /* _NGX_ATP_PROTOCOL_H_INCLUDED_ */
