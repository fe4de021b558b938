
/*
 * A narrator tells one turn to the client of a thread, in the style of its
 * protocol.  No I/O.
 *
 * A response ends at the first open question, and the answer is a new request.
 * Its narrator reads the turn from the start again, in silence until it comes
 * to the anchor, so that it knows all that the one before it knew.
 */


#ifndef _NGX_ATP_NARRATOR_H_INCLUDED_
#define _NGX_ATP_NARRATOR_H_INCLUDED_


#include "api/command/ngx_atp_client_answer.h"
#include "store/log/ngx_atp_entry.h"


/* the blank line between the texts of two steps, as it is escaped */
#define NGX_ATP_STEP_GAP      "\\n\\n"
#define NGX_ATP_STEP_GAP_LEN  (sizeof(NGX_ATP_STEP_GAP) - 1)


typedef struct ngx_atp_narrator_s  ngx_atp_narrator_t;
typedef struct ngx_atp_voice_s     ngx_atp_voice_t;


typedef enum {
    NGX_ATP_SILENT = 0,
    NGX_ATP_SAYS_TEXT,
    NGX_ATP_SAYS_REASONING
} ngx_atp_speech_e;


/* one agent of the turn; its text, and the sizes of that, are escaped */

struct ngx_atp_voice_s {
    ngx_atp_id_t              id;
    ngx_atp_voice_t          *parent;     /* NULL for the orchestrator */
    ngx_str_t                 name;
    ngx_str_t                 task;
    ngx_atp_id_t              delegation; /* the call that started it */
    ngx_flag_t                running;

    ngx_atp_speech_e          part;       /* the one that is open */
    int64_t                   part_seq;

    size_t                    said;       /* its text so far */
    size_t                    shown;      /* the same, less a gap at the end */

    void                     *data;       /* the style's own */
};


/* a tool call, or a question that one has led to */

typedef struct {
    ngx_str_t                *call;
    ngx_str_t                *question;   /* or NULL */
    ngx_atp_client_answer_e   wants;
    ngx_flag_t                open;       /* this client is to answer it */
    ngx_atp_json_t           *data;       /* of its event */
    ngx_pool_t               *pool;       /* which goes with that event */
} ngx_atp_told_call_t;


typedef struct {
    ngx_str_t                *call;
    ngx_str_t                *text;
    unsigned                  error:1;
    unsigned                  asked:1;    /* there was a question about it */
    unsigned                  denied:1;
    unsigned                  clients:1;  /* this client has sent it */
} ngx_atp_told_result_t;


/* each function appends to "narrator->out" */

typedef struct {
    ngx_flag_t    asks_for_input;         /* a form ends a response too */

    void        (*begin)(ngx_atp_narrator_t *n);

    /* the silence ends; "exact" if the client has all that came before */
    void        (*resume)(ngx_atp_narrator_t *n, ngx_flag_t exact);

    void        (*open)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);
    void        (*delta)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                         const ngx_str_t *text);
    void        (*close)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);

    /* drops open reasoning, and all text but "standing"; or NGX_DECLINED */
    ngx_int_t   (*retract)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                           const ngx_str_t *standing);

    void        (*call)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                        ngx_atp_told_call_t *call);

    /* if the question is open, it also ends the response */
    void        (*ask)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                       ngx_atp_told_call_t *call);

    void        (*result)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                          ngx_atp_told_result_t *result);

    /* any other event; "voice" may be NULL */
    void        (*event)(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
                         const ngx_str_t *type, ngx_atp_json_t *data);

    /* "data" is that of turn.completed, or NULL if the turn was stopped */
    void        (*finish)(ngx_atp_narrator_t *n, ngx_atp_json_t *data);

    void        (*fail)(ngx_atp_narrator_t *n, const ngx_str_t *code,
                        const ngx_str_t *message);
} ngx_atp_style_t;


struct ngx_atp_narrator_s {
    const ngx_atp_style_t    *style;
    void                     *data;       /* the style's own */
    ngx_pool_t               *pool;

    /* the caller sets these before the first entry */
    ngx_atp_id_t              chat;
    ngx_atp_id_t              turn;
    ngx_str_t                 anchor;
    ngx_str_t                 closed;     /* the ids of closed questions */
    ngx_flag_t                over;       /* so all of them are closed */

    ngx_atp_buf_t            *out;        /* "nowhere" during the silence */
    ngx_atp_buf_t            *response;
    ngx_atp_buf_t             nowhere;
    int64_t                   seq;
    size_t                    kept;       /* bytes in the pool, about */

    ngx_array_t               voices;     /* pointers, by the agent's number */
    ngx_array_t               questions;
    ngx_atp_voice_t           delegated;  /* the member that starts next */

    unsigned                  begun:1;
    unsigned                  aloud:1;
    unsigned                  ended:1;
};


/* "size" is that of the style's data, which is zeroed; NULL without memory */
ngx_atp_narrator_t *ngx_atp_narrator_create(ngx_pool_t *pool,
    const ngx_atp_style_t *style, size_t size);

/* NGX_DONE if the response ends with this entry */
ngx_int_t ngx_atp_narrator_tell(ngx_atp_narrator_t *n, ngx_atp_buf_t *out,
    int64_t seq, const ngx_atp_entry_t *entry);

/* ends the response with an error, though the turn may go on */
void ngx_atp_narrator_break_off(ngx_atp_narrator_t *n, ngx_atp_buf_t *out);

/* for styles */
void ngx_atp_narrator_say(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_speech_e part, ngx_str_t text);
void ngx_atp_narrator_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);


#define ngx_atp_narrator_voice(n, number)                                     \
    ((ngx_atp_voice_t **) (n)->voices.elts)[number]

#define ngx_atp_narrator_no_memory(n)                                         \
    (n)->response->failed = NGX_ATP_BUF_NO_MEMORY


#endif /* _NGX_ATP_NARRATOR_H_INCLUDED_ */
