
/*
 * What tells the four kinds of definition apart.  One set of handlers serves
 * them all, and keeps its state in the request's pool.
 */


#ifndef _NGX_ATP_DEFINITION_H_INCLUDED_
#define _NGX_ATP_DEFINITION_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "team/ngx_atp_user_team.h"


#define NGX_ATP_DEFINITION_MAX_FIELDS  16

#define NGX_ATP_NO_PRIMARY                                                    \
    "The field \"orchestrator_id\" must name a primary agent in GET /agents."


typedef struct ngx_atp_kind_s  ngx_atp_kind_t;


typedef struct {
    ngx_atp_request_t       *rq;
    const ngx_atp_kind_t    *kind;
    ngx_atp_stock_t          stock;
    ngx_atp_json_t          *configured;   /* the operator's, of this kind */
    ngx_atp_json_t          *outline;      /* the user's, of every kind */
    ngx_str_t                key;          /* the id or name in the path */
    ngx_atp_json_t          *item;
} ngx_atp_definition_t;


struct ngx_atp_kind_s {
    const char              *name;         /* in the store, and in paths */
    const char              *prefix;       /* of ids */
    const char              *key;          /* the field that paths name */

    /* NGX_ATP_FIELD_REQUIRED holds only for a new definition */
    const ngx_atp_field_t   *fields;

    /* each stored member with its default, as ngx_atp_json_write() takes it */
    const char              *defaults;

    const char              *in_use;       /* why a change may be refused */

    void                   (*list_configured)(ngx_atp_buf_t *out,
                                              ngx_atp_stock_t *stock);

    /*
     * Judges the body.  "item" is the definition as it would be stored.
     * After anything but NGX_OK the request has been refused.
     */
    ngx_int_t              (*check)(ngx_atp_definition_t *definition);

    /* appends an item's members to the reply */
    void                   (*show)(ngx_atp_definition_t *definition,
                                   ngx_atp_json_t *item);

    ngx_flag_t               by_name;      /* lists are sorted by name */
};


/* it ends with a zeroed one */
extern const ngx_atp_kind_t  ngx_atp_kinds[];


#endif /* _NGX_ATP_DEFINITION_H_INCLUDED_ */
