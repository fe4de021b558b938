
#include "turn/repair/ngx_atp_markup.h"


/* from the start of a call, the tool's name is within so many bytes */
#define NGX_ATP_MARKUP_HEAD  200

/* a tag says what it is within so many bytes of its bracket */
#define NGX_ATP_MARKUP_TAG   32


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
    u_char      *p, *last;
    ngx_str_t    head = ngx_null_string;
    ngx_flag_t   in_code;

    if (text->len == 0) {
        return head;
    }

    p = text->data;
    last = p + text->len;

    while (p < last && *p <= ' ') {
        p++;
    }

    while (last > p && last[-1] <= ' ') {
        last--;
    }

    if (p == last || !ngx_strchr(">}])", last[-1])) {
        return head;
    }

    if (!ngx_atp_markup_is_bare_call(p, last)) {

        /* a fence has three backticks, so it too turns this on and off */

        for (in_code = 0; p < last; p++) {

            if (*p == '`') {
                in_code = !in_code;

            } else if (!in_code && ngx_atp_markup_opens_call(p, last)) {
                break;
            }
        }
    }

    head.data = p;
    head.len = ngx_min((size_t) (last - p), NGX_ATP_MARKUP_HEAD);

    return head;
}


/* Llama's notation has no tag: {"name": "note", "parameters": {...}} */

static ngx_flag_t
ngx_atp_markup_is_bare_call(u_char *p, u_char *last)
{
    size_t  len;

    len = ngx_min((size_t) (last - p), NGX_ATP_MARKUP_HEAD);

    return *p == '{'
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
