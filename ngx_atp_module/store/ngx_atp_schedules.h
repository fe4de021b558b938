
/*
 * Schedules.  Each is a document of its user's.  Its due time is kept with its
 * chat, in that chat's partition, and keeps the chat from being deleted.
 */


#ifndef _NGX_ATP_SCHEDULES_H_INCLUDED_
#define _NGX_ATP_SCHEDULES_H_INCLUDED_


#include "store/ngx_atp_store.h"


#define NGX_ATP_MAX_SCHEDULES  100


/* the values of ngx_atp_schedules_read() */
enum {
    NGX_ATP_SCHEDULES_SUSPENDED = 0,
    NGX_ATP_SCHEDULES_STORED,
    NGX_ATP_SCHEDULES_GRANTS,     /* a JSON array; the schedule's own first */
    NGX_ATP_SCHEDULES_FOUND
};


/* the values of ngx_atp_schedule_due_take() */
enum {
    NGX_ATP_SCHEDULE_DUE_USER = 0,
    NGX_ATP_SCHEDULE_DUE_TAKEN
};


/* for a NULL id, gives all in no order, and no grants */
void ngx_atp_schedules_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id);

/*
 * As ngx_atp_definition_write().  A new one needs a grant, which is stored
 * unless its location has one.  At the limit, it replaces the oldest completed
 * schedule.  A "storage" of 0 is not checked.
 */
void ngx_atp_schedules_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *id, const ngx_str_t *seen, const ngx_str_t *text,
    const ngx_str_t *grant, off_t storage);

/* stores the location's grant, if the user has an active schedule */
void ngx_atp_schedules_grant(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *location, const ngx_str_t *grant);

/* these are MISSING if the chat is */
void ngx_atp_schedule_due_set(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, ngx_msec_t delay);
void ngx_atp_schedule_due_clear(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule);

/* puts the due time off, for one worker to fire it; BUSY if it is not due */
void ngx_atp_schedule_due_take(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, ngx_msec_t time);

/* moves it to a time, or for 0 clears it, unless it was set since the take */
void ngx_atp_schedule_due_settle(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *schedule, int64_t time, int64_t taken);


#endif /* _NGX_ATP_SCHEDULES_H_INCLUDED_ */
