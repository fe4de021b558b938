
/*
 * An entry of a chat's log holds only what varies between events, in one
 * line of six fields.  Tabs separate them, since compact JSON has no tabs:
 *
 *     time since the turn began, turn's ULID, agent, type, data, ext
 *
 * The agent is empty, or "NUMBER PARENT NAME".  The types "t" and "r" are
 * deltas of text and reasoning, whose data is the escaped text alone.
 */


#ifndef _NGX_ATP_ENTRY_H_INCLUDED_
#define _NGX_ATP_ENTRY_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_id.h"


#define NGX_ATP_TEXT_DELTA       "t"
#define NGX_ATP_REASONING_DELTA  "r"

#define NGX_ATP_QUEUE_ADDED      "chat.queue.added"
#define NGX_ATP_QUEUE_WITHDRAWN  "chat.queue.withdrawn"

/* the most text in one event, once escaped; the whole event fits in 1 MiB */
#define NGX_ATP_MAX_TEXT         (768 * 1024)


/* its strings point into the line that was read */

typedef struct {
    int64_t      time;
    u_char      *turn;
    ngx_int_t    agent;      /* NGX_ERROR: none */
    ngx_int_t    parent;     /* NGX_ERROR: none */
    ngx_str_t    name;       /* escaped */
    ngx_str_t    type;
    ngx_str_t    data;
    ngx_str_t    ext;
} ngx_atp_entry_t;


/* appends the agent's field; "parent" is NGX_ERROR for the root */
void ngx_atp_entry_agent(ngx_atp_buf_t *buf, ngx_uint_t number,
    ngx_int_t parent, const ngx_str_t *name);

/*
 * Appends the fields before the data; "agent" may be NULL.  The caller adds
 * the data, and a tab and "ext" if there is one.
 */
void ngx_atp_entry_begin(ngx_atp_buf_t *buf, const ngx_atp_id_t *turn,
    const ngx_str_t *agent, const char *type);

/* takes the first line off "lines"; NGX_DONE if there is none */
ngx_int_t ngx_atp_entry_next(ngx_str_t *lines, ngx_atp_entry_t *entry);

/* takes the last line off "lines" */
ngx_str_t ngx_atp_entry_last(ngx_str_t *lines);

/* takes what comes before the separator off "rest", and the separator too */
ngx_str_t ngx_atp_entry_field(ngx_str_t *rest, u_char separator);

/* the event's full type, such as "agent.text.delta" for "t" */
const ngx_str_t *ngx_atp_entry_type(const ngx_atp_entry_t *entry);

ngx_flag_t ngx_atp_entry_terminal(const ngx_atp_entry_t *entry);

#define ngx_atp_entry_is_delta(entry)  ((entry)->type.len == 1)


#endif /* _NGX_ATP_ENTRY_H_INCLUDED_ */
