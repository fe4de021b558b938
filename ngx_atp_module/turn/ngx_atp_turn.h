
/*
 * A turn in the memory of the worker that holds its lease.
 *
 * What a turn has done is changed only by applying records of its journal,
 * whether they were just written or are read back by another worker.  After
 * any change, ngx_atp_turn_advance() looks at that state and starts what is
 * missing.  So a start, a takeover and a wake-up are one path.  The "state"
 * of a turn, an agent and a call holds what the journal decides, and only
 * ngx_atp_state.c writes it.  Their other members either never change or
 * are lost with this worker.
 *
 * Callbacks only write records and events and ask for an advance, which runs
 * from the event loop.  All that one pass writes is committed together.  If
 * memory runs out the turn is marked "broken", nothing more is committed, and
 * it is left for a takeover.
 */


#ifndef _NGX_ATP_TURN_H_INCLUDED_
#define _NGX_ATP_TURN_H_INCLUDED_


#include "codec/time/ngx_atp_time.h"
#include "store/log/ngx_atp_entry.h"
#include "store/chat/ngx_atp_turns.h"
#include "store/ngx_atp_standing.h"
#include "team/ngx_atp_main_conf.h"
#include "tool/ngx_atp_tool.h"
#include "turn/ngx_atp_failure.h"
#include "turn/ngx_atp_terms.h"


typedef struct ngx_atp_turn_s   ngx_atp_turn_t;
typedef struct ngx_atp_agent_s  ngx_atp_agent_t;
typedef struct ngx_atp_call_s   ngx_atp_call_t;
typedef struct ngx_atp_query_s  ngx_atp_query_t;
typedef struct ngx_atp_trace_s  ngx_atp_trace_t;

typedef struct ngx_atp_memo_s       ngx_atp_memo_t;
typedef struct ngx_atp_memory_s     ngx_atp_memory_t;
typedef struct ngx_atp_repair_s     ngx_atp_repair_t;
typedef struct ngx_atp_artifacts_s  ngx_atp_artifacts_t;
typedef struct ngx_atp_turn_room_s  ngx_atp_turn_room_t;

typedef struct ngx_atp_shown_reader_s  ngx_atp_shown_reader_t;


typedef struct {
    int64_t                input_tokens;
    int64_t                output_tokens;
    int64_t                cost;          /* billionths of a dollar */
    int64_t                requests;
    int64_t                unpriced;      /* requests of unknown cost */
    int64_t                tool_calls;
} ngx_atp_usage_t;


typedef struct {
    ngx_str_t              model;
    ngx_atp_usage_t        usage;
} ngx_atp_model_usage_t;


typedef struct {
    int64_t                announced;     /* when; or 0 */
    int64_t                started;       /* when it was announced or asked */
    int64_t                answered;      /* when its latest question was */

    ngx_atp_json_t        *question;      /* while one is open */
    ngx_atp_json_t        *tool_state;    /* given back with the answer */
    ngx_atp_json_t        *answer;
    ngx_atp_agent_t       *child;         /* whose answer it waits for */
    ngx_atp_json_t        *result;

    unsigned               approved:1;
    unsigned               refused:1;
    unsigned               sent:1;
    unsigned               requested:1;   /* the client was asked to run it */
    unsigned               escalated:1;   /* the parent has yet to decide */
} ngx_atp_call_state_t;


struct ngx_atp_call_s {
    ngx_atp_agent_t       *agent;
    ngx_uint_t             position;      /* in its step */
    ngx_uint_t             number;        /* in the turn */
    ngx_atp_id_t           id;
    ngx_atp_json_t        *request;       /* as in the model's message */
    ngx_atp_json_t        *target;        /* title, source, kind, fault */

    ngx_atp_call_state_t   state;

    unsigned               repeated:1;
    unsigned               run_over:1;
    unsigned               answer_unseen:1;
    unsigned               permitted:1;
    unsigned               permit_old:1;  /* it may have lapsed */
    unsigned               loading:1;     /* the files of "next_run" */
    unsigned               outcome_unknown:1;
    unsigned               stopped:1;

    /* the commit that records it as sent; 0 if another worker sent it */
    ngx_uint_t             commit;
    ngx_uint_t             check;         /* for a suspension, begun with it */

    ngx_atp_run_t         *run;
    ngx_atp_run_t         *next_run;      /* made early, to hold its files */
    ngx_atp_artifacts_t   *artifacts;     /* once the tool has finished */
    ngx_uint_t             progress_events;
    ngx_atp_ticket_t      *connection;    /* once it has needed one */
    ngx_atp_op_t          *permit;
    int64_t                not_before;    /* for asking Redis again */
};


