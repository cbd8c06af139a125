#include "libtrace/members.h"

#include "formats/base/hash.h"

static MPI_Group world_group;

void cs_members_open(void)
{
    PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
}

void cs_members_close(void)
{
    PMPI_Group_free(&world_group);
}

/* Looks for members among `width` world ranks from `first` on. False unless all are there. */
static bool find_members(MPI_Group group, int count, const int *members, int first, int64_t width,
                         int *ranks)
{
    int size;
    PMPI_Group_size(world_group, &size);
    MPI_Group window = world_group;
    if (first || width < size)
        PMPI_Group_range_incl(
            world_group, 1, (int[][3]){{first, (int)CS_MIN(first + width, size) - 1, 1}}, &window);
    bool found = PMPI_Group_translate_ranks(group, count, members, window, ranks) == MPI_SUCCESS;
    for (int i = 0; i < count && found; i++) {
        found = ranks[i] != MPI_UNDEFINED;
        ranks[i] += first;
    }
    if (window != world_group)
        PMPI_Group_free(&window);
    return found;
}

/* Replaces ranks of the group by those of the trace. False if one is outside the job. Members
 * mostly rise, so in a long list each batch is first looked for just past the last. */
static bool translate(MPI_Comm handle, bool remote, int count, int *ranks)
{
    MPI_Group group;
    (remote ? PMPI_Comm_remote_group : PMPI_Comm_group)(handle, &group);
    enum { BATCH = CS_NAMED_MEMBERS + 1 };
    const int64_t width = 4 * BATCH * (1 + (int64_t)cs_capture.size / count);
    int *const found = ranks + count;
    bool inside = true;
    for (int i = 0; i < count && inside; i += BATCH) {
        const int batch = CS_MIN(count - i, BATCH);
        inside = (i && find_members(group, batch, ranks + i, found[i - 1], width, found + i)) ||
                 find_members(group, batch, ranks + i, 0, INT_MAX, found + i);
    }
    PMPI_Group_free(&group);
    for (int i = 0; i < count && inside; i++)
        ranks[i] = found[i] + (int)cs_capture.rank_base;
    return inside;
}

struct cs_member_sample cs_members_sample(MPI_Comm handle, bool remote, int size, int first,
                                          int count, int *ranks, struct cs_named_member *named)
{
    for (int i = 0; i < count; i++)
        ranks[i] = (int)((first + (int64_t)i * size / count) % size);
    ranks[count] = 0;
    struct cs_member_sample sample = {.inside = translate(handle, remote, count + 1, ranks)};
    sample.leader = (uint32_t)ranks[count];
    sample.count = (uint32_t)(cs_capture.alone ? count : CS_MIN(count, CS_NAMED_MEMBERS));
    for (int i = 0, kept = 0; i < count; i++) {
        const struct cs_named_member member = {
            (uint32_t)((first + (int64_t)i * size / count) % size), (uint32_t)ranks[i]};
        sample.hash += cs_hash_number(member.member, member.rank);
        if (kept < (int)sample.count && i == (int)((int64_t)kept * count / sample.count))
            named[kept++] = member;
    }
    return sample;
}
