
#include "model/ngx_atp_provider_error.h"


#define NGX_ATP_ERROR_MAX_FIELD  2048
#define NGX_ATP_ERROR_MAX_TEXT   (16 * NGX_ATP_ERROR_MAX_FIELD)

/* waits are capped, so that they cannot overflow */
#define NGX_ATP_ERROR_MAX_WAIT   (24 * 60 * 60 * 1000)

/* providers keep adding policies, and name each code after its policy */
#define NGX_ATP_ERROR_POLICIES                                                \
    "policy|safety|moderation|guardrail|residency|inspection|prohibited"


/* classes of status, as bits */

#define NGX_ATP_ON_REQUEST       0x01
#define NGX_ATP_ON_ACCESS        0x02
#define NGX_ATP_ON_MISSING       0x04
#define NGX_ATP_ON_RATE          0x08
#define NGX_ATP_ON_SERVER        0x10
#define NGX_ATP_ON_ANY           0x1f
#define NGX_ATP_ON_SIZE          0x20      /* 413, beside NGX_ATP_ON_REQUEST */

/* self-hosted servers and routers answer a bad request with 404 or 5xx too */
#define NGX_ATP_ON_FAULT                                                      \
    (NGX_ATP_ON_REQUEST|NGX_ATP_ON_MISSING|NGX_ATP_ON_SERVER)


/*
 * A rule fits if the status is of its class, and each list that it has is
 * found.  A list is in lower case, with "|" between its alternatives.
 */

typedef struct {
    ngx_atp_answer_e   outcome;
    ngx_uint_t         on;
    const char        *codes;      /* in the type, the code or the status */
    const char        *words;      /* anywhere in the error */
    const char        *more_words;
} ngx_atp_provider_error_rule_t;


typedef struct {
    ngx_uint_t         status;
    const char        *markers;
} ngx_atp_provider_error_kind_t;


static const ngx_atp_json_t *ngx_atp_provider_error_unwrap(
    const ngx_atp_json_t *report);
static void ngx_atp_provider_error_gather(ngx_atp_buf_t *text,
    const ngx_atp_json_t *error, const char **keys);
static void ngx_atp_provider_error_add(ngx_atp_buf_t *text,
    const ngx_atp_json_t *value);
static ngx_uint_t ngx_atp_provider_error_status(const ngx_atp_json_t *error,
    const ngx_str_t *codes);
static ngx_atp_answer_e ngx_atp_provider_error_classify(ngx_uint_t status,
    const ngx_str_t *codes, const ngx_str_t *text);
static ngx_flag_t ngx_atp_provider_error_fits(const ngx_str_t *text,
    const char *markers);
static ngx_uint_t ngx_atp_provider_error_class(ngx_uint_t status,
    ngx_atp_answer_e *outcome);
static u_char *ngx_atp_provider_error_search(const ngx_str_t *text,
    const char *markers);
static ngx_msec_t ngx_atp_provider_error_wait(const ngx_atp_json_t *error,
    const ngx_str_t *text);
static ngx_msec_t ngx_atp_provider_error_duration(u_char *p, u_char *last);
static u_char *ngx_atp_provider_error_number(u_char *p, u_char *last,
    double *n);
static ngx_msec_t ngx_atp_provider_error_msec(double n);


static const char  *ngx_atp_provider_error_codes[] = {
    "type", "code", "status", NULL
};

/* "metadata" is OpenRouter's, and holds the error of the provider behind it */
static const char  *ngx_atp_provider_error_words[] = {
    "message", "detail", "metadata", "details", NULL
};


/*
 * The first rule that fits wins; without one the status decides.  The rules
 * for length and files are a short cut: a refusal that none of them knows is
 * REJECTED, and the turn finds out by trying what it can leave out.
 */

