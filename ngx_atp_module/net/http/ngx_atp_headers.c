
#include <ngx_config.h>
#include <ngx_core.h>

#include "net/http/ngx_atp_target.h"


#define ngx_atp_header_is_token(piece)                                        \
    ((piece)->variable                                                        \
     && (piece)->variable->offset == offsetof(ngx_atp_caller_t, user_token))


typedef struct {
    ngx_str_t                         name;
    size_t                            offset;    /* in ngx_atp_caller_t */
} ngx_atp_header_variable_t;


typedef struct {
    ngx_str_t                         text;
    const ngx_atp_header_variable_t  *variable;  /* after the text, or NULL */
} ngx_atp_header_piece_t;


typedef struct {
    ngx_str_t                         name;
    ngx_array_t                       pieces;
} ngx_atp_header_t;


typedef struct {
    ngx_pool_t                       *pool;
    struct curl_slist                *first;
    struct curl_slist               **last;
    ngx_str_t                         reserved;  /* counts as listed */
} ngx_atp_header_list_t;


static char *ngx_atp_headers_prepare_key(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint);
static char *ngx_atp_header_compile(ngx_conf_t *cf,
    ngx_atp_endpoint_t *endpoint, ngx_keyval_t *source);
static u_char *ngx_atp_header_find_variable(u_char *p, u_char *end);
static char *ngx_atp_header_read_variable(ngx_conf_t *cf, u_char **pos,
    u_char *end, ngx_atp_header_piece_t *piece);
static ngx_int_t ngx_atp_headers_add_configured(ngx_atp_header_list_t *list,
    ngx_atp_http_t *http);
static ngx_int_t ngx_atp_headers_add_given(ngx_atp_header_list_t *list,
    ngx_atp_http_t *http);
static ngx_int_t ngx_atp_header_expand(ngx_atp_http_t *http,
    ngx_atp_header_t *header, ngx_str_t *value);
static ngx_str_t *ngx_atp_header_variable(ngx_atp_http_t *http,
    ngx_atp_header_piece_t *piece);
static ngx_int_t ngx_atp_header_add(ngx_atp_header_list_t *list,
    ngx_str_t *name, const char *separator, ngx_str_t *value);
static ngx_flag_t ngx_atp_header_listed(ngx_atp_header_list_t *list,
    ngx_str_t *name);
static ngx_flag_t ngx_atp_header_name_is(const ngx_str_t *name,
    const char *literal);
static ngx_flag_t ngx_atp_header_value_valid(ngx_str_t *value);
static ngx_flag_t ngx_atp_header_word_char(u_char ch);


static const ngx_atp_header_variable_t  ngx_atp_header_variables[] = {
    { ngx_string("atp_user"), offsetof(ngx_atp_caller_t, user) },
    { ngx_string("atp_project_id"), offsetof(ngx_atp_caller_t, user_id) },
    { ngx_string("atp_groups"), offsetof(ngx_atp_caller_t, groups) },
    { ngx_string("atp_chat_id"), offsetof(ngx_atp_caller_t, chat_id) },
    { ngx_string("atp_user_token"), offsetof(ngx_atp_caller_t, user_token) },
    { ngx_null_string, 0 }
};


