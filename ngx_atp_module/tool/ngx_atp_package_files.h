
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
 * The run then has "files", a member for the request's "_meta" that begins with
 * a comma; or "files_fault", for the model.
 */
typedef void (*ngx_atp_package_files_handler_pt)(ngx_atp_run_t *run);


/* NGX_AGAIN; or NGX_DONE if the call takes no files, or NGX_ERROR */
ngx_int_t ngx_atp_package_files_load(ngx_atp_run_t *run,
    ngx_atp_package_files_handler_pt handler);


#endif /* _NGX_ATP_PACKAGE_FILES_H_INCLUDED_ */
