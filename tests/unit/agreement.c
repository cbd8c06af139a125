/* However late or impatient the ranks are, all get one verdict, and it is CS_ALL_PRESENT only if it
 * is true. */
#include "formats/runtime/agreement.h"
#include "tests/unit/seeded.h"

#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 8, ROUNDS = 150 };

static const char folder[] = "meeting";

struct rank {
    uint32_t host, announces_us, decides_us;
    uint64_t patience_ns;
    bool absent;
};

static bool is_tired(void *rank, uint64_t waited_ns)
{
    return waited_ns > ((const struct rank *)rank)->patience_ns;
}

static int take_part(struct rank *rank, uint32_t number, uint32_t ranks)
{
    struct cs_agreement agreement;
    usleep(rank->announces_us);
    cs_agreement_announce(&agreement, folder, rank->host, number, true);
    usleep(rank->decides_us);
    const enum cs_verdict verdict =
        cs_agreement_decide(&agreement, &(struct cs_waiting){ranks, 0, is_tired, rank});
    if (verdict == CS_SOME_MISSING)
        cs_agreement_withdraw(&agreement);
    return (int)verdict;
}

/* Returns the verdict, which must be the same on all. */
static int play(struct rank *ranks, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!ranks[i].absent && fork() == 0)
            _exit(take_part(&ranks[i], i, count));
    int verdict = CS_UNDECIDED;
    for (int status; wait(&status) > 0; verdict = WEXITSTATUS(status)) {
        assert_true(WIFEXITED(status));
        assert_true(!verdict || verdict == WEXITSTATUS(status));
    }
    return verdict;
}

static uint32_t draw(struct rank *ranks, uint64_t least_patience_ns)
{
    struct cs_error err;
    assert_int_equal(cs_remove_tree(folder, &err), 0);
    const uint32_t count = 2 + random_below(MOST_RANKS - 1), hosts = 1 + random_below(3);
    for (uint32_t i = 0; i < count; i++)
        ranks[i] = (struct rank){random_below(hosts), random_below(2000), random_below(2000),
                                 least_patience_ns + random_below(5000000), false};
    return count;
}

static void patient_ranks_find_each_other(CS_UNUSED void **state)
{
    struct rank ranks[MOST_RANKS];
    for (int round = 0; round < ROUNDS / 5; round++)
        assert_int_equal(play(ranks, draw(ranks, UINT64_MAX / 2)), CS_ALL_PRESENT);
}

static void an_absent_rank_is_noticed(CS_UNUSED void **state)
{
    struct rank ranks[MOST_RANKS];
    for (int round = 0; round < ROUNDS / 5; round++) {
        const uint32_t count = draw(ranks, 0);
        ranks[random_below(count)].absent = true;
        assert_int_equal(play(ranks, count), CS_SOME_MISSING);
    }
}

static bool die(CS_UNUSED void *data, CS_UNUSED uint64_t waited_ns)
{
    _exit(0);
}

/* The ranks that are absent now were killed while they waited in an earlier launch. */
static void the_ranks_of_a_killed_launch_do_not_count(CS_UNUSED void **state)
{
    struct rank ranks[MOST_RANKS];
    for (int round = 0; round < ROUNDS / 5; round++) {
        const uint32_t count = draw(ranks, 5000000), dead = random_below(count);
        ranks[dead].absent = true;
        if (fork() == 0) {
            struct cs_agreement agreement;
            cs_agreement_announce(&agreement, folder, MOST_RANKS, dead, true);
            cs_agreement_decide(&agreement, &(struct cs_waiting){count, 0, die, NULL});
        }
        wait(NULL);
        assert_int_equal(play(ranks, count), CS_SOME_MISSING);
    }
}

static void impatient_ranks_still_agree(CS_UNUSED void **state)
{
    struct rank ranks[MOST_RANKS];
    for (int round = 0; round < ROUNDS; round++)
        assert_int_not_equal(play(ranks, draw(ranks, 0)), CS_UNDECIDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patient_ranks_find_each_other),
        cmocka_unit_test(an_absent_rank_is_noticed),
        cmocka_unit_test(the_ranks_of_a_killed_launch_do_not_count),
        cmocka_unit_test(impatient_ranks_still_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
