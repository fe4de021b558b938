
/*
 * Finding the files that a model refuses, by leaving more and more out.  Those
 * that the user has just sent are never left out.
 */


#ifndef _NGX_ATP_SUSPECT_FILES_H_INCLUDED_
#define _NGX_ATP_SUSPECT_FILES_H_INCLUDED_


#include "turn/repair/ngx_atp_repair.h"


/* adds the files of a refused step to the agent's search */
ngx_int_t ngx_atp_suspect_files_list(ngx_atp_query_t *query);

/* NGX_DECLINED: none is left */
ngx_int_t ngx_atp_suspect_files_leave_out(ngx_atp_repair_t *repair);
void ngx_atp_suspect_files_restore(ngx_atp_repair_t *repair);

/* whether a lesson or the search keeps this file from the query's model */
ngx_flag_t ngx_atp_suspect_files_omit(ngx_atp_query_t *query,
    const ngx_str_t *id);

/* the provider has named a file as the cause, and only new ones are left */
void ngx_atp_suspect_files_blame_new(ngx_atp_query_t *query);

/* after a step was taken */
void ngx_atp_suspect_files_learn(ngx_atp_query_t *query);


#endif /* _NGX_ATP_SUSPECT_FILES_H_INCLUDED_ */