static const ngx_atp_provider_error_rule_t  ngx_atp_provider_error_rules[] = {

    /* Groq refuses the model's own bad sample as if the request were bad */
    { NGX_ATP_ANSWER_BROKEN, NGX_ATP_ON_ANY,
      .codes = "tool_use_failed|json_validate_failed|output_parse_failed" },

    /* these quote a tool, whose words would mislead the rules below */
    { NGX_ATP_ANSWER_REJECTED, NGX_ATP_ON_REQUEST,
      .words = "invalid schema|input_schema|function_declarations|tools[" },

    /* OpenRouter says so with 404 */
    { NGX_ATP_ANSWER_REJECTED, NGX_ATP_ON_MISSING, .words = "support tool" },

    { NGX_ATP_ANSWER_QUOTA_SPENT, NGX_ATP_ON_ANY,
      .words = "insufficient_quota|credit_balance_exhausted|"
               "spend_limit_exceeded|usage_limit_exceeded|"
               "enforced_spend_limit_reached|billing_error|"
               "credit balance is too low|api usage limits|"
               "insufficient balance|insufficient credits|"
               "all available credits" },

    { NGX_ATP_ANSWER_QUOTA_SPENT, NGX_ATP_ON_ANY,
      .codes = "billing|arrearage|payment_required" },

    /* Gemini names the quota; OpenRouter's free models have a daily one */
    { NGX_ATP_ANSWER_QUOTA_SPENT, NGX_ATP_ON_RATE,
      .words = "perday|-per-day" },

    { NGX_ATP_ANSWER_CONTENT_REFUSED, NGX_ATP_ON_ANY & ~NGX_ATP_ON_RATE,
      .codes = NGX_ATP_ERROR_POLICIES },

    /* by their status alone, these would go to the fallback */
    { NGX_ATP_ANSWER_CONTENT_REFUSED, NGX_ATP_ON_ACCESS|NGX_ATP_ON_SERVER,
      .words = "usage polic|content polic|use polic|safety|moderation|"
               "guardrail",
      .more_words = "violat|flagged|blocked|refus|reject" },

    { NGX_ATP_ANSWER_CONTENT_REFUSED, NGX_ATP_ON_ANY & ~NGX_ATP_ON_RATE,
      .words = "content_filter|content_policy_violation|"
               "content filtering policy|content management policy|"
               "invalid_prompt|input was flagged|content exists risk|"
               "violates usage guidelines" },

    /* Gemini and xAI answer a bad key with 400 */
    { NGX_ATP_ANSWER_UNAUTHORIZED, NGX_ATP_ON_REQUEST,
      .codes = "authentication|unauthenticated|unauthorized|api_key" },

    { NGX_ATP_ANSWER_UNAUTHORIZED, NGX_ATP_ON_REQUEST,
      .words = "api key|api-key|api_key_invalid",
      .more_words = "api_key_invalid|valid api|not valid|is invalid|incorrect|"
                    "wrong|expired|revoked|missing" },

    /* OpenAI, Mistral, DeepSeek and OpenRouter answer a bad name with 400 */
    { NGX_ATP_ANSWER_NOT_FOUND, NGX_ATP_ON_REQUEST,
      .words = "model_not_found|model_decommissioned|invalid_model|"
               "unknown_model|model not found|model not exist|"
               "not a valid model" },

    { NGX_ATP_ANSWER_OVERFLOW, NGX_ATP_ON_REQUEST|NGX_ATP_ON_SERVER,
      .words = "context_length_exceeded|exceed_context_size_error|"
               "too_many_prompt_tokens|context length|context window|"
               "context limit|available context size|prompt is too long|"
               "prompt too long|maximum prompt length|input token count|"
               "input is too long|range of input length|reduce the length|"
               "maximum model length" },

    /* more tokens than a whole minute allows: no wait would help */
    { NGX_ATP_ANSWER_OVERFLOW, NGX_ATP_ON_RATE|NGX_ATP_ON_SIZE,
      .words = "too large|too big|too long", .more_words = "token" },

    /* this is about the "include" that we ask with, not about an echo */
    { NGX_ATP_ANSWER_REJECTED, NGX_ATP_ON_REQUEST,
      .words = "encrypted content is not supported" },

    { NGX_ATP_ANSWER_ECHO_REFUSED, NGX_ATP_ON_REQUEST|NGX_ATP_ON_MISSING,
      .words = "`signature`|.signature|invalid signature|thinking signature|"
               "thought_signature|thought signature|`thinking` block|"
               "thinking block|redacted_thinking|encrypted_content|"
               "encrypted content|'rs_|reasoning_content|reasoning_details|"
               "'reasoning' item" },

    { NGX_ATP_ANSWER_ECHO_REFUSED, NGX_ATP_ON_REQUEST, .words = "signature" },

    /* each of these has a space, so that no model's name can hold it */
    { NGX_ATP_ANSWER_MEDIA_REFUSED, NGX_ATP_ON_FAULT,
      .words = "image input|support image|support vision|not a multimodal|"
               "not multimodal|support multimodal|multimodal data|"
               "not a multi-modal|support multi-modal|multi-modal data" },

    { NGX_ATP_ANSWER_MEDIA_REFUSED, NGX_ATP_ON_FAULT,
      .codes = "image|_file" },

    /* at Anthropic, only files make a request too large in bytes */
    { NGX_ATP_ANSWER_MEDIA_REFUSED, NGX_ATP_ON_REQUEST,
      .words = "image_url|input_image|invalid_image|invalid image|"
               "unsupported image|process image|image exceeds|"
               "image_parse_error|image(s)|.image.source|.document.source|"
               "input_file|file_data|invalid_file| pdf|/pdf|content[].type|"
               "unknown part type|content part type|invalid content type|"
               "invalid message format|request_too_large" },

    { NGX_ATP_ANSWER_WHOLE, 0, NULL, NULL, NULL }
};


