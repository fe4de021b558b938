
#include "turn/agent/ngx_atp_query_footprint.h"
#include "store/log/ngx_atp_feed.h"


static void ngx_atp_query_reading_footprint(ngx_atp_query_t *query,
    ngx_atp_footprint_t *footprint);
static void ngx_atp_query_passing_footprint(ngx_atp_turn_t *turn,
    ngx_atp_footprint_t *footprint);


void
ngx_atp_query_note_footprints(ngx_atp_query_t *query)
{
    ngx_atp_turn_t    *turn;
    ngx_atp_deltas_t  *deltas;

    deltas = &query->attempt->deltas;

    if (deltas->tick == NULL || deltas->footprint.count) {
        return;
    }

    ngx_atp_query_reading_footprint(query, &deltas->footprint);

    turn = query->agent->turn;

    turn->footprint.count = 0;
    turn->commit->call.footprint = &turn->footprint;

    ngx_atp_query_passing_footprint(turn, &turn->footprint);
}


static void
ngx_atp_query_reading_footprint(ngx_atp_query_t *query,
    ngx_atp_footprint_t *footprint)
{
    ngx_atp_turn_t  *turn = query->agent->turn;

    ngx_atp_footprint_add(footprint, query->attempt);
    ngx_atp_http_footprint(&query->attempt->http, footprint);

    ngx_atp_footprint_add(footprint, query);
    ngx_atp_answer_footprint(&query->attempt->answer, footprint);

    ngx_atp_footprint_add(footprint, query->agent);
    ngx_atp_footprint_add(footprint, query->agent->label.data);

    ngx_atp_footprint_add(footprint, &turn->id);
    ngx_atp_footprint_add(footprint, &turn->wake);
    ngx_atp_batch_footprint(&turn->pending, footprint);
}


static void
ngx_atp_query_passing_footprint(ngx_atp_turn_t *turn,
    ngx_atp_footprint_t *footprint)
{
    ngx_atp_footprint_add(footprint, turn->commit);
    ngx_atp_footprint_add(footprint, &turn->lease);
    ngx_atp_footprint_add(footprint, &turn->flying);

    ngx_atp_feed_footprint(&turn->lease.chat, footprint);
}
