
/*
 * The input is the body of a command.  It is refused once, with a message
 * that is text, or else its fields are what their table promises.
 *
 * Links: api/ngx_atp_body.c api/ngx_atp_fields.c
 */


#include "ngx_atp_fuzz.h"
#include "api/ngx_atp_body.h"
#include "api/load/ngx_atp_room.h"
#include "api/load/ngx_atp_sockets.h"


ngx_module_t                     ngx_http_atp_module;
ngx_module_t                     ngx_http_core_module;
ngx_http_request_body_filter_pt  ngx_http_top_request_body_filter;

static ngx_uint_t                answers;

static const ngx_atp_field_t     fields[] = {
    { "message", NGX_ATP_JSON_STRING,
      NGX_ATP_FIELD_REQUIRED|NGX_ATP_FIELD_NOT_BLANK, 1, 16 },
    { "ids", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_STRINGS, 1, 4 },
    { "seconds", NGX_ATP_JSON_NUMBER, NGX_ATP_FIELD_INTEGER, 1, 600 },
    { "stream", NGX_ATP_JSON_BOOLEAN, 0, 0, 0 },
    { "values", NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


ngx_int_t
ngx_http_read_client_request_body(ngx_http_request_t *r,
    ngx_http_client_body_handler_pt handler)
{
    handler(r);

    return NGX_OK;
}


ssize_t
ngx_read_file(ngx_file_t *file, u_char *buf, size_t size, off_t offset)
{
    abort();
}


void
ngx_atp_room_for_body(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next)
{
    next(rq);
}


void
ngx_atp_room_for_read(ngx_atp_request_t *rq, size_t size,
    ngx_atp_handler_pt next)
{
    next(rq);
}


void
ngx_atp_room_set_body(ngx_atp_request_t *rq, size_t size)
{
    expect(size >= (size_t) rq->received);
}


ngx_atp_descriptor_t *
ngx_atp_sockets_add_file(ngx_atp_request_t *rq)
{
    abort();
}


void
ngx_atp_sockets_remove(void *data)
{
    abort();
}


ngx_str_t *
ngx_atp_request_arg(ngx_atp_request_t *rq, const char *name)
{
    abort();
}


void
ngx_atp_finish(ngx_atp_request_t *rq, ngx_int_t rc)
{
    abort();
}


static void
refused(const char *fmt, va_list args)
{
    u_char     bytes[65536];
    ngx_str_t  message;

    expect(fmt != NULL);

    message.data = bytes;
    message.len = ngx_vslprintf(bytes, bytes + sizeof(bytes), fmt, args)
                  - bytes;

    expect(ngx_atp_text_valid(&message));

    answers++;
}


void
ngx_atp_refuse(ngx_atp_request_t *rq, ngx_atp_error_e error, const char *fmt,
    ...)
{
    va_list  args;

    expect(error == NGX_ATP_E_INVALID_REQUEST);

    va_start(args, fmt);
    refused(fmt, args);
    va_end(args);
}


void
ngx_atp_refuse_field(ngx_atp_request_t *rq, const char *code, const char *field,
    const char *fmt, ...)
{
    va_list  args;

    va_start(args, fmt);
    refused(fmt, args);
    va_end(args);
}


static void
handle(ngx_atp_request_t *rq)
{
    int64_t          seconds;
    ngx_str_t       *message;
    ngx_atp_json_t  *id, *other;

    if (ngx_atp_check_fields(rq, fields) != NGX_OK) {
        return;
    }

    message = ngx_atp_json_string(rq->body, "message");

    expect(message && ngx_atp_text_valid(message));
    expect(message->len >= 1 && message->len <= 4 * 16);

    seconds = ngx_atp_json_integer(rq->body, "seconds", 0);

    expect(ngx_atp_json_get(rq->body, "seconds") == NULL
           || (seconds >= 1 && seconds <= 600));
    expect(ngx_atp_json_get(rq->body, "id") == NULL);

    ngx_atp_json_each(id, ngx_atp_json_get(rq->body, "ids")) {
        expect(id->type == NGX_ATP_JSON_STRING);

        for (other = id->next; other; other = other->next) {
            expect(!ngx_atp_text_equal(&id->text, &other->text));
        }
    }

    answers++;
}


FUZZ
{
    void                     *context;
    u_char                   *middle;
    ngx_buf_t                 halves[2];
    ngx_chain_t               second = { &halves[1], NULL };
    ngx_chain_t               first = { &halves[0], &second };
    ngx_atp_request_t         rq = { .pool = pool };
    ngx_http_request_body_t   body = { .bufs = &first };
    ngx_http_core_loc_conf_t  core = { 0 };
    void                     *location = &core;
    ngx_http_request_t        r = { .request_body = &body, .ctx = &context,
                                    .loc_conf = &location };

    middle = input->data + input->len / 2;

    halves[0] = (ngx_buf_t) { .pos = input->data, .last = middle, .memory = 1 };
    halves[1] = (ngx_buf_t) { .pos = middle, .last = input->data + input->len,
                              .memory = 1 };
    context = &rq;
    rq.http = &r;
    answers = 0;

    ngx_atp_body_read(&rq, handle);

    expect(answers == 1);
}
