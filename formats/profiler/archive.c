/* Writes a joined data set as an archive, on a made-up timeline. */
#include "formats/base/hash.h"
#include "formats/otf2/writer.h"
#include "formats/profiler/dataset.h"

enum { MADE_UP_NS = 1000 }; /* the gap between calls, and the length of one that was not timed */

/* A rank's place in a communicator, or in a call. */
struct membership {
    uint64_t index;
    uint32_t member;
};

struct memberships {
    struct membership *at;
    size_t count, room;
};

struct archive {
    struct cs_dataset *set;
    struct cs_writer *writer;
    struct memberships *comms_of_rank, *calls_of_comm;
    struct memberships calls;   /* of the open rank */
    struct cs_map descriptions; /* likewise */
    uint64_t *numbers;          /* its next, by communicator and collective */
};

static uint32_t comm_of(const struct cs_dataset *set, const struct cs_dataset_call *call)
{
    return set->origins.at[call->origin].comm;
}

static uint16_t flags_of(const struct cs_dataset_call *call)
{
    return (call->rows[CS_SEND] ? 0 : CS_NO_COUNTS) | (!call->times[0]   ? CS_NO_TIMES
                                                       : !call->times[1] ? CS_NO_ENTRY
                                                                         : 0);
}

/* Returns a member's enter and leave times. The member that spent longest in the barrier came
 * first, and `start` is when the barrier would have opened. */
static struct cs_range span_of(const struct cs_dataset *set, const struct cs_dataset_call *call,
                               uint32_t member)
{
    if (!call->times[0])
        return (struct cs_range){call->start, call->start + MADE_UP_NS};
    const uint64_t *times = set->times.at + member;
    const uint64_t entry = call->start - (call->times[1] ? times[call->times[1] - 1] : 0);
    return (struct cs_range){entry, entry + times[call->times[0] - 1]};
}

/* Starts each call once all its members are free. */
static int lay_out(struct cs_dataset *set, struct cs_error *err)
{
    uint64_t *clocks = calloc(set->defs.ranks.count + 1, sizeof *clocks);
    if (!clocks)
        return cs_fail_memory(err);
    uint64_t end = 0;
    for (size_t i = 0; i < set->calls.count && end < INT64_MAX / 2; i++) {
        struct cs_dataset_call *call = &set->calls.at[i];
        const uint32_t *ranks =
            set->defs.groups.at[set->defs.comms.at[comm_of(set, call)].group].ranks;
        uint64_t free_at = 0, earliest = 0;
        for (uint32_t m = 0; m < call->size; m++) {
            free_at = CS_MAX(free_at, clocks[ranks[m]]);
            if (call->times[1])
                earliest = CS_MAX(earliest, set->times.at[call->times[1] - 1 + m]);
        }
        end = call->start = free_at + MADE_UP_NS + earliest;
        for (uint32_t m = 0; m < call->size; m++)
            clocks[ranks[m]] = span_of(set, call, m).last;
    }
    free(clocks);
    return end < INT64_MAX / 2 ? 0 : cs_fail(err, "the times add up to more than a century");
}

static bool find_memberships(struct archive *a)
{
    const struct cs_defs *defs = &a->set->defs;
    a->comms_of_rank = calloc(defs->ranks.count + 1, sizeof *a->comms_of_rank);
    a->calls_of_comm = calloc(defs->comms.count + 1, sizeof *a->calls_of_comm);
    a->numbers = calloc(CS_PROFILER_OPS * defs->comms.count + 1, sizeof *a->numbers);
    bool good = a->comms_of_rank && a->calls_of_comm && a->numbers;
    for (size_t i = 0; i < a->set->calls.count && good; i++) {
        struct memberships *calls = &a->calls_of_comm[comm_of(a->set, &a->set->calls.at[i])];
        good = CS_PUSH(*calls, (struct membership){i, 0});
    }
    for (size_t comm = 0; comm < defs->comms.count; comm++) {
        const struct cs_group group = defs->groups.at[defs->comms.at[comm].group];
        for (uint32_t member = 0; member < group.size && good; member++)
            good =
                CS_PUSH(a->comms_of_rank[group.ranks[member]], (struct membership){comm, member});
    }
    return good;
}