typedef struct {
    int64_t                started;       /* when; or 0 */

    ngx_array_t            context;       /* of ngx_atp_json_t * */
    ngx_array_t            notes;         /* messages for its next step */

    ngx_atp_buf_t          text;          /* of its steps, less retractions */
    size_t                 text_size;     /* once it is escaped for JSON */
    ngx_str_t             *last_text;     /* of the latest step that had any */
    ngx_str_t              shown;         /* see ngx_atp_shown.h */

    /* why the agent has stopped, or NULL; a note makes it go on */
    ngx_str_t             *finish;

    ngx_atp_call_t        *calls;         /* of the latest step */
    ngx_uint_t             step_calls;    /* how many there are */
    ngx_uint_t             ncalls;        /* as many, but 0 once all are done */
    ngx_uint_t             nresults;

    ngx_str_t             *model;         /* last asked for a step, or NULL */
    ngx_uint_t             steps;
    ngx_uint_t             attempts;      /* at the current step */
    ngx_uint_t             corrections;
    ngx_uint_t             working_children;
    ngx_atp_usage_t        usage;
    ngx_atp_json_t        *failure;

    unsigned               unfinished:1;  /* may have shown a partial answer */
    unsigned               shown_unknown:1;
    unsigned               acted:1;       /* its provider's own tool has run */
    unsigned               rewritten:1;   /* old messages have changed */
    unsigned               done:1;
} ngx_atp_agent_state_t;


struct ngx_atp_agent_s {
    ngx_atp_turn_t        *turn;
    ngx_uint_t             number;
    ngx_atp_agent_terms_t *terms;
    ngx_str_t              label;         /* its field in the log's entries */
    ngx_atp_agent_t       *parent;
    ngx_str_t             *title;         /* of its task */
    ngx_uint_t             task_call;     /* the number of that call */
    unsigned               background:1;

    ngx_atp_agent_state_t  state;

    unsigned               broke_off:1;   /* an answer of the current step */
    unsigned               overflowed:1;  /* it must compact before a step */
    unsigned               overfull:1;    /* its context is past the window */
    unsigned               summary_failed:1;
    unsigned               builtins_only:1;

    ngx_uint_t             overflows;     /* in the current step */
    int64_t                assumed_window;
    ngx_atp_repair_t      *repair;        /* while its step is being refused */
    ngx_array_t           *omitted;       /* ids that an event has named */
    ngx_atp_query_t       *query;
    ngx_array_t           *tools;         /* of ngx_atp_tool_t */
    ngx_uint_t             tools_version;
    int64_t                listing_since; /* while it waits for them; or 0 */

    ngx_atp_shown_reader_t  *shown_reader;
};


typedef enum {
    NGX_ATP_SLOT_UNKNOWN = 0,
    NGX_ATP_SLOT_QUEUED,
    NGX_ATP_SLOT_HELD
} ngx_atp_slot_e;


/* why the turn gives up its lease, if it does */

typedef enum {
    NGX_ATP_STAYING = 0,
    NGX_ATP_PARKING,
    NGX_ATP_HANDING_OVER,
    NGX_ATP_ENDING
} ngx_atp_leaving_e;


typedef struct {
    ngx_array_t            agents;        /* of pointers, by number */
    ngx_array_t            attempts;      /* records of those still open */
    ngx_array_t            models;        /* of ngx_atp_model_usage_t */
    ngx_array_t            abandoned;     /* names of models fallen back from */
    ngx_uint_t             nattempts;
    ngx_uint_t             ncalls;
    ngx_uint_t             nquestions;
    ngx_uint_t             open_questions;
    int64_t                waiting_since; /* for an answer to any of them */
    int64_t                waiting_time;  /* in the waits that have ended */
    ngx_uint_t             cancels;
    int64_t                inbox_read;    /* entries */
    size_t                 journal_size;
    ngx_atp_usage_t        usage;
} ngx_atp_turn_state_t;


struct ngx_atp_turn_s {
    ngx_str_node_t         node;          /* by chat */
    ngx_pool_t            *pool;
    ngx_log_t              log;

