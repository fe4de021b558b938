
/*
 * The state of an answer that is being read, and what the protocols do to it.
 *
 * An event's JSON lives in "scratch" and is gone when its handler returns.
 * What must last goes into blocks, in the answer's pool, under one cap.  Once
 * "verdict" is set, the calls that add to the answer do nothing.
 */


#ifndef _NGX_ATP_READER_H_INCLUDED_
#define _NGX_ATP_READER_H_INCLUDED_


#include "codec/json/ngx_atp_pattern.h"
#include "codec/ngx_atp_sse.h"
#include "model/ngx_atp_dialog.h"


#define NGX_ATP_READER_MAX_EVENT   (8 * 1024 * 1024)
#define NGX_ATP_READER_MAX_KEPT    (4 * 1024 * 1024)
#define NGX_ATP_READER_MAX_BLOCKS  1024

#define NGX_ATP_NO_INDEX           -1


typedef struct ngx_atp_block_s  ngx_atp_block_t;

struct ngx_atp_block_s {
    ngx_atp_part_e     kind;
    int64_t            index;      /* the provider's */
    ngx_str_t          id;         /* the provider's */
    ngx_str_t          name;

    ngx_atp_buf_t      content;    /* streamed: arguments, or reasoning */
    ngx_atp_buf_t      extra;      /* streamed beside it, as a signature is */
    ngx_atp_buf_t      members;    /* JSON to echo, without the braces */

    size_t             from;       /* a range of the answer's text */
    size_t             to;

    ngx_atp_block_t   *prev;
    ngx_atp_block_t   *next;

    uint32_t           half;       /* as in ngx_atp_flow_t, for "content" */
    unsigned           streamed:1;
    unsigned           heard:1;    /* text came, if only as tagged reasoning */
    unsigned           closed:1;
};


/* the text, or the reasoning, that has been passed to the caller so far */

typedef struct {
    size_t             len;
    uint32_t           half;       /* a high surrogate that awaits its pair */
    ngx_flag_t         paragraph;  /* what comes next starts a new one */
} ngx_atp_flow_t;


/* the search for reasoning in tags, at the start of the text */

typedef struct {
    const ngx_str_t   *closing;    /* the tag that is due, or NULL */
    size_t             held_len;
    u_char             held[64];   /* white space, and the start of a tag */
    unsigned           seen:1;
    unsigned           over:1;     /* all the rest is text */
} ngx_atp_think_t;


/* where an event's one string goes */

typedef struct {
    ngx_atp_block_t   *text;       /* or NULL */
    ngx_atp_block_t   *collector;  /* or NULL */
    ngx_flag_t         reasoning;
} ngx_atp_repeat_way_t;


/* what one event does, and the reader's figures before it */

typedef struct {
    ngx_atp_repeat_way_t   way;
    const ngx_str_t       *delta;
    ngx_flag_t             several;

    size_t                 output_bytes;
    size_t                 kept;
    size_t                 images_size;
    ngx_uint_t             nblocks;
} ngx_atp_repeat_watch_t;


typedef struct {
    ngx_atp_pattern_t        pattern;
    ngx_atp_repeat_way_t     way;
    ngx_atp_repeat_watch_t  *watch;     /* while an event is being read */
    ngx_uint_t               in_vain;   /* patterns since the latest match */
} ngx_atp_repeat_t;


struct ngx_atp_reader_s {
    ngx_atp_answer_t  *answer;
    ngx_pool_t        *scratch;

    /* what "feed" returns; NGX_ERROR if memory ran out */
    ngx_int_t          verdict;

    ngx_uint_t         status;
    ngx_str_t          content_type;
    ngx_atp_sse_t      sse;
    ngx_atp_buf_t      body;

    ngx_atp_flow_t     text;
    ngx_atp_flow_t     reasoning;
    ngx_atp_block_t   *last_text;  /* the latest block that got text */

    ngx_atp_repeat_t   repeat;
    ngx_atp_think_t    think;
    ngx_array_t       *citations;  /* of ngx_keyval_t: URL and title; or NULL */
    ngx_str_t          caption;    /* of the first image */
    size_t             images_size;

    ngx_atp_block_t   *first;
    ngx_atp_block_t   *last;
    ngx_uint_t         nblocks;
    ngx_uint_t         ncalls;
    size_t             kept;