/* Fills in the part's head and description. */
static bool describe(struct archive *a, const struct cs_dataset_call *call, uint32_t member,
                     struct cs_collective_mark *part)
{
    struct cs_dataset *set = a->set;
    struct cs_dataset_row rows[2] = {{0}};
    for (size_t d = 0; d < 2 && call->rows[d]; d++)
        rows[d] = set->rows.at[set->members.at[call->rows[d] - 1 + member]];
    /* Only the lead's stack was recorded. */
    part->head = (struct cs_head){.op = (uint16_t)cs_profiler_ops[call->op],
                                  .flags = flags_of(call),
                                  .comm = comm_of(set, call),
                                  .site = member ? CS_NONE : call->site,
                                  .root = CS_ROOT_NONE,
                                  .sent = rows[CS_SEND].bytes,
                                  .received = rows[CS_RECV].bytes};
    const uint64_t key[] = {call->rows[CS_SEND], call->rows[CS_RECV], part->head.site,
                            cs_series_key(part->head.comm, call->op, part->head.flags)};
    uint64_t *known = cs_map_at(&a->descriptions, cs_hash(key, sizeof key, 0), CS_NONE);
    if (!known)
        return false;
    if (*known == CS_NONE) {
        set->scratch.count = 0;
        if (call->rows[CS_SEND]) {
            cs_put_blob(&set->scratch, set->sides.at + rows[CS_SEND].offset, rows[CS_SEND].size);
            cs_put_bytes(&set->scratch, set->sides.at + rows[CS_RECV].offset, rows[CS_RECV].size);
        }
        *known = cs_writer_describe(a->writer, &part->head, cs_cursor_of(&set->scratch));
    }
    part->description = (uint32_t)*known;
    return !set->scratch.failed;
}

static int write_call(struct archive *a, struct membership membership, struct cs_error *err)
{
    const struct cs_dataset_call *call = &a->set->calls.at[membership.index];
    uint64_t *next = &a->numbers[CS_PROFILER_OPS * (size_t)comm_of(a->set, call) + call->op];
    struct cs_mark mark = {
        .kind = CS_MARK_COLLECTIVE,
        .collective = {.number = call->number, .follows = call->number == *next}};
    *next = call->number + 1;
    if (!describe(a, call, membership.member, &mark.collective))
        return cs_fail_memory(err);
    const struct cs_range span = span_of(a->set, call, membership.member);
    const struct cs_call_event event = {span.first,
                                        span.last,
                                        mark.collective.head.op,
                                        mark.collective.description,
                                        CS_NONE,
                                        false,
                                        CS_POLL_NONE,
                                        1,
                                        &mark};
    return cs_writer_event(a->writer, &event, err);
}

static int write_rank(struct archive *a, uint32_t rank, struct cs_error *err)
{
    size_t used = 0;
    a->calls.count = 0;
    cs_map_clear(&a->descriptions);
    CS_EACH (comm, a->comms_of_rank[rank]) {
        memset(&a->numbers[CS_PROFILER_OPS * comm->index], 0, CS_PROFILER_OPS * sizeof *a->numbers);
        used += a->calls_of_comm[comm->index].count > 0;
        CS_EACH (call, a->calls_of_comm[comm->index])
            if (!CS_PUSH(a->calls, (struct membership){call->index, comm->member}))
                return cs_fail_memory(err);
    }
    if (used > 1)
        CS_SORT(a->calls, cs_compare_u64);
    if (cs_writer_begin(a->writer, rank, 0, err) < 0)
        return -1;
    CS_EACH (call, a->calls)
        if (write_call(a, *call, err) < 0)
            return -1;
    return cs_writer_end(a->writer, err);
}

static void free_memberships(struct memberships *lists, size_t count)
{
    for (size_t i = 0; lists && i < count; i++)
        free(lists[i].at);
    free(lists);
}

int cs_dataset_write(struct cs_dataset *set, const char *folder, struct cs_error *err)
{
    const size_t ranks = set->defs.ranks.count;
    struct archive a = {.set = set};
    int status = find_memberships(&a) ? lay_out(set, err) : cs_fail_memory(err);
    if (status == 0 && !(a.writer = cs_writer_open(&CS_TEAM_ALONE, folder, ranks, err)))
        status = -1;
    for (uint32_t rank = 0; rank < ranks && status == 0; rank++)
        status = write_rank(&a, rank, err);
    if (a.writer)
        status = cs_writer_close(a.writer, &set->defs, status, err);
    free_memberships(a.comms_of_rank, ranks);
    free_memberships(a.calls_of_comm, set->defs.comms.count);
    free(a.calls.at);
    free(a.numbers);
    cs_map_free(&a.descriptions);
    return status;
}
