
#include "turn/ngx_atp_journal.h"
#include "turn/ngx_atp_state.h"


static ngx_atp_buf_t *ngx_atp_write_begin(ngx_atp_turn_t *turn,
    ngx_atp_write_e kind);


static ngx_atp_buf_t *
ngx_atp_write_begin(ngx_atp_turn_t *turn, ngx_atp_write_e kind)
{
    ngx_post_event(&turn->wake, &ngx_posted_events);

    return ngx_atp_batch_add(&turn->pending, kind);
}


ngx_atp_buf_t *
ngx_atp_write(ngx_atp_turn_t *turn, ngx_atp_write_e kind, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *buf;

    buf = ngx_atp_write_begin(turn, kind);

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    return buf;
}


ngx_atp_buf_t *
ngx_atp_emit(ngx_atp_agent_t *agent, const char *type, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *buf;

    buf = ngx_atp_write_begin(agent->turn, NGX_ATP_WRITE_EVENT);

    ngx_atp_entry_begin(buf, &agent->turn->id, &agent->label, type);

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    return buf;
}


ngx_atp_buf_t *
ngx_atp_emit_turn(ngx_atp_turn_t *turn, const char *type, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *buf;

    buf = ngx_atp_write_begin(turn, NGX_ATP_WRITE_EVENT);

    ngx_atp_entry_begin(buf, &turn->id, NULL, type);

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    return buf;
}


void
ngx_atp_record(ngx_atp_agent_t *agent, const char *kind, const char *fmt, ...)
{
    va_list         args;
    ngx_atp_buf_t  *buf;

    buf = ngx_atp_record_begin(agent, kind);

    va_start(args, fmt);
    ngx_atp_json_vwrite(buf, fmt, args);
    va_end(args);

    ngx_atp_record_end(agent->turn);
}


ngx_atp_buf_t *
ngx_atp_record_begin(ngx_atp_agent_t *agent, const char *kind)
{
    ngx_log_debug3(NGX_LOG_DEBUG_HTTP, &agent->turn->log, 0,
                   "atp record: %V agent %ui: %s", &agent->turn->node.str,
                   agent->number, kind);

    return ngx_atp_write(agent->turn, NGX_ATP_WRITE_RECORD,
                         "{'kind':'%s','agent':%i", kind, agent->number);
}


void
ngx_atp_record_end(ngx_atp_turn_t *turn)
{
    ngx_str_t         text;
    ngx_atp_batch_t  *batch;

    batch = &turn->pending;

    ngx_atp_json_write(&batch->bytes, "}");

    if (turn->broken || ngx_atp_batch_failed(batch)) {
        ngx_atp_turn_break(turn);
        return;
    }

    text = ngx_atp_batch_last(batch);

    if (ngx_atp_state_apply(turn, &text) != NGX_OK) {
        ngx_atp_turn_break(turn);
        return;
    }

    ngx_atp_turn_changed(turn);
}
