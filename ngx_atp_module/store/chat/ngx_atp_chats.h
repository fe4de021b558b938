
/*
 * Chats and the records of their turns.  Where a function takes a user,
 * another user's chat is NGX_ATP_STORE_MISSING.
 */


#ifndef _NGX_ATP_CHATS_H_INCLUDED_
#define _NGX_ATP_CHATS_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* why a chat is deleted */

#define NGX_ATP_DELETE_ASKED   "asked"
#define NGX_ATP_DELETE_UNUSED  "unused"    /* only if it has had no turn */
#define NGX_ATP_DELETE_LISTED  "listed"    /* the user's own index has its id */
#define NGX_ATP_DELETE_ERASED  "erased"    /* the same, and even if busy */


typedef enum {
    NGX_ATP_CHAT_IDLE = 0,
    NGX_ATP_CHAT_WORKING,
    NGX_ATP_CHAT_WAITING,      /* its turn has a question that is open */
    NGX_ATP_CHAT_STOPPING
} ngx_atp_activity_e;


typedef struct {
    ngx_atp_id_t        id;
    ngx_atp_id_t        workspace;
    ngx_atp_id_t        team;
    ngx_str_t           home;       /* see ngx_atp_offer_home() */
    ngx_str_t           title;
    int64_t             created;
    int64_t             updated;
    ngx_atp_activity_e  activity;
    ngx_flag_t          running;
    ngx_flag_t          scheduled;
} ngx_atp_chat_t;


typedef struct {
    ngx_atp_id_t  *id;         /* if set, this turn alone */
    ngx_str_t     *status;
    ngx_str_t     *model;
    int64_t        from;
    int64_t        to;
    int64_t        skip;
    int64_t        count;
} ngx_atp_turn_filter_t;


/* the values of ngx_atp_turns_list() */
enum {
    NGX_ATP_TURNS_WORKSPACE = 0,
    NGX_ATP_TURNS_TEAM,
    NGX_ATP_TURNS_TOTAL,
    NGX_ATP_TURNS_RECORDS
};


/* the values of ngx_atp_turns_page() */
enum {
    NGX_ATP_PAGE_TEAM = 0,
    NGX_ATP_PAGE_SEQ,
    NGX_ATP_PAGE_TOP,             /* the number of the first record's turn */
    NGX_ATP_PAGE_INHERITED,       /* how many turns a fork has taken over */
    NGX_ATP_PAGE_QUEUE,
    NGX_ATP_PAGE_RECORDS
};


ngx_int_t ngx_atp_chat_new_id(ngx_atp_id_t *id);

void ngx_atp_chat_create(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat, time_t ttl);

/* gives a chat of that workspace its team; a CONFLICT once it has a turn */
void ngx_atp_chat_reassign(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat);

/* it keeps this "ttl", whatever the locations say */
void ngx_atp_chat_create_temporary(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat, time_t ttl);

/* the handler fills a chat, all but its id, with ngx_atp_chat_take() */
void ngx_atp_chat_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat);
ngx_int_t ngx_atp_chat_take(ngx_atp_op_t *op, ngx_pool_t *pool,
    ngx_atp_chat_t *chat);

/* reads a chat's team in any reply; "home" points into the value */
ngx_int_t ngx_atp_chat_read_team(const ngx_str_t *value, ngx_atp_id_t *team,
    ngx_str_t *home);

/* gives a chat whose home is unknown this one; nothing waits for it */
void ngx_atp_chat_settle(const ngx_atp_id_t *user, const ngx_atp_id_t *chat,
    const ngx_str_t *home);

/* an empty title clears it */
void ngx_atp_chat_rename(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_chat_t *chat);

/*
 * BUSY: a turn is running; CONFLICT: it has a schedule.  The outbox is then
 * to be delivered.
 */
void ngx_atp_chat_delete(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const char *why);

/* keeps a chat that has been idle for less than "shortest_ttl"; 0 keeps all */
void ngx_atp_chat_expire(ngx_atp_op_t *op, const ngx_atp_id_t *chat,
    time_t shortest_ttl);

void ngx_atp_turns_list(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_turn_filter_t *filter);

/*
 * The turn with the number "top", or the latest if that is negative, and those
 * that led to it.  AHEAD: readers may not have that turn yet.  With "current",
 * it starts from a turn that no edit has replaced, and gives the queue too.
 */
void ngx_atp_turns_page(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t top, int64_t count, ngx_flag_t current);


#endif /* _NGX_ATP_CHATS_H_INCLUDED_ */
