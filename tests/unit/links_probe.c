/* The probe as a guest in an application, when things go wrong. Runs on any number of ranks of one
 * host; test_connectivity.py starts it on several. */
#include "formats/runtime/links/links.h"

#include <dirent.h>
#include <dlfcn.h>
#include <setjmp.h>

#include <cmocka.h>

/* Hidden, so that these stand in for our own code's calls alone. */
#define STAND_IN __attribute__((visibility("hidden")))
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static struct cs_team team;
static struct cs_error err;
static int allocations_left = -1; /* when this passes 0, one allocation fails */
static bool mute, blind;

static bool may_allocate(void)
{
    return allocations_left < 0 || allocations_left-- > 0;
}

STAND_IN void *calloc(size_t nmemb, size_t size)
{
    return may_allocate() ? REAL(calloc)(nmemb, size) : NULL;
}

STAND_IN void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    return may_allocate() ? REAL(reallocarray)(ptr, nmemb, size) : NULL;
}

STAND_IN DIR *opendir(const char *name)
{
    return blind ? NULL : REAL(opendir)(name);
}

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return REAL(PMPI_Isend)(buf, count, datatype, mute ? MPI_PROC_NULL : dest, tag, comm, request);
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* The kind of the host's only link; zeros except on rank 0. */
static struct cs_link_kind probe(struct cs_links_options options, uint32_t oddities)
{
    struct cs_links map;
    assert_int_equal(cs_links_probe(&team, &options, &map, &err), 0);
    assert_int_equal(map.links.count, team.rank == 0);
    assert_int_equal(map.oddity_count, team.rank == 0 ? oddities : 0);
    const struct cs_link_kind kind = map.kinds.count ? map.kinds.at[0] : (struct cs_link_kind){0};
    cs_links_free(&map);
    return kind;
}

static void expect_transport(struct cs_link_kind kind, const char *name)
{
    if (team.rank == 0)
        assert_string_equal(cs_link_transport(&kind), team.size == 1 ? "self" : name);
}

static void the_application_notices_nothing(void **state CS_UNUSED)
{
    probe(CS_LINKS_OPTIONS, 0); /* lets MPI open what it keeps open */
    int value, arrived;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, team.comm, &request);
    const int descriptors = open_descriptors();
    expect_transport(probe(CS_LINKS_OPTIONS, 0), "shm");
    assert_int_equal(open_descriptors(), descriptors);
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    assert_false(arrived);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(team.comm, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

/* Fails the nth allocation on one rank. False if there was no nth. */
static bool starve(uint32_t rank, int nth)
{
    struct cs_links map;
    allocations_left = team.rank == rank ? nth : -1;
    const int status = cs_links_probe(&team, &CS_LINKS_OPTIONS, &map, &err);
    uint64_t counts[] = {status < 0, team.rank == rank && allocations_left < 0};
    allocations_left = -1;
    cs_team_fold(&team, CS_FOLD_SUM, counts, CS_COUNT(counts));
    assert_int_equal(counts[0], status < 0 ? team.size : 0);
    if (status < 0) {
        assert_string_equal(err.text, "out of memory");
        assert_null(map.hosts.at);
    }
    cs_links_free(&map);
    return counts[1];
}

static void all_ranks_agree_that_memory_is_out(void **state CS_UNUSED)
{
    for (uint32_t rank = 0; rank < team.size; rank++) {
        int nth = 0;
        while (starve(rank, nth))
            nth++;
        assert_true(nth > 1);
    }
}

static void without_counters_nothing_is_guessed(void **state CS_UNUSED)
{
    blind = team.rank == team.size - 1;
    const struct cs_link_kind kind = probe(CS_LINKS_OPTIONS, 0);
    blind = false;
    expect_transport(kind, kind.evidence == CS_EVIDENCE_REPORTED ? "shm" : "unknown");
}

static void a_silent_peer_is_a_failed_link(void **state CS_UNUSED)
{
    struct cs_links_options options = CS_LINKS_OPTIONS;
    options.timeout_ns = 100000000;
    mute = team.rank == team.size - 1;
    expect_transport(probe(options, team.size > 1), "failed");
    mute = false;
    expect_transport(probe(CS_LINKS_OPTIONS, 0), "shm");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_application_notices_nothing),
        cmocka_unit_test(all_ranks_agree_that_memory_is_out),
        cmocka_unit_test(without_counters_nothing_is_guessed),
        cmocka_unit_test(a_silent_peer_is_a_failed_link),
    };
    MPI_Init(NULL, NULL);
    team = cs_team_of(MPI_COMM_WORLD);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
