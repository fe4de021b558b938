
#include "team/ngx_atp_offer.h"


static ngx_int_t ngx_atp_offer_add(ngx_array_t *list, void *item);
static ngx_int_t ngx_atp_offer_add_allowed(ngx_atp_offer_t *offer,
    ngx_array_t *agents, const ngx_array_t *candidates);


ngx_array_t *
ngx_atp_offer_leads(ngx_pool_t *pool, const ngx_array_t *names)
{
    void         *lead;
    ngx_uint_t    i;
    ngx_array_t  *leads;

    leads = ngx_array_create(pool, 2, sizeof(void *));
    if (leads == NULL) {
        return NULL;
    }

    for (i = 0; i < names->nelts; i++) {
        lead = ngx_atp_main_conf_find(&ngx_atp_main_conf->agents,
                                      (ngx_str_t *) names->elts + i);

        if (lead && ngx_atp_offer_add(leads, lead) != NGX_OK) {
            return NULL;
        }
    }

    return leads;
}


ngx_atp_agent_conf_t *
ngx_atp_offer_lead(const ngx_array_t *leads, const ngx_atp_id_t *team)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    for (i = 0; i < leads->nelts; i++) {
        lead = ngx_atp_item(leads, i);

        if (ngx_atp_id_equal(&lead->team_id, team)) {
            return lead;
        }
    }

    return NULL;
}


ngx_flag_t
ngx_atp_offer_serves(const ngx_array_t *leads, const ngx_atp_id_t *team)
{
    return !ngx_atp_id_derived(team) || ngx_atp_offer_lead(leads, team);
}


/* the ids of the teams, each followed by a comma, then a space and the name */

ngx_int_t
ngx_atp_offer_home(ngx_pool_t *pool, const ngx_array_t *leads,
    const ngx_str_t *location, const ngx_atp_id_t *team, ngx_str_t *home)
{
    u_char                *p;
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *lead;

    if (ngx_atp_id_derived(team)) {
        ngx_str_set(home, "");
        return NGX_OK;
    }

    p = ngx_pnalloc(pool, leads->nelts * (sizeof(team->data) + 1)
                          + 1 + location->len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    home->data = p;

    for (i = 0; i < leads->nelts; i++) {
        lead = ngx_atp_item(leads, i);
        p = ngx_sprintf(p, "%V,", ngx_atp_id_str(&lead->team_id));
    }

    home->len = ngx_sprintf(p, " %V", location) - home->data;

    return NGX_OK;
}


ngx_flag_t
ngx_atp_offer_serves_chat(const ngx_array_t *leads, const ngx_str_t *location,
    const ngx_atp_id_t *team, const ngx_str_t *home)
{
    u_char        *space, *last;
    ngx_str_t      teams, name, text;
    ngx_atp_id_t   id;

    if (home->len == 0) {
        return ngx_atp_offer_serves(leads, team);
    }

    last = home->data + home->len;

    space = ngx_strlchr(home->data, last, ' ');
    if (space == NULL) {
        return 0;
    }

    teams.data = home->data + ngx_atp_offer_home_guessed(home);
    teams.len = space - teams.data;

    name.data = space + 1;
    name.len = last - name.data;

    if (ngx_atp_text_equal(&name, location)) {
        return 1;
    }

    while (ngx_atp_user_next_group(&teams, &text)) {
        if (ngx_atp_id_parse(&id, "team_", &text) != NGX_OK
            || ngx_atp_offer_lead(leads, &id) == NULL)
        {
            return 0;
        }
    }

    return 1;
}


ngx_int_t
ngx_atp_offer_index(const ngx_array_t *list, void *item)
{
    ngx_uint_t  i;

    for (i = 0; i < list->nelts; i++) {
        if (ngx_atp_item(list, i) == item) {
            return i;
        }
    }

    return NGX_DECLINED;
}


static ngx_int_t
ngx_atp_offer_add(ngx_array_t *list, void *item)
{
    void  **slot;

    if (ngx_atp_offer_index(list, item) != NGX_DECLINED) {
        return NGX_OK;
    }

    slot = ngx_array_push(list);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = item;

    return NGX_OK;
}


ngx_array_t *
ngx_atp_offer_agents(ngx_atp_offer_t *offer, ngx_atp_agent_conf_t *lead)
{
    ngx_int_t              rc;
    ngx_uint_t             i;
    ngx_array_t           *agents;
    ngx_atp_agent_conf_t  *agent;

    agents = ngx_array_create(offer->pool, 4, sizeof(void *));
    if (agents == NULL) {
        return NULL;
    }

    rc = lead ? ngx_atp_offer_add(agents, lead)
              : ngx_atp_offer_add_allowed(offer, agents, offer->leads);

    /* the list grows as it is walked */

    for (i = 0; rc == NGX_OK && i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);
        rc = ngx_atp_offer_add_allowed(offer, agents, agent->delegates);
    }

    return rc == NGX_OK ? agents : NULL;
}


static ngx_int_t
ngx_atp_offer_add_allowed(ngx_atp_offer_t *offer, ngx_array_t *agents,
    const ngx_array_t *candidates)
{
    ngx_uint_t             i;
    ngx_atp_agent_conf_t  *agent;

    for (i = 0; i < ngx_atp_count(candidates); i++) {
        agent = ngx_atp_item(candidates, i);

        if (ngx_atp_user_in(offer->user, agent->groups)
            && ngx_atp_offer_add(agents, agent) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_array_t *
ngx_atp_offer_models(ngx_atp_offer_t *offer)
{
    ngx_uint_t             i;
    ngx_array_t           *agents, *models;
    ngx_atp_agent_conf_t  *agent;
    ngx_atp_model_conf_t  *model;

    agents = ngx_atp_offer_agents(offer, NULL);
    models = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (agents == NULL || models == NULL) {
        return NULL;
    }

    for (i = 0; i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);

        for (model = agent->model; model; model = model->fallback) {
            if (ngx_atp_offer_add(models, model) != NGX_OK) {
                return NULL;
            }
        }
    }

    return models;
}


ngx_array_t *
ngx_atp_offer_sources(ngx_atp_offer_t *offer)
{
    ngx_uint_t             i, n;
    ngx_array_t           *agents, *sources;
    ngx_atp_source_t      *source;
    ngx_atp_agent_conf_t  *agent;

    agents = ngx_atp_offer_agents(offer, NULL);
    sources = ngx_array_create(offer->pool, 4, sizeof(void *));

    if (agents == NULL || sources == NULL) {
        return NULL;
    }

    for (i = 0; i < agents->nelts; i++) {
        agent = ngx_atp_item(agents, i);

        for (n = 0; n < ngx_atp_count(agent->sources); n++) {
            source = ngx_atp_item(agent->sources, n);

            if (ngx_atp_user_in(offer->user, source->groups)
                && ngx_atp_offer_add(sources, source) != NGX_OK)
            {
                return NULL;
            }
        }
    }

    return sources;
}
