
/*
 * A run of an MCP tool or a package: ask what the dialog still needs, send
 * the call, and go round again if the server wants more.
 */


#include "tool/mcp/ngx_atp_mcp_content.h"
#include "tool/mcp/ngx_atp_mcp_dialog.h"
#include "tool/mcp/ngx_atp_source_state.h"
#include "tool/ngx_atp_connect_tool.h"


#define NGX_ATP_MCP_MAX_ROUNDS    10
#define NGX_ATP_MCP_MAX_PARAMS    (16 * 1024 * 1024)
#define NGX_ATP_MCP_MAX_ERROR     4096

/* in one run */
#define NGX_ATP_MCP_MAX_REPORTED  (64 * 1024)
#define NGX_ATP_MCP_MAX_ELICITED  32


typedef struct {
    ngx_atp_run_t               *run;
    ngx_atp_mcp_client_t        *client;
    const ngx_atp_mcp_schema_t  *schema;
    ngx_atp_redactor_t           redactor;
    ngx_atp_json_t              *values;      /* settings known to redactor */
    ngx_atp_json_t              *tokens;      /* the same */
    ngx_atp_json_t              *sent_values;
    ngx_atp_mcp_dialog_t         dialog;
    ngx_atp_mcp_request_t        request;
    ngx_atp_mcp_listing_t       *listing;

    ngx_event_t                  timer;
    ngx_msec_t                   time_left;   /* while a person is asked */

    size_t                       reported;
    ngx_uint_t                   elicited;
    ngx_flag_t                   last_round;

    /* the 2025 server's open request, which its call waits for */
    ngx_atp_json_t              *elicitation;
} ngx_atp_mcp_call_t;


static void ngx_atp_mcp_call_start(ngx_atp_run_t *run);
static ngx_atp_mcp_call_t *ngx_atp_mcp_call_create(ngx_atp_run_t *run);
static void ngx_atp_mcp_call_cleanup(void *data);
static ngx_int_t ngx_atp_mcp_call_new_secrets(ngx_atp_mcp_call_t *call);
static void ngx_atp_mcp_call_go_on(ngx_atp_mcp_call_t *call,
    const ngx_atp_json_t *answer);
static void ngx_atp_mcp_call_ask(ngx_atp_mcp_call_t *call,
    ngx_atp_question_t *question);
static ngx_int_t ngx_atp_mcp_call_send(ngx_atp_mcp_call_t *call);
static void ngx_atp_mcp_call_progress(ngx_atp_mcp_request_t *request,
    ngx_pool_t *pool, ngx_atp_json_t *params);
static ngx_int_t ngx_atp_mcp_call_elicit(ngx_atp_mcp_request_t *request,
    ngx_atp_json_t *message);
static void ngx_atp_mcp_call_answered(ngx_atp_run_t *run);
static void ngx_atp_mcp_call_respond(ngx_atp_mcp_call_t *call,
    const ngx_atp_json_t *answer);
static void ngx_atp_mcp_call_done(ngx_atp_mcp_request_t *request);
static void ngx_atp_mcp_call_result(ngx_atp_mcp_call_t *call,
    ngx_atp_json_t *json);
static void ngx_atp_mcp_call_error(ngx_atp_mcp_call_t *call,
    ngx_atp_json_t *error);
static void ngx_atp_mcp_call_round(ngx_atp_mcp_call_t *call,
    ngx_atp_json_t *requests, ngx_atp_json_t *state);
static ngx_int_t ngx_atp_mcp_call_ask_again(ngx_atp_mcp_call_t *call);
static ngx_int_t ngx_atp_mcp_call_sign_in(ngx_atp_mcp_call_t *call);
static void ngx_atp_mcp_call_relisted(ngx_atp_mcp_listing_t *listing);
static void ngx_atp_mcp_call_timeout(ngx_event_t *ev);
static void ngx_atp_mcp_call_cancel(ngx_atp_run_t *run);
static ngx_flag_t ngx_atp_mcp_call_wind_down(ngx_atp_run_t *run);
static ngx_uint_t ngx_atp_mcp_call_connections(ngx_atp_link_t *link);
static ngx_flag_t ngx_atp_mcp_call_waiting(ngx_atp_run_t *run);
static void ngx_atp_mcp_call_fail(ngx_atp_mcp_call_t *call, const char *why);


