
#include "ngx_atp_test.h"
#include "codec/ngx_atp_id.h"


#define NOW      1790000000000

/* stored data refers to derived ids, so this must never change */
#define DERIVED  "team_00as7n5jyvsxnejnmh5e11deag"


static ngx_flag_t
is_valid(ngx_atp_id_t *id, const char *prefix)
{
    ngx_atp_id_t  parsed;

    return ngx_atp_id_parse(&parsed, prefix, ngx_atp_id_str(id)) == NGX_OK
           && ngx_memcmp(&parsed, id, sizeof(ngx_atp_id_t)) == 0;
}


static int
compare(const void *one, const void *two)
{
    return ngx_memcmp(one, two, sizeof(ngx_atp_id_t));
}


TEST(new_ids_carry_their_time)
{
    ngx_atp_id_t  id;

    check_int(ngx_atp_id_new(&id, "cmpl_", NOW), NGX_OK);
    check(is_valid(&id, "cmpl_"));
    check_int(ngx_atp_id_time(ngx_atp_id_ulid(&id)), NOW);
}


TEST(new_ids_sort_in_order_while_the_clock_stands_or_slips)
{
    ngx_uint_t    i;
    ngx_atp_id_t  id, previous;

    ngx_atp_id_new(&previous, "cht_", NOW);

    for (i = 0; i < 5000; i++) {
        ngx_atp_id_new(&id, "cht_", NOW - (int64_t) (i % 3));
        ngx_atp_id_set_partition(&id, i % 1024);

        check(compare(&previous, &id) < 0);
        check(is_valid(&id, "cht_"));
        check_int(ngx_atp_id_partition(&id), i % 1024);

        previous = id;
    }
}


TEST(a_corrected_clock_is_believed)
{
    ngx_atp_id_t  id;

    ngx_atp_id_new(&id, "cht_", NOW + 3600000);
    ngx_atp_id_new(&id, "cht_", NOW);

    check_int(ngx_atp_id_time(ngx_atp_id_ulid(&id)), NOW);
}


TEST(forked_workers_make_different_ids)
{
    int            status;
    pid_t          child;
    ngx_atp_id_t  *ids;

    ids = mmap(NULL, 2 * sizeof(ngx_atp_id_t), PROT_READ|PROT_WRITE,
               MAP_ANON|MAP_SHARED, -1, 0);

    ngx_atp_id_new(&ids[0], "cht_", NOW);

    child = fork();

    ngx_atp_id_new(&ids[child == 0], "cht_", NOW);

    if (child == 0) {
        _exit(0);
    }

    check_int(waitpid(child, &status, 0), child);
    check(is_valid(&ids[1], "cht_"));
    check(compare(&ids[0], &ids[1]) != 0);
}


TEST(numbered_ids_are_distinct_across_owners_and_levels)
{
    ngx_uint_t     i, n;
    ngx_atp_id_t   turn, agent, *ids;

    n = 8000;
    ids = ngx_palloc(pool, n * sizeof(ngx_atp_id_t));

    for (i = 0; i < n; i++) {
        if (i % 400 == 0) {
            ngx_atp_id_new(&turn, "cmpl_", NOW);
        }

        ngx_atp_id_numbered(&agent, "ag_", ngx_atp_id_ulid(&turn), i / 20 % 20);
        ngx_atp_id_numbered(&ids[i], "tc_", ngx_atp_id_ulid(&agent), i % 20);

        check(is_valid(&ids[i], "tc_"));
    }

    ngx_qsort(ids, n, sizeof(ngx_atp_id_t), compare);

    for (i = 1; i < n; i++) {
        check(compare(&ids[i - 1], &ids[i]) != 0);
    }

    ngx_atp_id_numbered(&ids[0], "evt_", ngx_atp_id_ulid(&turn), 1ULL << 39);
    ngx_atp_id_numbered(&ids[1], "evt_", ngx_atp_id_ulid(&turn), 1ULL << 39);
    ngx_atp_id_numbered(&ids[2], "evt_", ngx_atp_id_ulid(&turn), 0);

    check(compare(&ids[0], &ids[1]) == 0 && compare(&ids[0], &ids[2]) != 0);
}


TEST(a_derived_id_depends_on_where_scope_and_name_part)
{
    ngx_atp_id_t  id, other;

    ngx_atp_id_derive(&id, "team_", S("default"), S("support"));
    ngx_atp_id_derive(&other, "team_", S("defaults"), S("upport"));

    check_str(ngx_atp_id_str(&id), DERIVED);
    check(is_valid(&other, "team_") && compare(&id, &other) != 0);
}


TEST(parses_either_case_and_nothing_else)
{
    ngx_uint_t    i;
    ngx_atp_id_t  id;

    static char  *others[] = {
        "", "cht_", "wsp_01arz3ndektsv4rrffq69g5fav",
        "cht_81arz3ndektsv4rrffq69g5fav", "cht_01arz3ndektsv4rrffq69g5fau",
        "cht_01arz3ndektsv4rrffq69g5fa}", "cht_01arz3ndektsv4rrffq69g5favv"
    };

    check_int(ngx_atp_id_parse(&id, "cht_",
                               S("CHT_01ARZ3NDEKTSV4RRFFQ69G5FAV")), NGX_OK);
    check_str(ngx_atp_id_str(&id), "cht_01arz3ndektsv4rrffq69g5fav");
    check_int(ngx_atp_id_time(ngx_atp_id_ulid(&id)), 1469922850259);

    for (i = 0; i < count(others); i++) {
        check_int(ngx_atp_id_parse(&id, "cht_", str(others[i])), NGX_DECLINED);
    }
}
