
/*
 * Writes a number as ngx_sprintf() does, in a fraction of its time.  It is for
 * the code that every delta passes through.
 */


#ifndef _NGX_ATP_DECIMAL_H_INCLUDED_
#define _NGX_ATP_DECIMAL_H_INCLUDED_


#include <ngx_config.h>
#include <ngx_core.h>


/* takes at most NGX_INT64_LEN bytes, and returns their end */

static ngx_inline u_char *
ngx_atp_decimal(u_char *start, uint64_t number)
{
    u_char    *p, *end;
    uint64_t   rest;

    end = start + 1;

    for (rest = number; rest >= 10; rest /= 10) {
        end++;
    }

    for (p = end; p != start; number /= 10) {
        *--p = (u_char) ('0' + number % 10);
    }

    return end;
}


#endif /* _NGX_ATP_DECIMAL_H_INCLUDED_ */