const ngx_atp_tool_class_t  ngx_atp_mcp_server_class = {
    .kind = "server",
    .start = ngx_atp_mcp_call_start,
    .answered = ngx_atp_mcp_call_answered,
    .cancel = ngx_atp_mcp_call_cancel,
    .wind_down = ngx_atp_mcp_call_wind_down,
    .connections = ngx_atp_mcp_call_connections,
    .waiting = ngx_atp_mcp_call_waiting
};

const ngx_atp_tool_class_t  ngx_atp_mcp_package_class = {
    .kind = "code",
    .start = ngx_atp_mcp_call_start,
    .answered = ngx_atp_mcp_call_answered,
    .cancel = ngx_atp_mcp_call_cancel,
    .wind_down = ngx_atp_mcp_call_wind_down,
    .connections = ngx_atp_mcp_call_connections,
    .waiting = ngx_atp_mcp_call_waiting
};


/* the model reads these, so they name no address */

static const char  *ngx_atp_mcp_failures[] = {
    [NGX_ATP_MCP_UNREACHABLE] =
        "The server of this tool could not be reached. The tool did not run.",
    [NGX_ATP_MCP_UNAUTHORIZED] =
        "The server of this tool refused the credentials. The tool did not "
        "run.",
    [NGX_ATP_MCP_FORBIDDEN] =
        "The server of this tool does not permit this call. The tool did not "
        "run.",
    [NGX_ATP_MCP_STALE] =
        "The server of this tool refused the session. The tool did not run.",
    [NGX_ATP_MCP_MISMATCH] =
        "The server of this tool refused the headers of the call. The tool did "
        "not run.",
    [NGX_ATP_MCP_REFUSED] =
        "The server of this tool refused the call.",
    [NGX_ATP_MCP_LOST] =
        "The server of this tool gave no usable answer. The outcome is "
        "unknown: the call may have taken effect.",
    [NGX_ATP_MCP_TOO_LARGE] =
        "The tool ran, but its result is too large to read."
};

static const char  ngx_atp_mcp_timed_out[] =
    "The tool timed out and was told to stop. The outcome is unknown: the call "
    "may have taken effect.";

static const char  ngx_atp_mcp_no_memory[] = NGX_ATP_MCP_NO_MEMORY;

static const char  ngx_atp_mcp_cannot_ask[] =
    "The tool needs input of a kind that cannot be given here.";


static void
ngx_atp_mcp_call_start(ngx_atp_run_t *run)
{
    ngx_atp_mcp_call_t  *call;

    call = ngx_atp_mcp_call_create(run);

    if (call == NULL) {
        ngx_atp_run_fail(run, "%s", ngx_atp_mcp_no_memory);
        return;
    }

    ngx_atp_mcp_dialog_load(&call->dialog, &call->redactor, run->state);
    ngx_atp_mcp_call_go_on(call, run->state ? run->answer : NULL);
}


