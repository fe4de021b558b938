
/*
 * Links: store/log/ngx_atp_entry.c
 */


#include "ngx_atp_test.h"
#include "codec/time/ngx_atp_time.h"
#include "store/log/ngx_atp_entry.h"


/* made at 1700000000000 */
#define TURN  "01hf7yat00aaaaaaaaaaaaaaaa"


static ngx_atp_entry_t
entry_of(ngx_pool_t *pool, const char *line)
{
    ngx_atp_entry_t  entry = { 0 };

    check_int(ngx_atp_entry_next(str(line), &entry), NGX_OK);

    return entry;
}


/* writes a text delta of a turn that began at that time, and reads it */

static ngx_atp_entry_t
written(ngx_pool_t *pool, int64_t began, ngx_int_t parent, ngx_str_t *name)
{
    ngx_atp_id_t     turn;
    ngx_atp_buf_t    agent, line;
    ngx_atp_entry_t  entry = { 0 };

    ngx_atp_id_new(&turn, "cmpl_", began);

    ngx_atp_buf_init(&agent, pool, 1024);
    ngx_atp_entry_agent(&agent, 12, parent, name);

    ngx_atp_buf_init(&line, pool, 1024);
    ngx_atp_entry_begin(&line, &turn, &agent.str, NGX_ATP_TEXT_DELTA);
    ngx_atp_json_write(&line, "%E", S("a\tb\nc"));

    check_int(ngx_atp_entry_next(&line.str, &entry), NGX_OK);
    check_int(line.str.len, 0);
    check(ngx_memcmp(entry.turn, ngx_atp_id_ulid(&turn), NGX_ATP_ULID_LEN)
          == 0);

    return entry;
}


TEST(a_stored_line_gives_its_six_fields)
{
    ngx_atp_entry_t  entry;

    entry = entry_of(pool, "250\t" TURN "\t3 1 scout\tagent.plan\t{\"a\":1}\t"
                           "{\"b\":2}");

    check_int(entry.time, 1700000000250);
    check_int(entry.agent, 3);
    check_int(entry.parent, 1);
    check_str(&entry.name, "scout");
    check_str(&entry.type, "agent.plan");
    check_str(&entry.data, "{\"a\":1}");
    check_str(&entry.ext, "{\"b\":2}");
}


TEST(an_event_of_the_turn_has_no_agent_and_needs_no_ext)
{
    ngx_atp_entry_t  entry;

    entry = entry_of(pool, "0\t" TURN "\t\tturn.started\t{}");

    check_int(entry.agent, NGX_ERROR);
    check_int(entry.parent, NGX_ERROR);
    check_str(&entry.data, "{}");
    check_int(entry.ext.len, 0);
}


TEST(what_is_written_is_read_back_whatever_separators_its_texts_hold)
{
    ngx_atp_entry_t  entry;

    entry = written(pool, ngx_atp_now() - 5000, 7, S("4 b\tc\nd"));

    check_int(entry.time, ngx_atp_now());
    check_int(entry.agent, 12);
    check_int(entry.parent, 7);
    check_str(&entry.name, "4 b\\tc\\nd");
    check_str(&entry.data, "a\\tb\\nc");
    check_int(entry.ext.len, 0);
}


TEST(the_root_has_no_parent_even_if_its_name_is_a_number)
{
    ngx_atp_entry_t  entry;

    entry = written(pool, ngx_atp_now(), NGX_ERROR, S("4"));

    check_int(entry.parent, NGX_ERROR);
    check_str(&entry.name, "4");
}


TEST(no_event_is_older_than_its_turn_when_another_nodes_clock_is_ahead)
{
    int64_t  ahead = ngx_atp_now() + 60000;

    check_int(written(pool, ahead, 0, S("a")).time, ahead);
}


TEST(lines_are_taken_one_at_a_time_and_a_delta_keeps_its_spaces)
{
    ngx_str_t        *lines;
    ngx_atp_entry_t   entry;

    lines = str("1\t" TURN "\t0  a\tt\t one \n2\t" TURN "\t0  a\tr\ttwo\n");

    check_int(ngx_atp_entry_next(lines, &entry), NGX_OK);
    check_str(&entry.data, " one ");
    check_str(ngx_atp_entry_type(&entry), "agent.text.delta");

    check_int(ngx_atp_entry_next(lines, &entry), NGX_OK);
    check_str(&entry.data, "two");
    check_str(ngx_atp_entry_type(&entry), "agent.reasoning.delta");

    check_int(ngx_atp_entry_next(lines, &entry), NGX_DONE);
}


TEST(a_damaged_line_is_an_error)
{
    ngx_uint_t       i;
    ngx_atp_entry_t  entry;

    static const char  *lines[] = {
        "\n",
        "5",
        "5\t" TURN,
        "5\t" TURN "\t0  a",
        "5\t" TURN "\t0  a\t\t{}",
        "5\t" TURN "a\t\tturn.started\t{}",
        "5\t01hf\t\tturn.started\t{}",
        "-5\t" TURN "\t\tturn.started\t{}",
        "\t" TURN "\t\tturn.started\t{}"
    };

    for (i = 0; i < count(lines); i++) {
        check_int(ngx_atp_entry_next(str(lines[i]), &entry), NGX_ERROR);
    }
}


TEST(three_events_of_the_turn_itself_are_terminal)
{
    ngx_uint_t       i;
    ngx_atp_entry_t  entry;

    static const char  *lines[] = {
        "0\t" TURN "\t\tturn.completed\t{}",
        "0\t" TURN "\t\tturn.failed\t{}",
        "0\t" TURN "\t\tturn.cancelled\t{}",
        "0\t" TURN "\t\tturn.started\t{}",
        "0\t" TURN "\t0  a\tagent.failed\t{}",
        "0\t" TURN "\t0  a\tt\tturn.completed"
    };

    for (i = 0; i < count(lines); i++) {
        entry = entry_of(pool, lines[i]);

        check_int(ngx_atp_entry_terminal(&entry), i < 3);
    }
}
