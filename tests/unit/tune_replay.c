/* A workload's matrix is replayed as it was traced. Runs alone or under Open MPI's launcher. */
#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/measure.h"
#include "formats/base/clock.h"

#include <setjmp.h>

#include <cmocka.h>

static uint64_t replays, mismatches;

static int cell(int from, int to)
{
    return (from + 2 * to) % 3 == 1 ? 0 : 1001 * from + 17 * to + 5;
}

int MPI_Alltoallv(const void *in, const int send[], const int send_starts[], MPI_Datatype send_type,
                  void *out, const int receive[], const int receive_starts[],
                  MPI_Datatype receive_type, MPI_Comm comm)
{
    const struct cs_team team = cs_team_of(comm);
    const int code = PMPI_Alltoallv(in, send, send_starts, send_type, out, receive, receive_starts,
                                    receive_type, comm);
    const int me = (int)team.rank;
    for (int peer = 0; code == MPI_SUCCESS && peer < (int)team.size; peer++)
        mismatches += send[peer] != cell(me, peer) || receive[peer] != cell(peer, me);
    replays += code == MPI_SUCCESS;
    return code;
}

static void describe(struct cs_workload *workload, uint32_t ranks)
{
    struct cs_load load = {.what = {CS_TUNED_ALLTOALLV, ranks, 100, 1, 40, CS_SECOND}};
    for (uint32_t from = 0; from < ranks; from++)
        for (uint32_t to = 0; to < ranks; to++)
            if (cell((int)from, (int)to))
                CS_ADD(load.flows, (struct cs_load_cell){from, to, cell((int)from, (int)to)});
    CS_ADD(workload->loads, load);
    workload->known.commutative = true;
}

static void the_matrix_is_replayed(CS_UNUSED void **state)
{
    const struct cs_team world = cs_team_of(MPI_COMM_WORLD);
    const uint32_t ranks = world.size > 2 ? world.size - 1 : world.size;
    struct cs_library library;
    struct cs_rank_pool pool;
    struct cs_workload workload = {0};
    struct cs_error err;
    assert_int_equal(cs_library_open(&library, &err), 0);
    cs_rank_pool_open(&pool, &library, &world, world.size);
    if (world.rank == 0)
        describe(&workload, ranks);
    assert_int_equal(cs_workload_share(&workload, &world, &err), 0);
    assert_int_equal(cs_workload_route(&workload, &world, pool.rank, &err), 0);
    assert_true(workload.known.commutative);
    CS_EACH (load, workload.loads)
        CS_EACH (flow, load->flows)
            assert_true(flow->from == pool.rank || flow->to == pool.rank);

    struct cs_measuring measure = {&pool, CS_SECOND / 2, 60ULL * CS_SECOND, .memory = 1 << 20};
    cs_measure_run(&measure, &workload);
    assert_int_equal(replays > 0, world.rank < ranks);
    if (world.size > 1) { /* tuned leaves a single rank alone */
        assert_int_equal(mismatches, 0);
        assert_int_equal(measure.record.measurements.count > 0, world.rank == 0);
        CS_EACH (measurement, measure.record.measurements) {
            assert_string_equal(measurement->failure, "");
            assert_int_equal(measurement->what.calls, 40);
        }
    }
    cs_tune_log_free(&measure.record);
    cs_workload_free(&workload);
    cs_rank_pool_close(&pool);
    cs_library_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_matrix_is_replayed)};
    struct cs_error err;
    if (cs_library_prepare(&err) < 0)
        return 1;
    MPI_Init(NULL, NULL);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