    /* for a provider that reports the input in parts */
    int64_t            fresh_tokens;
    int64_t            written_tokens;
    int64_t            cached_tokens;
    int64_t            output_tokens;

    unsigned           streaming:1;
    unsigned           buffering:1;
    unsigned           has_text:1;
    unsigned           ended:1;    /* the provider has said that it is whole */
};


/* NULL if the answer has ended instead */
ngx_atp_block_t *ngx_atp_reader_open(ngx_atp_reader_t *reader,
    ngx_atp_part_e kind, int64_t index);

/* the latest block of a kind, at that index if one is given; or NULL */
ngx_atp_block_t *ngx_atp_reader_find(ngx_atp_reader_t *reader,
    ngx_atp_part_e kind, int64_t index);

/* "block" is of the kind NGX_ATP_PART_TEXT */
void ngx_atp_reader_text(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *delta);
void ngx_atp_reader_reasoning(ngx_atp_reader_t *reader, const ngx_str_t *delta);

/* a paragraph of ours, after all that the model has said */
void ngx_atp_reader_remark(ngx_atp_reader_t *reader, const ngx_str_t *text);

/* an image that the model has made, as base64 or as a data URL */
void ngx_atp_reader_image(ngx_atp_reader_t *reader, const ngx_str_t *encoded,
    const ngx_str_t *caption);

/* appends to a block's content, joining the halves of a character */
void ngx_atp_reader_collect(ngx_atp_reader_t *reader, ngx_atp_block_t *block,
    const ngx_str_t *piece);

/* takes a piece of JSON text, or the object itself */
void ngx_atp_reader_arguments(ngx_atp_reader_t *reader, ngx_atp_block_t *call,
    const ngx_atp_json_t *piece);

/* appends to one of a block's buffers; the format is ngx_atp_json_write()'s */
void ngx_atp_reader_keep(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf,
    const char *fmt, ...);
void ngx_atp_reader_forget(ngx_atp_reader_t *reader, ngx_atp_buf_t *buf);

/* sets a block's id or name, unless it has one */
void ngx_atp_reader_label(ngx_atp_reader_t *reader, ngx_str_t *label,
    const ngx_str_t *value);

/* as ngx_atp_json_parse(), noting if memory ran out */
ngx_atp_json_t *ngx_atp_reader_parse(ngx_atp_reader_t *reader, ngx_pool_t *pool,
    const ngx_str_t *text, ngx_uint_t flags);

/* a count of tokens, or "absent" if there is no credible one */
int64_t ngx_atp_reader_tokens(const ngx_atp_json_t *usage, const char *key,
    int64_t absent);

/* the end marker has come */
void ngx_atp_reader_end(ngx_atp_reader_t *reader);

void ngx_atp_reader_fail(ngx_atp_reader_t *reader, ngx_atp_answer_e outcome,
    const char *reason);

/* "report" is the provider's error, or an object that holds it */
void ngx_atp_reader_error(ngx_atp_reader_t *reader,
    const ngx_atp_json_t *report);


/*
 * Passes reasoning in tags on, and returns what is text, in "scratch".  A
 * NULL delta gives up what has been held back.
 */
ngx_str_t ngx_atp_think_filter(ngx_atp_reader_t *reader,
    const ngx_str_t *delta);


/* reads an event that is like the one before it, or gives NGX_DECLINED */
ngx_int_t ngx_atp_repeat_read(ngx_atp_reader_t *reader, const ngx_str_t *data);

/* any other is read between "watch" and "learn", and notes its strings' ways */
void ngx_atp_repeat_watch(ngx_atp_reader_t *reader,
    ngx_atp_repeat_watch_t *watch);
ngx_atp_repeat_way_t *ngx_atp_repeat_note(ngx_atp_reader_t *reader,
    const ngx_str_t *delta);
void ngx_atp_repeat_learn(ngx_atp_reader_t *reader, const ngx_str_t *data,
    const ngx_atp_json_t *event);


/* "citation" is a URL, or an object with "url" and "title" */
void ngx_atp_citations_add(ngx_atp_reader_t *reader,
    const ngx_atp_json_t *citation);
void ngx_atp_citations_show(ngx_atp_reader_t *reader);


#endif /* _NGX_ATP_READER_H_INCLUDED_ */
