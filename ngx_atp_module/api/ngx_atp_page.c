
#include "api/ngx_atp_page.h"


#define NGX_ATP_MAX_PAGE  10000000


static void ngx_atp_page_write_link(ngx_atp_request_t *rq, const char *name,
    int64_t number);


ngx_int_t
ngx_atp_page_read(ngx_atp_request_t *rq, ngx_atp_page_t *page,
    int64_t default_size)
{
    ngx_str_t  *value;

    value = ngx_atp_request_arg(rq, "per_page");
    page->size = value ? ngx_atoi(value->data, value->len) : default_size;

    if (page->size < 1 || page->size > NGX_ATP_MAX_PAGE_SIZE) {
        ngx_atp_refuse_field(rq, NULL, "per_page",
                             "\"per_page\" must be from 1 to 100.");
        return NGX_DECLINED;
    }

    value = ngx_atp_request_arg(rq, "page");
    page->number = value ? ngx_atoi(value->data, value->len) : 1;

    page->number = ngx_max(page->number, 1);
    page->number = ngx_min(page->number, NGX_ATP_MAX_PAGE);
    page->open_ended = 0;
    page->skip = (page->number - 1) * page->size;

    return NGX_OK;
}


void
ngx_atp_page_reply(ngx_atp_request_t *rq, const ngx_atp_page_t *page,
    int64_t total)
{
    int64_t  last;

    last = ngx_max((total + page->size - 1) / page->size, 1);

    ngx_atp_json_write(&rq->out, "],'links':{");

    ngx_atp_page_write_link(rq, "first", 1);
    ngx_atp_page_write_link(rq, "last", page->open_ended ? 0 : last);
    ngx_atp_page_write_link(rq, "prev", page->number - 1);
    ngx_atp_page_write_link(rq, "next",
                            page->number < last ? page->number + 1 : 0);

    ngx_atp_json_write(&rq->out, "},'meta':{'current_page':%L,'last_page':%L,"
                       "'per_page':%L,", page->number,
                       ngx_max(last, page->number), page->size);

    if (!page->open_ended) {
        ngx_atp_json_write(&rq->out, "'total':%L,", total);
    }

    if (page->skip < total) {
        ngx_atp_json_write(&rq->out, "'from':%L,'to':%L}}", page->skip + 1,
                           ngx_min(page->skip + page->size, total));

    } else {
        ngx_atp_json_write(&rq->out, "'from':null,'to':null}}");
    }

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/* relative, since a proxy in front may know this server by another name */

static void
ngx_atp_page_write_link(ngx_atp_request_t *rq, const char *name, int64_t number)
{
    u_char     *last, *end;
    ngx_str_t   path, arg;

    if (number == 0) {
        ngx_atp_json_write(&rq->out, "%,%q:null", name);
        return;
    }

    path = rq->http->unparsed_uri;
    end = ngx_strlchr(path.data, path.data + path.len, '?');
    path.len = end ? (size_t) (end - path.data) : path.len;

    ngx_atp_json_write(&rq->out, "%,%q:'%E?", name, &path);

    /* the link keeps every argument but "page" */

    arg.data = rq->http->args.data;
    last = arg.data ? arg.data + rq->http->args.len : NULL;

    for ( /* void */ ; arg.data && arg.data < last; arg.data += arg.len + 1) {
        end = ngx_strlchr(arg.data, last, '&');
        arg.len = (end ? end : last) - arg.data;

        if (arg.len < sizeof("page") || ngx_strncmp(arg.data, "page=", 5) != 0)
        {
            ngx_atp_json_write(&rq->out, "%E&", &arg);
        }
    }

    ngx_atp_json_write(&rq->out, "page=%L'", number);
}
