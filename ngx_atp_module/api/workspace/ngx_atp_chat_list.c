
#include "api/workspace/ngx_atp_chat_list.h"
#include "api/ngx_atp_page.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "api/workspace/ngx_atp_chat_search.h"
#include "api/workspace/ngx_atp_chat_walk.h"


#define NGX_ATP_CHATS_IN_PAGE  20


static ngx_int_t ngx_atp_chat_page_read(ngx_atp_request_t *rq,
    ngx_atp_chat_page_t *page);
static ngx_int_t ngx_atp_chat_list_add(ngx_atp_request_t *rq,
    ngx_atp_chat_t *chat);
static void ngx_atp_chat_list_end(ngx_atp_request_t *rq);


void
ngx_atp_chat_list(ngx_atp_request_t *rq)
{
    ngx_str_t            *query;
    ngx_atp_chat_page_t  *page;

    page = ngx_atp_request_state(rq, sizeof(ngx_atp_chat_page_t), NULL);

    if (page == NULL || ngx_atp_chat_page_read(rq, page) != NGX_OK) {
        return;
    }

    ngx_atp_json_write(&rq->out, "{'data':[");

    query = ngx_atp_request_arg(rq, "q");

    if (query && !(ngx_atp_text_valid(query) && ngx_atp_text_blank(query))) {
        ngx_atp_chat_search(rq, page, query);
        return;
    }

    ngx_atp_chat_walk_from(rq, page->last.len ? &page->last : NULL,
                           ngx_atp_chat_list_add, ngx_atp_chat_list_end);
}


static ngx_int_t
ngx_atp_chat_page_read(ngx_atp_request_t *rq, ngx_atp_chat_page_t *page)
{
    ngx_str_t  *limit, *cursor;

    limit = ngx_atp_request_arg(rq, "limit");
    cursor = ngx_atp_request_arg(rq, "cursor");

    /* ATP's own list has no pages, and its SDKs expect every chat */

    if (limit == NULL && cursor == NULL && ngx_atp_request_arg(rq, "q") == NULL)
    {
        page->room = NGX_ERROR;
        return NGX_OK;
    }

    page->room = limit ? ngx_atoi(limit->data, limit->len)
                       : NGX_ATP_CHATS_IN_PAGE;

    if (page->room < 1 || page->room > NGX_ATP_MAX_PAGE_SIZE) {
        ngx_atp_refuse_field(rq, NULL, "limit", "\"limit\" takes a number from "
                             "1 to %d.", NGX_ATP_MAX_PAGE_SIZE);
        return NGX_DECLINED;
    }

    if (cursor && cursor->len
        && ngx_atp_id_parse(&page->last, "cht_", cursor) != NGX_OK)
    {
        ngx_atp_refuse_field(rq, NULL, "cursor",
                             "\"cursor\" takes the \"next\" of a page.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_chat_list_add(ngx_atp_request_t *rq, ngx_atp_chat_t *chat)
{
    ngx_atp_chat_page_t  *page = rq->data;

    if (!ngx_atp_serves_chat(rq, chat)) {
        return NGX_OK;
    }

    if (page->room == 0) {
        ngx_atp_chat_page_reply(rq, page, 1);
        return NGX_DONE;
    }

    if (page->room != NGX_ERROR) {
        page->room--;
        page->last = chat->id;
    }

    ngx_atp_json_write(&rq->out, "%,{");
    ngx_atp_chat_write_members(rq, chat);
    ngx_atp_json_write(&rq->out, "}");

    return NGX_OK;
}


static void
ngx_atp_chat_list_end(ngx_atp_request_t *rq)
{
    ngx_atp_chat_page_reply(rq, rq->data, 0);
}


void
ngx_atp_chat_page_reply(ngx_atp_request_t *rq, const ngx_atp_chat_page_t *page,
    ngx_flag_t more)
{
    ngx_atp_json_write(&rq->out, page->room == NGX_ERROR ? "]}"
                                                         : "],'next':%Q}",
                       more ? ngx_atp_id_str(&page->last) : NULL);

    ngx_atp_reply(rq, NGX_HTTP_OK);
}
