#include "libtrace/clock.h"

#include "formats/base/hash.h"

bool cs_counts_cycles;

static uint64_t hash_file(const char *path, uint64_t seed)
{
    struct cs_buf text = {0};
    struct cs_error ignored;
    cs_read_file(path, 1 << 12, &text, &ignored);
    const uint64_t hash = cs_hash(text.at, text.count, seed);
    cs_buf_free(&text);
    return hash;
}

void cs_clock_choose(void)
{
#ifdef __x86_64__
    cs_counts_cycles = hash_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                                 0) == cs_hash_text("tsc\n", 0);
#endif
}

/* The tightest of a few tries, since an interrupt may fall between the readings. */
struct cs_clock_reading cs_clock_read(void)
{
    struct cs_clock_reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        const uint64_t before = cs_ticks(), monotonic = cs_now_ns(), after = cs_ticks();
        if (after - before <= narrowest) {
            narrowest = after - before;
            best = (struct cs_clock_reading){cs_counts_cycles ? before + narrowest / 2 : monotonic,
                                             monotonic, cs_clock_ns(CLOCK_REALTIME)};
        }
    }
    return best;
}

uint64_t cs_clock_key(void)
{
    const uint64_t boot = hash_file("/proc/sys/kernel/random/boot_id", cs_counts_cycles);
    return cs_hash_text(cs_host_name().text, hash_file("/proc/self/timens_offsets", boot));
}

enum { MOST_PINGS = 64, PINGING_NS = 20000000 };

/* Answers with the reference time and its error, for as long as the child asks. */
static void serve(MPI_Comm comm, int child, uint64_t offset, uint64_t error)
{
    for (int more = 1; more;) {
        PMPI_Recv(&more, 1, MPI_INT, child, CS_TAG_CLOCK, comm, MPI_STATUS_IGNORE);
        const uint64_t answer[2] = {cs_now_ns() + offset, error};
        PMPI_Send(answer, 2, MPI_UINT64_T, child, CS_TAG_CLOCK, comm);
    }
}

/* The answer was given during the round trip, so half of the shortest one bounds the error. */
static void ask(MPI_Comm comm, int parent, uint64_t *offset, uint64_t *error)
{
    uint64_t deadline = UINT64_MAX;
    *error = UINT64_MAX;
    for (int more = 1, ping = 1; more; ping++) {
        uint64_t answer[2];
        const uint64_t asked = cs_now_ns();
        more = ping < 8 || (ping < MOST_PINGS && asked < deadline);
        PMPI_Send(&more, 1, MPI_INT, parent, CS_TAG_CLOCK, comm);
        PMPI_Recv(answer, 2, MPI_UINT64_T, parent, CS_TAG_CLOCK, comm, MPI_STATUS_IGNORE);
        const uint64_t half = (cs_now_ns() - asked) / 2 + 1;
        if (answer[1] + half < *error) {
            *error = answer[1] + half;
            *offset = answer[0] - (asked + half);
        }
        deadline = CS_MIN(deadline, asked + 2 * half + PINGING_NS);
    }
}

static int world_rank(const struct cs_team *leaders, const struct cs_team *world, uint32_t leader)
{
    MPI_Group from, to;
    int rank;
    PMPI_Comm_group(leaders->comm, &from);
    PMPI_Comm_group(world->comm, &to);
    PMPI_Group_translate_ranks(from, 1, (int[]){(int)leader}, to, &rank);
    PMPI_Group_free(&from);
    PMPI_Group_free(&to);
    return rank;
}

struct cs_clock_tree cs_clock_tree_of(const struct cs_team *leaders, const struct cs_team *world)
{
    struct cs_clock_tree tree = {.parent = -1};
    for (uint32_t step = 1; step < leaders->size; step *= 2) {
        if (leaders->rank < step && leaders->rank + step < leaders->size)
            tree.children[tree.child_count++] = world_rank(leaders, world, leaders->rank + step);
        else if (leaders->rank >= step && leaders->rank < 2 * step)
            tree.parent = world_rank(leaders, world, leaders->rank - step);
    }
    return tree;
}

struct cs_sync cs_clock_sync(const struct cs_clock_tree *tree, const struct cs_team *world)
{
    uint64_t offset = 0, error = 0;
    if (tree->parent >= 0)
        ask(world->comm, tree->parent, &offset, &error);
    const struct cs_clock_reading reading = cs_clock_read();
    for (int i = 0; i < tree->child_count; i++)
        serve(world->comm, tree->children[i], offset, error);
    return (struct cs_sync){reading.ticks, reading.monotonic + offset, error};
}
