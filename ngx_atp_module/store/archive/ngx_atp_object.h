
/*
 * The objects of the archive.  Each belongs to a chat, which numbers them, and
 * is written once.  Redis knows one by its reference: the number, the size and
 * the SHA-256.  lua/lib/file/trash.lua sees to it that none is left behind.
 *
 * An ngx_atp_object_t belongs to its pool, and does one thing at a time.  Its
 * handler fires once for each, from the event loop, and may do anything.
 */


#ifndef _NGX_ATP_OBJECT_H_INCLUDED_
#define _NGX_ATP_OBJECT_H_INCLUDED_


#include "codec/ngx_atp_id.h"
#include "net/s3/ngx_atp_s3.h"


typedef struct {
    ngx_atp_bucket_t            bucket;
    ngx_msec_t                  idle;
} ngx_atp_archive_conf_t;


typedef struct ngx_atp_object_s  ngx_atp_object_t;

typedef void (*ngx_atp_object_handler_pt)(ngx_atp_object_t *object);

struct ngx_atp_object_s {
    ngx_atp_object_handler_pt   handler;
    void                       *data;

    /* for the caller to set */
    ngx_atp_id_t                chat;
    ngx_atp_id_t                user;       /* empty for the module's work */

    ngx_flag_t                  failed;
    ngx_str_t                   reference;

    ngx_atp_s3_t                s3;
    ngx_flag_t                  checking;
    u_char                      name[sizeof(ngx_atp_id_t) + 2 + NGX_INT64_LEN];
    u_char                      text[2 * NGX_INT64_LEN + 64];
};


/* what a read gave, until the object is used again */
#define ngx_atp_object_bytes(object)  (&(object)->s3.content.str)


/* NULL without atp_archive; set when the worker starts */
extern ngx_atp_archive_conf_t  *ngx_atp_archive_conf;


ngx_atp_object_t *ngx_atp_object_create(ngx_pool_t *pool,
    ngx_atp_object_handler_pt handler, void *data);

/*
 * Succeeds once the store has given the same bytes back, and sets "reference".
 * The bytes last until the handler fires.
 */
void ngx_atp_object_write(ngx_atp_object_t *object, int64_t number,
    const ngx_str_t *bytes);

/* after NGX_DECLINED, for what is no reference, the handler does not fire */
ngx_int_t ngx_atp_object_read(ngx_atp_object_t *object,
    const ngx_str_t *reference);

void ngx_atp_object_delete(ngx_atp_object_t *object, int64_t number);


#endif /* _NGX_ATP_OBJECT_H_INCLUDED_ */
