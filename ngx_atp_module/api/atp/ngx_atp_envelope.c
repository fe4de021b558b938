
#include "api/atp/ngx_atp_envelope.h"
#include "codec/time/ngx_atp_time.h"


void
ngx_atp_envelope_agent(ngx_atp_buf_t *out, const ngx_atp_entry_t *entry)
{
    ngx_atp_id_t  id;

    if (entry->agent == NGX_ERROR) {
        ngx_atp_json_write(out, "null");
        return;
    }

    ngx_atp_id_numbered(&id, "ag_", entry->turn, entry->agent);

    ngx_atp_json_write(out, "{'instance_id':'%V','name':'%V',",
                       ngx_atp_id_str(&id), &entry->name);

    if (entry->parent == NGX_ERROR) {
        ngx_atp_json_write(out, "'role':'orchestrator','parent_id':null}");
        return;
    }

    ngx_atp_id_numbered(&id, "ag_", entry->turn, entry->parent);

    ngx_atp_json_write(out, "'role':'member','parent_id':'%V'}",
                       ngx_atp_id_str(&id));
}


void
ngx_atp_envelope_event(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    int64_t seq, const ngx_atp_entry_t *entry)
{
    ngx_str_t     turn;
    ngx_atp_id_t  id;

    turn.data = entry->turn;
    turn.len = NGX_ATP_ULID_LEN;

    ngx_atp_id_numbered(&id, "evt_", ngx_atp_id_ulid(chat), seq);

    ngx_atp_json_write(out, "id: %L\ndata: {'v':3,'id':'%V','seq':%L,'ts':%T,"
                       "'chat_id':'%V','turn_id':'cmpl_%V','agent':",
                       seq, ngx_atp_id_str(&id), seq, entry->time,
                       ngx_atp_id_str(chat), &turn);

    ngx_atp_envelope_agent(out, entry);

    if (ngx_atp_entry_is_delta(entry)) {
        ngx_atp_json_write(out, ",'type':'%V','data':{'delta':'%V'}}\n\n",
                           ngx_atp_entry_type(entry), &entry->data);
        return;
    }

    ngx_atp_json_write(out, ",'type':'%V','data':%V%s%V}\n\n", &entry->type,
                       &entry->data, entry->ext.len ? ",\"ext\":" : "",
                       &entry->ext);
}


void
ngx_atp_envelope_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat)
{
    ngx_atp_id_t  id;

    if (ngx_atp_id_new(&id, "evt_", ngx_atp_now()) != NGX_OK) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_atp_json_write(out, "data: {'v':3,'id':'%V','seq':0,'ts':%T,"
                       "'chat_id':'%V','turn_id':null,'agent':null,"
                       "'type':'ping','data':{}}\n\n",
                       ngx_atp_id_str(&id), ngx_atp_now(),
                       ngx_atp_id_str(chat));
}
