
/*
 * The input is a Content-Type, a line end and a body.  However it is split, a
 * form gives the same verdict, the same parts, and the same text for each.
 */


#include "ngx_atp_fuzz.h"
#include "codec/ngx_atp_charset.h"
#include "codec/json/ngx_atp_json.h"
#include "codec/ngx_atp_multipart.h"


typedef struct {
    ngx_atp_buf_t       seen;
    ngx_atp_buf_t       text;
    ngx_atp_charset_t  *charset;    /* NULL once the part is no text */
} upload_t;


static void
end_part(upload_t *upload)
{
    if (upload->charset
        && ngx_atp_charset_finish(upload->charset, &upload->text) == NGX_OK)
    {
        expect(ngx_atp_text_valid(&upload->text.str));
        ngx_atp_json_write(&upload->seen, "<%V>", &upload->text.str);
    }

    ngx_atp_buf_reset(&upload->text);
}


static ngx_int_t
on_part(ngx_atp_multipart_t *form, ngx_atp_multipart_part_t *part)
{
    ngx_str_t  *head;
    upload_t   *upload;

    upload = form->data;

    end_part(upload);

    head = ngx_atp_json_format(form->pool, "[%V|%V|%V|%V]", &part->name,
                               &part->filename, &part->type, &part->charset);

    expect(part->name.len && ngx_atp_text_valid(head));

    ngx_atp_buf_add(&upload->seen, head);
    upload->charset = ngx_atp_charset_create(form->pool, &part->charset);

    return NGX_OK;
}


static ngx_int_t
on_content(ngx_atp_multipart_t *form, ngx_str_t *bytes)
{
    upload_t  *upload;

    upload = form->data;

    ngx_atp_buf_add(&upload->seen, bytes);

    if (upload->charset
        && ngx_atp_charset_feed(upload->charset, bytes->data, bytes->len,
                                &upload->text)
           != NGX_OK)
    {
        upload->charset = NULL;
    }

    return NGX_OK;
}


static ngx_str_t *
read_in_pieces(ngx_pool_t *pool, ngx_str_t *input, size_t piece)
{
    size_t               i, len;
    upload_t             upload;
    ngx_int_t            rc;
    ngx_atp_multipart_t  form;

    ngx_atp_buf_init(&upload.seen, pool, NGX_MAX_INT32_VALUE);
    ngx_atp_buf_init(&upload.text, pool, NGX_MAX_INT32_VALUE);
    upload.charset = NULL;

    form.data = &upload;
    form.part_handler = on_part;
    form.content_handler = on_content;

    for (i = 0; i < input->len && input->data[i] != LF; i++) {
        /* void */
    }

    rc = ngx_atp_multipart_init(&form, pool, &(ngx_str_t) { i, input->data });

    for (i++; rc == NGX_OK && i < input->len; i += len) {
        len = ngx_min(piece, input->len - i);
        rc = ngx_atp_multipart_feed(&form, input->data + i, len);
    }

    if (rc != NGX_OK || ngx_atp_multipart_finish(&form) != NGX_OK) {
        expect(form.reason != NULL);
        return ngx_atp_json_format(pool, "%s", form.reason);
    }

    end_part(&upload);

    return ngx_atp_json_format(pool, "%V", &upload.seen.str);
}


FUZZ
{
    ngx_str_t  *whole;

    whole = read_in_pieces(pool, input, input->len);

    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 1)));
    expect(ngx_atp_text_equal(whole, read_in_pieces(pool, input, 11)));
}
