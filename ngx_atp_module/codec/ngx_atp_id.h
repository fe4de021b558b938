
/*
 * ATP's ids: a prefix such as "cht_" and a ULID in lower case.
 * An id is a value: it holds its own bytes and may be copied.
 */


#ifndef _NGX_ATP_ID_H_INCLUDED_
#define _NGX_ATP_ID_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


#define NGX_ATP_ULID_LEN  26


typedef struct {
    u_char   len;
    u_char   data[31];
} ngx_atp_id_t;


/* an ngx_str_t * for the id, good until the end of the enclosing block */
#define ngx_atp_id_str(id)  (&(ngx_str_t) { (id)->len, (u_char *) (id)->data })

#define ngx_atp_id_ulid(id)  ((id)->data + (id)->len - NGX_ATP_ULID_LEN)

#define ngx_atp_id_equal(one, two)                                            \
    ((one)->len == (two)->len                                                 \
     && ngx_memcmp((one)->data, (two)->data, (one)->len) == 0)

/* a derived id has a time before 2005 */
#define ngx_atp_id_derived(id)                                                \
    (ngx_memcmp(ngx_atp_id_ulid(id), "00", 2) == 0)


/* unguessable; those of one process sort in the order they were made */
ngx_int_t ngx_atp_id_new(ngx_atp_id_t *id, const char *prefix, int64_t msec);

/* always the same for the same prefix, scope and name */
ngx_int_t ngx_atp_id_derive(ngx_atp_id_t *id, const char *prefix,
    const ngx_str_t *scope, const ngx_str_t *name);

/*
 * The n-th id that belongs to another, given as its ULID: different for each
 * n below 2^40, and cheap enough to make for every event.
 */
void ngx_atp_id_numbered(ngx_atp_id_t *id, const char *prefix,
    const u_char *ulid, uint64_t n);

/* takes either letter case; NGX_DECLINED if "text" is no such id */
ngx_int_t ngx_atp_id_parse(ngx_atp_id_t *id, const char *prefix,
    const ngx_str_t *text);

int64_t ngx_atp_id_time(const u_char *ulid);

/* ten bits of an id's random part, which hold a chat's partition */
void ngx_atp_id_set_partition(ngx_atp_id_t *id, ngx_uint_t partition);
ngx_uint_t ngx_atp_id_partition(const ngx_atp_id_t *id);


#endif /* _NGX_ATP_ID_H_INCLUDED_ */
