
/*
 * What the operator learns of turns: the counters, and atp_turn_log.
 * Nothing here can fail a turn, and nothing is kept.
 */


#ifndef _NGX_ATP_TELEMETRY_H_INCLUDED_
#define _NGX_ATP_TELEMETRY_H_INCLUDED_


#include "turn/ngx_atp_meter.h"


/* a request to a model can end in the failures up to this one */
#define NGX_ATP_LAST_REQUEST_FAILURE  NGX_ATP_FAILURE_REJECTED


/* "ok", or the failure's code */
const char *ngx_atp_telemetry_result(ngx_atp_failure_e failure);

void ngx_atp_telemetry_request(ngx_atp_model_conf_t *model,
    ngx_atp_failure_e failure);

/* "model" is NULL if it has left the configuration, "cost" -1 if unknown */
void ngx_atp_telemetry_usage(ngx_atp_model_conf_t *model,
    const ngx_atp_tokens_t *tokens, int64_t cost);

void ngx_atp_telemetry_call(ngx_atp_call_t *call, ngx_flag_t failed);

/* once Redis has taken the commit that ends the turn */
void ngx_atp_telemetry_turn(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_TELEMETRY_H_INCLUDED_ */
