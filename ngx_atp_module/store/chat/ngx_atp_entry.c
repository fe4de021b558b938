
#include "store/chat/ngx_atp_entry.h"
#include "codec/time/ngx_atp_time.h"


static ngx_str_t ngx_atp_entry_field(ngx_str_t *rest, u_char separator);


void
ngx_atp_entry_agent(ngx_atp_buf_t *buf, ngx_uint_t number, ngx_int_t parent,
    const ngx_str_t *name)
{
    if (parent == NGX_ERROR) {
        ngx_atp_json_write(buf, "%i  %E", number, name);

    } else {
        ngx_atp_json_write(buf, "%i %i %E", number, parent, name);
    }
}


void
ngx_atp_entry_begin(ngx_atp_buf_t *buf, const ngx_atp_id_t *turn,
    const ngx_str_t *agent, const char *type)
{
    int64_t    elapsed;
    ngx_str_t  ulid, nobody = ngx_string("");

    ulid.data = (u_char *) ngx_atp_id_ulid(turn);
    ulid.len = NGX_ATP_ULID_LEN;

    /* the node that accepted the turn may have a clock that is ahead */

    elapsed = ngx_atp_now() - ngx_atp_id_time(ulid.data);

    ngx_atp_json_write(buf, "%L\t%V\t%V\t%s\t", ngx_max(elapsed, 0), &ulid,
                       agent ? agent : &nobody, type);
}


ngx_int_t
ngx_atp_entry_next(ngx_str_t *lines, ngx_atp_entry_t *entry)
{
    off_t      elapsed;
    ngx_str_t  line, field;

    if (lines->len == 0) {
        return NGX_DONE;
    }

    line = ngx_atp_entry_field(lines, LF);

    field = ngx_atp_entry_field(&line, '\t');
    elapsed = ngx_atoof(field.data, field.len);

    field = ngx_atp_entry_field(&line, '\t');

    if (elapsed == NGX_ERROR || field.len != NGX_ATP_ULID_LEN) {
        return NGX_ERROR;
    }

    entry->turn = field.data;
    entry->time = ngx_atp_id_time(entry->turn) + elapsed;

    entry->name = ngx_atp_entry_field(&line, '\t');

    field = ngx_atp_entry_field(&entry->name, ' ');
    entry->agent = ngx_atoi(field.data, field.len);

    field = ngx_atp_entry_field(&entry->name, ' ');
    entry->parent = ngx_atoi(field.data, field.len);

    entry->type = ngx_atp_entry_field(&line, '\t');
    entry->data = ngx_atp_entry_field(&line, '\t');
    entry->ext = line;

    return entry->type.len ? NGX_OK : NGX_ERROR;
}


static ngx_str_t
ngx_atp_entry_field(ngx_str_t *rest, u_char separator)
{
    u_char     *end;
    size_t      taken;
    ngx_str_t   field;

    end = memchr(rest->data, separator, rest->len);

    field.data = rest->data;
    field.len = end ? (size_t) (end - rest->data) : rest->len;

    taken = field.len + (end != NULL);

    rest->data += taken;
    rest->len -= taken;

    return field;
}


const ngx_str_t *
ngx_atp_entry_type(const ngx_atp_entry_t *entry)
{
    static const ngx_str_t  text = ngx_string("agent.text.delta");
    static const ngx_str_t  reasoning = ngx_string("agent.reasoning.delta");

    if (entry->type.len != 1) {
        return &entry->type;
    }

    return entry->type.data[0] == NGX_ATP_TEXT_DELTA[0] ? &text : &reasoning;
}


ngx_flag_t
ngx_atp_entry_terminal(const ngx_atp_entry_t *entry)
{
    return entry->agent == NGX_ERROR
           && (ngx_atp_text_is(&entry->type, "turn.completed")
               || ngx_atp_text_is(&entry->type, "turn.failed")
               || ngx_atp_text_is(&entry->type, "turn.cancelled"));
}


void
ngx_atp_entry_write_agent(ngx_atp_buf_t *out, const ngx_atp_entry_t *entry)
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
ngx_atp_entry_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat, int64_t seq,
    const ngx_atp_entry_t *entry)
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

    ngx_atp_entry_write_agent(out, entry);

    if (entry->type.len == 1) {
        ngx_atp_json_write(out, ",'type':'%V','data':{'delta':'%V'}}\n\n",
                           ngx_atp_entry_type(entry), &entry->data);
        return;
    }

    ngx_atp_json_write(out, ",'type':'%V','data':%V%s%V}\n\n", &entry->type,
                       &entry->data, entry->ext.len ? ",\"ext\":" : "",
                       &entry->ext);
}


void
ngx_atp_entry_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat)
{
    ngx_atp_id_t  id;

    if (ngx_atp_id_new(&id, "evt_", ngx_atp_now()) != NGX_OK) {
        return;
    }

    ngx_atp_json_write(out, "data: {'v':3,'id':'%V','seq':0,'ts':%T,"
                       "'chat_id':'%V','turn_id':null,'agent':null,"
                       "'type':'ping','data':{}}\n\n",
                       ngx_atp_id_str(&id), ngx_atp_now(),
                       ngx_atp_id_str(chat));
}
