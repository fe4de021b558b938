
/*
 * An agent's context: how large it is, and where it may be cut.  A context is
 * an array of ngx_atp_json_t *, the messages of model/ngx_atp_model.h.  One
 * of the model's may also say how many "tokens" the context had with it, and
 * the user's message that stands for older ones says "summary".  A user's
 * message may have a "preface"; see ngx_atp_preface.h.  No I/O.
 */


#ifndef _NGX_ATP_CONTEXT_H_INCLUDED_
#define _NGX_ATP_CONTEXT_H_INCLUDED_


#include "model/ngx_atp_model.h"


/* few enough for code and for scripts other than Latin */
#define NGX_ATP_BYTES_PER_TOKEN  3

#define ngx_atp_tokens_in(bytes)                                              \
    (((int64_t) (bytes) + NGX_ATP_BYTES_PER_TOKEN - 1)                        \
     / NGX_ATP_BYTES_PER_TOKEN)


ngx_flag_t ngx_atp_message_from(const ngx_atp_json_t *message,
    const char *role);

/* the provider's last count, and an estimate of whatever it has not seen */
int64_t ngx_atp_context_tokens(const ngx_atp_prompt_t *prompt);

/* the tokens of a prompt, by its size alone */
int64_t ngx_atp_context_size(const ngx_atp_prompt_t *prompt);

/* the tokens of its messages, by their size alone */
int64_t ngx_atp_context_estimate(const ngx_array_t *context);

/* removes a member from every message; returns how many had it */
ngx_uint_t ngx_atp_context_strip(ngx_array_t *context, const char *key);

ngx_flag_t ngx_atp_context_has(const ngx_array_t *context, const char *key);

/* moves a member into a message, in place of one with the same key */
void ngx_atp_message_set(ngx_atp_json_t *message, ngx_atp_json_t *member);

/* how many of the user's messages it ends with */
ngx_uint_t ngx_atp_context_unanswered(const ngx_array_t *context);

/* whether the user has spoken again though the model has not answered */
ngx_flag_t ngx_atp_context_follows_failure(const ngx_array_t *context);

/*
 * How often in a row the latest step, or the latest two, have made the same
 * calls and got the same results; at most "limit".
 */
ngx_uint_t ngx_atp_context_repeats(const ngx_array_t *context,
    ngx_uint_t limit);

/*
 * How many of the oldest messages the next summary should stand for; 0 if
 * none.  It parts no call from its result.  The last message stays, unless
 * it is a result and the caller is "desperate".
 */
ngx_uint_t ngx_atp_context_split(const ngx_array_t *context, int64_t window,
    ngx_flag_t desperate);

/* the same, were there no limit to what one summary can read */
ngx_uint_t ngx_atp_context_older(const ngx_array_t *context, int64_t window,
    ngx_flag_t desperate);

/*
 * The first "count" messages as plain text, the largest cut so that all fit in
 * "size".  A summary stays whole, unless it would leave the others no room.
 */
void ngx_atp_context_transcript(ngx_atp_buf_t *out, const ngx_array_t *context,
    ngx_uint_t count, size_t size);

/* appends the message that stands for older ones */
void ngx_atp_context_write_summary(ngx_atp_buf_t *out,
    const ngx_str_t *summary);


#endif /* _NGX_ATP_CONTEXT_H_INCLUDED_ */
