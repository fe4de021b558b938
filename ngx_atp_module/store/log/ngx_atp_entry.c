
#include "store/log/ngx_atp_entry.h"
#include "codec/time/ngx_atp_time.h"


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


ngx_str_t
ngx_atp_entry_last(ngx_str_t *lines)
{
    size_t     start;
    ngx_str_t  line;

    start = lines->len;

    while (start && lines->data[start - 1] != LF) {
        start--;
    }

    line.data = lines->data + start;
    line.len = lines->len - start;

    lines->len = start ? start - 1 : 0;

    return line;
}


ngx_str_t
ngx_atp_entry_field(ngx_str_t *rest, u_char separator)
{
    u_char     *end;
    size_t      taken;
    ngx_str_t   field;

    end = memchr(rest->data, separator, rest->len);

    field.data = rest->data;
    field.len = end ? (size_t) (end - rest->data) : rest->len;

    taken = end ? field.len + 1 : field.len;

    rest->data += taken;
    rest->len -= taken;

    return field;
}


const ngx_str_t *
ngx_atp_entry_type(const ngx_atp_entry_t *entry)
{
    static const ngx_str_t  text = ngx_string("agent.text.delta");
    static const ngx_str_t  reasoning = ngx_string("agent.reasoning.delta");

    if (!ngx_atp_entry_is_delta(entry)) {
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
