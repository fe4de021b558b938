
/*
 * An offer: the teams of one location, and what of them one user may use.
 * Lists are of pointers, and belong to the offer's pool.
 */


#ifndef _NGX_ATP_OFFER_H_INCLUDED_
#define _NGX_ATP_OFFER_H_INCLUDED_


#include "team/ngx_atp_main_conf.h"
#include "team/ngx_atp_user.h"


#define ngx_atp_count(list)    ((list) ? (list)->nelts : 0)
#define ngx_atp_item(list, n)  (((void **) (list)->elts)[n])


typedef struct {
    ngx_pool_t       *pool;
    ngx_atp_user_t   *user;

    /* of ngx_atp_agent_conf_t *: all of the location's, whatever "groups" */
    ngx_array_t      *leads;
} ngx_atp_offer_t;


/* the agents of these names that the configuration still has */
ngx_array_t *ngx_atp_offer_leads(ngx_pool_t *pool, const ngx_array_t *names);

/* the agent that leads this team, or NULL; it does not look at "groups" */
ngx_atp_agent_conf_t *ngx_atp_offer_lead(const ngx_array_t *leads,
    const ngx_atp_id_t *team);

/* whether one of the agents leads the team, or a user has defined it */
ngx_flag_t ngx_atp_offer_serves(const ngx_array_t *leads,
    const ngx_atp_id_t *team);

/*
 * A team that a user has defined can use whatever its location's teams have.
 * So its chat has a home, which records the location's name and those teams.
 * The chat of a configured team needs none, and gets an empty one.
 */
ngx_int_t ngx_atp_offer_home(ngx_pool_t *pool, const ngx_array_t *leads,
    const ngx_str_t *location, const ngx_atp_id_t *team, ngx_str_t *home);

/*
 * A chat made in format 1 could be from any location of its realm.  Its home
 * is "?" until it is first opened, and then that location's, after the "?".
 */
#define ngx_atp_offer_home_unknown(home)  ngx_atp_text_is(home, "?")
#define ngx_atp_offer_home_guessed(home)                                      \
    ((home)->len && (home)->data[0] == '?')

/*
 * A chat with a home is served there, and wherever all the same teams are.
 * One without a home is served wherever its team is.
 */
ngx_flag_t ngx_atp_offer_serves_chat(const ngx_array_t *leads,
    const ngx_str_t *location, const ngx_atp_id_t *team, const ngx_str_t *home);

/* the lead and all that it reaches; for a NULL lead, those of every team */
ngx_array_t *ngx_atp_offer_agents(ngx_atp_offer_t *offer,
    ngx_atp_agent_conf_t *lead);

/* the models that the user's teams run on or fall back to */
ngx_array_t *ngx_atp_offer_models(ngx_atp_offer_t *offer);

/* the sources that the user's teams reach and the user may use */
ngx_array_t *ngx_atp_offer_sources(ngx_atp_offer_t *offer);

/* the position of an item in one of these lists, or NGX_DECLINED */
ngx_int_t ngx_atp_offer_index(const ngx_array_t *list, void *item);


#endif /* _NGX_ATP_OFFER_H_INCLUDED_ */
