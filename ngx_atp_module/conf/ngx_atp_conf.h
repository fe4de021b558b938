
/*
 * What the directives' handlers share.
 *
 * Everything is allocated from the configuration's pool.  A function that
 * returns "char *" does so as a directive's handler would, and one that
 * fails has logged why.
 */


#ifndef _NGX_ATP_CONF_H_INCLUDED_
#define _NGX_ATP_CONF_H_INCLUDED_


#include "api/ngx_atp_location.h"


/* a flag of a directive that names other blocks, and so runs after http{} */
#define NGX_ATP_CONF_NAMES  0x00100000


/* what runs once http{} has been read, in this order */

typedef enum {
    NGX_ATP_STAGE_NAMES = 0,
    NGX_ATP_STAGE_CHECKS,
    NGX_ATP_STAGES
} ngx_atp_stage_e;


typedef char *(*ngx_atp_conf_set_pt)(ngx_conf_t *cf, ngx_command_t *cmd,
    void *conf);


/* the main configuration, and what is needed only while nginx.conf is read */

typedef struct {
    ngx_atp_main_conf_t  main;
    ngx_array_t          deferred[NGX_ATP_STAGES];
    ngx_array_t         *sign_ons;      /* of locations that identify callers */
    ngx_array_t          locations;     /* those with "atp"; workers use it */
    ngx_array_t          watched_files; /* of pointers */
    ngx_uint_t           searches;      /* walks over the agents so far */
    ngx_flag_t           serving;
} ngx_atp_conf_ctx_t;


/* one of the tables of a block's directives; a list ends with a zeroed one */

typedef struct {
    ngx_command_t       *commands;
    void                *conf;
} ngx_atp_conf_table_t;


#define ngx_atp_conf_ctx(cf)                                                  \
    ((ngx_atp_conf_ctx_t *)                                                   \
     ngx_http_conf_get_module_main_conf(cf, ngx_http_atp_module))

#define ngx_atp_conf_main(cf)    (&ngx_atp_conf_ctx(cf)->main)
#define ngx_atp_conf_arg(cf, n)  ((ngx_str_t *) (cf)->args->elts + (n))
#define ngx_atp_conf_field(conf, cmd)                                         \
    ((void *) ((char *) (conf) + (cmd)->offset))


/* logs at the current file and line, and returns NGX_CONF_ERROR */
char *ngx_atp_conf_error(ngx_conf_t *cf, const char *fmt, ...);

char *ngx_atp_conf_invalid(ngx_conf_t *cf, const ngx_str_t *value,
    const char *expected);
char *ngx_atp_conf_duplicate(ngx_conf_t *cf, const ngx_str_t *name);

/* says that the current block lacks that directive */
char *ngx_atp_conf_missing(ngx_conf_t *cf, const char *directive);

/* a copy of the current file and line; "cf->conf_file" may be set to it */
ngx_conf_file_t *ngx_atp_conf_place(ngx_conf_t *cf);

/* calls "set" at that stage, with the current arguments, file and line */
char *ngx_atp_conf_defer(ngx_conf_t *cf, ngx_atp_stage_e stage,
    ngx_atp_conf_set_pt set, ngx_command_t *cmd, void *conf);
char *ngx_atp_conf_init_stages(ngx_conf_t *cf, ngx_atp_conf_ctx_t *ctx);
char *ngx_atp_conf_run_stages(ngx_conf_t *cf, ngx_atp_conf_ctx_t *ctx);

/* parses a block; after http{}, "finish" checks the first table's "conf" */
char *ngx_atp_conf_block(ngx_conf_t *cf, ngx_atp_conf_table_t *tables,
    ngx_atp_conf_set_pt finish, ngx_command_t *cmd);

/* adds a zeroed structure to "list"; its first member is the block's name */
void *ngx_atp_conf_declare(ngx_conf_t *cf, ngx_array_t *list, size_t size);

/* finds a declared block; "kind" is its directive, for the error message */
void *ngx_atp_conf_lookup(ngx_conf_t *cf, ngx_array_t *list,
    const ngx_str_t *name, const char *kind);

/* appends the blocks that the arguments name to an array of pointers */
char *ngx_atp_conf_link(ngx_conf_t *cf, ngx_array_t **links, ngx_array_t *list,
    const char *kind);
char *ngx_atp_conf_link_one(ngx_conf_t *cf, ngx_array_t **links, void *named);

/* appends a zeroed item, making the array if it is NULL */
void *ngx_atp_conf_push(ngx_conf_t *cf, ngx_array_t **array, size_t size);

/* a check for a directive that is of no use without atp_secret_file */
char *ngx_atp_conf_need_secret(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);


#endif /* _NGX_ATP_CONF_H_INCLUDED_ */
