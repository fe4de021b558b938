
/*
 * A model that is asked to go on from a text often repeats its last words, or
 * all of it.  This finds how much of the new text is such a repeat.  No I/O.
 */


#ifndef _NGX_ATP_OVERLAP_H_INCLUDED_
#define _NGX_ATP_OVERLAP_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/* zeroed at first */

typedef struct {
    size_t  from;       /* no repeat starts earlier in the old text */
    size_t  compared;   /* bytes that are known to agree from there */
} ngx_atp_overlap_t;


/*
 * "fresh" is all of the new text so far.  Returns how many of its bytes to
 * drop, or NGX_AGAIN if more is needed to tell and this is not the "last".
 */
ssize_t ngx_atp_overlap_find(ngx_atp_overlap_t *overlap, const ngx_str_t *old,
    const ngx_str_t *fresh, ngx_flag_t last);


#endif /* _NGX_ATP_OVERLAP_H_INCLUDED_ */
