
/*
 * The input is the records of a turn's journal, a line each.  In whatever
 * order they come, each is applied or refused, and the state stays in bounds.
 *
 * Links: turn/ngx_atp_state.c turn/context/ngx_atp_context.c
 * Links: store/log/ngx_atp_entry.c
 */


#include "ngx_atp_fuzz.h"
#include "turn/ngx_atp_state.h"


static ngx_atp_agent_terms_t  team[] = {
    { .name = ngx_string("lead") },
    { .name = ngx_string("scout") }
};


FUZZ
{
    u_char           *end;
    ngx_str_t         line;
    ngx_uint_t        i;
    ngx_atp_turn_t    turn = { .pool = pool };
    ngx_atp_agent_t  *agent;

    turn.terms.agents = team;
    turn.terms.nagents = 2;

    expect(ngx_atp_id_new(&turn.id, "cmpl_", 1) == NGX_OK);
    expect(ngx_atp_state_init(&turn) == NGX_OK);

    while ((end = memchr(input->data, LF, input->len)) != NULL) {
        line.data = input->data;
        line.len = end - input->data;

        input->data += line.len + 1;
        input->len -= line.len + 1;

        if (ngx_atp_state_apply(&turn, &line) != NGX_OK) {
            return;
        }

        for (i = 0; i < turn.state.agents.nelts; i++) {
            agent = ngx_atp_turn_agent(&turn, i);

            expect(agent->state.ncalls <= agent->state.step_calls);
            expect(agent->state.nresults < ngx_max(agent->state.ncalls, 1));
            expect(agent->state.working_children < turn.state.agents.nelts);
        }
    }
}
