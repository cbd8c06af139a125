/* The ranks named for a communicator out of order do not depend on who read which, or when. */
#include "tests/unit/seeded.h"

#include "analyzer/indexer/orders.h"

enum { RANKS = 9, PROCESSES = 3 };

static void read_in_any_order(const struct cs_defs *defs, const uint64_t *hashes,
                              struct cs_buf *flaws)
{
    struct cs_orders orders[PROCESSES] = {{defs, NULL}, {defs, NULL}, {defs, NULL}};
    uint32_t unread[RANKS];
    for (uint32_t rank = 0; rank < RANKS; rank++)
        unread[rank] = rank;
    for (uint32_t left = RANKS; left; left--) {
        uint32_t *rank = &unread[random_below(left)];
        cs_orders_add(&orders[random_below(PROCESSES)],
                      &(struct cs_order){0, hashes[*rank], *rank});
        *rank = unread[left - 1];
    }
    struct cs_buf bytes = {0};
    for (size_t i = 0; i < PROCESSES; i++)
        cs_orders_put(&bytes, &orders[i]);
    cs_orders_get(cs_cursor_of(&bytes), &orders[0]);
    cs_orders_report(&orders[0], flaws);
    cs_buf_free(&bytes);
    for (size_t i = 0; i < PROCESSES; i++)
        free(orders[i].by_comm);
}

static void the_lowest_ranks_that_differ_are_named(CS_UNUSED void **state)
{
    const struct cs_defs defs = {.comms = {.at = &(struct cs_comm){.id = "world"}, .count = 1}};
    for (int trial = 0; trial < 5000; trial++) {
        uint64_t hashes[RANKS];
        for (uint32_t rank = 0; rank < RANKS; rank++)
            hashes[rank] = random_below(4) ? 0 : random_below(3);
        uint32_t other = 1;
        while (other < RANKS && hashes[other] == hashes[0])
            other++;
        struct cs_buf flaws = {0}, wanted = {0};
        read_in_any_order(&defs, hashes, &flaws);
        cs_buf_printf(&wanted, "world, ranks 0 and %" PRIu32 " do not", other);
        if (other < RANKS)
            assert_non_null(strstr(cs_buf_text(&flaws), cs_buf_text(&wanted)));
        else
            assert_int_equal(flaws.count, 0);
        cs_buf_free(&flaws);
        cs_buf_free(&wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_ranks_that_differ_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