/* the status that an error inside a 200 stands for */

static const ngx_atp_provider_error_kind_t  ngx_atp_provider_error_kinds[] = {
    { 429, "rate_limit|slow_down|too_many_requests|resource_exhausted" },
    { 503, "overloaded|server_error|api_error|timeout" },
    { 401, "authentication|invalid_api_key|permission" },
    { 404, "not_found" },
    { 400, "invalid_|badrequest|too_large" },
    { 0, NULL }
};


ngx_flag_t
ngx_atp_provider_error_is(const ngx_atp_json_t *value)
{
    const ngx_atp_json_t  *error;

    if (ngx_atp_json_is(value, NGX_ATP_JSON_ARRAY)) {
        value = ngx_atp_json_first(value);
    }

    error = ngx_atp_json_get(value, "error");

    return ngx_atp_json_first(error)
           || ngx_atp_json_text(error, NULL)->len
           || ngx_atp_text_is(ngx_atp_json_text(value, "type"), "error")
           || ngx_atp_text_is(ngx_atp_json_text(value, "object"), "error");
}


ngx_flag_t
ngx_atp_provider_error_names_policy(const ngx_str_t *name)
{
    return ngx_atp_provider_error_fits(name, NGX_ATP_ERROR_POLICIES);
}


ngx_int_t
ngx_atp_provider_error_read(ngx_atp_answer_t *answer, ngx_pool_t *temp,
    ngx_uint_t status, const ngx_atp_json_t *report, const ngx_str_t *raw)
{
    size_t                 wordless;
    ngx_str_t              codes;
    ngx_atp_buf_t          text;
    const ngx_atp_json_t  *error;

    error = ngx_atp_provider_error_unwrap(report);

    ngx_atp_buf_init(&text, temp, NGX_ATP_ERROR_MAX_TEXT);

    ngx_atp_json_write(&text, "status %i:", status);
    ngx_atp_provider_error_gather(&text, error, ngx_atp_provider_error_codes);

    codes.len = text.str.len;

    ngx_atp_provider_error_add(&text, ngx_atp_json_get(error, "param"));

    wordless = text.str.len;

    ngx_atp_provider_error_gather(&text, error, ngx_atp_provider_error_words);

    if (ngx_atp_json_is(error, NGX_ATP_JSON_STRING)) {
        ngx_atp_provider_error_add(&text, error);

    } else if (text.str.len == wordless && raw->len) {
        ngx_atp_json_write(&text, " ");
        ngx_atp_buf_append(&text, raw->data,
                           ngx_min(raw->len, NGX_ATP_ERROR_MAX_FIELD));
    }

    if (text.failed) {
        return NGX_ERROR;
    }

    codes.data = text.str.data;

    if (status / 100 == 2) {
        status = ngx_atp_provider_error_status(error, &codes);
    }

    answer->outcome = ngx_atp_provider_error_classify(status, &codes,
                                                      &text.str);
    answer->wait_hint = ngx_atp_provider_error_wait(error, &text.str);
    answer->busy = answer->outcome == NGX_ATP_ANSWER_UNAVAILABLE
                   && status != 500 && status != 502 && status != 504;

    /* the message about a wrong key tends to quote the key */

    if (answer->outcome == NGX_ATP_ANSWER_UNAUTHORIZED) {
        return ngx_atp_provider_error_detail(answer, temp, &codes);
    }

    return ngx_atp_provider_error_detail(answer, temp, &text.str);
}


ngx_int_t
ngx_atp_provider_error_detail(ngx_atp_answer_t *answer, ngx_pool_t *temp,
    const ngx_str_t *text)
{
    u_char         *p;
    ngx_str_t       start;
    ngx_atp_buf_t   line;

    start.data = text->data;
    start.len = ngx_min(text->len, 2 * NGX_ATP_PROVIDER_ERROR_MAX_DETAIL);

    ngx_atp_buf_init(&line, temp, NGX_ATP_ERROR_MAX_TEXT);
    ngx_atp_text_repair(&line, &start);

    if (line.failed) {
        return NGX_ERROR;
    }

    line.str.len = ngx_atp_text_fit(&line.str,
                                    NGX_ATP_PROVIDER_ERROR_MAX_DETAIL);

    for (p = line.str.data; p < line.str.data + line.str.len; p++) {

        /* U+0080 to U+009F are controls too */

        if (*p == 0xc2 && p[1] < 0xa0) {
            p[0] = ' ';
            p[1] = ' ';

        } else if (*p < ' ' || *p == 0x7f) {
            *p = ' ';
        }
    }

    return ngx_atp_text_copy(answer->pool, &answer->detail, &line.str);
}


