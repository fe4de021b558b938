
/*
 * The one policy for a step that a model refuses.
 *
 * The provider's words may mean nothing to us, but we know how the request
 * differs from those that the model has taken: in its tools, its files or its
 * length.  Each is tried in turn.  Nothing is remembered or changed for good
 * until a smaller request has been taken.
 *
 * The search lives in the turn's pool.  After a takeover it starts again.
 */


#ifndef _NGX_ATP_REPAIR_H_INCLUDED_
#define _NGX_ATP_REPAIR_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* in one step: refused requests and trials together */
#define NGX_ATP_MAX_REPAIRS  32


/* a request whose only purpose is to be taken or refused */

typedef enum {
    NGX_ATP_TRIAL_NONE = 0,

    /* these have a fixed message, and nothing of the chat */
    NGX_ATP_TRIAL_ALL_TOOLS,
    NGX_ATP_TRIAL_SOME_TOOLS,
    NGX_ATP_TRIAL_PLAIN_TOOL,
    NGX_ATP_TRIAL_NO_TOOLS,
    NGX_ATP_TRIAL_NO_SYSTEM_PROMPT,
    NGX_ATP_TRIAL_ALL_TOOLS_AGAIN,

    /* these have the end of the chat */
    NGX_ATP_TRIAL_LATEST,
    NGX_ATP_TRIAL_UNANSWERED
} ngx_atp_trial_e;


typedef enum {
    NGX_ATP_UNTRIED = 0,
    NGX_ATP_TAKEN,
    NGX_ATP_REFUSED
} ngx_atp_finding_e;


/* a file that the refused request showed, other than one just sent */

typedef struct {
    ngx_str_t              id;
    unsigned               text:1;
    unsigned               taken:1;       /* by this model, before */
    unsigned               left_out:1;
} ngx_atp_suspect_file_t;


struct ngx_atp_repair_s {
    ngx_atp_model_conf_t  *model;
    ngx_uint_t             requests;
    ngx_atp_failure_e      refusal;       /* the latest */
    int64_t                size;          /* of that request, in tokens */
    int64_t                tokens;        /* the same, by the model's count */
    int64_t                longest_taken; /* before the first refusal */

    ngx_atp_trial_e        trial;         /* to be sent next */
    ngx_atp_trial_e        telling;       /* the one that showed the cause */
    ngx_atp_finding_e      tools;
    ngx_atp_finding_e      plain_tool;
    ngx_atp_finding_e      latest;
    ngx_atp_finding_e      unanswered;

    /* of the tools on offer, the range that holds a refused one */
    ngx_uint_t             first_tool;
    ngx_uint_t             ntools;

    ngx_array_t            files;         /* newest first */

    unsigned               persistent:1;  /* this is not the first refusal */
    unsigned               tools_suspect:1;
    unsigned               new_files:1;   /* the user has just sent some */
    unsigned               halved:1;      /* the files */
    unsigned               files_blamed:1;
    unsigned               pdfs_suspect:1;
    unsigned               pdfs_as_text:1;
    unsigned               pdfs_blamed:1; /* that was the latest repair */
    unsigned               compacting:1;
    unsigned               faulted:1;     /* the step got no plain refusal */
    unsigned               server_works:1;  /* so its faults are refusals */
};


/*
 * After a step has failed.  NGX_OK: it is to be started again.  NGX_DECLINED:
 * that was no refusal, or nothing is left to try.
 */
ngx_int_t ngx_atp_repair_refused(ngx_atp_query_t *query);

/* turns the agent's query into the trial that is due, if any, and starts it */
ngx_int_t ngx_atp_repair_start_trial(ngx_atp_agent_t *agent);

/*
 * After a request for a summary was refused: whether its length may have been
 * the cause, and there is still a request to spare.
 */
ngx_flag_t ngx_atp_repair_shorten_summary(ngx_atp_query_t *query);

/* after a step was taken: learns from it, and ends the search */
void ngx_atp_repair_taken(ngx_atp_query_t *query);


#endif /* _NGX_ATP_REPAIR_H_INCLUDED_ */
