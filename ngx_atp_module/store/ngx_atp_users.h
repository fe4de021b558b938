
/*
 * What belongs to a user: the standing, the documents, and the index of each
 * workspace's chats.
 */


#ifndef _NGX_ATP_USERS_H_INCLUDED_
#define _NGX_ATP_USERS_H_INCLUDED_


#include "store/ngx_atp_store.h"


#define NGX_ATP_MAX_DOCUMENTS  1000     /* of each kind */
#define NGX_ATP_MAX_CHATS      10000    /* in a workspace */

/* the kinds of document */
#define NGX_ATP_WORKSPACES     "workspaces"
#define NGX_ATP_SETTINGS       "settings"


/* the values of ngx_atp_user_enter() */
enum {
    NGX_ATP_USER_SUSPENDED = 0,
    NGX_ATP_USER_STORED,
    NGX_ATP_USER_HAS_SCHEDULES,
    NGX_ATP_USER_EXISTS,
    NGX_ATP_USER_SEEN
};


/* the values of each row of ngx_atp_user_usage() */
enum {
    NGX_ATP_USAGE_DAY = 0,
    NGX_ATP_USAGE_KEY,
    NGX_ATP_USAGE_TURNS,
    NGX_ATP_USAGE_REQUESTS,
    NGX_ATP_USAGE_UNPRICED,
    NGX_ATP_USAGE_COST,
    NGX_ATP_USAGE_ROW
};


void ngx_atp_user_enter(ngx_atp_op_t *op, const ngx_atp_id_t *user);

/*
 * "suspend", "reinstate", "erase", which is MISSING if nothing is stored, or
 * "erased" once no workspace is left; gives whether anything of her remains
 */
void ngx_atp_user_standing(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *change);

/* gives "id", or if the request "repeats", the one noted for it lately */
void ngx_atp_user_note_request(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *digest, const ngx_atp_id_t *id, ngx_flag_t repeats);

/* unless a later request has been noted in its place */
void ngx_atp_user_forget_request(const ngx_atp_id_t *user,
    const ngx_atp_id_t *digest, const ngx_atp_id_t *id);

/* days count from the epoch; "key" may be NULL; gives rows, the latest first */
void ngx_atp_user_usage(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    int64_t from, int64_t to, const ngx_str_t *key);

/* gives its text, empty if there is none */
void ngx_atp_document_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id);

/* gives all ids, in order */
void ngx_atp_document_ids(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind);

/* gives the next "after", empty at the end, and then some texts in id order */
void ngx_atp_document_page(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_atp_id_t *after);

/*
 * A NULL "text" deletes.  Unless "seen" is NULL, the stored text must equal
 * it, an empty one standing for no document; else it is CONFLICT or MISSING.
 */
void ngx_atp_document_write(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text);

/* the same, but FULL, giving 1, if it takes the user past "storage" */
void ngx_atp_document_write_within(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const char *kind, const ngx_str_t *id, const ngx_str_t *seen,
    const ngx_str_t *text, off_t storage);

/* these are MISSING if the workspace is, or a team that the user defined */

void ngx_atp_index_add(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *team);
void ngx_atp_index_add_temporary(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat,
    const ngx_atp_id_t *team);
void ngx_atp_index_find(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat);
void ngx_atp_index_drop(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *chat);

/* gives the latest chats, or those older than "before" unless it is NULL */
void ngx_atp_index_list(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, const ngx_atp_id_t *before,
    ngx_uint_t count);

/* gives some chats, and once none is left that is listed, temporary ones */
void ngx_atp_index_list_any(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *workspace, ngx_uint_t count);


#endif /* _NGX_ATP_USERS_H_INCLUDED_ */
