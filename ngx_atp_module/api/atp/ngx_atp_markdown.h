
/*
 * A chat as Markdown for people to read: messages, answers and the names of
 * files.  Nothing is allocated but in the buffer.
 */


#ifndef _NGX_ATP_MARKDOWN_H_INCLUDED_
#define _NGX_ATP_MARKDOWN_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


void ngx_atp_markdown_title(ngx_atp_buf_t *out, const ngx_str_t *title);

/* "turn" is as a snapshot has it */
void ngx_atp_markdown_turn(ngx_atp_buf_t *out, const ngx_atp_json_t *turn);


#endif /* _NGX_ATP_MARKDOWN_H_INCLUDED_ */
