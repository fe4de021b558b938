
/*
 * Translation between our history and the providers' formats.  There is no
 * I/O and no policy here.  Everything lives in the pool that is passed in,
 * which should be one attempt's.
 *
 * History is provider-neutral.  A message is one of:
 *
 *   {"role":"user", "text":T, "files":[{"id","name","media_type"}]}
 *   {"role":"assistant", "text":T, "calls":[{"id","name","arguments"}],
 *    "echo":{"by":PRODUCER, "data":ANY}}
 *   {"role":"tool", "id":CALL, "name":N, "text":T, "error":true, "files":[]}
 *
 * "files", "calls", "echo" and "error" may be absent, and a text empty.  Call
 * ids are ours: nine letters and digits.  "arguments" is always an object.
 * The results of a message's calls follow it directly, in the calls' order.
 * "echo" is what the provider wants back, and goes only to its producer.
 */


#ifndef _NGX_ATP_MODEL_H_INCLUDED_
#define _NGX_ATP_MODEL_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_footprint.h"
#include "codec/ngx_atp_map.h"


#define NGX_ATP_MODEL_MAX_CALLS  128


typedef struct ngx_atp_protocol_s  ngx_atp_protocol_t;
typedef struct ngx_atp_reader_s    ngx_atp_reader_t;
typedef struct ngx_atp_answer_s    ngx_atp_answer_t;


/* a cloud that serves a vendor's format with changes of its own */

typedef enum {
    NGX_ATP_NO_RESELLER = 0,
    NGX_ATP_BEDROCK,
    NGX_ATP_VERTEX
} ngx_atp_reseller_e;


typedef struct {
    const ngx_atp_protocol_t  *protocol;
    ngx_str_t                  model;
    ngx_str_t                  producer;           /* the block's name */
    ngx_int_t                  max_output_tokens;  /* 0: not set */
    ngx_atp_json_t            *body;               /* or NULL */
    ngx_atp_reseller_e         reseller;
} ngx_atp_dialect_t;


typedef struct {
    ngx_str_t                  name;
    ngx_str_t                  description;
    ngx_atp_json_t            *parameters;
} ngx_atp_function_t;


/* the content of a file that a message names */

typedef struct {
    ngx_str_t                  id;
    ngx_str_t                  content;   /* UTF-8 for text, else base64 */
    ngx_flag_t                 text;
} ngx_atp_media_t;


typedef struct {
    ngx_str_t                  system;
    ngx_atp_json_t           **messages;
    ngx_uint_t                 nmessages;
    ngx_atp_function_t       **functions;
    ngx_uint_t                 nfunctions;

    /* of ngx_atp_media_t, or NULL; a file not here is mentioned by name */
    ngx_array_t               *media;

    /* or NULL: JSON that is ready, for a message's text or a tool's schema */
    ngx_atp_map_t             *written;

    ngx_flag_t                 forbid_calls;
} ngx_atp_prompt_t;


/* a key of "written": the bytes of the text's ngx_str_t, or tool's pointer */
#define ngx_atp_written_key(what)                                             \
    ((ngx_str_t) { sizeof(*(what)), (u_char *) (what) })


typedef struct {
    ngx_str_t                  path;
    ngx_array_t               *headers;   /* of ngx_keyval_t */
    ngx_array_t               *body;      /* of ngx_str_t, some the prompt's */
} ngx_atp_model_request_t;


typedef enum {
    NGX_ATP_ANSWER_WHOLE = 0,
    NGX_ATP_ANSWER_BROKEN,                /* no end marker, or garbage */
    NGX_ATP_ANSWER_EMPTY,
    NGX_ATP_ANSWER_UNAVAILABLE,           /* 408, 409, 5xx */
    NGX_ATP_ANSWER_RATE_LIMITED,
    NGX_ATP_ANSWER_QUOTA_SPENT,
    NGX_ATP_ANSWER_UNAUTHORIZED,          /* 401, 403 */
    NGX_ATP_ANSWER_NOT_FOUND,             /* 404, or a redirect */
    NGX_ATP_ANSWER_OVERFLOW,              /* of the context window */
    NGX_ATP_ANSWER_ECHO_REFUSED,
    NGX_ATP_ANSWER_MEDIA_REFUSED,
    NGX_ATP_ANSWER_CONTENT_REFUSED,
    NGX_ATP_ANSWER_REJECTED               /* any other 4xx */
} ngx_atp_answer_e;