static ngx_atp_mcp_call_t *
ngx_atp_mcp_call_create(ngx_atp_run_t *run)
{
    ngx_pool_cleanup_t  *cln;
    ngx_atp_mcp_call_t  *call;

    call = ngx_pcalloc(run->pool, sizeof(ngx_atp_mcp_call_t));
    cln = ngx_pool_cleanup_add(run->pool, 0);

    if (call == NULL || cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_atp_mcp_call_cleanup;
    cln->data = call;

    call->run = run;
    call->client = &((ngx_atp_source_use_t *) run->link->data)->client;
    call->schema = run->tool->data;
    call->values = run->link->values;
    call->tokens = run->link->tokens;
    call->time_left = run->link->source->timeout;

    call->timer.handler = ngx_atp_mcp_call_timeout;
    call->timer.data = call;
    call->timer.log = run->log;

    call->request.message.method = "tools/call";
    call->request.message.progress = 1;
    call->request.message.files = run->files;
    call->request.repeatable = run->tool->idempotent;
    call->request.connection = run->connection;
    call->request.on_progress = ngx_atp_mcp_call_progress;
    call->request.on_elicit = ngx_atp_mcp_call_elicit;
    call->request.on_done = ngx_atp_mcp_call_done;
    call->request.data = call;

    run->data = call;

    if (ngx_atp_mcp_client_redactor(call->client, run->pool, &call->redactor)
        != NGX_OK)
    {
        return NULL;
    }

    return call;
}


static void
ngx_atp_mcp_call_cleanup(void *data)
{
    ngx_atp_mcp_call_t  *call = data;

    ngx_atp_event_cancel(&call->timer);
    ngx_atp_mcp_request_close(&call->request);
    ngx_atp_mcp_listing_close(call->listing);

    call->listing = NULL;
}


/* teaches the redactor the settings and tokens that the link has got since */

static ngx_int_t
ngx_atp_mcp_call_new_secrets(ngx_atp_mcp_call_t *call)
{
    ngx_atp_link_t  *link = call->run->link;

    if ((link->values != call->values
         && ngx_atp_redactor_extend(&call->redactor, link->values) != NGX_OK)
        || (link->tokens != call->tokens
            && ngx_atp_redactor_extend(&call->redactor, link->tokens)
               != NGX_OK))
    {
        return NGX_ERROR;
    }

    call->values = link->values;
    call->tokens = link->tokens;

    return NGX_OK;
}


/* "answer", if there is one, is to the dialog's last question */

static void
ngx_atp_mcp_call_go_on(ngx_atp_mcp_call_t *call, const ngx_atp_json_t *answer)
{
    ngx_int_t            rc;
    const char          *declined;
    ngx_atp_run_t       *run;
    ngx_atp_question_t   question;

    run = call->run;

    declined = (call->dialog.settings && call->dialog.sign_ins)
               ? NGX_ATP_NOT_SIGNED_IN : NGX_ATP_MCP_NOT_GIVEN;

    if (call->last_round) {
        run->stopped = 1;

        ngx_atp_mcp_call_fail(call, "The work was stopped before the tool had "
                                    "all that it needs.");
        return;
    }

    rc = answer ? ngx_atp_mcp_dialog_answer(&call->dialog, answer) : NGX_OK;

    if (rc != NGX_OK) {
        ngx_atp_mcp_call_fail(call, rc == NGX_DECLINED ? declined
                                                       : ngx_atp_mcp_no_memory);
        return;
    }

    rc = ngx_atp_mcp_settings_form(run->pool, run->tool, run->link->values,
                                   &question);

    if (rc == NGX_DONE) {
        rc = ngx_atp_mcp_dialog_next(&call->dialog, &question);
    }

    if (rc == NGX_OK) {
        ngx_atp_mcp_call_ask(call, &question);

    } else if (rc == NGX_DECLINED) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_cannot_ask);

    } else if (rc == NGX_ERROR || ngx_atp_mcp_call_send(call) != NGX_OK) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_no_memory);
    }
}


static void
ngx_atp_mcp_call_ask(ngx_atp_mcp_call_t *call, ngx_atp_question_t *question)
{
    call->dialog.settings = question->kind == NGX_ATP_ASK_SETTINGS
                            || question->kind == NGX_ATP_ASK_SIGN_IN;

    if (ngx_atp_mcp_dialog_save(&call->dialog, question) != NGX_OK) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_no_memory);
        return;
    }

    ngx_atp_mcp_call_cleanup(call);

    call->run->host->ask(call->run, question);
}