char *
ngx_atp_headers_prepare(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    char          *rv;
    ngx_uint_t     i;
    ngx_keyval_t  *source;

    if (ngx_array_init(&endpoint->target->headers, cf->pool, 2,
                       sizeof(ngx_atp_header_t))
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    endpoint->personal = 0;

    rv = endpoint->credentials ? ngx_atp_headers_prepare_key(cf, endpoint)
                               : NGX_CONF_OK;

    if (endpoint->headers == NULL) {
        return rv;
    }

    source = endpoint->headers->elts;

    for (i = 0; i < endpoint->headers->nelts && rv == NGX_CONF_OK; i++) {
        rv = ngx_atp_header_compile(cf, endpoint, &source[i]);
    }

    return rv;
}


static char *
ngx_atp_headers_prepare_key(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint)
{
    ngx_str_t      name;
    ngx_uint_t     i;
    ngx_keyval_t  *other;

    if (!ngx_atp_header_value_valid(&endpoint->key)) {
        return "the key holds a line break or another control character";
    }

    name = endpoint->key_header;

    if (name.len == 0) {
        ngx_str_set(&name, "Authorization");
    }

    for (i = 0; endpoint->headers && i < endpoint->headers->nelts; i++) {
        other = (ngx_keyval_t *) endpoint->headers->elts + i;

        if (other->key.len == name.len
            && ngx_strncasecmp(other->key.data, name.data, name.len) == 0)
        {
            return ngx_atp_endpoint_error(cf, "header \"%V\" already carries "
                                          "the key", &name);
        }
    }

    endpoint->target->key_header = name;

    return NGX_CONF_OK;
}


static char *
ngx_atp_header_compile(ngx_conf_t *cf, ngx_atp_endpoint_t *endpoint,
    ngx_keyval_t *source)
{
    char                    *rv;
    u_char                  *p, *end;
    ngx_atp_header_t        *header;
    ngx_atp_header_piece_t  *piece;

    if (!ngx_atp_header_value_valid(&source->value)) {
        return ngx_atp_endpoint_error(cf, "the value of header \"%V\" holds a "
                                      "control character", &source->key);
    }

    if (!ngx_atp_http_name_valid(&source->key)) {
        return ngx_atp_endpoint_error(cf, "invalid header name \"%V\"",
                                      &source->key);
    }

    header = ngx_array_push(&endpoint->target->headers);

    if (header == NULL
        || ngx_array_init(&header->pieces, cf->pool, 2,
                          sizeof(ngx_atp_header_piece_t))
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    header->name = source->key;

    rv = NGX_CONF_OK;
    p = source->value.data;
    end = p + source->value.len;

    while (p < end && rv == NGX_CONF_OK) {
        piece = ngx_array_push(&header->pieces);
        if (piece == NULL) {
            return NGX_CONF_ERROR;
        }

        piece->variable = NULL;
        piece->text.data = p;

        p = ngx_atp_header_find_variable(p, end);
        piece->text.len = p - piece->text.data;

        if (p < end) {
            rv = ngx_atp_header_read_variable(cf, &p, end, piece);
            endpoint->personal = 1;
            endpoint->takes_user_token |= ngx_atp_header_is_token(piece);
        }
    }

    return rv;
}


static u_char *
ngx_atp_header_find_variable(u_char *p, u_char *end)
{
    for ( /* void */ ; p + 1 < end; p++) {
        if (p[0] == '$' && (p[1] == '{' || ngx_atp_header_word_char(p[1]))) {
            return p;
        }
    }

    return end;
}


static char *
ngx_atp_header_read_variable(ngx_conf_t *cf, u_char **pos, u_char *end,
    ngx_atp_header_piece_t *piece)
{
    u_char                           *p;
    ngx_str_t                         name;
    ngx_flag_t                        braced;
    const ngx_atp_header_variable_t  *v;

    braced = ((*pos)[1] == '{');
    name.data = *pos + 1 + braced;

    for (p = name.data; p < end && ngx_atp_header_word_char(*p); p++) {
        /* void */
    }

    name.len = p - name.data;

    if (braced && (p == end || *p != '}')) {
        return ngx_atp_endpoint_error(cf, "the closing bracket in \"%V\" "
                                      "variable is missing", &name);
    }

    *pos = p + braced;

    for (v = ngx_atp_header_variables; v->name.len; v++) {
        if (ngx_atp_header_name_is(&name, (char *) v->name.data)) {
            piece->variable = v;
            return NGX_CONF_OK;
        }
    }

    return ngx_atp_endpoint_error(cf, "a header may use $atp_user, "
                                  "$atp_project_id, $atp_groups, $atp_chat_id "
                                  "and $atp_user_token, but not \"$%V\"",
                                  &name);
}


ngx_int_t
ngx_atp_headers_build(ngx_atp_http_t *http, struct curl_slist **list)
{
    ngx_int_t              rc;
    ngx_uint_t             i;
    ngx_atp_header_list_t  headers;

    /* an empty value keeps libcurl from adding a header of its own */

    ngx_keyval_t  defaults[] = {
        { ngx_string("traceparent"), ngx_string("") },
        { ngx_string("tracestate"), ngx_string("") },
        { ngx_string("Content-Type"), ngx_string("") },
        { ngx_string("Expect"), ngx_string("") },
        { ngx_string("User-Agent"), ngx_string("ngx_atp_module") }
    };

    if (http->caller && http->caller->traceparent.len) {
        defaults[0].value = http->caller->traceparent;
    }

    if (http->caller && http->caller->tracestate.len) {
        defaults[1].value = http->caller->tracestate;
    }

    if (http->body) {
        ngx_str_set(&defaults[2].value, "application/json");
    }

    headers.pool = http->pool;
    headers.first = NULL;
    headers.last = &headers.first;
    headers.reserved = http->endpoint->target->key_header;

    rc = ngx_atp_headers_add_configured(&headers, http);

    if (rc == NGX_OK && http->headers) {
        rc = ngx_atp_headers_add_given(&headers, http);
    }

    for (i = 0; i < sizeof(defaults) / sizeof(defaults[0]); i++) {
        if (rc == NGX_OK && !ngx_atp_header_listed(&headers, &defaults[i].key))
        {
            rc = ngx_atp_header_add(&headers, &defaults[i].key, ": ",
                                    &defaults[i].value);
        }
    }

    *list = headers.first;

    return rc;
}


ngx_int_t
ngx_atp_headers_prepend(ngx_pool_t *pool, ngx_array_t *headers,
    struct curl_slist **list)
{
    ngx_uint_t              i;
    ngx_keyval_t           *header;
    ngx_atp_header_list_t   added = { .pool = pool, .last = &added.first };

    header = headers->elts;

    for (i = 0; i < headers->nelts; i++) {
        if (ngx_atp_header_add(&added, &header[i].key, ": ", &header[i].value)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    *added.last = *list;
    *list = added.first;

    return NGX_OK;
}


/* libcurl omits a line with a blank value, yet its name counts as listed */

static ngx_int_t
ngx_atp_headers_add_configured(ngx_atp_header_list_t *list,
    ngx_atp_http_t *http)
{
    ngx_int_t          rc;
    ngx_str_t          value;
    ngx_uint_t         i;
    ngx_array_t       *headers;
    ngx_atp_header_t  *header;

    headers = &http->endpoint->target->headers;
    header = headers->elts;
    rc = NGX_OK;

    for (i = 0; i < headers->nelts && rc == NGX_OK; i++) {
        if (ngx_atp_header_expand(http, &header[i], &value) != NGX_OK) {
            return NGX_ERROR;
        }

        rc = ngx_atp_header_add(list, &header[i].name, ": ", &value);
    }

    return rc;
}


static ngx_int_t
ngx_atp_headers_add_given(ngx_atp_header_list_t *list, ngx_atp_http_t *http)
{
    ngx_int_t      rc;
    ngx_uint_t     i;
    ngx_keyval_t  *header;

    header = http->headers->elts;
    rc = NGX_OK;

    for (i = 0; i < http->headers->nelts && rc == NGX_OK; i++) {

        if (!ngx_atp_http_name_valid(&header[i].key)) {
            return NGX_DECLINED;
        }

        /* "Name;" is how libcurl is told to send an empty value */

        if (!ngx_atp_header_listed(list, &header[i].key)) {
            rc = ngx_atp_header_add(list, &header[i].key,
                                    header[i].value.len ? ": " : ";",
                                    &header[i].value);
        }
    }

    return rc;
}


static ngx_int_t
ngx_atp_header_expand(ngx_atp_http_t *http, ngx_atp_header_t *header,
    ngx_str_t *value)
{
    u_char                  *p;
    ngx_uint_t               i;
    ngx_atp_header_piece_t  *piece;

    piece = header->pieces.elts;
    value->len = 0;

    for (i = 0; i < header->pieces.nelts; i++) {

        /* a bare "Bearer" is not sent */

        if (ngx_atp_header_is_token(&piece[i])
            && ngx_atp_header_variable(http, &piece[i])->len == 0)
        {
            ngx_str_set(value, "");
            return NGX_OK;
        }

        value->len += piece[i].text.len
                      + ngx_atp_header_variable(http, &piece[i])->len;
    }

    p = ngx_pnalloc(http->pool, value->len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    value->data = p;

    for (i = 0; i < header->pieces.nelts; i++) {
        p = ngx_sprintf(p, "%V%V", &piece[i].text,
                        ngx_atp_header_variable(http, &piece[i]));
    }

    return NGX_OK;
}


static ngx_str_t *
ngx_atp_header_variable(ngx_atp_http_t *http, ngx_atp_header_piece_t *piece)
{
    static ngx_str_t  nothing = ngx_string("");

    if (piece->variable == NULL || http->caller == NULL) {
        return &nothing;
    }

    return (ngx_str_t *) ((u_char *) http->caller + piece->variable->offset);
}


static ngx_int_t
ngx_atp_header_add(ngx_atp_header_list_t *list, ngx_str_t *name,
    const char *separator, ngx_str_t *value)
{
    struct curl_slist  *line;

    if (!ngx_atp_header_value_valid(value)) {
        return NGX_DECLINED;
    }

    line = ngx_palloc(list->pool, sizeof(struct curl_slist) + name->len
                                  + ngx_strlen(separator) + value->len + 1);
    if (line == NULL) {
        return NGX_ERROR;
    }

    line->data = (char *) &line[1];
    line->next = NULL;

    ngx_sprintf((u_char *) line->data, "%V%s%V%Z", name, separator, value);

    *list->last = line;
    list->last = &line->next;

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_header_listed(ngx_atp_header_list_t *list, ngx_str_t *name)
{
    struct curl_slist  *line;

    if (name->len == list->reserved.len
        && ngx_strncasecmp(name->data, list->reserved.data, name->len) == 0)
    {
        return 1;
    }

    for (line = list->first; line; line = line->next) {
        if (strcspn(line->data, ":;") == name->len
            && ngx_strncasecmp((u_char *) line->data, name->data, name->len)
               == 0)
        {
            return 1;
        }
    }

    return 0;
}


static ngx_flag_t
ngx_atp_header_name_is(const ngx_str_t *name, const char *literal)
{
    return name->len == ngx_strlen(literal)
           && ngx_strncasecmp(name->data, (u_char *) literal, name->len) == 0;
}


ngx_flag_t
ngx_atp_http_name_valid(const ngx_str_t *name)
{
    size_t  i;
    u_char  ch;

    for (i = 0; i < name->len; i++) {
        ch = name->data[i];

        if (!ngx_atp_header_word_char(ch)
            && (ch == '\0' || ngx_strchr("!#$%&'*+-.^`|~", ch) == NULL))
        {
            return 0;
        }
    }

    return name->len
           && !ngx_atp_header_name_is(name, "Content-Length")
           && !ngx_atp_header_name_is(name, "Transfer-Encoding");
}


static ngx_flag_t
ngx_atp_header_value_valid(ngx_str_t *value)
{
    size_t  i;

    for (i = 0; i < value->len; i++) {
        if (value->data[i] < ' ' || value->data[i] == 0x7f) {
            return 0;
        }
    }

    return 1;
}


static ngx_flag_t
ngx_atp_header_word_char(u_char ch)
{
    return (ch >= 'a' && ch <= 'z') || (ch >= 'A' && ch <= 'Z')
           || (ch >= '0' && ch <= '9') || ch == '_';
}