ngx_msec_t
ngx_atp_model_wait_hint(const ngx_str_t *msec, const ngx_str_t *after,
    time_t now)
{
    u_char  *last;
    double   n;
    time_t   date;

    if (msec && msec->len) {
        last = msec->data + msec->len;

        if (ngx_atp_provider_error_number(msec->data, last, &n) == last) {
            return ngx_atp_provider_error_msec(n);
        }
    }

    if (after == NULL || after->len == 0) {
        return 0;
    }

    last = after->data + after->len;

    if (ngx_atp_provider_error_number(after->data, last, &n) == last) {
        return ngx_atp_provider_error_msec(n * 1000);
    }

    date = ngx_parse_http_time(after->data, after->len);

    if (date <= now) {
        return 0;
    }

    return ngx_atp_provider_error_msec((double) (date - now) * 1000);
}


static const ngx_atp_json_t *
ngx_atp_provider_error_unwrap(const ngx_atp_json_t *report)
{
    const ngx_atp_json_t  *error;

    if (ngx_atp_json_is(report, NGX_ATP_JSON_ARRAY)) {
        report = ngx_atp_json_first(report);
    }

    error = ngx_atp_json_get(report, "error");

    if (ngx_atp_json_is(error, NGX_ATP_JSON_OBJECT)
        || (ngx_atp_json_is(error, NGX_ATP_JSON_STRING)
            && ngx_atp_json_get(report, "message") == NULL))
    {
        return error;
    }

    return report;
}


static void
ngx_atp_provider_error_gather(ngx_atp_buf_t *text, const ngx_atp_json_t *error,
    const char **keys)
{
    for ( /* void */ ; *keys; keys++) {
        ngx_atp_provider_error_add(text, ngx_atp_json_get(error, *keys));
    }
}


/* appends the scalars of a value, for as long as there is room */

static void
ngx_atp_provider_error_add(ngx_atp_buf_t *text, const ngx_atp_json_t *value)
{
    size_t                 len;
    const ngx_atp_json_t  *member;

    if (ngx_atp_json_is(value, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER)) {
        len = ngx_min(value->text.len, NGX_ATP_ERROR_MAX_FIELD);

        if (text->str.len + len + NGX_ATP_ERROR_MAX_FIELD + 2 < text->max) {
            ngx_atp_json_write(text, " ");
            ngx_atp_buf_append(text, value->text.data, len);
        }

        return;
    }

    /* these quote the request, and so the user's words */

    ngx_atp_json_each(member, value) {
        if (!ngx_atp_text_is(&member->key, "input")
            && !ngx_atp_text_is(&member->key, "flagged_input"))
        {
            ngx_atp_provider_error_add(text, member);
        }
    }
}


static ngx_uint_t
ngx_atp_provider_error_status(const ngx_atp_json_t *error,
    const ngx_str_t *codes)
{
    ngx_int_t                             status;
    const ngx_atp_json_t                 *code;
    const ngx_atp_provider_error_kind_t  *kind;

    code = ngx_atp_json_get(error, "code");

    if (ngx_atp_json_is(code, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER)) {
        status = ngx_atoi(code->text.data, code->text.len);

        if (status >= 400 && status < 600) {
            return status;
        }
    }

    for (kind = ngx_atp_provider_error_kinds; kind->status; kind++) {
        if (ngx_atp_provider_error_search(codes, kind->markers)) {
            return kind->status;
        }
    }

    return 500;
}


static ngx_atp_answer_e
ngx_atp_provider_error_classify(ngx_uint_t status, const ngx_str_t *codes,
    const ngx_str_t *text)
{
    ngx_uint_t                            class;
    ngx_atp_answer_e                      outcome;
    const ngx_atp_provider_error_rule_t  *rule;

    class = ngx_atp_provider_error_class(status, &outcome);

    for (rule = ngx_atp_provider_error_rules; rule->on; rule++) {
        if ((rule->on & class)
            && ngx_atp_provider_error_fits(codes, rule->codes)
            && ngx_atp_provider_error_fits(text, rule->words)
            && ngx_atp_provider_error_fits(text, rule->more_words))
        {
            return rule->outcome;
        }
    }

    return outcome;
}