static ngx_int_t
ngx_atp_mcp_call_send(ngx_atp_mcp_call_t *call)
{
    ngx_array_t    *mirrored;
    ngx_atp_buf_t   params, meta;
    ngx_atp_run_t  *run;

    static ngx_str_t  name = ngx_string("Mcp-Name");

    run = call->run;

    ngx_atp_buf_init(&params, run->pool, NGX_ATP_MCP_MAX_PARAMS);
    ngx_atp_json_write(&params, "'name':%Q,'arguments':%J", &run->tool->title,
                       run->args);
    ngx_atp_mcp_dialog_write(&call->dialog, &params);

    ngx_atp_buf_init(&meta, run->pool, NGX_ATP_MCP_MAX_PARAMS);
    ngx_atp_mcp_settings_write(&meta, run->tool, run->link->values);

    mirrored = ngx_array_create(run->pool, 2, sizeof(ngx_keyval_t));

    if (params.failed
        || meta.failed
        || mirrored == NULL
        || ngx_atp_mcp_add_header(mirrored, &name, &run->tool->title) != NGX_OK
        || ngx_atp_mcp_schema_mirror(call->schema, run->args, mirrored)
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    call->sent_values = run->link->values;
    call->request.message.params = params.str;
    call->request.message.meta = meta.str;
    call->request.message.traceparent = run->traceparent;
    call->request.message.mirrored = mirrored;

    if (!call->timer.timer_set) {
        ngx_add_timer(&call->timer, call->time_left);
    }

    ngx_atp_mcp_request_send(&call->request, call->client);

    return NGX_OK;
}


static void
ngx_atp_mcp_call_progress(ngx_atp_mcp_request_t *request, ngx_pool_t *pool,
    ngx_atp_json_t *params)
{
    ngx_str_t           *line;
    ngx_atp_mcp_call_t  *call;
    ngx_atp_redactor_t   redactor;

    call = request->data;

    if (call->reported >= NGX_ATP_MCP_MAX_REPORTED
        || ngx_atp_mcp_call_new_secrets(call) != NGX_OK)
    {
        return;
    }

    redactor = call->redactor;
    redactor.pool = pool;

    line = ngx_atp_mcp_content_progress(&redactor, params);

    if (line) {
        call->reported += line->len;
        call->run->host->progress(call->run, line);
    }
}


static ngx_int_t
ngx_atp_mcp_call_elicit(ngx_atp_mcp_request_t *request, ngx_atp_json_t *message)
{
    ngx_msec_int_t       left;
    ngx_atp_json_t      *copy;
    ngx_atp_mcp_call_t  *call;
    ngx_atp_question_t   question;

    call = request->data;

    if (call->elicitation
        || call->elicited++ >= NGX_ATP_MCP_MAX_ELICITED
        || ngx_atp_mcp_call_new_secrets(call) != NGX_OK
        || ngx_atp_mcp_dialog_copy(call->run->pool, message, &copy) != NGX_OK
        || ngx_atp_mcp_elicit(&call->redactor, ngx_atp_json_get(copy, "params"),
                              &question)
           != NGX_OK)
    {
        return NGX_DECLINED;
    }

    /* the tool's timeout pauses while the person answers */

    left = (ngx_msec_int_t) (call->timer.timer.key - ngx_current_msec);

    call->time_left = ngx_max(left, 1);
    call->elicitation = copy;

    ngx_atp_event_cancel(&call->timer);

    question.held = 1;
    call->run->host->ask(call->run, &question);

    return NGX_OK;
}


static void
ngx_atp_mcp_call_answered(ngx_atp_run_t *run)
{
    ngx_atp_mcp_call_t  *call = run->data;

    if (call->elicitation) {
        ngx_atp_mcp_call_respond(call, run->answer);
        ngx_add_timer(&call->timer, call->time_left);

    } else if (call->request.client == NULL) {
        ngx_atp_mcp_call_go_on(call, run->answer);
    }
}


/* to the server's open request, if there is one; a NULL answer cancels it */

static void
ngx_atp_mcp_call_respond(ngx_atp_mcp_call_t *call, const ngx_atp_json_t *answer)
{
    ngx_atp_buf_t  body;

    if (call->elicitation == NULL) {
        return;
    }

    ngx_atp_buf_init(&body, call->run->pool, NGX_ATP_MCP_MAX_PARAMS);

    ngx_atp_json_write(&body, "{'jsonrpc':'2.0','id':%J,'result':",
                       ngx_atp_json_get(call->elicitation, "id"));
    ngx_atp_mcp_elicit_result(&body,
                              ngx_atp_json_get(call->elicitation, "params"),
                              answer);
    ngx_atp_json_write(&body, "}");

    ngx_atp_mcp_post(call->run->link, &call->client->session,
                     body.failed ? NULL : &body.str);

    call->elicitation = NULL;
}


static void
ngx_atp_mcp_call_done(ngx_atp_mcp_request_t *request)
{
    ngx_atp_run_t       *run;
    ngx_atp_mcp_call_t  *call;

    call = request->data;
    run = call->run;

    ngx_atp_mcp_call_respond(call, NULL);

    if (ngx_atp_mcp_call_new_secrets(call) != NGX_OK) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_no_memory);
        return;
    }

    switch (request->outcome) {

    case NGX_ATP_MCP_RESULT:
        ngx_atp_mcp_call_result(call,
                                ngx_atp_json_get(request->response, "result"));
        return;

    case NGX_ATP_MCP_ERROR:
        ngx_atp_mcp_call_error(call,
                               ngx_atp_json_get(request->response, "error"));
        return;

    case NGX_ATP_MCP_UNAUTHORIZED:
        if (ngx_atp_mcp_call_ask_again(call) == NGX_OK) {
            return;
        }

        break;

    case NGX_ATP_MCP_FORBIDDEN:
        if (request->step_up && ngx_atp_mcp_call_sign_in(call) == NGX_OK) {
            return;
        }

        break;

    case NGX_ATP_MCP_MISMATCH:

        /* the tool's marks have changed since it was listed */

        if (call->listing == NULL && !call->last_round) {
            call->listing = ngx_atp_mcp_listing_start(call->client,
                                                      ngx_atp_mcp_call_relisted,
                                                      call);
            if (call->listing) {
                call->listing->request.connection = run->connection;
                return;
            }
        }

        break;

    default:
        break;
    }

    ngx_log_error(NGX_LOG_WARN, run->log, 0,
                  "atp: call of \"%V\" at \"%V\" has failed (%*s); the "
                  "model is told, and the turn goes on",
                  &run->tool->function.name, &run->link->source->name,
                  request->reason_len, request->reason);

    ngx_atp_mcp_call_fail(call, ngx_atp_mcp_failures[request->outcome]);
}


