
/*
 * A schedule: its fields, its rules, and how a change to it is saved.
 * Its strings point into the JSON that it was filled from.
 */


#ifndef _NGX_ATP_SCHEDULE_H_INCLUDED_
#define _NGX_ATP_SCHEDULE_H_INCLUDED_


#include "store/ngx_atp_schedules.h"


#define NGX_ATP_SCHEDULE_MAX_PROMPT  16000


typedef struct {
    ngx_atp_id_t      id;
    ngx_atp_id_t      chat;
    int64_t           due;
    ngx_str_t         prompt;
    ngx_atp_id_t      joined;     /* the running turn that took it, or empty */
    ngx_str_t         skipped;    /* why it may not run, or empty */
} ngx_atp_occurrence_t;


/* times are in milliseconds; 0 and NULL stand for null */
typedef struct {
    ngx_atp_id_t      id;
    ngx_atp_id_t      workspace;
    ngx_atp_id_t      chat;
    ngx_atp_id_t      team;

    /* where and with which key it was last saved; 0.1.0 stored neither */
    ngx_str_t         location;
    ngx_atp_id_t      key;

    ngx_flag_t        new_chat;
    ngx_str_t        *prompt;
    int64_t           interval_minutes;
    ngx_str_t        *daily_at;
    ngx_str_t        *timezone;
    int64_t           start_at;
    int64_t           repeat_count;
    int64_t           until;

    int64_t           scheduled_count;
    int64_t           delivery_count;
    int64_t           next_due;
    int64_t           created;
    int64_t           updated;
    ngx_flag_t        skipping;   /* the latest occurrence was skipped */

    /* counted, and not yet closed; without an id if there is none */
    ngx_atp_occurrence_t  pending;
} ngx_atp_schedule_t;


typedef struct {
    const char       *field;
    const char       *reason;     /* "must not be blank" */
} ngx_atp_schedule_flaw_t;


/*
 * The caller owns it and its pool, and may destroy that at any time.  The
 * handler fires once, from the event loop.
 */
typedef struct ngx_atp_schedule_change_s  ngx_atp_schedule_change_t;

struct ngx_atp_schedule_change_s {
    ngx_pool_t       *pool;
    ngx_atp_id_t      user;
    ngx_atp_schedule_t  schedule;
    ngx_str_t         seen;       /* the stored text; empty for a new one */
    ngx_str_t        *grant;      /* set by ngx_atp_schedule_bind() */
    off_t             storage;    /* the user's limit; 0 if it may be passed */
    ngx_flag_t        deleted;
    void            (*handler)(ngx_atp_schedule_change_t *change);
    void             *data;

    ngx_atp_status_e  status;
    ngx_flag_t        no_storage; /* is why it is FULL */
    ngx_str_t        *text;
};


#define ngx_atp_schedule_active(schedule)                                     \
    ((schedule)->next_due || (schedule)->pending.id.len)


/* from the n-th value of a reply; NGX_DECLINED if that is empty */
ngx_int_t ngx_atp_schedule_load(ngx_atp_schedule_t *schedule, ngx_atp_op_t *op,
    ngx_uint_t n, ngx_pool_t *pool);

/* all that a reply has found, of ngx_atp_schedule_t, oldest first; or NULL */
ngx_array_t *ngx_atp_schedule_load_all(ngx_atp_op_t *op, ngx_pool_t *pool);

/* these three return NULL, or what is wrong */

/* takes from the object each field that it has and that a user may set */
const ngx_atp_schedule_flaw_t *ngx_atp_schedule_set(
    ngx_atp_schedule_t *schedule, const ngx_atp_json_t *fields);

/* sets "next_due" to the first occurrence after now, if any is left */
const ngx_atp_schedule_flaw_t *ngx_atp_schedule_plan(
    ngx_atp_schedule_t *schedule, ngx_pool_t *pool);

/* sets and plans a new schedule, which must come due at least once */
const ngx_atp_schedule_flaw_t *ngx_atp_schedule_create(
    ngx_atp_schedule_t *schedule, const ngx_atp_json_t *fields,
    ngx_pool_t *pool);

/* appends the object that ATP shows, without its braces */
void ngx_atp_schedule_write(ngx_atp_buf_t *out,
    const ngx_atp_schedule_t *schedule);

/* the text to store; NULL if memory ran out */
ngx_str_t *ngx_atp_schedule_text(const ngx_atp_schedule_t *schedule,
    ngx_pool_t *pool);

/* "status" is then as from ngx_atp_schedules_write() */
ngx_int_t ngx_atp_schedule_save(ngx_atp_schedule_change_t *change);


#endif /* _NGX_ATP_SCHEDULE_H_INCLUDED_ */
