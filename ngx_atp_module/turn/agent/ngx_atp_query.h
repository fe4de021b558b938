
/*
 * One question to a model, with all its attempts, their budget and their
 * usage.  Steps, summaries, titles and decisions all go through it.
 *
 * The handler fires once, from the event loop, and is expected to destroy
 * the query.  A query that is destroyed earlier is counted by estimate.
 */


#ifndef _NGX_ATP_QUERY_H_INCLUDED_
#define _NGX_ATP_QUERY_H_INCLUDED_


#include "net/ngx_atp_account.h"
#include "turn/agent/ngx_atp_deltas.h"


typedef struct ngx_atp_pdf_texts_s  ngx_atp_pdf_texts_t;

typedef void (*ngx_atp_query_handler_pt)(ngx_atp_query_t *query);


typedef struct {
    ngx_pool_t                *pool;
    ngx_pool_t                *body_pool; /* NULL once the body is sent */
    ngx_atp_dialect_t          dialect;   /* the model's, with a budget's cap */
    ngx_atp_prompt_t           prompt;    /* as it was sent */
    ngx_atp_http_t             http;
    ngx_atp_answer_t           answer;
    ngx_atp_ticket_t           memory;    /* of the answer */
    ngx_atp_deltas_t           deltas;
    ngx_msec_t                 sent;
    ngx_msec_t                 first_output;     /* when it came; or 0 */
    ngx_atp_caller_t           caller;    /* the turn's, under its own span */
    ngx_flag_t                 stopped;   /* by us, before its end */
    ngx_flag_t                 open;      /* it is not counted yet */
} ngx_atp_attempt_t;


struct ngx_atp_query_s {
    ngx_pool_t                *pool;
    ngx_atp_agent_t           *agent;     /* whose usage it is */
    ngx_atp_model_conf_t      *model;
    ngx_atp_prompt_t           prompt;
    ngx_flag_t                 step;      /* the agent's own: it is shown */
    ngx_flag_t                 trial;     /* only to be taken or refused */
    ngx_flag_t                 needs_output;     /* for a trial to be taken */
    ngx_flag_t                 no_system_prompt;
    const ngx_str_t           *advice;    /* follows the messages; or NULL */
    ngx_flag_t                 urged;     /* to go on after an empty answer */

    ngx_atp_query_handler_pt   handler;
    void                      *data;

    /* for the handler; after a failure there may be no attempt */
    ngx_atp_failure_e          failure;
    ngx_atp_attempt_t         *attempt;
    int64_t                    counted;   /* the provider's tokens, or 0 */

    int64_t                    estimate;
    int64_t                    cap;       /* that a budget sets, or 0 */
    ngx_atp_model_conf_t      *uncapped_model;   /* it refused that cap */
    ngx_uint_t                 number;    /* of the attempt in the turn */
    ngx_uint_t                 requests;  /* to the current model */
    int64_t                    waiting_since;    /* for the next attempt */
    ngx_flag_t                 retrying;  /* that is not the first */
    ngx_atp_failure_e          earlier;   /* of the models before it */
    ngx_array_t                failed_peers;
    struct ngx_atp_loader_s   *loader;    /* of the prompt's files */
    ngx_atp_pdf_texts_t       *pdf_texts; /* NULL if it needs none */
    ngx_atp_ticket_t           connection;
    ngx_atp_ticket_t           memory;    /* of the attempt's body */
    ngx_atp_op_t              *op;
    ngx_event_t                timer;
    ngx_queue_t                queue;
};


/* whether it waits for room in the worker's account, or for a socket */
#define ngx_atp_query_waiting(query)                                          \
    ((query)->connection.wanted || (query)->memory.wanted                     \
     || ((query)->attempt && ngx_atp_http_waiting(&(query)->attempt->http)))


/* the model of that name, or the one that the turn has fallen back to */
ngx_atp_model_conf_t *ngx_atp_query_model(ngx_atp_agent_t *agent,
    const ngx_str_t *name);

/* these two break the turn if they fail */

ngx_atp_query_t *ngx_atp_query_create(ngx_atp_agent_t *agent,
    ngx_atp_model_conf_t *model, ngx_atp_query_handler_pt handler, void *data);

/* sets a prompt of one message; "fmt" makes the inside of a JSON string */
void ngx_atp_query_compose(ngx_atp_query_t *query, const ngx_str_t *system,
    const char *fmt, ...);

void ngx_atp_query_start(ngx_atp_query_t *query);

/* takes a pointer to NULL too, and sets it to NULL */
void ngx_atp_query_destroy(ngx_atp_query_t **owned);

void ngx_atp_query_renew_holds(ngx_atp_turn_t *turn);


#endif /* _NGX_ATP_QUERY_H_INCLUDED_ */
