
/*
 * atp_skill.
 */


#include "conf/ngx_atp_conf_directives.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


/* the description is part of every prompt that offers the skill */
#define NGX_ATP_SKILL_MAX_DESCRIPTION  1024

#define NGX_ATP_SKILL_FENCE            "---"
#define NGX_ATP_SKILL_KEY              "description:"


static char *ngx_atp_skill_describe(ngx_conf_t *cf,
    ngx_atp_skill_conf_t *skill);
static ngx_int_t ngx_atp_skill_front_matter(ngx_atp_lines_t *lines,
    ngx_atp_buf_t *value);
static void ngx_atp_skill_fold(ngx_atp_buf_t *value, ngx_str_t *line);
static void ngx_atp_skill_unquote(ngx_str_t *value);


char *
ngx_atp_conf_skill(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_main_conf_t  *amcf = conf;

    ngx_atp_skill_conf_t  *skill;

    skill = ngx_atp_conf_declare(cf, &amcf->skills,
                                 sizeof(ngx_atp_skill_conf_t));

    if (skill == NULL
        || ngx_atp_conf_groups(cf, 3, &skill->groups) != NGX_CONF_OK
        || ngx_atp_conf_read_text(cf, ngx_atp_conf_arg(cf, 2), &skill->content)
           != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    return ngx_atp_skill_describe(cf, skill);
}


static char *
ngx_atp_skill_describe(ngx_conf_t *cf, ngx_atp_skill_conf_t *skill)
{
    ngx_str_t        *text;
    ngx_atp_buf_t     value;
    ngx_atp_lines_t   lines = { skill->content, 0 };

    text = &skill->description;

    (void) ngx_atp_lines_next(&lines, text);

    if (ngx_atp_text_is(text, NGX_ATP_SKILL_FENCE)) {
        ngx_atp_buf_init(&value, cf->pool, skill->content.len);

        if (ngx_atp_skill_front_matter(&lines, &value) != NGX_OK) {
            return ngx_atp_conf_error(cf, "the front matter of \"%V\" has no "
                                      "closing \"---\"",
                                      ngx_atp_conf_arg(cf, 2));
        }

        if (value.failed) {
            return NGX_CONF_ERROR;
        }

        if (value.str.len) {
            *text = value.str;
            ngx_atp_skill_unquote(text);

        } else if (!ngx_atp_lines_next(&lines, text)) {
            *text = skill->name;
        }
    }

    /* a first line is often a Markdown heading */

    while (text->len > 1 && (text->data[0] == '#' || text->data[0] == ' ')) {
        text->data++;
        text->len--;
    }

    text->len = ngx_atp_text_fit(text, NGX_ATP_SKILL_MAX_DESCRIPTION);

    return NGX_CONF_OK;
}


/* gathers the description's lines, and leaves "lines" after the fence */

static ngx_int_t
ngx_atp_skill_front_matter(ngx_atp_lines_t *lines, ngx_atp_buf_t *value)
{
    size_t      key;
    ngx_str_t   line;
    ngx_flag_t  inside;

    key = sizeof(NGX_ATP_SKILL_KEY) - 1;
    inside = 0;

    while (ngx_atp_lines_next(lines, &line)) {

        /* a line with no indent starts a key; any other continues one */

        if (line.data[-1] == LF) {

            if (ngx_atp_text_is(&line, NGX_ATP_SKILL_FENCE)) {
                return NGX_OK;
            }

            inside = line.len >= key
                     && ngx_strncasecmp(line.data,
                                        (u_char *) NGX_ATP_SKILL_KEY, key)
                        == 0;

            if (inside) {
                line.data += key;
                line.len -= key;

                ngx_atp_text_trim(&line);

                /* ">" and "|" only say that the text follows below */

                if (line.len && (line.data[0] == '>' || line.data[0] == '|')) {
                    line.len = 0;
                }
            }
        }

        if (inside) {
            ngx_atp_skill_fold(value, &line);
        }
    }

    return NGX_DECLINED;
}


static void
ngx_atp_skill_fold(ngx_atp_buf_t *value, ngx_str_t *line)
{
    if (value->str.len) {
        ngx_atp_buf_append(value, " ", 1);
    }

    ngx_atp_buf_add(value, line);
}


static void
ngx_atp_skill_unquote(ngx_str_t *value)
{
    u_char  quote, escape, *src, *dst, *last;

    quote = value->data[0];
    last = value->data + value->len - 1;

    if (value->len < 2 || (quote != '"' && quote != '\'') || *last != quote) {
        return;
    }

    escape = (quote == '"') ? '\\' : '\'';
    dst = value->data;

    for (src = value->data + 1; src < last; src++) {

        if (*src == escape
            && src + 1 < last
            && (src[1] == quote || src[1] == escape))
        {
            src++;
        }

        *dst++ = *src;
    }

    value->len = dst - value->data;
}
