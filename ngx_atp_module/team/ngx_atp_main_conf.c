
#include "team/ngx_atp_main_conf.h"


ngx_atp_main_conf_t  *ngx_atp_main_conf;


void *
ngx_atp_main_conf_find(const ngx_array_t *list, const ngx_str_t *name)
{
    ngx_str_t  **item;
    ngx_uint_t   i;

    if (list == NULL) {
        return NULL;
    }

    item = list->elts;

    for (i = 0; i < list->nelts; i++) {
        if (ngx_atp_text_equal(item[i], name)) {
            return item[i];
        }
    }

    return NULL;
}
