
/*
 * Going on from a response in a new chat, so that the old one can go on too.
 * It is a fork that takes the history and the files, but shows no old turn.
 */


#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_responses.h"
#include "api/transcript/ngx_atp_chat_start.h"
#include "codec/time/ngx_atp_time.h"
#include "store/chat/ngx_atp_outbox.h"


static void ngx_atp_branch_source_read(ngx_atp_request_t *rq);
static void ngx_atp_branch_begin(ngx_atp_request_t *rq);
static void ngx_atp_branch_begun(ngx_atp_request_t *rq);
static void ngx_atp_branch_next_lender(ngx_atp_request_t *rq);
static void ngx_atp_branch_finish(ngx_atp_request_t *rq);
static void ngx_atp_branch_finished(ngx_atp_request_t *rq);


void
ngx_atp_response_branch(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_responding_t  *responding = rq->data;

    responding->next = next;

    ngx_atp_fork_read_source(ngx_atp_then(rq, ngx_atp_branch_source_read, 0),
                             &rq->user.id, &responding->stored.chat,
                             &responding->stored.turn);
}


static void
ngx_atp_branch_source_read(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t        *fork;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    fork = &responding->fork;
    fork->user = rq->user.id;
    fork->chat = responding->id;

    ngx_str_set(&fork->words, "");

    if (ngx_atp_id_new(&fork->id, "", ngx_atp_now()) != NGX_OK
        || ngx_array_init(&responding->lenders, rq->pool, 1,
                          sizeof(ngx_atp_lender_t))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &fork->history,
                             ngx_atp_op_value(rq->op, NGX_ATP_FORK_HISTORY))
           != NGX_OK
        || ngx_atp_text_copy(rq->pool, &fork->files,
                             ngx_atp_op_value(rq->op, NGX_ATP_FORK_FILES))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    rq->chat_id = fork->chat;

    ngx_atp_chat_start(rq, &responding->team_name,
                       responding->request.store ? NGX_ATP_CHAT_LISTED
                                                 : NGX_ATP_CHAT_TEMPORARY,
                       ngx_atp_branch_begin);
}


static void
ngx_atp_branch_begin(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    ngx_atp_fork_begin(ngx_atp_then(rq, ngx_atp_branch_begun,
                                    ngx_atp_expect(CONFLICT)),
                       &responding->fork);
}


static void
ngx_atp_branch_begun(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    /* the request that this one repeats has made the fork */

    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        responding->next(rq);
        return;
    }

    if (ngx_atp_fork_read_lenders(rq->op, &responding->lenders) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_branch_next_lender(rq);
}


static void
ngx_atp_branch_next_lender(ngx_atp_request_t *rq)
{
    ngx_atp_fork_t        *fork;
    ngx_atp_lender_t      *lender;
    ngx_atp_responding_t  *responding;

    responding = rq->data;
    fork = &responding->fork;

    if (responding->lenders.nelts == 0) {
        ngx_atp_hold_storage(rq, &fork->chat,
                             fork->history.len + fork->files.len,
                             ngx_atp_branch_finish);
        return;
    }

    responding->lenders.nelts--;
    lender = (ngx_atp_lender_t *) responding->lenders.elts
             + responding->lenders.nelts;

    ngx_atp_fork_tell_lender(ngx_atp_then(rq, ngx_atp_branch_next_lender, 0),
                             &lender->chat, &fork->chat, lender->time);
}


static void
ngx_atp_branch_finish(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    ngx_atp_fork_finish(ngx_atp_then(rq, ngx_atp_branch_finished, 0),
                        &responding->fork);
}


static void
ngx_atp_branch_finished(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    ngx_atp_outbox_report(&responding->fork.chat);

    responding->next(rq);
}
