
/*
 * A user's rating of an answer.  It is kept in the turn's record, so it goes
 * wherever the chat goes.
 */


#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "stats/ngx_atp_stats.h"
#include "store/chat/ngx_atp_outbox.h"
#include "store/ngx_atp_feedback.h"


#define NGX_ATP_MAX_COMMENT  2000


static void ngx_atp_feedback_post(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_feedback_check(ngx_atp_request_t *rq);
static void ngx_atp_feedback_turn_read(ngx_atp_request_t *rq);
static void ngx_atp_feedback_save(ngx_atp_request_t *rq);
static void ngx_atp_feedback_saved(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_feedback_routes[] = {

    { NGX_HTTP_POST, "/atp/v3/chats/{id}/feedback",
      NGX_ATP_ROUTE_JSON, ngx_atp_feedback_post, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_feedback_fields[] = {
    { "turn_id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "rating", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "comment", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0,
      NGX_ATP_MAX_COMMENT },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_feedback_post(ngx_atp_request_t *rq)
{
    ngx_atp_turn_filter_t  filter = { 0 };

    if (ngx_atp_param_id(rq, 0, "cht_", &rq->chat_id) != NGX_OK
        || ngx_atp_check_fields(rq, ngx_atp_feedback_fields) != NGX_OK
        || ngx_atp_feedback_check(rq) != NGX_OK)
    {
        return;
    }

    filter.id = &rq->turn_id;

    ngx_atp_turns_list(ngx_atp_then(rq, ngx_atp_feedback_turn_read, 0),
                       &rq->user.id, &rq->chat_id, &filter);
}


static ngx_int_t
ngx_atp_feedback_check(ngx_atp_request_t *rq)
{
    ngx_str_t  *rating;

    rating = ngx_atp_json_text(rq->body, "rating");

    if (!ngx_atp_text_is(rating, "up") && !ngx_atp_text_is(rating, "down")
        && !ngx_atp_json_is(ngx_atp_json_get(rq->body, "rating"),
                            NGX_ATP_JSON_NULL))
    {
        ngx_atp_refuse_field(rq, NULL, "rating", "The field \"rating\" must be "
                             "\"up\", \"down\" or null.");
        return NGX_DECLINED;
    }

    return ngx_atp_field_turn(rq, "turn_id", &rq->turn_id);
}


static void
ngx_atp_feedback_turn_read(ngx_atp_request_t *rq)
{
    ngx_str_t      *rating, *comment;
    ngx_atp_buf_t  *feedback;

    if (ngx_atp_check_served(rq, NGX_ATP_TURNS_TEAM) != NGX_OK) {
        return;
    }

    feedback = ngx_atp_request_state(rq, sizeof(ngx_atp_buf_t), NULL);
    if (feedback == NULL) {
        return;
    }

    ngx_atp_buf_init(feedback, rq->pool, NGX_ATP_MAX_JSON_BODY);

    rating = ngx_atp_json_string(rq->body, "rating");
    comment = ngx_atp_json_text(rq->body, "comment");

    if (rating == NULL && comment->len == 0) {
        ngx_atp_feedback_save(rq);
        return;
    }

    ngx_atp_json_write(feedback, "{'rating':%Q,'comment':%Q}", rating,
                       comment->len ? comment : NULL);

    if (feedback->failed) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_hold_storage(rq, &rq->chat_id, feedback->str.len,
                         ngx_atp_feedback_save);
}


static void
ngx_atp_feedback_save(ngx_atp_request_t *rq)
{
    ngx_atp_buf_t  *feedback = rq->data;

    ngx_atp_request_audit(rq, "feedback",
                          ",'chat_id':%Q,'turn_id':%Q,'rating':%Q",
                          ngx_atp_id_str(&rq->chat_id),
                          ngx_atp_id_str(&rq->turn_id),
                          ngx_atp_json_string(rq->body, "rating"));

    ngx_atp_feedback_write(ngx_atp_then(rq, ngx_atp_feedback_saved, 0),
                           &rq->user.id, &rq->chat_id, &rq->turn_id,
                           &feedback->str);
}


static void
ngx_atp_feedback_saved(ngx_atp_request_t *rq)
{
    ngx_str_t  *rating;

    rating = ngx_atp_json_string(rq->body, "rating");

    /* a repeat, or a comment that follows the click, is no second rating */

    if (rating && !ngx_atp_text_equal(rating, ngx_atp_op_value(rq->op, 0))) {

        if (ngx_atp_text_is(rating, "up")) {
            ngx_atp_stats_add(ngx_atp_stats->rated_up, 1);

        } else {
            ngx_atp_stats_add(ngx_atp_stats->rated_down, 1);
        }
    }

    ngx_atp_outbox_deliver(&rq->chat_id);

    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}
