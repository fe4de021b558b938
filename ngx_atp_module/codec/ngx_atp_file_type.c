
#include "codec/ngx_atp_file_type.h"


#define NGX_ATP_OFFICE         "application/vnd.openxmlformats-officedocument."
#define NGX_ATP_OPEN_DOCUMENT  "application/vnd.oasis.opendocument."


static const ngx_str_t *ngx_atp_file_type_by_name(const ngx_keyval_t *types,
    const ngx_str_t *name);


/* nginx's own "types" are the operator's to set, and may be absent */

static const ngx_keyval_t  ngx_atp_text_types[] = {
    { ngx_string(".txt"), ngx_string("text/plain") },
    { ngx_string(".md"), ngx_string("text/markdown") },
    { ngx_string(".markdown"), ngx_string("text/markdown") },
    { ngx_string(".csv"), ngx_string("text/csv") },
    { ngx_string(".tsv"), ngx_string("text/tab-separated-values") },
    { ngx_string(".html"), ngx_string("text/html") },
    { ngx_string(".json"), ngx_string("application/json") },
    { ngx_string(".xml"), ngx_string("application/xml") },
    { ngx_string(".svg"), ngx_string("image/svg+xml") },
    { ngx_null_string, ngx_null_string }
};


static const ngx_keyval_t  ngx_atp_document_types[] = {
    { ngx_string(".docx"),
      ngx_string(NGX_ATP_OFFICE "wordprocessingml.document") },
    { ngx_string(".xlsx"), ngx_string(NGX_ATP_OFFICE "spreadsheetml.sheet") },
    { ngx_string(".pptx"),
      ngx_string(NGX_ATP_OFFICE "presentationml.presentation") },
    { ngx_string(".ppsx"),
      ngx_string(NGX_ATP_OFFICE "presentationml.slideshow") },
    { ngx_string(".docm"),
      ngx_string("application/vnd.ms-word.document.macroEnabled.12") },
    { ngx_string(".xlsm"),
      ngx_string("application/vnd.ms-excel.sheet.macroEnabled.12") },
    { ngx_string(".doc"), ngx_string("application/msword") },
    { ngx_string(".xls"), ngx_string("application/vnd.ms-excel") },
    { ngx_string(".ppt"), ngx_string("application/vnd.ms-powerpoint") },
    { ngx_string(".odt"), ngx_string(NGX_ATP_OPEN_DOCUMENT "text") },
    { ngx_string(".ods"), ngx_string(NGX_ATP_OPEN_DOCUMENT "spreadsheet") },
    { ngx_string(".odp"), ngx_string(NGX_ATP_OPEN_DOCUMENT "presentation") },
    { ngx_null_string, ngx_null_string }
};


/* "?" stands for any byte */

static const ngx_keyval_t  ngx_atp_signatures[] = {
    { ngx_string("\x89PNG\r\n\x1a\n"), ngx_string("image/png") },
    { ngx_string("\xff\xd8\xff"), ngx_string("image/jpeg") },
    { ngx_string("GIF8?a"), ngx_string("image/gif") },
    { ngx_string("RIFF????WEBP"), ngx_string("image/webp") },
    { ngx_string("%PDF-"), ngx_string("application/pdf") },
    { ngx_null_string, ngx_null_string }
};


const ngx_str_t *
ngx_atp_file_type_of_text(const ngx_str_t *name)
{
    return ngx_atp_file_type_by_name(ngx_atp_text_types, name);
}


const ngx_str_t *
ngx_atp_file_type_of_document(const ngx_str_t *name)
{
    return ngx_atp_file_type_by_name(ngx_atp_document_types, name);
}


ngx_flag_t
ngx_atp_file_type_is_container(const ngx_str_t *start)
{
    return start->len >= 4
           && (ngx_memcmp(start->data, "PK\x03\x04", 4) == 0
               || ngx_memcmp(start->data, "\xd0\xcf\x11\xe0", 4) == 0);
}


static const ngx_str_t *
ngx_atp_file_type_by_name(const ngx_keyval_t *types, const ngx_str_t *name)
{
    const ngx_keyval_t  *type;

    for (type = types; type->key.len; type++) {

        if (name->len >= type->key.len
            && ngx_strncasecmp(name->data + name->len - type->key.len,
                               type->key.data, type->key.len)
               == 0)
        {
            return &type->value;
        }
    }

    return NULL;
}


const ngx_str_t *
ngx_atp_file_type_or_plain(const ngx_str_t *name)
{
    const ngx_str_t  *type;

    type = ngx_atp_file_type_of_text(name);

    return type ? type : &ngx_atp_text_types[0].value;
}


const ngx_str_t *
ngx_atp_file_type_of_bytes(const ngx_str_t *start)
{
    size_t               i;
    const ngx_keyval_t  *type;

    for (type = ngx_atp_signatures; type->key.len; type++) {

        for (i = 0; i < type->key.len && i < start->len; i++) {
            if (type->key.data[i] != '?' && type->key.data[i] != start->data[i])
            {
                break;
            }
        }

        if (i == type->key.len) {
            return &type->value;
        }
    }

    return NULL;
}


ngx_flag_t
ngx_atp_file_type_in(const ngx_str_t *type, const char *family)
{
    size_t  len = ngx_strlen(family);

    return type->len >= len && ngx_memcmp(type->data, family, len) == 0;
}
