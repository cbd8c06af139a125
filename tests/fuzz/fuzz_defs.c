/* Definitions as bytes. What is accepted has no dangling reference, and survives a round trip. */
#include "tests/fuzz/support.h"

static void check_references(const struct cs_defs *defs)
{
    CS_EACH (rank, defs->ranks)
        REQUIRE(rank->host < defs->hosts.count && rank->number[CS_RANK_ENDING] < CS_ENDINGS);
    CS_EACH (comm, defs->comms)
        for (uint32_t member = 0; member < cs_comm_size(defs, comm); member++)
            REQUIRE(cs_comm_rank(defs, comm, member) < defs->ranks.count);
    CS_EACH (site, defs->sites)
        REQUIRE(site->depth && site->first + site->depth <= defs->frames.count);
}

FUZZ_TARGET
{
    struct cs_defs defs = {0}, again = {0};
    struct cs_buf first = {0}, second = {0};
    if (cs_defs_get(&defs, cs_cursor_over(data, size))) {
        check_references(&defs);
        cs_defs_put(&first, &defs);
        REQUIRE(cs_defs_get(&again, cs_cursor_of(&first)));
        cs_defs_put(&second, &again);
        REQUIRE(first.count == second.count && memcmp(first.at, second.at, first.count) == 0);
    }
    cs_defs_free(&defs);
    cs_defs_free(&again);
    cs_buf_free(&first);
    cs_buf_free(&second);
    return 0;
}