static void
ngx_atp_mcp_call_result(ngx_atp_mcp_call_t *call, ngx_atp_json_t *json)
{
    ngx_str_t         *type;
    ngx_atp_json_t    *requests;
    ngx_atp_result_t   result;

    type = ngx_atp_json_string(json, "resultType");
    requests = ngx_atp_json_get(json, "inputRequests");

    if (type && ngx_atp_text_is(type, "input_required")
        && !ngx_atp_json_is(requests, NGX_ATP_JSON_ARRAY))
    {
        ngx_atp_mcp_call_round(call, requests,
                               ngx_atp_json_get(json, "requestState"));

    } else if (type && !ngx_atp_text_is(type, "complete")) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_failures[NGX_ATP_MCP_LOST]);

    } else if (ngx_atp_mcp_content_result(&call->redactor, json, &result)
               != NGX_OK)
    {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_no_memory);

    } else {
        ngx_atp_mcp_call_cleanup(call);
        call->run->host->finish(call->run, &result);
    }
}


static void
ngx_atp_mcp_call_error(ngx_atp_mcp_call_t *call, ngx_atp_json_t *error)
{
    ngx_str_t        message;
    ngx_atp_json_t  *visits;

    visits = ngx_atp_json_get(ngx_atp_json_get(error, "data"), "elicitations");

    if (ngx_atp_json_integer(error, "code", 0) == NGX_ATP_MCP_URL_REQUIRED
        && ngx_atp_json_at(visits, 0))
    {
        ngx_atp_mcp_call_round(call, visits, NULL);
        return;
    }

    message = *ngx_atp_json_text(error, "message");

    if (ngx_atp_redact_within(&call->redactor, &message, NGX_ATP_MCP_MAX_ERROR)
        == NGX_ERROR)
    {
        message.len = 0;
    }

    ngx_atp_run_fail(call->run, "The call failed with error %L: %V",
                     ngx_atp_json_integer(error, "code", 0), &message);

    ngx_atp_mcp_call_cleanup(call);
}


static void
ngx_atp_mcp_call_round(ngx_atp_mcp_call_t *call, ngx_atp_json_t *requests,
    ngx_atp_json_t *state)
{
    if (++call->dialog.round > NGX_ATP_MCP_MAX_ROUNDS) {
        ngx_atp_mcp_call_fail(call, "The tool kept asking for more input, and "
                                    "was given up.");

    } else if (ngx_atp_mcp_dialog_begin(&call->dialog, requests, state)
               != NGX_OK)
    {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_cannot_ask);

    } else {
        ngx_atp_mcp_call_go_on(call, NULL);
    }
}


/* a pool's 401 is about the operator's key, which no user can mend */

