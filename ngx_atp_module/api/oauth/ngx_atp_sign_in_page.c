
#include "api/oauth/ngx_atp_sign_in_page.h"
#include "api/ngx_atp_reply.h"


static ngx_int_t ngx_atp_sign_in_page_begin(ngx_atp_request_t *rq,
    ngx_str_t *nonce);
static void ngx_atp_sign_in_page_text(ngx_atp_buf_t *out,
    const ngx_str_t *text);
static void ngx_atp_sign_in_page_send(ngx_atp_request_t *rq, ngx_uint_t status);


static const struct {
    ngx_uint_t   status;
    const char  *text;
} ngx_atp_sign_in_refusals[] = {

    [NGX_ATP_SIGN_IN_OVER] = { NGX_HTTP_BAD_REQUEST,
        "This sign-in is over, or its link is not valid. Start again from "
        "your chat." },

    [NGX_ATP_SIGN_IN_OTHER_USER] = { NGX_HTTP_FORBIDDEN,
        "This link was not made for the person who is signed in here. Start "
        "from your own chat." },

    [NGX_ATP_SIGN_IN_OTHER_BROWSER] = { NGX_HTTP_FORBIDDEN,
        "This sign-in was begun in another browser, or cookies are blocked. "
        "Open the link from your chat in this browser." },

    [NGX_ATP_SIGN_IN_DECLINED] = { NGX_HTTP_FORBIDDEN,
        "Access was not granted. To try again, open the link from your chat." },

    [NGX_ATP_SIGN_IN_FAILED] = { NGX_HTTP_BAD_GATEWAY,
        "The sign-in has failed. Try the link again. If it keeps failing, your "
        "administrator finds the cause in the error log." },

    [NGX_ATP_SIGN_IN_UNAVAILABLE] = { NGX_HTTP_SERVICE_UNAVAILABLE,
        "The service is unavailable. Open the link from your chat again in a "
        "moment." }
};


/* a page of this origin that has the user's key confirms the code unasked */

static const char  ngx_atp_sign_in_script[] =
    "const channel = new BroadcastChannel('atp.sign-in');"
    "const { source, code } = document.querySelector('main').dataset;"
    "channel.onmessage = ({ data }) => {"
    "  if (data.confirmed !== code) return;"
    "  document.getElementById('confirm').remove();"
    "  document.getElementById('connected').hidden = false;"
    "};"
    "channel.postMessage({ source, code });";


void
ngx_atp_sign_in_page_refuse(ngx_atp_request_t *rq,
    ngx_atp_sign_in_refusal_e refusal)
{
    ngx_str_t  nonce;

    if (ngx_atp_sign_in_page_begin(rq, &nonce) != NGX_OK) {
        return;
    }

    ngx_atp_json_write(&rq->out, "<main><h1>Nothing was connected</h1>"
                       "<p>%s</p></main>",
                       ngx_atp_sign_in_refusals[refusal].text);

    ngx_atp_sign_in_page_send(rq, ngx_atp_sign_in_refusals[refusal].status);
}


/* a source's name and a code have only letters, digits, "_" and "-" */

void
ngx_atp_sign_in_page_done(ngx_atp_request_t *rq, const ngx_atp_sign_in_t *s)
{
    ngx_str_t       nonce, *source;
    ngx_atp_buf_t  *out;

    if (ngx_atp_sign_in_page_begin(rq, &nonce) != NGX_OK) {
        return;
    }

    out = &rq->out;
    source = &s->oauth->source;

    ngx_atp_json_write(out, "<main data-source='%V' data-code='%V' "
                       "aria-live='polite'><div id='connected'%s>"
                       "<h1>%V is connected</h1><p>You can close this tab and "
                       "go back to your chat.</p></div>", source,
                       &s->confirmation, s->confirmation.len ? " hidden" : "",
                       source);

    if (s->confirmation.len) {
        ngx_atp_json_write(out, "<div id='confirm'><h1>One more step</h1>"
                           "<p>Paste this code where you began to sign in:</p>"
                           "<p><code>%V</code></p><p>It lets <b>",
                           &s->confirmation);

        ngx_atp_sign_in_page_text(out, &s->invitation.name);

        ngx_atp_json_write(out, "</b> use your account at %V. If someone sent "
                           "you the link, close this tab and give the code to "
                           "nobody.</p></div>", source);
    }

    ngx_atp_json_write(out, "</main><script type='module' nonce='%V'>%s"
                       "</script>", &nonce, ngx_atp_sign_in_script);

    ngx_atp_sign_in_page_send(rq, NGX_HTTP_OK);
}


/* after anything but NGX_OK, the request has been refused */

static ngx_int_t
ngx_atp_sign_in_page_begin(ngx_atp_request_t *rq, ngx_str_t *nonce)
{
    ngx_str_t  *policy;

    policy = ngx_atp_sign_in_random(rq->pool, 18, nonce) == NGX_OK
             ? ngx_atp_json_format(rq->pool, "default-src %'none%'; "
                                   "script-src %'nonce-%V%'; "
                                   "style-src %'nonce-%V%'; "
                                   "frame-ancestors %'none%'", nonce, nonce)
             : NULL;

    if (policy == NULL
        || ngx_atp_add_header(rq, "Content-Security-Policy", policy) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    ngx_atp_json_write(&rq->out, "<!doctype html><html lang='en'>"
                       "<meta name='viewport' content='width=device-width'>"
                       "<title>Sign-in</title><style nonce='%V'>"
                       "html{color-scheme:light dark;font:1rem/1.5 system-ui}"
                       "main{max-width:32rem;margin:15vh auto;padding:1rem}"
                       "code{font-size:1.25rem;user-select:all}</style>",
                       nonce);

    return NGX_OK;
}


static void
ngx_atp_sign_in_page_text(ngx_atp_buf_t *out, const ngx_str_t *text)
{
    u_char  *p;

    p = ngx_atp_buf_extend(out, text->len
                                + ngx_escape_html(NULL, text->data, text->len));
    if (p) {
        (void) ngx_escape_html(p, text->data, text->len);
    }
}


static void
ngx_atp_sign_in_page_send(ngx_atp_request_t *rq, ngx_uint_t status)
{
    ngx_atp_reply_as(rq, status, "text/html; charset=utf-8");
}
