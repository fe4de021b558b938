
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_value.h"


#define NGX_ATP_CONF_MAX_FILE  (16 * 1024 * 1024)

/* a text is stored with every turn that it goes into */
#define NGX_ATP_CONF_MAX_TEXT  (1024 * 1024)


static char *ngx_atp_conf_read(ngx_conf_t *cf, ngx_str_t *name,
    ngx_str_t *bytes);
static char *ngx_atp_conf_read_open(ngx_conf_t *cf, ngx_file_t *file,
    ngx_str_t *bytes);
static void ngx_atp_conf_unify_line_ends(ngx_str_t *text);
static void ngx_atp_conf_drop_marks(ngx_str_t *text);
static char *ngx_atp_conf_check_encoding(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_lines_t lines);
static char *ngx_atp_conf_read_whole(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_lines_t *lines, ngx_str_t *text);


char *
ngx_atp_conf_read_lines(ngx_conf_t *cf, ngx_str_t *name, ngx_atp_lines_t *lines)
{
    ngx_str_t  *text;

    text = &lines->rest;
    lines->number = 0;

    if (ngx_atp_conf_read(cf, name, text) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (text->len >= 2
        && (ngx_memcmp(text->data, "\xff\xfe", 2) == 0
            || ngx_memcmp(text->data, "\xfe\xff", 2) == 0))
    {
        return ngx_atp_conf_error(cf, "\"%V\" is UTF-16, save it as UTF-8",
                                  name);
    }

    ngx_atp_conf_unify_line_ends(text);
    ngx_atp_conf_drop_marks(text);

    return ngx_atp_conf_check_encoding(cf, name, *lines);
}


static char *
ngx_atp_conf_read(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *bytes)
{
    char        *rv;
    ngx_file_t   file;

    ngx_str_set(bytes, "");

    if (ngx_conf_full_name(cf->cycle, name, 1) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    ngx_memzero(&file, sizeof(ngx_file_t));

    file.name = *name;
    file.log = cf->log;
    file.fd = ngx_open_file(name->data, NGX_FILE_RDONLY|NGX_FILE_NONBLOCK,
                            NGX_FILE_OPEN, 0);

    if (file.fd == NGX_INVALID_FILE) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, ngx_errno,
                           ngx_open_file_n " \"%V\" failed", name);
        return NGX_CONF_ERROR;
    }

    rv = ngx_atp_conf_read_open(cf, &file, bytes);

    if (ngx_close_file(file.fd) == NGX_FILE_ERROR) {
        ngx_conf_log_error(NGX_LOG_ALERT, cf, ngx_errno,
                           ngx_close_file_n " \"%V\" failed", name);
    }

    return rv;
}


static char *
ngx_atp_conf_read_open(ngx_conf_t *cf, ngx_file_t *file, ngx_str_t *bytes)
{
    u_char   *data;
    ssize_t   size;

    if (ngx_fd_info(file->fd, &file->info) == NGX_FILE_ERROR
        || !ngx_is_file(&file->info))
    {
        return ngx_atp_conf_error(cf, "\"%V\" is not a regular file",
                                  &file->name);
    }

    if (ngx_file_size(&file->info) > NGX_ATP_CONF_MAX_FILE) {
        return ngx_atp_conf_error(cf, "\"%V\" is larger than 16 MiB",
                                  &file->name);
    }

    size = ngx_file_size(&file->info);

    data = ngx_pnalloc(cf->pool, size + 1);
    if (data == NULL) {
        return NGX_CONF_ERROR;
    }

    if (ngx_read_file(file, data, size, 0) != size) {
        return ngx_atp_conf_error(cf, "cannot read \"%V\"", &file->name);
    }

    bytes->data = data;
    bytes->len = size;

    return NGX_CONF_OK;
}


static void
ngx_atp_conf_unify_line_ends(ngx_str_t *text)
{
    u_char  *src, *dst, *last;

    dst = text->data;
    last = text->data + text->len;

    for (src = text->data; src < last; src++) {

        if (*src != CR) {
            *dst++ = *src;

        } else if (src + 1 == last || src[1] != LF) {
            *dst++ = LF;
        }
    }

    text->len = dst - text->data;
}


/* drops a BOM at the start of any line, where joining two files leaves one */

static void
ngx_atp_conf_drop_marks(ngx_str_t *text)
{
    size_t      taken;
    u_char     *dst;
    ngx_str_t   rest;
    ngx_flag_t  line_start;

    dst = text->data;

    for (rest = *text; rest.len; rest.data += taken, rest.len -= taken) {
        line_start = dst == text->data || dst[-1] == LF;
        taken = line_start ? ngx_atp_text_bom(&rest) : 0;
        if (taken == 0) {
            *dst++ = rest.data[0];
            taken = 1;
        }
    }

    text->len = dst - text->data;
}


