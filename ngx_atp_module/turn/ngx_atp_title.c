
#include "turn/ngx_atp_title.h"
#include "turn/agent/ngx_atp_query.h"
#include "turn/ngx_atp_journal.h"


#define NGX_ATP_TITLE_LENGTH  60
#define NGX_ATP_TITLE_INPUT   2000


static void ngx_atp_title_set(ngx_atp_turn_t *turn, const ngx_str_t *text);
static size_t ngx_atp_title_condense(u_char *title, const ngx_str_t *text);
static void ngx_atp_title_answered(ngx_atp_query_t *query);


void
ngx_atp_title_begin(ngx_atp_turn_t *turn)
{
    ngx_str_t              input;
    ngx_atp_model_conf_t  *model;

    static ngx_str_t  system = ngx_string(
        "You write titles for chats. Answer with a title of at most six "
        "words, in the language of the message, and nothing else.");

    if (turn->titled) {
        return;
    }

    input = turn->terms.request.input;

    ngx_atp_title_set(turn, &input);

    model = ngx_atp_query_model(turn->root,
                                &turn->root->terms->title_model);
    if (model == NULL) {
        return;
    }

    turn->title_query = ngx_atp_query_create(turn->root, model,
                                             ngx_atp_title_answered, NULL);
    if (turn->title_query == NULL) {
        return;
    }

    input.len = ngx_atp_text_fit(&input, NGX_ATP_TITLE_INPUT);

    ngx_atp_query_compose(turn->title_query, &system,
                          "Write the title of a chat that begins with this "
                          "message:\\n\\n%E", &input);
    ngx_atp_query_start(turn->title_query);
}


static void
ngx_atp_title_set(ngx_atp_turn_t *turn, const ngx_str_t *text)
{
    u_char          bytes[4 * (NGX_ATP_TITLE_LENGTH + 2)];
    ngx_str_t       title;
    ngx_atp_buf_t  *value;

    title.data = bytes;
    title.len = ngx_atp_title_condense(bytes, text);

    if (title.len == 0) {
        return;
    }

    value = ngx_atp_write(turn, NGX_ATP_WRITE_TITLE, "%V\n", &title);

    ngx_atp_entry_begin(value, &turn->id, NULL, "chat.title.updated");
    ngx_atp_json_write(value, "{'title':%Q}", &title);
}


/* makes one line of the text, and cuts a long one between words if it can */

static size_t
ngx_atp_title_condense(u_char *title, const ngx_str_t *text)
{
    u_char     *p, *last, *out, *word_end;
    uint32_t    code;
    ngx_str_t   character;
    ngx_uint_t  length;
    ngx_flag_t  gap;

    p = text->data;
    last = p + text->len;

    out = title;
    word_end = NULL;
    length = 0;
    gap = 0;

    while (p < last) {
        character.data = p;
        code = *p < 0x80 ? *p++ : ngx_utf8_decode(&p, last - p);
        character.len = p - character.data;

        if (code > 0x10ffff) {
            break;
        }

        if (code < 0x20 || code == 0x7f || ngx_atp_text_blank(&character)) {
            gap = length > 0;
            continue;
        }

        if (gap && length >= NGX_ATP_TITLE_LENGTH / 2) {
            word_end = out;
        }

        /* the last character is kept for an ellipsis */

        if (length + gap >= NGX_ATP_TITLE_LENGTH) {
            out = ngx_cpymem(word_end ? word_end : out, "\xe2\x80\xa6", 3);
            break;
        }

        if (gap) {
            *out++ = ' ';
            length++;
        }

        out = ngx_cpymem(out, character.data, character.len);
        length++;
        gap = 0;
    }

    return out - title;
}


static void
ngx_atp_title_answered(ngx_atp_query_t *query)
{
    ngx_str_t        text;
    ngx_atp_turn_t  *turn;

    turn = query->agent->turn;

    if (query->failure == NGX_ATP_FAILURE_NONE) {
        text = query->attempt->deltas.text.buf.str;

        /* models like to put a title in quotes or in Markdown */

        while (text.len && ngx_strchr("\"*# \n", text.data[0])) {
            text.data++;
            text.len--;
        }

        while (text.len && ngx_strchr("\"* \n", text.data[text.len - 1])) {
            text.len--;
        }

        ngx_atp_title_set(turn, &text);
    }

    ngx_atp_query_destroy(&turn->title_query);
}
