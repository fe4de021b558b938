
/*
 * Every built-in tool, in the order in which a model is offered them.  A new
 * one is a file in builtin/ and a line here.
 */


#include "turn/call/ngx_atp_builtin.h"


extern const ngx_atp_builtin_t  ngx_atp_plan_tool;
extern const ngx_atp_builtin_t  ngx_atp_schedule_tool;
extern const ngx_atp_builtin_t  ngx_atp_skill_list_tool;
extern const ngx_atp_builtin_t  ngx_atp_skill_read_tool;
extern const ngx_atp_builtin_t  ngx_atp_list_tool;
extern const ngx_atp_builtin_t  ngx_atp_read_tool;
extern const ngx_atp_builtin_t  ngx_atp_search_tool;
extern const ngx_atp_builtin_t  ngx_atp_write_tool;
extern const ngx_atp_builtin_t  ngx_atp_delegate_tool;
extern const ngx_atp_builtin_t  ngx_atp_escalate_tool;


const ngx_atp_builtin_t  *ngx_atp_builtins[] = {
    &ngx_atp_plan_tool,
    &ngx_atp_schedule_tool,
    &ngx_atp_skill_list_tool,
    &ngx_atp_skill_read_tool,
    &ngx_atp_list_tool,
    &ngx_atp_read_tool,
    &ngx_atp_search_tool,
    &ngx_atp_write_tool,
    &ngx_atp_delegate_tool,
    &ngx_atp_escalate_tool,
    NULL
};
