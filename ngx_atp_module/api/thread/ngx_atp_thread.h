
/*
 * A request for a thread, as its front end has read it.  The client sends its
 * copy of the chat, whose messages each have a "role" and an "id".  No I/O.
 *
 * After NGX_DECLINED, "field" and "transcript->flaw" say what is wrong.
 */


#ifndef _NGX_ATP_THREAD_H_INCLUDED_
#define _NGX_ATP_THREAD_H_INCLUDED_


#include "api/command/ngx_atp_client_answer.h"
#include "api/transcript/ngx_atp_transcript.h"


typedef struct ngx_atp_thread_s  ngx_atp_thread_t;

struct ngx_atp_thread_s {
    ngx_atp_transcript_t     *transcript;
    const char               *field;

    ngx_str_t                 name;
    ngx_atp_json_t           *messages;
    ngx_array_t               users;      /* their messages, as pointers */

    /* with another of these, the same message is asked anew */
    ngx_str_t                 run;

    /* the call or question up to which the client has the turn, or empty */
    ngx_str_t                 anchor;

    ngx_atp_client_answer_t   answer;     /* none if its id is empty */

    unsigned                  goes_on:1;  /* with its last message's turn */
    unsigned                  anew:1;     /* an edit, or a regeneration */
    unsigned                  whole:1;    /* no message is left out */

    /* adds one message to the transcript, unless it is a system message */
    ngx_int_t               (*transcribe)(ngx_atp_thread_t *thread,
                                          const ngx_atp_json_t *message);
};


/* NULL if memory ran out */
ngx_atp_thread_t *ngx_atp_thread_create(ngx_pool_t *pool);

/* sets "messages", "users" and "goes_on" */
ngx_int_t ngx_atp_thread_take_messages(ngx_atp_thread_t *thread,
    ngx_atp_json_t *messages);

/* adds the user's last "count" messages to the transcript; for 0, everyone's */
ngx_int_t ngx_atp_thread_transcribe(ngx_atp_thread_t *thread, ngx_uint_t count);

ngx_int_t ngx_atp_thread_refuse(ngx_atp_thread_t *thread, const char *field,
    const char *flaw);


/* counted back from the last, which is 0 */
#define ngx_atp_thread_user_message(thread, n)                                \
    ((ngx_atp_json_t **) (thread)->users.elts)[(thread)->users.nelts - 1 - (n)]

#define ngx_atp_thread_role(message, roles)                                   \
    ngx_atp_text_among(ngx_atp_json_text(message, "role"), roles)

#define ngx_atp_thread_declares(thread, tool)                                 \
    ngx_atp_text_listed(&(thread)->transcript->tool_names, tool)


#endif /* _NGX_ATP_THREAD_H_INCLUDED_ */
