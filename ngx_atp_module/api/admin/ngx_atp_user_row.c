
#include "api/admin/ngx_atp_user_row.h"
#include "api/admin/ngx_atp_csv.h"


#define ngx_atp_or_null(text)  ((text)->len ? (text) : NULL)


/* with no "model" it is what format 1 has counted, which has no tokens */

typedef struct {
    ngx_str_t  model;
    int64_t    requests;
    int64_t    unpriced;
    int64_t    input;
    int64_t    output;
    int64_t    cost;
} ngx_atp_use_t;


static ngx_int_t ngx_atp_use_of_model(ngx_atp_use_t *use, ngx_atp_op_t *op,
    ngx_uint_t n);
static void ngx_atp_use_read(ngx_atp_use_t *use, ngx_atp_op_t *op,
    ngx_uint_t first);
static void ngx_atp_use_in_all(ngx_atp_use_t *all, ngx_atp_use_t *rest,
    ngx_atp_op_t *op);
static void ngx_atp_use_write(ngx_atp_buf_t *out, const ngx_atp_use_t *use,
    ngx_flag_t has_tokens);
static void ngx_atp_user_row_line(ngx_atp_buf_t *out,
    const ngx_atp_listed_user_t *user, const ngx_str_t *month,
    ngx_atp_op_t *op);
static void ngx_atp_use_write_cells(ngx_atp_buf_t *out,
    const ngx_atp_use_t *use);


void
ngx_atp_user_row_take(ngx_atp_listed_user_t *user, ngx_atp_op_t *op,
    ngx_uint_t n)
{
    user->id = ngx_atp_op_text(op, n + NGX_ATP_ROSTER_ID);
    user->name = ngx_atp_op_text(op, n + NGX_ATP_ROSTER_NAME);
    user->realm = ngx_atp_op_text(op, n + NGX_ATP_ROSTER_REALM);
    user->backend = ngx_atp_op_text(op, n + NGX_ATP_ROSTER_BACKEND);
}


void
ngx_atp_user_row_name(ngx_atp_buf_t *out, const ngx_atp_listed_user_t *user)
{
    ngx_atp_json_write(out, "'name':%Q,'realm':%Q,'backend':%Q,'project_id':%Q",
                       ngx_atp_or_null(&user->name),
                       ngx_atp_or_null(&user->realm),
                       ngx_atp_or_null(&user->backend), &user->id);
}


void
ngx_atp_user_row_json(ngx_atp_buf_t *out, const ngx_atp_listed_user_t *user,
    const ngx_str_t *month, ngx_atp_op_t *use)
{
    ngx_uint_t     n;
    ngx_atp_use_t  all, rest, one;

    ngx_atp_json_write(out, "{");
    ngx_atp_user_row_name(out, user);

    ngx_atp_json_write(out, ",'suspended':%b,'stored_bytes':%L,"
                       "'last_seen_at':%T,'use':{'month':%Q,'turns':%L",
                       (ngx_flag_t) ngx_atp_op_number(use,
                                                      NGX_ATP_MONTH_SUSPENDED),
                       ngx_atp_op_number(use, NGX_ATP_MONTH_STORED),
                       ngx_atp_op_number(use, NGX_ATP_MONTH_SEEN), month,
                       ngx_atp_op_number(use, NGX_ATP_MONTH_TURNS));

    ngx_atp_use_in_all(&all, &rest, use);
    ngx_atp_use_write(out, &all, 1);

    ngx_atp_json_write(out, ",'models':[");

    for (n = 0; ngx_atp_use_of_model(&one, use, n) == NGX_OK; n++) {
        ngx_atp_json_write(out, "%,{'model':%Q", ngx_atp_or_null(&one.model));
        ngx_atp_use_write(out, &one, one.model.len != 0);
        ngx_atp_json_write(out, "}");
    }

    ngx_atp_json_write(out, "]}}");
}


/* the n-th, and after the last what has no model; then NGX_DECLINED */

static ngx_int_t
ngx_atp_use_of_model(ngx_atp_use_t *use, ngx_atp_op_t *op, ngx_uint_t n)
{
    ngx_uint_t     first;
    ngx_atp_use_t  all;

    first = NGX_ATP_MONTH_MODELS + n * NGX_ATP_MODEL_USE_ROW;

    if (first < op->nvalues) {
        ngx_atp_use_read(use, op, first);
        return NGX_OK;
    }

    ngx_atp_use_in_all(&all, use, op);

    return (first == op->nvalues && use->requests > 0) ? NGX_OK : NGX_DECLINED;
}


