
#include "turn/repair/ngx_atp_markup.h"


/* from the start of a call, the tool's name is within so many bytes */
#define NGX_ATP_MARKUP_HEAD  200

/* a tag says what it is within so many bytes of its bracket */
#define NGX_ATP_MARKUP_TAG   32


static ngx_str_t ngx_atp_markup_trim(ngx_str_t text);
static ngx_str_t ngx_atp_markup_unfence(ngx_str_t text);
static ngx_flag_t ngx_atp_markup_is_bare_call(u_char *p, u_char *last);
static ngx_flag_t ngx_atp_markup_opens_call(u_char *p, u_char *last);
static ngx_flag_t ngx_atp_markup_in_name(u_char ch);


/*
 * Each family of models has a notation of its own, but their tags all have one
 * of these words: <tool_call>, [TOOL_CALLS], <function=...>, <invoke name=...>.
 */

static const char  *ngx_atp_markup_words[] = {
    "tool_", "tool\xe2\x96\x81", "function", "invoke", "python_tag",
    "|channel|", NULL
};


ngx_str_t
ngx_atp_markup_find(const ngx_str_t *text)
{
    u_char      *start, *p, *last;
    ngx_str_t    head;
    ngx_flag_t   in_code, ends_as_call;

    head = ngx_atp_markup_unfence(ngx_atp_markup_trim(*text));

    if (head.len == 0) {
        return head;
    }

    start = head.data;
    last = start + head.len;

    ends_as_call = ngx_strchr(">}])", last[-1]) != NULL;

    if (ends_as_call && ngx_atp_markup_is_bare_call(start, last)) {
        head.len = ngx_min(head.len, NGX_ATP_MARKUP_HEAD);
        return head;
    }

    /* a fence has three backticks, so it too turns this on and off */

    for (in_code = 0, p = start; p < last; p++) {

        if (*p == '`') {
            in_code = !in_code;

        } else if (!in_code && (ends_as_call || p == start || p[-1] == LF)
                   && ngx_atp_markup_opens_call(p, last))
        {
            break;
        }
    }

    head.data = p;
    head.len = ngx_min((size_t) (last - p), NGX_ATP_MARKUP_HEAD);

    return head;
}


static ngx_str_t
ngx_atp_markup_trim(ngx_str_t text)
{
    while (text.len && text.data[0] <= ' ') {
        text.data++;
        text.len--;
    }

    while (text.len && text.data[text.len - 1] <= ' ') {
        text.len--;
    }

    return text;
}


/* the code of a text that is one fenced block and no more, or else the text */

static ngx_str_t
ngx_atp_markup_unfence(ngx_str_t text)
{
    u_char     *end;
    ngx_str_t   code;

    if (text.len < sizeof("``````") || ngx_strncmp(text.data, "```", 3) != 0) {
        return text;
    }

    end = text.data + text.len - 3;
    code.data = ngx_strlchr(text.data, end, LF);

    if (code.data == NULL
        || ngx_strlcasestrn(code.data, end + 3, (u_char *) "```", 2) != end)
    {
        return text;
    }

    code.len = end - code.data;

    return ngx_atp_markup_trim(code);
}


/*
 * Llama's notations have no tag: {"name": "note", "parameters": {...}}, a list
 * of those, and [note(text="...")].
 */

static ngx_flag_t
ngx_atp_markup_is_bare_call(u_char *p, u_char *last)
{
    size_t  len, i;

    len = ngx_min((size_t) (last - p), NGX_ATP_MARKUP_HEAD);

    if (*p == '[' && last[-1] == ']') {
        for (i = 1; i < len && ngx_atp_markup_in_name(p[i]); i++) { /* void */ }

        if (i > 1 && i < len && p[i] == '(') {
            return 1;
        }
    }

    return (*p == '{' || *p == '[')
           && ngx_strnstr(p, "\"name\"", len)
           && (ngx_strnstr(p, "\"arguments\"", len)
               || ngx_strnstr(p, "\"parameters\"", len));
}


static ngx_flag_t
ngx_atp_markup_opens_call(u_char *p, u_char *last)
{
    u_char       *end;
    size_t        len;
    const char  **word;

    /* in square brackets only this one, since links are written in them */

    if (*p == '[') {
        len = sizeof("[TOOL_") - 1;

        return (size_t) (last - p) > len && ngx_strncmp(p, "[TOOL_", len) == 0;
    }

    if (*p != '<') {
        return 0;
    }

    end = p + 1;

    while (end < last && end - p < NGX_ATP_MARKUP_TAG
           && *end > ' ' && *end != '>' && *end != '/')
    {
        end++;
    }

    for (word = ngx_atp_markup_words; *word; word++) {
        len = ngx_strlen(*word);

        if ((size_t) (end - p) > len
            && ngx_strlcasestrn(p, end, (u_char *) *word, len - 1))
        {
            return 1;
        }
    }

    return 0;
}


ngx_flag_t
ngx_atp_markup_names(const ngx_str_t *head, const ngx_str_t *name)
{
    size_t  i;

    for (i = 1; i + name->len < head->len; i++) {
        if (!ngx_atp_markup_in_name(head->data[i - 1])
            && !ngx_atp_markup_in_name(head->data[i + name->len])
            && ngx_memcmp(head->data + i, name->data, name->len) == 0)
        {
            return 1;
        }
    }

    return 0;
}


static ngx_flag_t
ngx_atp_markup_in_name(u_char ch)
{
    ch = ngx_tolower(ch);

    return (ch >= 'a' && ch <= 'z') || (ch >= '0' && ch <= '9') || ch == '_';
}


ngx_int_t
ngx_atp_markup_part(const ngx_str_t *text, ngx_str_t *thought, ngx_str_t *rest)
{
    u_char      *p, *tag, *last;
    ngx_flag_t   in_code;

    static ngx_str_t  closing = ngx_string("</think>");

    if (text->len < closing.len) {
        return NGX_DECLINED;
    }

    last = text->data + text->len;
    tag = ngx_strlcasestrn(text->data, last, closing.data, closing.len - 1);

    /* an answer about the tag has it as a word, in code or in a pair */

    if (tag == NULL || (tag > text->data && ngx_strchr(" \"'(", tag[-1]))) {
        return NGX_DECLINED;
    }

    for (in_code = 0, p = text->data; p < tag; p++) {
        in_code ^= (*p == '`');
    }

    if (in_code
        || ngx_strnstr(text->data, "<think>", tag + closing.len - text->data))
    {
        return NGX_DECLINED;
    }

    thought->data = text->data;
    thought->len = tag - text->data;
    *thought = ngx_atp_markup_trim(*thought);

    rest->data = tag + closing.len;
    rest->len = last - rest->data;
    *rest = ngx_atp_markup_trim(*rest);

    return NGX_OK;
}
