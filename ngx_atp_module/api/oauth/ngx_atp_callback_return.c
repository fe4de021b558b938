
/*
 * A browser has come back from the issuer.  Checks that it is the one that
 * departed, trades its code for tokens, and stores them.
 */


#include "api/oauth/ngx_atp_callback.h"
#include "codec/time/ngx_atp_time.h"
#include "store/oauth/ngx_atp_connections.h"


#define NGX_ATP_MAX_ISSUER_ERROR  200


static void ngx_atp_return_read(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_return_check_answer(ngx_atp_request_t *rq);
static void ngx_atp_return_trade(ngx_atp_request_t *rq);
static void ngx_atp_return_traded(ngx_atp_token_request_t *request);
static void ngx_atp_return_connected(ngx_atp_request_t *rq);
static void ngx_atp_return_done(ngx_atp_request_t *rq);


void
ngx_atp_callback_return(ngx_atp_request_t *rq, const ngx_str_t *state)
{
    ngx_atp_json_t   *json;
    ngx_atp_visit_t  *visit;

    json = ngx_atp_oauth_open(ngx_atp_main_conf->keyring, rq->pool,
                              &ngx_atp_callback_state_owner, state);

    if (ngx_atp_callback_begin(rq, json) != NGX_OK) {
        return;
    }

    visit = rq->data;

    ngx_atp_connection_read(ngx_atp_callback_then(rq, ngx_atp_return_read),
                            &visit->user, &visit->sign_in.oauth->source);
}


static void
ngx_atp_return_read(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t    *visit;
    ngx_atp_sign_in_t  *s;

    visit = rq->data;
    s = &visit->sign_in;

    if (ngx_atp_text_copy(rq->pool, &visit->sealed,
                      ngx_atp_op_value(visit->op, NGX_ATP_CONNECTION_SIGN_IN))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (ngx_atp_sign_in_open(s, rq->pool, s->oauth, &visit->user,
                             &visit->sealed)
        != NGX_OK
        || !ngx_atp_sign_in_matches(&s->state,
                                    ngx_atp_request_arg(rq, "state")))
    {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OVER);
        return;
    }

    if (!ngx_atp_callback_has_cookie(rq, &s->browser)) {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_OTHER_BROWSER);
        return;
    }

    if (ngx_atp_callback_recognise(rq) != NGX_OK
        || ngx_atp_return_check_answer(rq) != NGX_OK)
    {
        return;
    }

    /* an issuer that sees a code twice revokes what it gave for it */

    s->state.len = 0;

    ngx_atp_callback_store(rq, ngx_atp_return_trade);
}


/* after anything but NGX_OK, the request has been answered */

static ngx_int_t
ngx_atp_return_check_answer(ngx_atp_request_t *rq)
{
    ngx_str_t          *issuer, *error, *said, code, description;
    ngx_atp_sign_in_t  *s;

    static ngx_str_t  none = ngx_string("");

    s = &((ngx_atp_visit_t *) rq->data)->sign_in;

    /*
     * The code of one issuer must not go to another, which may have sent the
     * browser on to it.  The address that the browser has come back to shows
     * that (RFC 9700, 4.4.2), and so does "iss" where there is one (RFC 9207).
     */

    if (!ngx_atp_text_equal(&rq->params[0], &s->oauth->source)) {
        ngx_atp_callback_fail(rq, ngx_atp_json_format(rq->pool, "the answer "
                              "has come to the address of another source"));
        return NGX_DECLINED;
    }

    issuer = ngx_atp_request_arg(rq, "iss");

    if (issuer ? !ngx_atp_text_equal(issuer, &s->connection.issuer)
               : s->names_issuer)
    {
        ngx_atp_callback_fail(rq, ngx_atp_json_format(rq->pool, "the answer "
                              "does not name the issuer %Q",
                              &s->connection.issuer));
        return NGX_DECLINED;
    }

    error = ngx_atp_request_arg(rq, "error");

    if (error == NULL && ngx_atp_request_arg(rq, "code")) {
        return NGX_OK;
    }

    if (error && ngx_atp_text_is(error, "access_denied")) {
        ngx_atp_sign_in_page_refuse(rq, NGX_ATP_SIGN_IN_DECLINED);
        return NGX_DECLINED;
    }

    said = ngx_atp_request_arg(rq, "error_description");

    code = error ? *error : none;
    code.len = ngx_min(code.len, NGX_ATP_MAX_ISSUER_ERROR);

    description = said ? *said : none;
    description.len = ngx_min(description.len, NGX_ATP_MAX_ISSUER_ERROR);

    ngx_atp_callback_fail(rq, ngx_atp_json_format(rq->pool, "its issuer has "
                          "sent no code, but the error %Q (%E)", &code,
                          &description));

    return NGX_DECLINED;
}


static void
ngx_atp_return_trade(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t          *visit;
    ngx_atp_sign_in_t        *s;
    ngx_atp_token_request_t  *request;

    static ngx_str_t  none = ngx_string("");
    static ngx_str_t  grant = ngx_string("authorization_code");

    visit = rq->data;
    s = &visit->sign_in;
    request = &visit->request;

    ngx_atp_oauth_connection_ask(&s->connection, request, rq->pool, s->oauth);

    ngx_atp_token_request_field(request, "grant_type", &grant);
    ngx_atp_token_request_field(request, "code",
                                ngx_atp_request_arg(rq, "code"));
    ngx_atp_token_request_field(request, "code_verifier", &s->verifier);
    ngx_atp_token_request_field(request, "redirect_uri", &s->oauth->callback);

    request->http.caller = &visit->caller;
    request->handler = ngx_atp_return_traded;
    request->data = rq;

    if (ngx_atp_callback_set_cookie(rq, &none) != NGX_OK
        || ngx_atp_token_request_start(request) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_watch_client(rq);
}


static void
ngx_atp_return_traded(ngx_atp_token_request_t *request)
{
    ngx_str_t          *sealed;
    ngx_atp_visit_t    *visit;
    ngx_atp_request_t  *rq;
    ngx_atp_sign_in_t  *s;

    rq = request->data;
    visit = rq->data;
    s = &visit->sign_in;

    if (request->failure.len == 0 || ngx_atp_oauth_client_refused(request)) {
        ngx_atp_oauth_client_settle(s->oauth, &s->connection.issuer,
                                    &s->connection.client,
                                    request->failure.len == 0);
    }

    if (request->failure.len) {
        ngx_atp_callback_fail(rq, ngx_atp_json_format(rq->pool, "its issuer "
                              "has given no token (%V)", &request->failure));
        return;
    }

    ngx_atp_oauth_connection_take(&s->connection, request);
    s->connection.connected = ngx_atp_now();

    if (!visit->recognised) {

        if (ngx_atp_sign_in_random(rq->pool, 15, &s->confirmation) != NGX_OK) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_callback_store(rq, ngx_atp_return_done);
        return;
    }

    sealed = ngx_atp_oauth_connection_seal(&s->connection, rq->pool, s->oauth,
                                           &visit->user);
    if (sealed == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_sign_in_finish(ngx_atp_callback_then(rq, ngx_atp_return_connected),
                           &visit->user, &s->oauth->source, &visit->sealed,
                           sealed);
}


static void
ngx_atp_return_connected(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t  *visit = rq->data;

    ngx_atp_sign_in_finished(rq, &visit->sign_in, ngx_atp_return_done);
}


static void
ngx_atp_return_done(ngx_atp_request_t *rq)
{
    ngx_atp_visit_t  *visit = rq->data;

    ngx_atp_sign_in_page_done(rq, &visit->sign_in);
}