    ngx_atp_id_t           id;
    ngx_atp_id_t           user;
    ngx_atp_caller_t       caller;
    ngx_atp_trace_t       *trace;         /* NULL if it is not traced */
    ngx_atp_terms_t        terms;
    ngx_atp_json_t        *record;
    ngx_atp_json_t        *chat_usage;    /* before this turn */
    ngx_uint_t             history;       /* messages that Redis has */
    size_t                 history_size;
    ngx_atp_agent_t       *root;

    ngx_atp_turn_state_t   state;

    ngx_atp_turn_room_t   *room;          /* in the worker's account */

    ngx_atp_lease_t        lease;
    ngx_msec_t             renewed;       /* when the last renewal was sent */
    ngx_msec_t             renewing;      /* when the one in flight was */
    ngx_atp_op_t          *renewal;
    ngx_event_t            heartbeat;

    ngx_atp_batch_t        pending;       /* for the next commit */
    ngx_atp_batch_t        flying;        /* sent, and not yet acknowledged */
    ngx_uint_t             committed;     /* commits since the claim */
    int64_t                flying_read;   /* "inbox_read" as of that batch */
    ngx_atp_op_t          *commit;
    ngx_atp_footprint_t    footprint;     /* of the reply to a delta */
    ngx_event_t            wake;          /* runs the advance and the commit */
    ngx_atp_leaving_e      leaving;

    ngx_event_t            alarm;
    int64_t                due;
    ngx_msec_t             running_time;
    ngx_msec_t             working_since;

    ngx_atp_standing_t    *standing;
    ngx_uint_t             awaited_check; /* no work starts before its answer */
    ngx_uint_t             heeded_check;  /* the latest to cause an advance */

    ngx_atp_slot_e         slot;
    ngx_atp_op_t          *slot_op;

    ngx_queue_t            queries;
    ngx_uint_t             last_attempt;  /* perhaps not recorded yet */
    ngx_atp_query_t       *title_query;
    ngx_queue_t           *contents;      /* of files; or NULL */
    ngx_atp_memory_t      *memory;        /* once an agent has needed it */
    ngx_atp_memo_t        *memo;          /* or NULL */

    ngx_queue_t            links;
    ngx_uint_t             tools_version;

    unsigned               claimed:1;     /* Redis has granted the lease */
    unsigned               titled:1;
    unsigned               unreadable:1;  /* its journal is of no use here */
    unsigned               changed:1;
    unsigned               broken:1;
    unsigned               dropped:1;
    unsigned               claim_again:1;
    unsigned               inbox_stale:1;

    /* what the latest advance found */
    unsigned               staying:1;     /* something is under way here */
    unsigned               working:1;     /* and it counts as running time */
    unsigned               deferred:1;    /* work is left for the next claim */
};


#define ngx_atp_turn_agent(turn, n)                                           \
    (((ngx_atp_agent_t **) (turn)->state.agents.elts)[n])

/* the name of the model that an agent asked last, which may be a fallback */
#define ngx_atp_agent_last_model(agent)                                       \
    ((agent)->state.model ? (agent)->state.model : &(agent)->terms->model)

#define ngx_atp_turn_stopping(turn)                                           \
    ((turn)->state.cancels || (turn)->root->state.failure)


/* fills the turn from a claim's reply, and starts it */
ngx_int_t ngx_atp_turn_resume(ngx_atp_turn_t *turn, ngx_atp_op_t *claim);

void ngx_atp_turn_advance(ngx_atp_turn_t *turn);

/* asks for an advance */
void ngx_atp_turn_changed(ngx_atp_turn_t *turn);
void ngx_atp_turn_break(ngx_atp_turn_t *turn);

/*
 * Within an advance.  Work may start only if the turn has its lease and a
 * slot, still fits in the worker's memory, and the worker is not leaving.
 * Whatever is under way in this worker calls "stay", which keeps the turn
 * here, or "work", which also counts running time.  Whatever waits for a time
 * calls "due".
 */
ngx_flag_t ngx_atp_turn_may_work(ngx_atp_turn_t *turn);
void ngx_atp_turn_stay(ngx_atp_turn_t *turn);
void ngx_atp_turn_work(ngx_atp_turn_t *turn);
void ngx_atp_turn_due(ngx_atp_turn_t *turn, int64_t time);

/* aborts the requests to models, and with "tools" those to tools as well */
void ngx_atp_turn_interrupt(ngx_atp_turn_t *turn, ngx_flag_t tools);

void ngx_atp_turn_hand_over(ngx_atp_turn_t *turn);

/* writes the closing events and the history, if the inbox has nothing new */
void ngx_atp_turn_end(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_TURN_H_INCLUDED_ */