typedef struct {
    ngx_str_t                  name;
    ngx_atp_json_t            *arguments; /* NULL unless a whole JSON object */
} ngx_atp_model_call_t;


/* the caller sets the first fields of a zeroed answer */

struct ngx_atp_answer_s {
    ngx_pool_t                *pool;
    const ngx_atp_dialect_t   *dialect;
    const ngx_atp_prompt_t    *prompt;          /* for its functions; or NULL */
    ngx_flag_t                 lists_citations; /* at the end of the text */

    /*
     * These fire from within "feed" and "finish", with whole characters.
     * Anything but NGX_OK ends the answer: NGX_DONE as cut for its length.
     */
    ngx_int_t                (*on_text)(ngx_atp_answer_t *answer,
                                        ngx_str_t *delta);
    ngx_int_t                (*on_reasoning)(ngx_atp_answer_t *answer,
                                             ngx_str_t *delta);
    void                      *data;

    /* what "finish" found */
    ngx_atp_answer_e           outcome;
    ngx_flag_t                 cut;            /* by the output limit */
    ngx_flag_t                 filtered;       /* ended by a content filter */
    ngx_flag_t                 provider_acted; /* it ran a tool of its own */
    ngx_flag_t                 paused;         /* store it, and ask again */
    ngx_array_t               *calls;          /* of ngx_atp_model_call_t */
    ngx_array_t               *images;         /* of ngx_str_t; or NULL */
    ngx_str_t                  echo;           /* the "echo" object, or empty */
    ngx_str_t                  detail;         /* one line, for the error log */
    ngx_msec_t                 wait_hint;      /* from the body; 0: none */
    ngx_flag_t                 busy;           /* the error says so */

    /* current at any time; 0 where the provider has not said */
    int64_t                    input_tokens;   /* the cached ones included */
    int64_t                    cached_tokens;  /* read from a cache */
    int64_t                    written_tokens; /* written to one */
    int64_t                    output_tokens;
    int64_t                    side_tokens;    /* of those, not the context's */
    size_t                     output_bytes;   /* text, reasoning, arguments */

    ngx_atp_reader_t          *reader;
};


/* NULL for an unknown name */
const ngx_atp_protocol_t *ngx_atp_model_protocol(const ngx_str_t *name);

/* the header that carries the key; empty for a bearer token */
const ngx_str_t *ngx_atp_model_key_header(const ngx_atp_protocol_t *protocol);

/* the most tokens that a request lets its answer have; 0 if it sets no cap */
int64_t ngx_atp_model_output_cap(const ngx_atp_dialect_t *dialect);

/* NGX_DECLINED: the request is larger than any provider takes */
ngx_int_t ngx_atp_model_request(ngx_pool_t *pool,
    const ngx_atp_dialect_t *dialect, const ngx_atp_prompt_t *prompt,
    ngx_atp_model_request_t *request);

/* "content_type" may be NULL */
ngx_int_t ngx_atp_answer_begin(ngx_atp_answer_t *answer, ngx_uint_t status,
    const ngx_str_t *content_type);

/*
 * NGX_OK: go on.  NGX_DONE: the end marker has come, and what is still fed
 * is ignored.  NGX_ABORT: stop the transfer, since the outcome is settled.
 */
ngx_int_t ngx_atp_answer_feed(ngx_atp_answer_t *answer, u_char *bytes,
    size_t len);

/* adds what that touches for a delta */
void ngx_atp_answer_footprint(const ngx_atp_answer_t *answer,
    ngx_atp_footprint_t *footprint);

/* about how much memory the answer takes so far, with its reader's copy */
size_t ngx_atp_answer_memory(const ngx_atp_answer_t *answer);

/* however the transfer ended; NGX_ERROR if memory ran out at any point */
ngx_int_t ngx_atp_answer_finish(ngx_atp_answer_t *answer);

/* from "retry-after-ms" and "Retry-After", either of which may be NULL */
ngx_msec_t ngx_atp_model_wait_hint(const ngx_str_t *msec,
    const ngx_str_t *after, time_t now);


#endif /* _NGX_ATP_MODEL_H_INCLUDED_ */