static ngx_flag_t
ngx_atp_provider_error_fits(const ngx_str_t *text, const char *markers)
{
    return markers == NULL || ngx_atp_provider_error_search(text, markers);
}


/* also gives the outcome that the status has by itself */

static ngx_uint_t
ngx_atp_provider_error_class(ngx_uint_t status, ngx_atp_answer_e *outcome)
{
    if (status == 401 || status == 403 || status == 407) {
        *outcome = NGX_ATP_ANSWER_UNAUTHORIZED;
        return NGX_ATP_ON_ACCESS;
    }

    if (status == 402) {
        *outcome = NGX_ATP_ANSWER_QUOTA_SPENT;
        return 0;
    }

    if (status == 404 || status / 100 == 3) {
        *outcome = NGX_ATP_ANSWER_NOT_FOUND;
        return NGX_ATP_ON_MISSING;
    }

    if (status == 429) {
        *outcome = NGX_ATP_ANSWER_RATE_LIMITED;
        return NGX_ATP_ON_RATE;
    }

    if (status == 413) {
        *outcome = NGX_ATP_ANSWER_REJECTED;
        return NGX_ATP_ON_REQUEST|NGX_ATP_ON_SIZE;
    }

    if (status / 100 == 4 && status != 408 && status != 409) {
        *outcome = NGX_ATP_ANSWER_REJECTED;
        return NGX_ATP_ON_REQUEST;
    }

    *outcome = NGX_ATP_ANSWER_UNAVAILABLE;

    return NGX_ATP_ON_SERVER;
}


/* what follows the first of the markers that the text holds, or NULL */

static u_char *
ngx_atp_provider_error_search(const ngx_str_t *text, const char *markers)
{
    size_t   len;
    u_char  *found;

    for ( ;; ) {
        len = strcspn(markers, "|");

        if (len <= text->len) {
            found = ngx_strlcasestrn(text->data, text->data + text->len,
                                     (u_char *) markers, len - 1);
            if (found) {
                return found + len;
            }
        }

        if (markers[len] == '\0') {
            return NULL;
        }

        markers += len + 1;
    }
}


/* an error inside a stream has no headers, only its wording */

static ngx_msec_t
ngx_atp_provider_error_wait(const ngx_atp_json_t *error, const ngx_str_t *text)
{
    u_char                *p;
    ngx_str_t             *delay;
    const ngx_atp_json_t  *detail;

    ngx_atp_json_each(detail, ngx_atp_json_get(error, "details")) {
        delay = ngx_atp_json_string(detail, "retryDelay");

        if (delay) {
            return ngx_atp_provider_error_duration(delay->data,
                                                   delay->data + delay->len);
        }
    }

    p = ngx_atp_provider_error_search(text,
                                      "try again in |retry in |retry after ");

    return p ? ngx_atp_provider_error_duration(p, text->data + text->len) : 0;
}


/* "12.5s", "350ms", "1m30s", "20 seconds" */

static ngx_msec_t
ngx_atp_provider_error_duration(u_char *p, u_char *last)
{
    double  n, total;

    total = 0;

    for ( ;; ) {
        p = ngx_atp_provider_error_number(p, last, &n);

        if (p && p < last && *p == ' ') {
            p++;
        }

        if (p == NULL || p == last) {
            return ngx_atp_provider_error_msec(total);
        }

        if (*p == 's') {
            total += n * 1000;

        } else if ((last - p >= 2 && ngx_strncmp(p, "ms", 2) == 0)
                   || (last - p >= 3 && ngx_strncmp(p, "mil", 3) == 0))
        {
            total += n;

        } else if (*p == 'm') {
            total += n * 60 * 1000;

        } else if (*p == 'h') {
            total += n * 60 * 60 * 1000;
        }

        p++;
    }
}


/* returns what follows a decimal number, or NULL if there is none */

static u_char *
ngx_atp_provider_error_number(u_char *p, u_char *last, double *n)
{
    double   scale;
    u_char  *start;

    *n = 0;

    for (start = p; p < last && *p >= '0' && *p <= '9'; p++) {
        *n = *n * 10 + (*p - '0');
    }

    if (p == start) {
        return NULL;
    }

    if (p < last && *p == '.') {
        scale = 1;

        for (p++; p < last && *p >= '0' && *p <= '9'; p++) {
            scale /= 10;
            *n += (*p - '0') * scale;
        }
    }

    return p;
}


static ngx_msec_t
ngx_atp_provider_error_msec(double n)
{
    return (ngx_msec_t) ngx_min(n + 0.5, NGX_ATP_ERROR_MAX_WAIT);
}
