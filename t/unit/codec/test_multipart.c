
#include "ngx_atp_test.h"
#include "codec/ngx_atp_multipart.h"


#define FORM  "Multipart/Form-Data; charset=utf-8; boundary=\"--xy\""
#define PART  "----xy\r\nContent-Disposition: form-data; name=a\r\n"


static ngx_int_t
on_part(ngx_atp_multipart_t *form, ngx_atp_multipart_part_t *part)
{
    ngx_atp_json_write(form->data, "[%V|%V|%V|%V]", &part->name,
                       &part->filename, &part->type, &part->charset);

    return ngx_atp_text_is(&part->name, "stop") ? NGX_DONE : NGX_OK;
}


static ngx_int_t
on_content(ngx_atp_multipart_t *form, ngx_str_t *bytes)
{
    ngx_atp_buf_add(form->data, bytes);

    return check(bytes->len > 0) ? NGX_OK : NGX_ABORT;
}


/* what the handlers saw, or the reason of a refusal; NULL for no memory */

static ngx_str_t *
read_form(ngx_pool_t *pool, char *type, ngx_str_t *body, size_t piece)
{
    size_t               i;
    ngx_int_t            rc;
    ngx_atp_buf_t        seen;
    ngx_atp_multipart_t  form;

    ngx_atp_buf_init(&seen, pool, 4096);

    form = (ngx_atp_multipart_t) {
        .part_handler = on_part, .content_handler = on_content, .data = &seen
    };

    rc = ngx_atp_multipart_init(&form, pool, str(type));

    for (i = 0; i < body->len && rc == NGX_OK; i += piece) {
        rc = ngx_atp_multipart_feed(&form, body->data + i,
                                    ngx_min(piece, body->len - i));
    }

    if (rc == NGX_OK) {
        rc = ngx_atp_multipart_finish(&form);
    }

    if (rc == NGX_ERROR || seen.failed) {
        return NULL;
    }

    return (rc == NGX_DECLINED) ? str(form.reason)
                                : ngx_atp_json_format(pool, "%V", &seen.str);
}


static void
check_form(ngx_pool_t *pool, char *body, char *expected)
{
    size_t  piece;

    for (piece = 1; piece <= strlen(body); piece++) {
        check_str(read_form(pool, FORM, str(body), piece), expected);
    }
}


#define check_refusal(type, body, words)                                      \
    check_has(read_form(pool, type, body, 4096), words)


TEST(reads_parts_in_pieces_of_any_size)
{
    check_form(pool, "preamble\r\n" PART "\r\n\r\n----xy \t\r\n"
               "content-type: Text/CSV; charset=\"cp1252\"\r\nX-Other: 1\r\n"
               "CONTENT-DISPOSITION:form-data;name=\"file\";filename=\"a b\""
               "\r\n\r\n1,2\r\n\r\n----xy--\r\nepilogue",
               "[a|||][file|a b|text/csv|cp1252]1,2\r\n");
}


TEST(content_that_resembles_the_boundary_stays_content)
{
    check_form(pool, PART "\r\n\r\r\n----x\r\n-----xy\n----xy\r\r\n----xy--",
               "[a|||]\r\r\n----x\r\n-----xy\n----xy\r");
}


TEST(a_handler_can_stop_the_parser)
{
    check_form(pool, "----xy\r\nContent-Disposition: form-data; name=stop\r\n"
               "\r\nunread", "[stop|||]");
}


TEST(needs_a_form_type_with_a_boundary)
{
    check_refusal("", S(""), "must be multipart/form-data");
    check_refusal("text/plain; boundary=x", S(""), "must be multipart");
    check_refusal("multipart/form-data", S(""), "with a boundary");
    check_refusal("multipart/form-data; boundary=a%0Db", S(""), "a boundary");
}


TEST(says_what_is_wrong_with_a_form)
{
    check_refusal(FORM, S(""), "closing boundary");
    check_refusal(FORM, S(PART "\r\ncut\r\n----xy"), "closing boundary");
    check_refusal(FORM, S("----xyz\r\n"), "followed by other text");
    check_refusal(FORM, S("----xy\r\n\r\n"), "has no Content-Disposition");
    check_refusal(FORM, S(PART "no colon\r\n"), "malformed header");
    check_refusal(FORM, S(PART "Content-Disposition: form-data; name=b\r\n"),
                  "Content-Disposition is malformed");
    check_refusal(FORM, S(PART "Content-Transfer-Encoding: base64\r\n"),
                  "Content-Transfer-Encoding");
}


TEST(parts_and_headers_are_limited)
{
    ngx_uint_t     i;
    ngx_atp_buf_t  parts, headers;

    ngx_atp_buf_init(&parts, pool, 1 << 16);
    ngx_atp_buf_init(&headers, pool, 1 << 16);

    ngx_atp_buf_add(&headers, S(PART));

    for (i = 0; i < NGX_ATP_MULTIPART_MAX_HEAD / 4; i++) {
        ngx_atp_buf_add(&headers, S("a:\r\n"));
    }

    for (i = 0; i <= NGX_ATP_MULTIPART_MAX_PARTS; i++) {
        ngx_atp_buf_add(&parts, S(PART "\r\n\r\n"));
    }

    check_refusal(FORM, &headers.str, "headers are too large");
    check_refusal(FORM, &parts.str, "too many parts");
}


static ngx_int_t
read_upload(ngx_pool_t *pool, void *data)
{
    ngx_str_t  *seen;

    seen = read_form(pool, FORM, S("----xy\r\nContent-Disposition: form-data; "
                                   "name=f; filename*=utf-8''a%20b\r\n"
                                   "Content-Type: a/b; charset=c\r\n"
                                   "\r\nx\r\n----xy--"), 5);
    if (seen == NULL) {
        return NGX_ERROR;
    }

    check_str(seen, "[f|a b|a/b|c]x");

    return NGX_OK;
}


TEST(survives_each_failed_allocation)
{
    ngx_atp_test_starve(read_upload, NULL);
}
