
/*
 * The one interface behind which every kind of tool sits.
 *
 * A tool does the work of one call, as a "run".  The turn does the rest: it
 * asks for approval, takes a connection and a place under "max_calls",
 * journals the call before it starts, emits the events, cuts the result to
 * size, saves the files, and decides what a cancel or a takeover means.
 *
 * The turn owns a run and its pool, and destroys the pool once the run has
 * ended, always from the event loop and never from within a host function.
 * A tool ends whatever it has in flight in a pool cleanup.
 */


#ifndef _NGX_ATP_TOOL_H_INCLUDED_
#define _NGX_ATP_TOOL_H_INCLUDED_


#include "codec/ngx_atp_id.h"
#include "model/ngx_atp_model.h"
#include "net/ngx_atp_account.h"
#include "tool/ngx_atp_source.h"


/* no more of a result's text than this is kept, so a tool need read no more */
#define NGX_ATP_MAX_RESULT  (128 * 1024)

/* in "_meta": a package's mark that it takes files, and a call's files */
#define NGX_ATP_FILES_KEY   "ngx-atp/files"


typedef struct ngx_atp_run_s   ngx_atp_run_t;
typedef struct ngx_atp_link_s  ngx_atp_link_t;


typedef struct {
    const char                  *kind;       /* "server", "code" and so on */

    /* ends, at once or later, in the host's "finish" or "ask" */
    void                       (*start)(ngx_atp_run_t *run);

    /* "answer" now holds the reply to a question that was asked as "held" */
    void                       (*answered)(ngx_atp_run_t *run);

    /* tells the other side, just before the pool is destroyed; or NULL */
    void                       (*cancel)(ngx_atp_run_t *run);

    /*
     * The run is to send nothing more.  Returns whether it has sent something
     * that is worth waiting for; NULL stands for "always".
     */
    ngx_flag_t                 (*wind_down)(ngx_atp_run_t *run);

    /* how many connections a run may need at once; NULL stands for none */
    ngx_uint_t                 (*connections)(ngx_atp_link_t *link);

    /* whether the run waits for a socket or for memory; or NULL */
    ngx_flag_t                 (*waiting)(ngx_atp_run_t *run);
} ngx_atp_tool_class_t;


typedef struct {

    /*
     * The name is legal for every provider and distinct within its source.
     * Where two sources clash, the turn renames its copy of the later tool.
     */
    ngx_atp_function_t           function;

    const ngx_atp_tool_class_t  *class;
    ngx_str_t                    title;      /* its own name, as in events */
    ngx_atp_source_t            *source;     /* or NULL */
    void                        *data;       /* the class's own */

    unsigned                     idempotent:1;
    unsigned                     approve:1;
    unsigned                     takes_files:1;

    /* not offered any more, but a call that has waited may still name it */
    unsigned                     hidden:1;
} ngx_atp_tool_t;


/* one chat's use of one source, while this worker holds the turn */

struct ngx_atp_link_s {
    ngx_pool_t                  *pool;       /* outlives the runs' */
    ngx_log_t                   *log;
    ngx_atp_source_t            *source;
    ngx_atp_caller_t            *caller;
    ngx_str_t                   *user_id;

    /* the user's settings, an object of strings; NULL if there are none */
    ngx_atp_json_t              *values;

    /* whether the user's OAuth connection is used; see ngx_atp_link_token.h */
    ngx_flag_t                   connects;
    int64_t                      connected;  /* when; or 0 */
    ngx_str_t                    token;
    ngx_atp_json_t              *tokens;     /* all that it has had; or NULL */
    ngx_atp_challenge_t         *challenge;  /* or NULL */

    /* opaque; the source calls "on_session" after changing it */
    ngx_str_t                    session;
    void                       (*on_session)(ngx_atp_link_t *link);

    /* of ngx_atp_tool_t; it and every earlier list last as long as the pool */
    ngx_array_t                 *tools;
    ngx_str_t                    instructions;  /* that came with it */
    void                       (*on_listed)(ngx_atp_link_t *link);

    /* a wait for a connection has begun or ended; or NULL */
    void                       (*on_wait)(ngx_atp_link_t *link);
    ngx_msec_t                   waited;     /* in all that have ended */

    void                        *owner;
    void                        *data;       /* the source's own */
};


typedef struct {
    ngx_str_t                    name;
    ngx_str_t                    media_type;
    ngx_str_t                    content;
} ngx_atp_made_file_t;


