
#include "turn/admission/ngx_atp_admission_record.h"
#include "store/log/ngx_atp_entry.h"
#include "turn/admission/ngx_atp_user_token.h"


static void ngx_atp_admission_write_entry(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission, int64_t position);
static void ngx_atp_admission_write_scenarios(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission);
static void ngx_atp_admission_write_record(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission);
static void ngx_atp_admission_write_asked(ngx_atp_buf_t *out,
    const ngx_atp_terms_t *terms);
static void ngx_atp_admission_write_summary(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission);


ngx_int_t
ngx_atp_admission_record_write(ngx_atp_admission_t *admission, int64_t position)
{
    ngx_str_t      *terms;
    ngx_atp_buf_t   entry, record, summary;

    ngx_atp_buf_init(&entry, admission->pool, NGX_ATP_MAX_TERMS);
    ngx_atp_buf_init(&record, admission->pool, NGX_ATP_MAX_TERMS);
    ngx_atp_buf_init(&summary, admission->pool, NGX_ATP_MAX_TERMS);

    ngx_atp_admission_write_entry(&entry, admission, position);
    ngx_atp_admission_write_record(&record, admission);

    if (admission->turn.if_busy != NGX_ATP_IF_BUSY_REJECT) {
        ngx_atp_admission_write_summary(&summary, admission);
    }

    if (ngx_atp_user_token_seal(&admission->terms, &admission->turn.turn,
                                &admission->user_token, admission->pool)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    terms = ngx_atp_terms_text(&admission->terms, admission->pool);

    if (entry.failed || record.failed || summary.failed || terms == NULL) {
        return NGX_ERROR;
    }

    admission->turn.entry = entry.str;
    admission->turn.record = record.str;
    admission->turn.summary = summary.str;
    admission->turn.terms = *terms;

    return NGX_OK;
}


static void
ngx_atp_admission_write_entry(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission, int64_t position)
{
    ngx_atp_acceptance_t  *turn = &admission->turn;

    ngx_atp_entry_begin(out, &turn->turn, NULL, "turn.accepted");

    ngx_atp_json_write(out, "{'turn_id':%Q,'input':%Q,'queue_position':%L}",
                       ngx_atp_id_str(&turn->turn),
                       &admission->terms.request.input, position);

    if (turn->retry_of.len == 0 && turn->replaces.len == 0
        && ngx_atp_json_first(admission->scenarios) == NULL)
    {
        return;
    }

    ngx_atp_json_write(out, "\t{");

    if (turn->retry_of.len) {
        ngx_atp_json_write(out, "'retry_of':%Q",
                           ngx_atp_id_str(&turn->retry_of));

    } else if (turn->replaces.len) {
        ngx_atp_json_write(out, "'replaces':%Q",
                           ngx_atp_id_str(&turn->replaces));
    }

    ngx_atp_admission_write_scenarios(out, admission);

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_admission_write_scenarios(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission)
{
    if (ngx_atp_json_first(admission->scenarios)) {
        ngx_atp_json_write(out, "%,'scenarios':%J", admission->scenarios);
    }
}


static void
ngx_atp_admission_write_record(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission)
{
    size_t            empty;
    ngx_str_t         model = ngx_string("");
    ngx_atp_id_t     *turn;
    ngx_atp_terms_t  *terms;

    static ngx_str_t  asked = ngx_string(",\"asked\":{");

    turn = &admission->turn.turn;
    terms = &admission->terms;

    if (terms->nagents) {
        model = terms->agents[0].model;
    }

    ngx_atp_json_write(out, "{'id':%Q,'key':%Q,'model':%Q,'started':%L",
                       ngx_atp_id_str(turn),
                       ngx_atp_id_str(&terms->grant.user.key_id), &model,
                       ngx_atp_id_time(ngx_atp_id_ulid(turn)));

    ngx_atp_buf_add(out, &asked);
    empty = out->str.len;

    ngx_atp_admission_write_asked(out, terms);
    ngx_atp_admission_write_scenarios(out, admission);

    if (out->str.len == empty && !out->failed) {
        out->str.len -= asked.len;

    } else {
        ngx_atp_json_write(out, "}");
    }

    ngx_atp_json_write(out, "}");
}


/* appends members, and none for a plain message */

static void
ngx_atp_admission_write_asked(ngx_atp_buf_t *out, const ngx_atp_terms_t *terms)
{
    ngx_str_t                      added;
    ngx_atp_json_t                *file;
    const ngx_atp_turn_request_t  *request;

    request = &terms->request;

    if (request->model.len) {
        ngx_atp_json_write(out, "%,'model':%Q,'strict_model':%b",
                           &request->model, request->strict_model);
    }

    if (request->timezone.len) {
        ngx_atp_json_write(out, "%,'timezone':%Q", &request->timezone);
    }

    if (terms->resumes) {
        ngx_atp_json_write(out, "%,'resumes':true");
    }

    if (ngx_atp_json_first(terms->attachments)) {
        ngx_atp_json_write(out, "%,'attachment_ids':[");

        ngx_atp_json_each(file, terms->attachments) {
            ngx_atp_json_write(out, "%,%Q",
                               ngx_atp_json_text(file, "attachment_id"));
        }

        ngx_atp_json_write(out, "]");
    }

    if (request->text.len < request->input.len
        || ngx_memcmp(request->text.data, request->input.data,
                      request->input.len)
           != 0)
    {
        ngx_atp_json_write(out, "%,'text':%Q", &request->text);

    } else if (request->text.len > request->input.len) {
        added.data = request->text.data + request->input.len;
        added.len = request->text.len - request->input.len;

        ngx_atp_json_write(out, "%,'added':%Q", &added);
    }
}


static void
ngx_atp_admission_write_summary(ngx_atp_buf_t *out,
    ngx_atp_admission_t *admission)
{
    ngx_atp_json_t        *file;
    ngx_atp_acceptance_t  *turn;

    turn = &admission->turn;

    ngx_atp_json_write(out, "{'turn_id':%Q,'ts':%T,'input':%Q,'replaces':%Q,"
                       "'interrupts':%b,'attachments':[",
                       ngx_atp_id_str(&turn->turn),
                       ngx_atp_id_time(ngx_atp_id_ulid(&turn->turn)),
                       &admission->terms.request.input,
                       turn->replaces.len ? ngx_atp_id_str(&turn->replaces)
                                          : NULL,
                       (ngx_flag_t) (turn->if_busy
                                     == NGX_ATP_IF_BUSY_INTERRUPT));

    ngx_atp_json_each(file, admission->terms.attachments) {
        ngx_atp_json_write(out, "%,{'attachment_id':%Q,'original_name':%Q}",
                           ngx_atp_json_text(file, "attachment_id"),
                           ngx_atp_json_text(file, "original_name"));
    }

    ngx_atp_json_write(out, "]");
    ngx_atp_admission_write_scenarios(out, admission);
    ngx_atp_json_write(out, "}");
}


ngx_int_t
ngx_atp_admission_record_repeat(ngx_atp_admission_t *admission,
    const ngx_atp_json_t *record, ngx_str_t entries)
{
    ngx_str_t               *input, *text;
    ngx_atp_json_t          *asked, *ids;
    ngx_atp_entry_t          accepted;
    ngx_atp_turn_request_t  *request;

    if (ngx_atp_entry_next(&entries, &accepted) != NGX_OK) {
        return NGX_ERROR;
    }

    input = ngx_atp_json_string(ngx_atp_json_parse(admission->pool,
                                                   &accepted.data,
                                                   NGX_ATP_JSON_STORED, NULL),
                                "input");
    if (input == NULL) {
        return NGX_ERROR;
    }

    asked = ngx_atp_json_get(record, "asked");
    text = ngx_atp_json_string(asked, "text");

    if (text == NULL) {
        text = ngx_atp_json_format(admission->pool, "%V%V", input,
                                   ngx_atp_json_text(asked, "added"));
        if (text == NULL) {
            return NGX_ERROR;
        }
    }

    request = &admission->terms.request;

    request->input = *input;
    request->text = *text;

    if (request->model.len == 0) {
        request->model = *ngx_atp_json_text(asked, "model");
        request->strict_model |= ngx_atp_json_flag(asked, "strict_model", 0);
    }

    if (request->timezone.len == 0) {
        request->timezone = *ngx_atp_json_text(asked, "timezone");
    }

    admission->scenarios = ngx_atp_json_get(asked, "scenarios");
    admission->terms.resumes = ngx_atp_json_flag(asked, "resumes", 0);

    ids = ngx_atp_json_get(asked, "attachment_ids");

    if (ids == NULL) {
        return NGX_OK;
    }

    admission->attachment_ids = ngx_atp_json_format(admission->pool, "%J", ids);

    return admission->attachment_ids ? NGX_OK : NGX_ERROR;
}
