
/*
 * The tools that the module itself provides.
 */


#ifndef _NGX_ATP_BUILTIN_H_INCLUDED_
#define _NGX_ATP_BUILTIN_H_INCLUDED_


#include "turn/ngx_atp_turn.h"


/* a built-in may be run again after a takeover, so it must be idempotent */

typedef struct {
    const char                  *name;
    const char                  *description;

    /* a schema, with ' for "; arguments are checked against it first */
    const char                  *parameters;

    const char                  *kind;
    void                       (*start)(ngx_atp_run_t *run);

    /*
     * Whether this agent has the tool, which it may change to suit the agent.
     * If NULL, it has it when its "tools" name it.
     */
    ngx_int_t                  (*offer)(ngx_atp_agent_t *agent,
                                        ngx_atp_tool_t *tool);
} ngx_atp_builtin_t;


ngx_int_t ngx_atp_builtin_init_worker(ngx_cycle_t *cycle);
ngx_int_t ngx_atp_builtin_add_all(ngx_atp_agent_t *agent);

/* whether the agent's "tools" name this one */
ngx_flag_t ngx_atp_builtin_enabled(ngx_atp_agent_t *agent,
    const ngx_atp_tool_t *tool);


/* defined in worker/; it ends with NULL */
extern const ngx_atp_builtin_t  *ngx_atp_builtins[];


#endif /* _NGX_ATP_BUILTIN_H_INCLUDED_ */
