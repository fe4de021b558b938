
/*
 * Counting what requests to models use, and charging it to budgets.
 */


#ifndef _NGX_ATP_METER_H_INCLUDED_
#define _NGX_ATP_METER_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


typedef struct {
    int64_t   input;        /* the next two included */
    int64_t   cached;       /* read from a cache */
    int64_t   written;      /* to a cache */
    int64_t   output;
} ngx_atp_tokens_t;


/* -1 if the cost of any request is unknown */
#define ngx_atp_usage_cost(usage)                                             \
    ((usage)->unpriced ? (int64_t) -1 : (usage)->cost)

#define ngx_atp_meter_budgeted(turn)                                          \
    (ngx_atp_json_first((turn)->terms.grant.budgets) != NULL)


/* ATP's usage object */
void ngx_atp_usage_write(ngx_atp_buf_t *out, const ngx_atp_usage_t *usage,
    int64_t duration);

/* the unrounded form that Redis keeps; the second returns its duration */
void ngx_atp_usage_store(ngx_atp_buf_t *out, const ngx_atp_usage_t *usage,
    int64_t duration);
int64_t ngx_atp_usage_add_stored(ngx_atp_usage_t *usage,
    const ngx_atp_json_t *stored);

/* appends the members of a charge that name its budgets and their month */
void ngx_atp_meter_write_budgets(ngx_atp_buf_t *out,
    const ngx_atp_json_t *budgets, int64_t time);

/*
 * Holds the most that the attempt may use, less up to "spare" tokens of the
 * output that the budgets have no room for.  See ngx_atp_budget_reserve().
 */
void ngx_atp_meter_reserve(ngx_atp_op_t *op, ngx_atp_turn_t *turn,
    ngx_uint_t number, ngx_atp_model_conf_t *model, int64_t input_tokens,
    int64_t output_tokens, int64_t spare);
void ngx_atp_meter_renew(ngx_atp_turn_t *turn, ngx_uint_t number);

/* each attempt is opened before it is sent, and closed exactly once */
void ngx_atp_meter_open(ngx_atp_agent_t *agent, ngx_uint_t number,
    ngx_atp_model_conf_t *model, int64_t input_tokens, ngx_flag_t step);
void ngx_atp_meter_close(ngx_atp_agent_t *agent, ngx_uint_t number,
    ngx_atp_model_conf_t *model, const ngx_atp_tokens_t *tokens,
    int64_t context_tokens);

/* closes, by estimate, the attempts that another worker left open */
void ngx_atp_meter_close_orphans(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_METER_H_INCLUDED_ */
