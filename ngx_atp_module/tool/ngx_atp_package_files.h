
/*
 * The files that a call of a package names in its argument "files": those of
 * the chat by their names, and those of the workspace by their paths.
 *
 * All of it belongs to the run's pool.  The handler fires once, from the event
 * loop.
 */


#ifndef _NGX_ATP_PACKAGE_FILES_H_INCLUDED_
#define _NGX_ATP_PACKAGE_FILES_H_INCLUDED_


#include "tool/ngx_atp_tool.h"


/*
 * "member" is for the request's "_meta", and begins with a comma.  A connection
 * has been taken for that request.  With NULL, "fault" is for the model.
 */
typedef void (*ngx_atp_package_files_handler_pt)(ngx_atp_run_t *run,
    const ngx_str_t *member, const char *fault);


/* NGX_AGAIN; or NGX_DONE if the call takes no files, or NGX_ERROR */
ngx_int_t ngx_atp_package_files_load(ngx_atp_run_t *run,
    ngx_atp_package_files_handler_pt handler);


#endif /* _NGX_ATP_PACKAGE_FILES_H_INCLUDED_ */
