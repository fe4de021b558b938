
/*
 * The agents, teams, client tools and skills that a user has defined.  Each
 * is a document with an "id" and a "name" that is unique within its kind.
 */


#ifndef _NGX_ATP_DEFINITIONS_H_INCLUDED_
#define _NGX_ATP_DEFINITIONS_H_INCLUDED_


#include "store/ngx_atp_store.h"


#define NGX_ATP_MAX_DEFINITIONS  200                 /* of each kind */
#define NGX_ATP_MAX_DEFINED      (4 * 1024 * 1024)   /* bytes of them all */

#define NGX_ATP_AGENTS           "agents"
#define NGX_ATP_TEAMS            "teams"
#define NGX_ATP_TOOLS            "tools"
#define NGX_ATP_SKILLS           "skills"


/* the values of ngx_atp_definitions_read() */
enum {
    /* of every kind: [{"kind","id","name"}]; a skill also has "description" */
    NGX_ATP_DEFINITIONS_OUTLINE = 0,
    NGX_ATP_DEFINITIONS_FOUND
};


/* the values of ngx_atp_definitions_of_team() */
enum {
    NGX_ATP_USER_TEAM_TEAM = 0,
    NGX_ATP_USER_TEAM_AGENTS,       /* these two are arrays */
    NGX_ATP_USER_TEAM_TOOLS,
    NGX_ATP_USER_TEAM_HAS_SKILLS
};


/* finds those whose "id" or "name" has the value; for an empty field, all */
void ngx_atp_definitions_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const char *field, const ngx_str_t *value);

/* FULL, giving the size of all the user's definitions, if that is over "max" */
void ngx_atp_definitions_of_team(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *team, size_t max);

/*
 * As ngx_atp_document_write_within(), but a NULL "seen" is no document.
 * REPEATED: the name is taken.  BUSY: a team needs this agent as its
 * orchestrator, or chats use this team.  LOST: the orchestrator is no primary
 * agent.
 */
void ngx_atp_definition_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text, off_t storage);


#endif /* _NGX_ATP_DEFINITIONS_H_INCLUDED_ */
