
/*
 * The limits that the whole fleet shares: slots, budgets, and the places of
 * a package pool.  Whatever is held here lapses unless it is renewed.
 */


#ifndef _NGX_ATP_LIMITS_H_INCLUDED_
#define _NGX_ATP_LIMITS_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* a month's counters are kept for 100 days after it */
#define NGX_ATP_KEPT_MONTHS  5


/* scripts count in doubles */
#define NGX_ATP_MAX_COUNTER  ((int64_t) 1 << 53)


typedef struct {

    /*
     * "join" at admission, which may be FULL; "start" or "resume" to take the
     * slot or go on waiting; "renew"; "leave"; "tick" for housekeeping; "look",
     * which changes nothing; or "count", which gives how many turns wait and
     * how many run
     */
    const char     *action;

    ngx_atp_id_t   *turn;
    ngx_atp_id_t   *chat;
    ngx_atp_id_t   *user;
    ngx_atp_id_t   *holder;      /* NULL leaves whoever holds the slot */

    ngx_int_t       total;
    ngx_int_t       per_user;
    ngx_int_t       queue;
    ngx_msec_t      hold_time;
} ngx_atp_slot_change_t;


/* gives the place in the queue or 0, then a turn and a chat for each grant */
void ngx_atp_slots_change(ngx_atp_op_t *op,
    const ngx_atp_slot_change_t *change);

/*
 * A charge is {"budgets":[{"name","key","tokens","cost"}], "month",
 * "attempt", "tokens", "cost"}; without an attempt this only checks.  FULL
 * gives the name of a spent budget.  BUSY: what is left is held by others.
 * A budget whose key has a user's name has that user's id as "owner".
 * With "spare" tokens of output and their "output_price", the hold shrinks by
 * as many of them as do not fit in what is left, and OK gives that number.
 * A charge is settled through the outbox of its chat.
 */
void ngx_atp_budget_reserve(ngx_atp_op_t *op, const ngx_str_t *charge,
    ngx_msec_t hold_time);

/* a charge, unless NULL, replaces what is held */
void ngx_atp_budget_renew(const ngx_atp_id_t *attempt, ngx_msec_t hold_time,
    const ngx_str_t *charge);

/*
 * Sets the counters of a charge's budgets to its "tokens" and "cost", where
 * it has them.  Gives a cursor, "0" at the end, and for each budget its name,
 * key, tokens and cost.  Null "budgets" are some of the month's, from "cursor".
 */
void ngx_atp_budget_counters(ngx_atp_op_t *op, const ngx_str_t *charge,
    int64_t cursor);

/*
 * Renames the counters of the budgets whose "owner" is this user, and those of
 * "budgets", a JSON array of {"name","key"}, that have no owner yet.
 */
void ngx_atp_budget_forget(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *budgets);

/* BUSY if all are taken; a "hold_time" of 0 gives the place back */
void ngx_atp_permit_change(ngx_atp_op_t *op, const ngx_str_t *pool,
    const ngx_atp_id_t *call, ngx_int_t limit, ngx_msec_t hold_time);


#endif /* _NGX_ATP_LIMITS_H_INCLUDED_ */
