
/*
 * Reading a response back from its chat's log.
 */


#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_responses.h"
#include "store/log/ngx_atp_log.h"
#include "store/ngx_atp_definitions.h"
#include "team/ngx_atp_offer.h"


static void ngx_atp_response_read(ngx_atp_request_t *rq);
static void ngx_atp_response_on_read(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_response_fold_entries(ngx_atp_request_t *rq);
static void ngx_atp_response_team_read(ngx_atp_request_t *rq);


void
ngx_atp_response_load_by_id(ngx_atp_request_t *rq, ngx_str_t id,
    ngx_atp_handler_pt next)
{
    int64_t  start;

    start = ngx_atp_response_id_start(&id);

    if (ngx_atp_response_id_chat(&rq->chat_id, "resp_", &id) != NGX_OK) {
        start = 0;
    }

    ngx_atp_response_load(rq, start, next);
}


void
ngx_atp_response_load(ngx_atp_request_t *rq, int64_t start,
    ngx_atp_handler_pt next)
{
    ngx_atp_responding_t  *responding = rq->data;

    if (start == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    responding->next = next;
    responding->batch = NGX_ATP_USUAL_READ;

    /* the event before it tells the turn, while it has none of its own yet */
    responding->cursor = ngx_max(start - 2, 0);

    responding->stored.pool = rq->pool;
    responding->stored.chat = rq->chat_id;
    responding->stored.start = start;

    if (ngx_atp_response_begin(&responding->stored) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_response_read(rq);
}


static void
ngx_atp_response_read(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    ngx_atp_log_read(ngx_atp_then(rq, ngx_atp_response_on_read,
                                  ngx_atp_expect(AHEAD)),
                     &rq->user.id, &rq->chat_id, responding->cursor, 0,
                     responding->batch);
}


static void
ngx_atp_response_on_read(ngx_atp_request_t *rq)
{
    int64_t                seq;
    ngx_str_t              home;
    ngx_flag_t             running;
    ngx_atp_response_t    *stored;
    ngx_atp_responding_t  *responding;

    responding = rq->data;
    stored = &responding->stored;

    if (rq->op->status != NGX_ATP_STORE_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    if (ngx_atp_check_served(rq, NGX_ATP_LOG_TEAM) != NGX_OK) {
        return;
    }

    if (ngx_atp_response_fold_entries(rq) != NGX_OK
        || ngx_atp_chat_read_team(ngx_atp_op_value(rq->op, NGX_ATP_LOG_TEAM),
                                  &responding->team, &home)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    seq = ngx_atp_op_number(rq->op, NGX_ATP_LOG_SEQ);
    running = ngx_atp_op_number(rq->op, NGX_ATP_LOG_RUNNING) != 0;

    if (stored->end == 0 && responding->cursor < seq) {
        responding->batch = ngx_atp_op_number(rq->op, NGX_ATP_LOG_NEXT_SIZE)
                            + NGX_ATP_USUAL_READ;

        ngx_atp_room_keep_only(rq,
                               stored->output.str.len + stored->text.str.len);
        ngx_atp_room_for_read(rq, responding->batch, ngx_atp_response_read);
        return;
    }

    if (stored->turn.len == 0 || (stored->end == 0 && !running)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    rq->turn_id = stored->turn;
    responding->latest = (stored->end == seq && !running);

    ngx_atp_response_name_team(rq, responding->next);
}


static ngx_int_t
ngx_atp_response_fold_entries(ngx_atp_request_t *rq)
{
    ngx_int_t              rc;
    ngx_str_t              entries;
    ngx_atp_entry_t        entry;
    ngx_atp_response_t    *stored;
    ngx_atp_responding_t  *responding;

    responding = rq->data;
    stored = &responding->stored;
    entries = ngx_atp_log_entries(rq->op);

    while (entries.len && stored->end == 0) {

        if (ngx_atp_entry_next(&entries, &entry) != NGX_OK) {
            return NGX_ERROR;
        }

        responding->cursor++;

        if (responding->cursor <= stored->start) {
            stored->turn.len = ngx_sprintf(stored->turn.data, "cmpl_%*s",
                                           (size_t) NGX_ATP_ULID_LEN,
                                           entry.turn)
                               - stored->turn.data;
        }

        if (responding->cursor >= stored->start) {
            rc = ngx_atp_response_frame(NULL, &rq->chat_id, responding->cursor,
                                        &entry, stored);
            if (rc == NGX_ERROR) {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


void
ngx_atp_response_name_team(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    ngx_atp_agent_conf_t  *lead;
    ngx_atp_responding_t  *responding;

    responding = rq->data;
    responding->next = next;

    lead = ngx_atp_offer_lead(rq->location->leads, &responding->team);

    if (lead) {
        responding->team_name = lead->name;
        next(rq);
        return;
    }

    ngx_atp_definitions_read(ngx_atp_then(rq, ngx_atp_response_team_read, 0),
                             &rq->user.id, NGX_ATP_TEAMS, "id",
                             ngx_atp_id_str(&responding->team));
}


static void
ngx_atp_response_team_read(ngx_atp_request_t *rq)
{
    ngx_atp_json_t        *team;
    ngx_atp_responding_t  *responding;

    responding = rq->data;
    team = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_FOUND, rq->pool);

    responding->team_name = *ngx_atp_json_text(team, "name");
    responding->next(rq);
}


ngx_atp_response_t *
ngx_atp_response_create(ngx_atp_request_t *rq, int64_t start)
{
    ngx_atp_response_t    *response;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    response = ngx_pcalloc(rq->pool, sizeof(ngx_atp_response_t));
    if (response == NULL) {
        return NULL;
    }

    response->pool = rq->pool;
    response->chat = rq->chat_id;
    response->turn = rq->turn_id;
    response->start = start;
    response->team = responding->team_name;
    response->request = responding->request.common.body;
    response->unstored = response->request && !responding->request.store;

    return ngx_atp_response_begin(response) == NGX_OK ? response : NULL;
}
