
/*
 * A pack is a piece of a finished turn's log, compressed.  All memory is the
 * pool's or the buffer's, and there is no I/O.
 *
 * Consecutive deltas of one agent are first merged into one entry, whose
 * "ext" says how to take them apart again.  So their text lies in one piece,
 * zlib stores it once for all the events that repeat it, and a reader that
 * needs no single delta can leave them merged.
 */


#ifndef _NGX_ATP_PACK_H_INCLUDED_
#define _NGX_ATP_PACK_H_INCLUDED_


#include "store/log/ngx_atp_entry.h"


/* the most bytes of entries in a pack, unless it has only one entry */
#define NGX_ATP_PACK_SIZE  (40 * 1024)

/* more than any entry has */
#define NGX_ATP_MAX_PACK   (8 * 1024 * 1024)


typedef struct ngx_atp_packing_s  ngx_atp_packing_t;


/* "lines" are entries with line breaks between them; they are copied */
ngx_atp_packing_t *ngx_atp_pack_begin(ngx_pool_t *pool, const ngx_str_t *lines);

/* compresses NGX_ATP_PACK_SIZE at most; NGX_AGAIN until it has set "pack" */
ngx_int_t ngx_atp_pack_continue(ngx_atp_packing_t *packing, ngx_str_t *pack);

/*
 * Each of these appends lines.  NGX_DECLINED: the input is damaged.
 * Inflating gives the merged entries, and expanding those gives the very
 * lines that were packed.
 */
ngx_int_t ngx_atp_pack_inflate(ngx_atp_buf_t *out, const ngx_str_t *pack);
ngx_int_t ngx_atp_pack_expand(ngx_atp_buf_t *out, ngx_str_t merged);

/* how many events an entry stands for: 1, unless it is merged */
int64_t ngx_atp_pack_count(const ngx_atp_entry_t *entry);


#endif /* _NGX_ATP_PACK_H_INCLUDED_ */
