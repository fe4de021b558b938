
#include "turn/ngx_atp_telemetry.h"
#include "turn/ngx_atp_state.h"
#include "turn/ngx_atp_trace.h"


#define NGX_ATP_MAX_LOG_LINE  (64 * 1024)

/* seconds between complaints about a turn log that cannot be written */
#define NGX_ATP_LOG_COMPLAINT_PAUSE  60


static void ngx_atp_telemetry_write_line(ngx_atp_buf_t *line,
    ngx_atp_turn_t *turn, const char *outcome);
static void ngx_atp_telemetry_log(ngx_atp_turn_t *turn, const char *outcome);


const char *
ngx_atp_telemetry_result(ngx_atp_failure_e failure)
{
    return failure ? ngx_atp_failure_code(failure) : "ok";
}


void
ngx_atp_telemetry_request(ngx_atp_model_conf_t *model,
    ngx_atp_failure_e failure)
{
    ngx_atp_model_stats_t  *stats = model->stats;

    ngx_atp_stats_add(stats->results[failure], 1);

    stats->latest_result = failure;
    stats->latest_time = ngx_time();

    /* a model that objects to what one request holds is in working order */

    if (failure && failure < NGX_ATP_FAILURE_OVERFLOW) {
        ngx_atp_stats_add(stats->faults, 1);

    } else {
        stats->faults = 0;
    }
}


void
ngx_atp_telemetry_usage(ngx_atp_model_conf_t *model,
    const ngx_atp_tokens_t *tokens, int64_t cost)
{
    if (model == NULL) {
        return;
    }

    ngx_atp_stats_add(model->stats->input_tokens,
                      tokens->input - tokens->cached);
    ngx_atp_stats_add(model->stats->cached_tokens, tokens->cached);
    ngx_atp_stats_add(model->stats->output_tokens, tokens->output);
    ngx_atp_stats_add(model->stats->cost, ngx_max(cost, 0));
}


void
ngx_atp_telemetry_call(ngx_atp_call_t *call, ngx_flag_t failed)
{
    ngx_str_t         *name;
    ngx_atp_source_t  *source;

    name = ngx_atp_json_string(call->target, "source");

    if (name) {
        source = ngx_atp_main_conf_find(&ngx_atp_main_conf->sources, name);

        if (source) {
            ngx_atp_stats_tally(source->stats->calls, failed);
        }

    } else if (call->state.requested) {
        ngx_atp_stats_tally(ngx_atp_stats->client_calls, failed);

    } else {
        ngx_atp_stats_tally(ngx_atp_stats->builtin_calls, failed);
    }
}


void
ngx_atp_telemetry_turn(ngx_atp_turn_t *turn)
{
    ngx_atp_stats_outcome_e  outcome;

    outcome = ngx_atp_turn_outcome(turn);

    ngx_atp_stats_add(ngx_atp_stats->turns[outcome], 1);
    ngx_atp_trace_turn(turn);

    if (ngx_atp_main_conf->turn_log) {
        ngx_atp_telemetry_log(turn, ngx_atp_stats_outcomes[outcome]);
    }
}


/* one write to a file opened for appending, so that lines never interleave */

static void
ngx_atp_telemetry_log(ngx_atp_turn_t *turn, const char *outcome)
{
    ssize_t           n;
    ngx_atp_buf_t     line;
    ngx_open_file_t  *file;
    static time_t     complained;

    file = ngx_atp_main_conf->turn_log;

    ngx_atp_buf_init(&line, turn->pool, NGX_ATP_MAX_LOG_LINE);
    ngx_atp_telemetry_write_line(&line, turn, outcome);

    n = line.failed ? 0 : ngx_write_fd(file->fd, line.str.data, line.str.len);

    if (n > 0 && (size_t) n == line.str.len) {
        return;
    }

    if (ngx_time() - complained < NGX_ATP_LOG_COMPLAINT_PAUSE) {
        return;
    }

    complained = ngx_time();

    ngx_log_error(NGX_LOG_CRIT, &turn->log, n == -1 ? ngx_errno : 0,
                  "atp: the turn is missing from \"%V\", which cannot be "
                  "written", &file->name);
}


static void
ngx_atp_telemetry_write_line(ngx_atp_buf_t *line, ngx_atp_turn_t *turn,
    const char *outcome)
{
    int64_t          now, accepted, begun, queued, waiting, duration;
    ngx_atp_json_t  *failure;

    now = ngx_atp_now();
    accepted = ngx_atp_json_integer(turn->record, "started", now);
    begun = turn->root->state.started ? turn->root->state.started : now;
    failure = turn->state.cancels ? NULL : turn->root->state.failure;

    /* the times may come from the clocks of several nodes */

    duration = ngx_max(now - accepted, 0);
    queued = ngx_min(ngx_max(begun - accepted, 0), duration);
    waiting = ngx_min(turn->state.waiting_time, duration - queued);

    ngx_atp_json_write(line, "{'time':%T,'turn_id':%Q,'chat_id':%Q,'user':%Q,"
                       "'project_id':%Q,'team_id':%Q,'model':%Q,'outcome':%q,"
                       "'code':%Q", now, ngx_atp_id_str(&turn->id),
                       &turn->caller.chat_id, &turn->caller.user,
                       ngx_atp_id_str(&turn->user),
                       ngx_atp_id_str(&turn->terms.team),
                       ngx_atp_agent_last_model(turn->root), outcome,
                       ngx_atp_json_string(failure, "code"));

    ngx_atp_json_write(line, ",'queued_ms':%L,'working_ms':%L,'waiting_ms':%L,"
                       "'duration_ms':%L", queued, duration - queued - waiting,
                       waiting, duration);

    ngx_atp_json_write(line, ",'agents':%i,"
                       "'requests':%L,'tool_calls':%L,'input_tokens':%L,"
                       "'output_tokens':%L,'cost_usd':%$,'traceparent':%Q,"
                       "'trace_id':%Q}\n",
                       turn->state.agents.nelts, turn->state.usage.requests,
                       turn->state.usage.tool_calls,
                       turn->state.usage.input_tokens,
                       turn->state.usage.output_tokens,
                       ngx_atp_usage_cost(&turn->state.usage),
                       turn->terms.traceparent.len ? &turn->terms.traceparent
                                                   : NULL,
                       ngx_atp_trace_id(turn));
}