static char *
ngx_atp_conf_check_encoding(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_lines_t lines)
{
    ngx_str_t  line;

    while (ngx_atp_lines_next(&lines, &line)) {

        if (ngx_strlchr(line.data, line.data + line.len, '\0')) {
            return ngx_atp_conf_error(cf, "line %ui of \"%V\" has a NUL byte, "
                                      "remove it or, if the file is UTF-16, "
                                      "save it as UTF-8", lines.number, name);
        }

        if (!ngx_atp_text_valid(&line)) {
            return ngx_atp_conf_error(cf, "line %ui of \"%V\" is not UTF-8 "
                                      "text, save the file as UTF-8",
                                      lines.number, name);
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_check_spaces(ngx_conf_t *cf, ngx_str_t *name, ngx_uint_t line,
    const ngx_str_t *text)
{
    u_char    *p, *last;
    uint32_t   code;

    p = text->data;
    last = p + text->len;

    while (p < last) {
        code = (*p < 0x80) ? *p++ : ngx_utf8_decode(&p, last - p);

        if (code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f
            || code == 0x2060 || code == 0x3000 || code == 0xfeff)
        {
            return ngx_atp_conf_error(cf, "line %ui of \"%V\" has a no-break "
                                      "or invisible space (U+%04XD), type it "
                                      "again", line, name, code);
        }
    }

    return NGX_CONF_OK;
}


char *
ngx_atp_conf_read_text(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *text)
{
    ngx_atp_lines_t  lines;

    return ngx_atp_conf_read_whole(cf, name, &lines, text);
}


static char *
ngx_atp_conf_read_whole(ngx_conf_t *cf, ngx_str_t *name, ngx_atp_lines_t *lines,
    ngx_str_t *text)
{
    if (ngx_atp_conf_read_lines(cf, name, lines) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    *text = lines->rest;

    ngx_atp_text_trim(text);

    if (text->len == 0) {
        return ngx_atp_conf_error(cf, "\"%V\" is empty", name);
    }

    if (text->len > NGX_ATP_CONF_MAX_TEXT) {
        return ngx_atp_conf_error(cf, "\"%V\" is larger than 1 MiB", name);
    }

    text->data[text->len] = '\0';
    lines->rest.len = text->data + text->len - lines->rest.data;

    return NGX_CONF_OK;
}


ngx_atp_json_t *
ngx_atp_conf_read_json(ngx_conf_t *cf, ngx_str_t *name)
{
    ngx_str_t        text;
    ngx_atp_lines_t  lines;

    if (ngx_atp_conf_read_whole(cf, name, &lines, &text) != NGX_CONF_OK) {
        return NULL;
    }

    /* leading blank lines are kept, so that an error has the right line */

    return ngx_atp_conf_json(cf, &lines.rest, name);
}


ngx_flag_t
ngx_atp_lines_next(ngx_atp_lines_t *lines, ngx_str_t *line)
{
    size_t      taken;
    ngx_str_t  *rest;

    rest = &lines->rest;

    while (rest->len) {
        taken = 1;

        while (taken < rest->len && rest->data[taken - 1] != LF) {
            taken++;
        }

        line->data = rest->data;
        line->len = taken;

        rest->data += taken;
        rest->len -= taken;
        lines->number++;

        ngx_atp_text_trim(line);

        if (line->len) {
            return 1;
        }
    }

    return 0;
}


char *
ngx_atp_conf_secret_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t  *secret = ngx_atp_conf_field(conf, cmd);

    if (secret->len) {
        return "is duplicate";
    }

    return ngx_atp_conf_read_secret(cf, ngx_atp_conf_arg(cf, 1), secret);
}


char *
ngx_atp_conf_watch_secret(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_watched_file_t **file)
{
    ngx_str_t  secret;

    if (ngx_atp_conf_read_secret(cf, name, &secret) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    *file = ngx_atp_conf_watch(cf, name, &secret);

    return *file ? NGX_CONF_OK : NGX_CONF_ERROR;
}


ngx_atp_watched_file_t *
ngx_atp_conf_watch(ngx_conf_t *cf, const ngx_str_t *name, const ngx_str_t *text)
{
    return ngx_atp_watched_file_add(cf, &ngx_atp_conf_ctx(cf)->watched_files,
                                    name, text);
}


char *
ngx_atp_conf_read_secret(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *secret)
{
    ngx_str_t        line;
    ngx_atp_lines_t  lines;

    if (ngx_atp_conf_read_whole(cf, name, &lines, secret) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (ngx_strlchr(secret->data, secret->data + secret->len, LF)) {
        return ngx_atp_conf_error(cf, "\"%V\" has more than one line", name);
    }

    (void) ngx_atp_lines_next(&lines, &line);

    return ngx_atp_conf_check_spaces(cf, name, lines.number, secret);
}


char *
ngx_atp_conf_path_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_str_t  bytes;

    if (ngx_atp_conf_read(cf, ngx_atp_conf_arg(cf, 1), &bytes) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    ngx_explicit_memzero(bytes.data, bytes.len);
    (void) ngx_pfree(cf->pool, bytes.data);

    return ngx_conf_set_str_slot(cf, cmd, conf);
}
