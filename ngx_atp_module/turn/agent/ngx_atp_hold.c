
#include "turn/agent/ngx_atp_hold.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/ngx_atp_meter.h"


/* room for long reasoning, yet no more than Claude and Gemini take as a cap */
#define NGX_ATP_STEP_OUTPUT   64000

/* for a title, a summary or a decision */
#define NGX_ATP_ASIDE_OUTPUT  16000

/* the last answer of a budget should still be of some use */
#define NGX_ATP_LEAST_OUTPUT  1024


static int64_t ngx_atp_hold_wanted_output(ngx_atp_query_t *query);


void
ngx_atp_hold_ask(ngx_atp_query_t *query)
{
    int64_t  output, spare;

    output = ngx_atp_model_output_cap(&query->model->dialect);
    spare = 0;

    if (output == 0) {
        output = ngx_atp_hold_wanted_output(query);
        spare = output - NGX_ATP_LEAST_OUTPUT;
    }

    ngx_atp_meter_reserve(query->op, query->agent->turn, query->number,
                          query->model, ngx_atp_media_most_tokens(query),
                          output, spare);
}


static int64_t
ngx_atp_hold_wanted_output(ngx_atp_query_t *query)
{
    int64_t  output;

    output = query->step ? NGX_ATP_STEP_OUTPUT : NGX_ATP_ASIDE_OUTPUT;

    if (query->model->context_window) {
        output = ngx_min(output,
                         query->model->context_window - query->estimate);
    }

    return ngx_max(output, NGX_ATP_LEAST_OUTPUT);
}


void
ngx_atp_hold_granted(ngx_atp_query_t *query)
{
    int64_t                cap;
    ngx_atp_model_conf_t  *model;

    model = query->model;
    query->cap = 0;

    if (ngx_atp_model_output_cap(&model->dialect)
        || query->uncapped_model == model)
    {
        return;
    }

    cap = ngx_atp_hold_wanted_output(query) - ngx_atp_op_number(query->op, 0);

    /* whether its limit is on the answer or the window, it would refuse this */

    if (model->refused_cap && cap >= model->refused_cap
        && query->estimate >= model->refused_input)
    {
        return;
    }

    query->cap = cap;
}


ngx_flag_t
ngx_atp_hold_cap_refused(ngx_atp_query_t *query)
{
    u_char       number[NGX_INT64_LEN + 1];
    ngx_str_t   *detail;
    ngx_uint_t   i;

    /* providers name the parameter, quote its value, or say what is too much */

    const char  *signs[] = {
        "max_tokens", "max tokens", "completion_tokens", "output_tokens",
        "output tokens", "outputtokens", "max_new_tokens", "per minute",
        (char *) number
    };

    if (query->cap == 0
        || (query->failure != NGX_ATP_FAILURE_REJECTED
            && query->failure != NGX_ATP_FAILURE_OVERFLOW))
    {
        return 0;
    }

    ngx_sprintf(number, "%L%Z", query->cap);
    detail = &query->attempt->answer.detail;

    for (i = 0; detail->len && i < sizeof(signs) / sizeof(char *); i++) {

        if (ngx_strlcasestrn(detail->data, detail->data + detail->len,
                             (u_char *) signs[i], ngx_strlen(signs[i]) - 1))
        {
            query->uncapped_model = query->model;
            query->model->refused_cap = query->cap;
            query->model->refused_input = query->estimate;

            return 1;
        }
    }

    return 0;
}
