
/*
 * The paths of a workspace's files, as they are stored: "notes/today.md",
 * and an empty one for the root.
 */


#ifndef _NGX_ATP_PATH_H_INCLUDED_
#define _NGX_ATP_PATH_H_INCLUDED_


#include "codec/ngx_atp_text.h"


#define ngx_atp_path_is_control(ch)  ((ch) < ' ' || (ch) == 0x7f)


/* NULL for a good path; else a sentence that says what is wrong with it */
const char *ngx_atp_path_fault(const ngx_str_t *path);

/* the last segment; points into "path" */
ngx_str_t ngx_atp_path_name(const ngx_str_t *path);

/* what the paths in this directory begin with; NULL if memory ran out */
ngx_str_t *ngx_atp_path_prefix(ngx_pool_t *pool, const ngx_str_t *directory);


#endif /* _NGX_ATP_PATH_H_INCLUDED_ */
