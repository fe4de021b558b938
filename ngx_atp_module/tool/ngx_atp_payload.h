
/*
 * Stored files, read into memory for one request to a package pool.
 *
 * As a query does, it takes a connection, then memory, then its reads, so the
 * request is made with NGX_ATP_TAKE_NONE.  It belongs to its pool, and holds
 * the first two until that is destroyed.  The handler fires once, from the
 * event loop, and may destroy the pool.
 */


#ifndef _NGX_ATP_PAYLOAD_H_INCLUDED_
#define _NGX_ATP_PAYLOAD_H_INCLUDED_


#include "net/ngx_atp_account.h"
#include "store/ngx_atp_files.h"


typedef struct ngx_atp_payload_s  ngx_atp_payload_t;

typedef void (*ngx_atp_payload_handler_pt)(ngx_atp_payload_t *payload);


struct ngx_atp_payload_s {
    ngx_atp_payload_handler_pt   handler;
    void                        *data;

    /* the caller may set these before the load */
    ngx_flag_t                   has_connection;  /* so it takes none */
    ngx_flag_t                   base64;
    ngx_str_t                    after;     /* follows the last file */

    /* for the handler; MISSING: a file is gone */
    ngx_atp_status_e             status;
    ngx_atp_buf_t                bytes;

    ngx_array_t                  files;
    ngx_uint_t                   current;
    off_t                        offset;
    size_t                       size;

    ngx_atp_id_t                 user;
    ngx_atp_ticket_t            *connection;
    ngx_atp_ticket_t            *memory;
    ngx_atp_ticket_t            *read;
    ngx_atp_op_t                *op;
    ngx_event_t                  start;
};


ngx_atp_payload_t *ngx_atp_payload_create(ngx_pool_t *pool,
    const ngx_atp_id_t *user, ngx_atp_payload_handler_pt handler, void *data);

/* "before" precedes the file, or is NULL; it and the record must last */
ngx_int_t ngx_atp_payload_add(ngx_atp_payload_t *payload,
    const ngx_atp_shelf_t *shelf, const ngx_atp_json_t *record,
    const ngx_str_t *before);

void ngx_atp_payload_load(ngx_atp_payload_t *payload);


#endif /* _NGX_ATP_PAYLOAD_H_INCLUDED_ */
