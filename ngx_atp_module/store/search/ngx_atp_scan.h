
/*
 * Finding which of some chats have all the words of a query, in their title or
 * their word list.  The chats of one partition share a script, and a few
 * partitions are asked at a time.  No archived chat is revived.
 *
 * All lives in the pool, and is cancelled with it.  The handler fires once,
 * from the event loop, and may destroy the pool.
 */


#ifndef _NGX_ATP_SCAN_H_INCLUDED_
#define _NGX_ATP_SCAN_H_INCLUDED_


#include "store/ngx_atp_store.h"


#define NGX_ATP_MAX_QUERY_WORDS  8


typedef struct ngx_atp_scan_s       ngx_atp_scan_t;
typedef struct ngx_atp_scanned_s    ngx_atp_scanned_t;

typedef void (*ngx_atp_scan_handler_pt)(ngx_atp_scan_t *scan);


struct ngx_atp_scanned_s {
    ngx_atp_id_t              id;
    ngx_flag_t                found;
    ngx_flag_t                archived;  /* if found, or "all_archived" */

    /* the longest of the query's words that is not only in the title, if any */
    ngx_str_t                 word;

    /* the entry that has that word; or 0, and the words that are around it */
    int64_t                   seq;
    ngx_str_t                 nearby;

    ngx_atp_scanned_t        *next;      /* in its partition */
};


struct ngx_atp_scan_s {
    ngx_pool_t               *pool;
    ngx_str_t                 query;     /* as ngx_atp_words_fold() gives it */
    ngx_atp_scanned_t        *chats;     /* zeroed, but for their ids */
    ngx_uint_t                count;     /* at least 1 */
    ngx_flag_t                all_archived;

    ngx_atp_scan_handler_pt   handler;
    void                     *data;
    ngx_flag_t                failed;

    ngx_atp_scanned_t        *partitions[NGX_ATP_PARTITIONS];
    ngx_uint_t                started;   /* partitions */
    ngx_uint_t                lanes;     /* those that are still at work */
};


/* "scan" is zeroed but for what the caller sets; no handler after NGX_ERROR */
ngx_int_t ngx_atp_scan_start(ngx_atp_scan_t *scan);


#endif /* _NGX_ATP_SCAN_H_INCLUDED_ */
