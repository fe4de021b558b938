
#include "codec/ngx_atp_file_type.h"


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
    const ngx_keyval_t  *type;

    for (type = ngx_atp_text_types; type->key.len; type++) {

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