static ngx_int_t
ngx_atp_mcp_call_ask_again(ngx_atp_mcp_call_t *call)
{
    ngx_atp_question_t  question;

    if (call->run->link->source->oauth) {
        return ngx_atp_mcp_call_sign_in(call);
    }

    if (call->run->link->source->package_pool
        || call->last_round
        || ++call->dialog.round > NGX_ATP_MCP_MAX_ROUNDS)
    {
        return NGX_DECLINED;
    }

    /* a parallel call was refused first, and its form has been answered */

    if (call->sent_values != call->values) {
        ngx_atp_mcp_call_go_on(call, NULL);
        return NGX_OK;
    }

    if (ngx_atp_mcp_settings_form_again(call->run->pool, call->run->tool,
                                        &question)
        != NGX_OK)
    {
        return NGX_DECLINED;
    }

    ngx_atp_mcp_call_ask(call, &question);

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_call_sign_in(ngx_atp_mcp_call_t *call)
{
    ngx_atp_question_t  question;

    if (call->last_round
        || ++call->dialog.sign_ins > NGX_ATP_MAX_SIGN_INS
        || ngx_atp_sign_in_question(call->run->pool, call->run->link, &question)
           != NGX_OK)
    {
        return NGX_DECLINED;
    }

    ngx_atp_mcp_call_ask(call, &question);

    return NGX_OK;
}


static void
ngx_atp_mcp_call_relisted(ngx_atp_mcp_listing_t *listing)
{
    ngx_atp_run_t          *run;
    ngx_atp_tool_t         *tool;
    ngx_atp_mcp_call_t     *call;
    ngx_atp_mcp_catalog_t  *catalog;

    call = listing->data;
    run = call->run;
    tool = NULL;

    catalog = listing->listed
              ? ngx_atp_mcp_catalog_create(&listing->list, NULL, run->log)
              : NULL;

    if (catalog && ngx_atp_mcp_catalog_hold(catalog, run->pool) == NGX_OK) {
        tool = ngx_atp_mcp_catalog_find(catalog, &run->tool->title);
    }

    ngx_atp_mcp_catalog_release(catalog);

    if (tool == NULL) {
        ngx_atp_mcp_call_fail(call, ngx_atp_mcp_failures[NGX_ATP_MCP_MISMATCH]);
        return;
    }

    call->schema = tool->data;

    ngx_atp_mcp_call_go_on(call, NULL);
}


static void
ngx_atp_mcp_call_timeout(ngx_event_t *ev)
{
    ngx_msec_t           owed;
    ngx_atp_run_t       *run;
    ngx_atp_mcp_call_t  *call;

    call = ev->data;
    run = call->run;

    owed = ngx_atp_mcp_request_extension(&call->request, call->time_left);

    if (owed) {
        ngx_add_timer(ev, owed);
        return;
    }

    ngx_log_error(NGX_LOG_WARN, run->log, 0,
                  "atp: call of \"%V\" at \"%V\" has timed out after %M ms; "
                  "the model is told, and the turn goes on",
                  &run->tool->function.name, &run->link->source->name,
                  run->link->source->timeout);

    ngx_atp_mcp_call_fail(call, ngx_atp_mcp_request_cancel(&call->request)
                          ? ngx_atp_mcp_timed_out
                          : ngx_atp_mcp_failures[NGX_ATP_MCP_UNREACHABLE]);
}


static void
ngx_atp_mcp_call_cancel(ngx_atp_run_t *run)
{
    ngx_atp_mcp_call_t  *call = run->data;

    if (call) {
        ngx_atp_mcp_call_respond(call, NULL);
        (void) ngx_atp_mcp_request_cancel(&call->request);
    }
}


static ngx_flag_t
ngx_atp_mcp_call_wind_down(ngx_atp_run_t *run)
{
    ngx_atp_mcp_call_t  *call = run->data;

    call->last_round = 1;

    return ngx_atp_mcp_request_wind_down(&call->request);
}


/* a server with sessions needs a second one, for the listener */

static ngx_uint_t
ngx_atp_mcp_call_connections(ngx_atp_link_t *link)
{
    ngx_atp_mcp_session_t  *session;

    session = &((ngx_atp_source_use_t *) link->data)->client.session;

    return session->version.len && session->id.len == 0 ? 1 : 2;
}


static ngx_flag_t
ngx_atp_mcp_call_waiting(ngx_atp_run_t *run)
{
    ngx_atp_mcp_call_t  *call = run->data;

    return call && ngx_atp_mcp_request_waiting(&call->request);
}


static void
ngx_atp_mcp_call_fail(ngx_atp_mcp_call_t *call, const char *why)
{
    call->run->outcome_unknown = why == ngx_atp_mcp_failures[NGX_ATP_MCP_LOST]
                                 || why == ngx_atp_mcp_timed_out;

    ngx_atp_mcp_call_cleanup(call);
    ngx_atp_run_fail(call->run, "%s", why);
}