typedef struct {
    ngx_str_t                    text;       /* UTF-8 */
    ngx_flag_t                   error;
    ngx_flag_t                   cut;        /* there was more */

    /* of ngx_atp_made_file_t, in the run's pool; or NULL */
    ngx_array_t                 *files;
} ngx_atp_result_t;


typedef enum {
    NGX_ATP_ASK_APPROVAL = 0,
    NGX_ATP_ASK_OUTPUT,                      /* of a client tool */
    NGX_ATP_ASK_SETTINGS,
    NGX_ATP_ASK_SIGN_IN,
    NGX_ATP_ASK_FORM,
    NGX_ATP_ASK_URL
} ngx_atp_question_e;


/*
 * Unless a question is "held", asking ends the run: nothing is in flight,
 * and the turn may leave this worker.  The answer starts a new run, with
 * "state" and "answer" set.  An answer is
 *
 *     {"action":"accept"|"decline"|"expire", "values":{...}}
 *
 * where only a form has values, already checked against its schema.  Settings
 * are stored instead: the link has the new values, and has been listed again,
 * as it has after a sign-in.
 */

typedef struct {
    ngx_atp_question_e           kind;
    ngx_str_t                    message;
    ngx_str_t                    schema;     /* JSON; or empty */
    ngx_str_t                    url;        /* to be visited; or empty */
    ngx_str_t                    state;      /* JSON with no secret, or empty */
    ngx_msec_t                   timeout;    /* 0: atp_wait_time */
    ngx_flag_t                   held;
    const ngx_atp_challenge_t   *challenge;  /* for a sign-in */
} ngx_atp_question_t;


/* these copy what they are given, and may be called from inside libcurl */

typedef struct {
    void                       (*progress)(ngx_atp_run_t *run,
                                           ngx_str_t *text);
    void                       (*ask)(ngx_atp_run_t *run,
                                      ngx_atp_question_t *question);
    void                       (*finish)(ngx_atp_run_t *run,
                                         ngx_atp_result_t *result);
} ngx_atp_host_t;


struct ngx_atp_run_s {
    ngx_pool_t                  *pool;
    ngx_log_t                   *log;
    const ngx_atp_host_t        *host;
    void                        *owner;

    ngx_atp_tool_t              *tool;
    ngx_atp_link_t              *link;       /* if the tool has a source */
    ngx_atp_ticket_t            *connection; /* if its class needs any */
    ngx_atp_id_t                 id;         /* the call's, in each run */
    ngx_str_t                    traceparent;   /* empty: the caller's */
    ngx_atp_json_t              *args;       /* an object */

    /* whose files it may be given; "workspace" is empty if not that one's */
    ngx_atp_id_t                 user;
    ngx_atp_id_t                 chat;
    ngx_atp_id_t                 workspace;

    /* the turn loads them before the start: see ngx_atp_package_files.h */
    ngx_str_t                    files;
    const char                  *files_fault;

    ngx_atp_json_t              *state;
    ngx_atp_json_t              *answer;
    ngx_flag_t                   repeated;   /* an earlier run was cut off */

    /* the tool sets it before it fails, if the call may have taken effect */
    ngx_flag_t                   outcome_unknown;

    /* the class sets it if it fails only because it was to wind down */
    ngx_flag_t                   stopped;

    void                        *data;       /* the class's own */
};


/* finish a run with a text that is formatted as by ngx_atp_json_write() */
void ngx_atp_run_succeed(ngx_atp_run_t *run, const char *fmt, ...);
void ngx_atp_run_fail(ngx_atp_run_t *run, const char *fmt, ...);


/* "sources" is of ngx_atp_source_t *; their checks start at once */
ngx_int_t ngx_atp_source_init_worker(ngx_cycle_t *cycle, ngx_array_t *sources);
void ngx_atp_source_drain(void);
void ngx_atp_source_exit_worker(ngx_cycle_t *cycle);

/*
 * Sets "tools": to an empty list for a source that is down.  After NGX_AGAIN,
 * "on_listed" fires once, from the event loop.  It is called again whenever
 * "values" change.
 */
ngx_int_t ngx_atp_source_list(ngx_atp_link_t *link);

/* whether this worker has no connection for that list yet */
ngx_flag_t ngx_atp_source_list_waiting(ngx_atp_link_t *link);


#endif /* _NGX_ATP_TOOL_H_INCLUDED_ */