static void
ngx_atp_use_read(ngx_atp_use_t *use, ngx_atp_op_t *op, ngx_uint_t first)
{
    use->model = ngx_atp_op_text(op, first + NGX_ATP_MODEL_USE_NAME);
    use->requests = ngx_atp_op_number(op, first + NGX_ATP_MODEL_USE_REQUESTS);
    use->unpriced = ngx_atp_op_number(op, first + NGX_ATP_MODEL_USE_UNPRICED);
    use->input = ngx_atp_op_number(op, first + NGX_ATP_MODEL_USE_INPUT);
    use->output = ngx_atp_op_number(op, first + NGX_ATP_MODEL_USE_OUTPUT);
    use->cost = ngx_atp_op_number(op, first + NGX_ATP_MODEL_USE_COST);
}


/* "rest" is the part of "all" that no model accounts for */

static void
ngx_atp_use_in_all(ngx_atp_use_t *all, ngx_atp_use_t *rest, ngx_atp_op_t *op)
{
    ngx_uint_t     n;
    ngx_atp_use_t  one;

    ngx_memzero(all, sizeof(ngx_atp_use_t));

    all->requests = ngx_atp_op_number(op, NGX_ATP_MONTH_REQUESTS);
    all->unpriced = ngx_atp_op_number(op, NGX_ATP_MONTH_UNPRICED);
    all->cost = ngx_atp_op_number(op, NGX_ATP_MONTH_COST);

    *rest = *all;

    for (n = NGX_ATP_MONTH_MODELS; n < op->nvalues; n += NGX_ATP_MODEL_USE_ROW)
    {
        ngx_atp_use_read(&one, op, n);

        all->input += one.input;
        all->output += one.output;

        rest->requests -= one.requests;
        rest->unpriced -= one.unpriced;
        rest->cost -= one.cost;
    }
}


static void
ngx_atp_use_write(ngx_atp_buf_t *out, const ngx_atp_use_t *use,
    ngx_flag_t has_tokens)
{
    ngx_atp_json_write(out, ",'requests':%L,'unpriced_requests':%L,"
                       "'cost_usd':%$", use->requests, use->unpriced,
                       use->cost);

    if (has_tokens) {
        ngx_atp_json_write(out, ",'input_tokens':%L,'output_tokens':%L",
                           use->input, use->output);

    } else {
        ngx_atp_json_write(out, ",'input_tokens':null,'output_tokens':null");
    }
}


void
ngx_atp_user_row_csv_head(ngx_atp_buf_t *out)
{
    ngx_atp_json_write(out, "%smonth,name,realm,backend,project_id,status,"
                       "last_seen_at,stored_bytes,turns,model,requests,"
                       "unpriced_requests,input_tokens,output_tokens,"
                       "cost_usd\r\n", NGX_ATP_CSV_BOM);
}


void
ngx_atp_user_row_csv(ngx_atp_buf_t *out, const ngx_atp_listed_user_t *user,
    const ngx_str_t *month, ngx_atp_op_t *use)
{
    ngx_uint_t     n;
    ngx_atp_use_t  one;

    /* only her first line has the user's own amounts, so each column adds up */

    ngx_atp_user_row_line(out, user, month, use);
    ngx_atp_json_write(out, "%L,%L,",
                       ngx_atp_op_number(use, NGX_ATP_MONTH_STORED),
                       ngx_atp_op_number(use, NGX_ATP_MONTH_TURNS));

    for (n = 0; ngx_atp_use_of_model(&one, use, n) == NGX_OK; n++) {

        if (n > 0) {
            ngx_atp_user_row_line(out, user, month, use);
            ngx_atp_json_write(out, ",,");
        }

        ngx_atp_use_write_cells(out, &one);
    }

    if (n == 0) {
        ngx_atp_json_write(out, ",0,0,0,0,0\r\n");
    }
}


/* the cells that each line of a user begins with */

static void
ngx_atp_user_row_line(ngx_atp_buf_t *out, const ngx_atp_listed_user_t *user,
    const ngx_str_t *month, ngx_atp_op_t *op)
{
    int64_t  seen;

    ngx_atp_csv_text(out, month);
    ngx_atp_csv_text(out, &user->name);
    ngx_atp_csv_text(out, &user->realm);
    ngx_atp_csv_text(out, &user->backend);
    ngx_atp_csv_text(out, &user->id);

    ngx_atp_json_write(out, ngx_atp_op_number(op, NGX_ATP_MONTH_SUSPENDED)
                            ? "suspended," : "active,");

    seen = ngx_atp_op_number(op, NGX_ATP_MONTH_SEEN);

    if (seen) {
        ngx_atp_json_write(out, "%T", seen);
    }

    ngx_atp_json_write(out, ",");
}


static void
ngx_atp_use_write_cells(ngx_atp_buf_t *out, const ngx_atp_use_t *use)
{
    ngx_atp_csv_text(out, &use->model);
    ngx_atp_json_write(out, "%L,%L,", use->requests, use->unpriced);

    if (use->model.len) {
        ngx_atp_json_write(out, "%L,%L,", use->input, use->output);

    } else {
        ngx_atp_json_write(out, ",,");
    }

    ngx_atp_json_write(out, "%$\r\n", use->cost);
}
