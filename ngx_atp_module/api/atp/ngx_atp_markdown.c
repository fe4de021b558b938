
#include "api/atp/ngx_atp_markdown.h"


static void ngx_atp_markdown_message(ngx_atp_buf_t *out,
    const ngx_atp_json_t *turn);
static void ngx_atp_markdown_outcome(ngx_atp_buf_t *out,
    const ngx_atp_json_t *turn);
static void ngx_atp_markdown_plain(ngx_atp_buf_t *out, const ngx_str_t *text);
static void ngx_atp_markdown_quote(ngx_atp_buf_t *out, ngx_str_t text);
static void ngx_atp_markdown_answer(ngx_atp_buf_t *out, ngx_str_t text);
static ngx_str_t ngx_atp_markdown_fence(ngx_str_t *line);
static ngx_str_t ngx_atp_markdown_line(ngx_str_t *text);


void
ngx_atp_markdown_title(ngx_atp_buf_t *out, const ngx_str_t *title)
{
    ngx_atp_json_write(out, "# ");
    ngx_atp_markdown_plain(out, title);
    ngx_atp_json_write(out, "\n");
}


void
ngx_atp_markdown_turn(ngx_atp_buf_t *out, const ngx_atp_json_t *turn)
{
    ngx_atp_json_t  *lead, *artifact;

    ngx_atp_markdown_message(out, turn);

    lead = ngx_atp_json_first(ngx_atp_json_get(turn, "agents"));

    if (lead) {
        ngx_atp_json_write(out, "\n## ");
        ngx_atp_markdown_plain(out, ngx_atp_json_text(lead, "name"));
        ngx_atp_json_write(out, "\n");

        ngx_atp_markdown_answer(out, *ngx_atp_json_text(lead, "text"));
    }

    ngx_atp_json_each(artifact, ngx_atp_json_get(turn, "artifacts")) {
        ngx_atp_json_write(out, "\nFile: ");
        ngx_atp_markdown_plain(out,
                 ngx_atp_json_text(ngx_atp_json_get(artifact, "data"), "name"));
        ngx_atp_json_write(out, "\n");
    }

    ngx_atp_markdown_outcome(out, turn);
}


static void
ngx_atp_markdown_message(ngx_atp_buf_t *out, const ngx_atp_json_t *turn)
{
    ngx_str_t       *time;
    ngx_atp_json_t  *item;

    time = ngx_atp_json_text(turn, "ts");

    ngx_atp_json_write(out, "\n## User");

    if (time->len >= sizeof("2000-01-01T00:00") - 1) {
        ngx_atp_json_write(out, ", %V %V UTC", &(ngx_str_t) { 10, time->data },
                           &(ngx_str_t) { 5, time->data + 11 });
    }

    ngx_atp_json_write(out, "\n");
    ngx_atp_markdown_quote(out, *ngx_atp_json_text(turn, "input"));

    ngx_atp_json_each(item, ngx_atp_json_get(turn, "attachments")) {
        ngx_atp_json_write(out, "\nAttached: ");
        ngx_atp_markdown_plain(out, ngx_atp_json_text(item, "original_name"));
        ngx_atp_json_write(out, "\n");
    }

    ngx_atp_json_each(item, ngx_atp_json_get(turn, "notices")) {
        if (ngx_atp_text_is(ngx_atp_json_text(item, "type"), "turn.steered")) {
            ngx_atp_json_write(out, "\nAdded during the answer:\n");
            ngx_atp_markdown_quote(out,
                    *ngx_atp_json_text(ngx_atp_json_get(item, "data"), "text"));
        }
    }
}


static void
ngx_atp_markdown_outcome(ngx_atp_buf_t *out, const ngx_atp_json_t *turn)
{
    ngx_str_t       *status;
    ngx_atp_json_t  *outcome;

    status = ngx_atp_json_text(turn, "status");
    outcome = ngx_atp_json_get(ngx_atp_json_get(turn, "outcome"), "data");

    if (outcome == NULL) {
        ngx_atp_json_write(out, "\n*Not finished yet.*\n");

    } else if (ngx_atp_text_is(status, "cancelled")) {
        ngx_atp_json_write(out, "\n*Cancelled.*\n");

    } else if (ngx_atp_text_is(status, "failed")) {
        ngx_atp_json_write(out, "\n*Failed:* ");
        ngx_atp_markdown_plain(out, ngx_atp_json_text(outcome, "message"));
        ngx_atp_json_write(out, "\n");
    }
}


/* for a name or a title: one line, in which nothing is markup */

static void
ngx_atp_markdown_plain(ngx_atp_buf_t *out, const ngx_str_t *text)
{
    size_t  i;
    u_char  ch;

    for (i = 0; i < text->len; i++) {
        ch = ngx_max(text->data[i], ' ');

        ngx_atp_buf_append(out, "\\", ngx_strchr("\\`*_[]<>#&~", ch) != NULL);
        ngx_atp_buf_append(out, &ch, 1);
    }
}


/* inside a quote, no line of a message can pass for a heading of the chat */

static void
ngx_atp_markdown_quote(ngx_atp_buf_t *out, ngx_str_t text)
{
    ngx_str_t  line;

    ngx_atp_buf_append(out, "\n", text.len != 0);

    while (text.len) {
        line = ngx_atp_markdown_line(&text);

        ngx_atp_json_write(out, line.len ? "> %V\n" : ">\n", &line);
    }
}


/* an answer that broke off in a block of code would take in all that follows */

static void
ngx_atp_markdown_answer(ngx_atp_buf_t *out, ngx_str_t text)
{
    ngx_str_t  line, fence, open, opening;

    ngx_str_null(&open);
    ngx_str_null(&opening);

    ngx_atp_buf_append(out, "\n", text.len != 0);

    while (text.len) {
        line = ngx_atp_markdown_line(&text);

        ngx_atp_json_write(out, "%V\n", &line);

        if (open.len == 0) {
            opening.data = line.data;
            open = ngx_atp_markdown_fence(&line);
            opening.len = line.data - opening.data;
            continue;
        }

        fence = ngx_atp_markdown_fence(&line);

        if (fence.len >= open.len && fence.data[0] == open.data[0]
            && ngx_atp_text_blank(&line))
        {
            open.len = 0;
        }
    }

    /* with the same indentation, since the block may be in a list */

    if (open.len) {
        ngx_atp_json_write(out, "%V\n", &opening);
    }
}


/* takes CommonMark's code fence off the start of a line; empty if none */

static ngx_str_t
ngx_atp_markdown_fence(ngx_str_t *line)
{
    u_char     *p, *last;
    ngx_str_t   fence;

    p = line->data;
    last = p + line->len;

    while (p < last && p < line->data + 3 && *p == ' ') {
        p++;
    }

    fence.data = p;

    while (p < last && *p == *fence.data && (*p == '`' || *p == '~')) {
        p++;
    }

    fence.len = p - fence.data;

    if (fence.len < 3 || (*fence.data == '`' && ngx_strlchr(p, last, '`'))) {
        fence.len = 0;
    }

    line->data = p;
    line->len = last - p;

    return fence;
}


/* takes off the first line, which may end in LF, CR or both */

static ngx_str_t
ngx_atp_markdown_line(ngx_str_t *text)
{
    u_char     *p, *last;
    ngx_str_t   line;

    last = text->data + text->len;

    for (p = text->data; p < last && *p != LF && *p != CR; p++) { /* void */ }

    line.data = text->data;
    line.len = p - text->data;

    p += p < last && *p == CR;
    p += p < last && *p == LF;

    text->data = p;
    text->len = last - p;

    return line;
}
