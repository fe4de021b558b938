
/*
 * What the configuration offers to a user, in the form of that user's own
 * definitions.  Each function appends the items of a JSON array.
 */


#ifndef _NGX_ATP_CATALOG_H_INCLUDED_
#define _NGX_ATP_CATALOG_H_INCLUDED_


#include "team/ngx_atp_user_team.h"


void ngx_atp_catalog_agents(ngx_atp_buf_t *out, ngx_atp_stock_t *stock);
void ngx_atp_catalog_teams(ngx_atp_buf_t *out, ngx_atp_stock_t *stock);
void ngx_atp_catalog_tools(ngx_atp_buf_t *out, ngx_atp_stock_t *stock);
void ngx_atp_catalog_skills(ngx_atp_buf_t *out, ngx_atp_stock_t *stock);


#endif /* _NGX_ATP_CATALOG_H_INCLUDED_ */
