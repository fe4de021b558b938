
/*
 * What a call has to ask the person before it can be sent, or sent again:
 * personal settings, and MCP's elicitation.  There is no I/O here.
 *
 * A dialog goes into a question's "state", and so outlives its run.  What
 * is made belongs to the redactor's pool.
 */


#ifndef _NGX_ATP_MCP_DIALOG_H_INCLUDED_
#define _NGX_ATP_MCP_DIALOG_H_INCLUDED_


#include "tool/ngx_atp_redact.h"
#include "tool/ngx_atp_tool.h"


/* for the model */

#define NGX_ATP_MCP_NOT_GIVEN                                                 \
    "The user did not give what the tool needs, so it did not run."

#define NGX_ATP_MCP_NO_MEMORY                                                 \
    "The call could not be handled for lack of memory."


typedef struct {
    const ngx_atp_redactor_t  *redactor;
    ngx_int_t                  round;
    ngx_int_t                  sign_ins;

    /* settings or a sign-in, not "requests", are what was asked last */
    ngx_flag_t                 settings;

    /* "inputRequests", or the array of an error that demands visits to URLs */
    ngx_atp_json_t            *requests;
    ngx_int_t                  answered;
    ngx_atp_buf_t              responses;
    ngx_atp_json_t            *request_state;
} ngx_atp_mcp_dialog_t;


/* "state" is NULL in a call's first run */
void ngx_atp_mcp_dialog_load(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_redactor_t *redactor, const ngx_atp_json_t *state);

/* sets the question's "state", or "held" if that would hold a secret */
ngx_int_t ngx_atp_mcp_dialog_save(ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_question_t *question);

/* starts a round with copies of these; NGX_DECLINED: they are too large */
ngx_int_t ngx_atp_mcp_dialog_begin(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_json_t *requests, const ngx_atp_json_t *request_state);

/* keeps what a server sent; NGX_DECLINED: it is too large */
ngx_int_t ngx_atp_mcp_dialog_copy(ngx_pool_t *pool, const ngx_atp_json_t *json,
    ngx_atp_json_t **copy);

/* NGX_DONE: all is answered; NGX_DECLINED: we cannot ask this */
ngx_int_t ngx_atp_mcp_dialog_next(ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_question_t *question);

/* NGX_DECLINED: after this answer the call is not to be sent */
ngx_int_t ngx_atp_mcp_dialog_answer(ngx_atp_mcp_dialog_t *dialog,
    const ngx_atp_json_t *answer);

/* appends the members that the call's "params" get from the dialog */
void ngx_atp_mcp_dialog_write(const ngx_atp_mcp_dialog_t *dialog,
    ngx_atp_buf_t *params);


/* the question for "elicitation/create"; NGX_DECLINED: it is malformed */
ngx_int_t ngx_atp_mcp_elicit(const ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *params, ngx_atp_question_t *question);

/* appends its result; a NULL "answer" cancels */
void ngx_atp_mcp_elicit_result(ngx_atp_buf_t *out, const ngx_atp_json_t *params,
    const ngx_atp_json_t *answer);


/*
 * The form for the settings that a tool receives and "values" lacks.
 * NGX_DONE: there are none.
 */
ngx_int_t ngx_atp_mcp_settings_form(ngx_pool_t *pool,
    const ngx_atp_tool_t *tool, const ngx_atp_json_t *values,
    ngx_atp_question_t *question);

/* the form for all of them, after the source has refused them */
ngx_int_t ngx_atp_mcp_settings_form_again(ngx_pool_t *pool,
    const ngx_atp_tool_t *tool, ngx_atp_question_t *question);

/* appends the member of "_meta" that takes them to a package, if any */
void ngx_atp_mcp_settings_write(ngx_atp_buf_t *meta, const ngx_atp_tool_t *tool,
    const ngx_atp_json_t *values);


#endif /* _NGX_ATP_MCP_DIALOG_H_INCLUDED_ */
