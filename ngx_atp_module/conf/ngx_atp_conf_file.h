
/*
 * Reading the files that directives name.  A relative name starts where
 * nginx.conf is, and becomes a full one.
 */


#ifndef _NGX_ATP_CONF_FILE_H_INCLUDED_
#define _NGX_ATP_CONF_FILE_H_INCLUDED_


#include "conf/ngx_atp_conf.h"
#include "net/credentials/ngx_atp_watched_file.h"


typedef struct {
    ngx_str_t    rest;
    ngx_uint_t   number;   /* of the line last taken */
} ngx_atp_lines_t;


/* UTF-8 without a BOM, in which every line ends with a line feed alone */
char *ngx_atp_conf_read_lines(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_lines_t *lines);

/* the same, without the white space around it; an empty text is an error */
char *ngx_atp_conf_read_text(ngx_conf_t *cf, ngx_str_t *name, ngx_str_t *text);

ngx_atp_json_t *ngx_atp_conf_read_json(ngx_conf_t *cf, ngx_str_t *name);

/* takes the next line that is not blank, trimmed; 0 if none is left */
ngx_flag_t ngx_atp_lines_next(ngx_atp_lines_t *lines, ngx_str_t *line);

/* refuses the spaces that pasting leaves in a key, and that no editor shows */
char *ngx_atp_conf_check_spaces(ngx_conf_t *cf, ngx_str_t *name,
    ngx_uint_t line, const ngx_str_t *text);

/* the content of a file that holds one key or password */
char *ngx_atp_conf_secret_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_read_secret(ngx_conf_t *cf, ngx_str_t *name,
    ngx_str_t *secret);

/* the same for a file that may change, and that workers then read again */
char *ngx_atp_conf_watch_secret(ngx_conf_t *cf, ngx_str_t *name,
    ngx_atp_watched_file_t **file);

/* for a file that has been read, and gave "text"; NULL on failure */
ngx_atp_watched_file_t *ngx_atp_conf_watch(ngx_conf_t *cf,
    const ngx_str_t *name, const ngx_str_t *text);

/* the name of a readable file that a library is to open */
char *ngx_atp_conf_path_slot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);


#endif /* _NGX_ATP_CONF_FILE_H_INCLUDED_ */
