
/*
 * Sending spans to a collector, by OTLP over HTTP, as JSON.
 *
 * A worker has two batches of bounded size: one that fills, and one that is
 * sent until the collector takes or refuses it.  A span that finds no room is
 * dropped and counted.  So nothing here makes a caller wait or fail.
 */


#ifndef _NGX_ATP_OTLP_H_INCLUDED_
#define _NGX_ATP_OTLP_H_INCLUDED_


#include "codec/ngx_atp_buf.h"
#include "net/http/ngx_atp_http.h"


#define NGX_ATP_OTLP_ALL  1000000


typedef struct {
    ngx_atp_endpoint_t   endpoint;
    ngx_str_t            service_name;
    ngx_int_t            sample;        /* of NGX_ATP_OTLP_ALL turns */
} ngx_atp_otlp_conf_t;


/* "conf" is NULL if there is no collector, and then no span may be begun */
void ngx_atp_otlp_init_worker(ngx_atp_otlp_conf_t *conf);

/* from now on spans go at once, and the collector gets one short try */
void ngx_atp_otlp_drain(void);
void ngx_atp_otlp_exit_worker(void);

/*
 * Returns the buffer to which the caller appends one span, before it ends it.
 * NULL: the span is dropped, and is not to be ended.
 */
ngx_atp_buf_t *ngx_atp_otlp_begin(void);
void ngx_atp_otlp_end(void);


#endif /* _NGX_ATP_OTLP_H_INCLUDED_ */
