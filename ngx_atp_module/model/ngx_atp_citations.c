
/*
 * The pages that a provider's own search cites.  ATP has no event for them,
 * so they end the text as a Markdown list, which every client can show.
 */


#include "model/ngx_atp_reader.h"


#define NGX_ATP_CITATIONS_MAX        50
#define NGX_ATP_CITATIONS_MAX_URL    2048
#define NGX_ATP_CITATIONS_MAX_TITLE  200

#define NGX_ATP_CITATIONS_MAX_TEXT                                            \
    (4 * NGX_ATP_CITATIONS_MAX                                                \
     * (NGX_ATP_CITATIONS_MAX_URL + NGX_ATP_CITATIONS_MAX_TITLE))


static ngx_flag_t ngx_atp_citations_is_link(const ngx_str_t *url);
static void ngx_atp_citations_write_title(ngx_atp_buf_t *out,
    const ngx_str_t *title);
static void ngx_atp_citations_write_url(ngx_atp_buf_t *out,
    const ngx_str_t *url);


void
ngx_atp_citations_add(ngx_atp_reader_t *reader, const ngx_atp_json_t *citation)
{
    ngx_str_t     *url, title;
    ngx_pool_t    *pool;
    ngx_keyval_t  *page;

    url = ngx_atp_json_text(citation,
                            ngx_atp_json_first(citation) ? "url" : NULL);

    if (!reader->answer->lists_citations || reader->verdict != NGX_OK
        || !ngx_atp_citations_is_link(url))
    {
        return;
    }

    pool = reader->answer->pool;

    if (reader->citations == NULL) {
        reader->citations = ngx_array_create(pool, 8, sizeof(ngx_keyval_t));
        if (reader->citations == NULL) {
            reader->verdict = NGX_ERROR;
            return;
        }
    }

    if (reader->citations->nelts == NGX_ATP_CITATIONS_MAX) {
        return;
    }

    ngx_atp_dialog_each(page, reader->citations) {
        if (ngx_atp_text_equal(&page->key, url)) {
            return;
        }
    }

    title = *ngx_atp_json_text(citation, "title");

    if (ngx_atp_text_blank(&title)) {
        title = *url;
    }

    title.len = ngx_atp_text_fit(&title, NGX_ATP_CITATIONS_MAX_TITLE);

    page = ngx_array_push(reader->citations);

    if (page == NULL
        || ngx_atp_text_copy(pool, &page->key, url) != NGX_OK
        || ngx_atp_text_copy(pool, &page->value, &title) != NGX_OK)
    {
        reader->verdict = NGX_ERROR;
    }
}


void
ngx_atp_citations_show(ngx_atp_reader_t *reader)
{
    ngx_uint_t      i;
    ngx_keyval_t   *pages;
    ngx_atp_buf_t   list;

    if (reader->citations == NULL || !reader->has_text
        || reader->verdict != NGX_OK)
    {
        return;
    }

    ngx_atp_buf_init(&list, reader->scratch, NGX_ATP_CITATIONS_MAX_TEXT);

    /* numbered in their order, since Perplexity's text refers to "[1]" */

    pages = reader->citations->elts;

    for (i = 0; i < reader->citations->nelts; i++) {
        ngx_atp_json_write(&list, "%s%i. [", i ? "\n" : "Sources:\n\n", i + 1);
        ngx_atp_citations_write_title(&list, &pages[i].value);
        ngx_atp_json_write(&list, "](");
        ngx_atp_citations_write_url(&list, &pages[i].key);
        ngx_atp_json_write(&list, ")");
    }

    if (list.failed) {
        reader->verdict = NGX_ERROR;
        return;
    }

    ngx_atp_reader_remark(reader, &list.str);
}


static ngx_flag_t
ngx_atp_citations_is_link(const ngx_str_t *url)
{
    return url->len > sizeof("https://")
           && url->len <= NGX_ATP_CITATIONS_MAX_URL
           && (ngx_strncmp(url->data, "https://", 8) == 0
               || ngx_strncmp(url->data, "http://", 7) == 0);
}


/* a page chooses its own title and address, so neither may be markup */

static void
ngx_atp_citations_write_title(ngx_atp_buf_t *out, const ngx_str_t *title)
{
    u_char  *p;

    for (p = title->data; p < title->data + title->len; p++) {

        if (*p < ' ') {
            ngx_atp_buf_append(out, " ", 1);
            continue;
        }

        if (ngx_strchr("\\[]<*_`", *p)) {
            ngx_atp_buf_append(out, "\\", 1);
        }

        ngx_atp_buf_append(out, p, 1);
    }
}


static void
ngx_atp_citations_write_url(ngx_atp_buf_t *out, const ngx_str_t *url)
{
    u_char  *p, escaped[3];

    for (p = url->data; p < url->data + url->len; p++) {

        if (*p > ' ' && ngx_strchr("\\()<>\"`", *p) == NULL) {
            ngx_atp_buf_append(out, p, 1);
            continue;
        }

        ngx_sprintf(escaped, "%%%02Xd", (int) *p);
        ngx_atp_buf_append(out, escaped, sizeof(escaped));
    }
}
