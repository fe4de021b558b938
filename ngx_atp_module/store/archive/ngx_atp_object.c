
#include "store/archive/ngx_atp_object.h"
#include "store/log/ngx_atp_entry.h"


static void ngx_atp_object_start(ngx_atp_object_t *object,
    ngx_atp_s3_method_e method, int64_t number);
static void ngx_atp_object_done(ngx_atp_s3_t *s3);
static void ngx_atp_object_cleanup(void *data);


ngx_atp_archive_conf_t  *ngx_atp_archive_conf;


ngx_atp_object_t *
ngx_atp_object_create(ngx_pool_t *pool, ngx_atp_object_handler_pt handler,
    void *data)
{
    ngx_atp_object_t    *object;
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, sizeof(ngx_atp_object_t));
    if (cln == NULL) {
        return NULL;
    }

    object = cln->data;
    ngx_memzero(object, sizeof(ngx_atp_object_t));

    object->handler = handler;
    object->data = data;
    object->reference.data = object->text;

    object->s3.bucket = &ngx_atp_archive_conf->bucket;
    object->s3.handler = ngx_atp_object_done;
    object->s3.data = object;

    cln->handler = ngx_atp_object_cleanup;

    return object;
}


void
ngx_atp_object_write(ngx_atp_object_t *object, int64_t number,
    const ngx_str_t *bytes)
{
    u_char     *p;
    ngx_str_t   encoded, digest = { NGX_ATP_SHA256_LEN, object->s3.digest };

    object->s3.body = *bytes;
    object->s3.size = bytes->len;

    /* if this fails, so does the check of what is read back */

    (void) ngx_atp_sha256(digest.data, bytes);

    p = ngx_sprintf(object->text, "%L %uz ", number, bytes->len);

    encoded.data = p;
    ngx_encode_base64url(&encoded, &digest);

    object->reference.len = p + encoded.len - object->text;

    ngx_atp_object_start(object, NGX_ATP_S3_PUT, number);
}


ngx_int_t
ngx_atp_object_read(ngx_atp_object_t *object, const ngx_str_t *reference)
{
    off_t      number;
    ssize_t    size;
    ngx_str_t  rest, field, digest;

    rest = *reference;

    field = ngx_atp_entry_field(&rest, ' ');
    number = ngx_atoof(field.data, field.len);

    field = ngx_atp_entry_field(&rest, ' ');
    size = ngx_atosz(field.data, field.len);

    digest.data = object->s3.digest;

    if (number == NGX_ERROR
        || size == NGX_ERROR
        || rest.len != (NGX_ATP_SHA256_LEN * 4 + 2) / 3
        || ngx_decode_base64url(&digest, &rest) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    object->s3.size = size;
    object->reference.len = ngx_snprintf(object->text, sizeof(object->text),
                                         "%V", reference)
                            - object->text;

    ngx_atp_object_start(object, NGX_ATP_S3_GET, number);

    return NGX_OK;
}


void
ngx_atp_object_delete(ngx_atp_object_t *object, int64_t number)
{
    ngx_atp_object_start(object, NGX_ATP_S3_DELETE, number);
}


static void
ngx_atp_object_start(ngx_atp_object_t *object, ngx_atp_s3_method_e method,
    int64_t number)
{
    ngx_atp_s3_t  *s3 = &object->s3;

    object->checking = 0;

    s3->method = method;
    s3->user = *ngx_atp_id_str(&object->user);

    s3->name.data = object->name;
    s3->name.len = ngx_sprintf(object->name, "/%V.%L",
                               ngx_atp_id_str(&object->chat), number)
                   - object->name;

    ngx_atp_s3_start(s3);
}


static void
ngx_atp_object_done(ngx_atp_s3_t *s3)
{
    ngx_atp_object_t  *object = s3->data;

    /* not every store checks the hash that a PUT is signed with */

    if (s3->method == NGX_ATP_S3_PUT && !s3->failed) {
        object->checking = 1;
        s3->method = NGX_ATP_S3_GET;

        ngx_atp_s3_start(s3);
        return;
    }

    if (object->checking) {
        ngx_atp_s3_release(s3);
    }

    object->failed = s3->failed;
    object->handler(object);
}


static void
ngx_atp_object_cleanup(void *data)
{
    ngx_atp_object_t  *object = data;

    ngx_atp_s3_release(&object->s3);
}
