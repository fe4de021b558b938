
/*
 * The bytes of a direct transfer's request, as libcurl would send them.
 */


#include "codec/ngx_atp_text.h"
#include "net/http/ngx_atp_transfer.h"


#define NGX_ATP_DIRECT_MAX_HEAD  (1024 * 1024)


static void ngx_atp_direct_write_target(ngx_atp_buf_t *head, const u_char *p);
static void ngx_atp_direct_write_header(ngx_atp_buf_t *head, const char *line);
static ngx_flag_t ngx_atp_direct_lists(struct curl_slist *line,
    const char *name);


#define ngx_atp_direct_write(head, text)                                      \
    ngx_atp_buf_append(head, text, ngx_strlen(text))


ngx_int_t
ngx_atp_direct_write_head(ngx_atp_transfer_t *t)
{
    u_char              length[sizeof("Content-Length: " CRLF) + NGX_OFF_T_LEN];
    ngx_atp_buf_t       head;
    ngx_atp_target_t   *target;
    struct curl_slist  *line;

    target = t->http->endpoint->target;

    ngx_atp_buf_init(&head, t->http->pool, NGX_ATP_DIRECT_MAX_HEAD);

    ngx_atp_direct_write(&head, t->http->method);
    ngx_atp_direct_write(&head, " ");
    ngx_atp_direct_write_target(&head, t->url + target->origin.len);
    ngx_atp_direct_write(&head, " HTTP/1.1" CRLF);

    if (!ngx_atp_direct_lists(t->headers, "host")) {
        ngx_atp_direct_write(&head, "Host: ");
        ngx_atp_buf_add(&head, &target->authority);
        ngx_atp_direct_write(&head, CRLF);
    }

    if (!ngx_atp_direct_lists(t->headers, "accept")) {
        ngx_atp_direct_write(&head, "Accept: */*" CRLF);
    }

    for (line = t->headers; line; line = line->next) {
        ngx_atp_direct_write_header(&head, line->data);
    }

    ngx_sprintf(length, "Content-Length: %O" CRLF "%Z", (off_t) t->body_size);

    ngx_atp_direct_write(&head, length);
    ngx_atp_direct_write(&head, CRLF);

    t->direct->head = head.str;

    return head.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_direct_write_target(ngx_atp_buf_t *head, const u_char *p)
{
    u_char  escape[3];

    for ( /* void */ ; *p; p++) {

        if (*p > ' ' && *p <= '~') {
            ngx_atp_buf_append(head, p, 1);

        } else {
            ngx_sprintf(escape, "%%%02Xd", (int) *p);
            ngx_atp_buf_append(head, escape, sizeof(escape));
        }
    }
}


/* for libcurl, "Name;" has an empty value, and "Name:" is left out */

static void
ngx_atp_direct_write_header(ngx_atp_buf_t *head, const char *line)
{
    size_t       name;
    const char  *value;

    name = strcspn(line, ":;");
    value = line + name + 1;

    if (line[name] == ':' && value[strspn(value, " \t")] == '\0') {
        return;
    }

    ngx_atp_buf_append(head, line, name);
    ngx_atp_direct_write(head, ":");
    ngx_atp_direct_write(head, value);
    ngx_atp_direct_write(head, CRLF);
}


static ngx_flag_t
ngx_atp_direct_lists(struct curl_slist *line, const char *name)
{
    ngx_str_t  listed;

    for ( /* void */ ; line; line = line->next) {
        listed.data = (u_char *) line->data;
        listed.len = strcspn(line->data, ":;");

        if (ngx_atp_text_among(&listed, name)) {
            return 1;
        }
    }

    return 0;
}


size_t
ngx_atp_direct_gather(ngx_atp_transfer_t *t, ngx_atp_direct_place_t *place,
    u_char *buf, size_t size)
{
    size_t        len, n;
    ngx_str_t    *piece;
    ngx_uint_t    last;
    ngx_array_t  *body;

    body = t->http->body;
    last = body ? body->nelts : 0;
    len = 0;

    while (len < size && place->piece <= last) {
        piece = place->piece ? (ngx_str_t *) body->elts + place->piece - 1
                             : &t->direct->head;

        n = ngx_min(piece->len - place->offset, size - len);

        if (buf && n) {
            ngx_memcpy(buf + len, piece->data + place->offset, n);
        }

        len += n;
        place->offset += n;

        if (place->offset == piece->len) {
            place->piece++;
            place->offset = 0;
        }
    }

    return len;
}
