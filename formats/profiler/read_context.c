/* The files around the counts: the summary, locations, timings and backtraces. */
#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/profiler/dataset.h"

#include <ctype.h>

enum { OLDEST_VERSION = 7, OWN_FRAMES = 2, DECIMALS = 6, MOST_SECONDS = 1000000 };

static void read_version(struct cs_lines *in)
{
    cs_lines_expect(in, "FORMAT_VERSION:");
    const uint64_t version = cs_lines_number(in, 0, UINT64_MAX);
    if (version < OLDEST_VERSION || version > CS_PROFILER_VERSION)
        cs_lines_fail(in, "unknown format version %" PRIu64 "; versions %d to %d can be read",
                      version, OLDEST_VERSION, CS_PROFILER_VERSION);
    cs_lines_next(in);
}

void cs_read_summary(struct cs_dataset *set, const struct cs_profiler_file *file,
                     struct cs_lines *in)
{
    cs_lines_expect(in, "# Summary");
    cs_lines_next(in);
    cs_lines_expect(in, "COMM_WORLD size:");
    const uint64_t world = cs_lines_number(in, file->lead + 1, CS_MAX_RANKS);
    if (set->world && set->world != world)
        cs_lines_fail(in, "the job has %" PRIu64 " ranks here, but %" PRIu32 " elsewhere", world,
                      set->world);
    cs_lines_next(in);
    set->world = (uint32_t)world;
    set->folder_ops |= 1U << file->op;
}

/* Adds the call to the file's communicator, unless it has one. NULL after a fault. */
static struct cs_dataset_call *place_call(struct cs_dataset *set,
                                          const struct cs_profiler_file *file, struct cs_lines *in,
                                          uint64_t id, uint32_t size)
{
    const struct cs_dataset_origin *origin = cs_dataset_origin(set, file, true, size);
    if (!cs_lines_check_memory(in, origin))
        return NULL;
    struct cs_dataset_call *call = cs_dataset_call(set, in, file->op, file->lead, id, size);
    if (!call)
        return NULL;
    const uint32_t before = call->origin == CS_NONE ? CS_NONE : set->origins.at[call->origin].group;
    if (before != CS_NONE && origin->group != CS_NONE && before != origin->group)
        cs_lines_fail(in, "call %" PRIu64 " has other ranks in another location file", id);
    if (call->origin == CS_NONE || (before == CS_NONE && origin->group != CS_NONE))
        call->origin = (uint32_t)(origin - set->origins.at);
    return call;
}

/* Reads the line of world ranks as a group. */
static uint32_t read_group(struct cs_dataset *set, const struct cs_profiler_file *file,
                           struct cs_lines *in)
{
    const uint32_t world = set->world ?: CS_MAX_RANKS;
    struct cs_ranges list = {0};
    CS_ARRAY(uint32_t) ranks = {0};
    cs_lines_expect(in, "COMM_WORLD ranks:");
    if (cs_lines_list(in, world - 1, &list) > world)
        cs_lines_fail(in, "a rank is listed twice");
    CS_EACH (range, list)
        for (uint64_t rank = range->first; rank <= range->last && !in->failed; rank++)
            cs_lines_check_memory(in, CS_PUSH(ranks, (uint32_t)rank) &&
                                          cs_dataset_add_ranks(set, rank + 1));
    cs_ranges_sort(&list);
    uint64_t distinct = 0;
    CS_EACH (range, list)
        distinct += range->last - range->first + 1;
    if (distinct != ranks.count)
        cs_lines_fail(in, "a rank is listed twice");
    if (ranks.count && ranks.at[0] != file->lead)
        cs_lines_fail(in, "the first rank is not %" PRIu64 ", as in the file's name", file->lead);
    const uint32_t group = cs_defs_group(&set->defs, ranks.at, (uint32_t)ranks.count);
    cs_lines_check_memory(in, !set->defs.failed);
    cs_ranges_free(&list);
    free(ranks.at);
    cs_lines_next(in);
    return group;
}

static void read_pids(struct cs_dataset *set, struct cs_lines *in, struct cs_group group)
{
    struct cs_ranges list = {0};
    cs_lines_expect(in, "PIDs:");
    const uint64_t count = cs_lines_list(in, INT32_MAX, &list);
    if (count != group.size)
        cs_lines_fail(in, "there are %" PRIu64 " PIDs for %" PRIu32 " ranks", count, group.size);
    const uint32_t *rank = group.ranks;
    CS_EACH (range, list)
        for (uint64_t pid = range->first; pid <= range->last && !in->failed; pid++)
            set->defs.ranks.at[*rank++].number[CS_RANK_PID] = pid ? (int64_t)pid : CS_UNKNOWN;
    cs_ranges_free(&list);
    cs_lines_next(in);
}

/* Chunks may have run on other hosts; the first counts. */
static void read_host(struct cs_dataset *set, struct cs_lines *in, struct cs_rank *rank)
{
    struct cs_defs *defs = &set->defs;
    if (!*in->at)
        cs_lines_fail_expected(in, "a host name");
    if (in->failed || rank->host != CS_NONE)
        return;
    const uint64_t *host =
        cs_map_at(&set->hosts_by_name, cs_hash_text(in->at, 0), defs->hosts.count);
    if (host && *host == defs->hosts.count)
        CS_DEFINE(defs, hosts, cs_defs_keep_text(defs, in->at));
    rank->host = host ? (uint32_t)*host : CS_NONE;
    cs_lines_check_memory(in, host && !defs->failed);
}

void cs_read_locations(struct cs_dataset *set, const struct cs_profiler_file *file,
                       struct cs_lines *in)
{
    read_version(in);
    cs_lines_field(in, "Communicator ID:", file->comm, file->comm);
    cs_lines_expect(in, "Calls:");
    const uint64_t calls = cs_dataset_ids(set, in), calls_line = in->number;
    cs_lines_next(in);
    const uint32_t index = read_group(set, file, in);
    if (in->failed)
        return;
    const struct cs_group group = set->defs.groups.at[index];
    read_pids(set, in, group);
    cs_lines_expect(in, "Hostnames:");
    cs_lines_next(in);
    for (uint32_t member = 0; member < group.size && !in->failed; member++) {
        cs_lines_expect(in, "Rank");
        cs_lines_number(in, member, member);
        cs_lines_expect(in, ":");
        read_host(set, in, &set->defs.ranks.at[group.ranks[member]]);
        cs_lines_skip(in);
    }
    if (!in->ended)
        cs_lines_fail_expected(in, "the end of the file");
    struct cs_dataset_origin *origin = cs_dataset_origin(set, file, true, group.size);
    if (!cs_lines_check_memory(in, origin))
        return;
    origin->group = index;
    in->number = calls_line;
    cs_dataset_check_size(in, calls, group.size);
    CS_EACH (range, set->list)
        for (uint64_t id = range->first; id <= range->last && !in->failed; id++)
            place_call(set, file, in, id, group.size);
}

static uint64_t read_ns(struct cs_lines *in)
{
    char *end;
    const double seconds = strtod(in->at, &end);
    const char *point = strchr(in->at, '.');
    if (!isdigit((unsigned char)*in->at) || *end || seconds > MOST_SECONDS)
        return cs_lines_fail_expected(in, "a time in seconds, such as 0.000125");
    if (in->unterminated && (!point || end - point <= DECIMALS))
        return cs_lines_fail(in, "the file is cut short inside a time");
    cs_lines_skip(in);
    return (uint64_t)(seconds * 1e9 + 0.5);
}

void cs_read_timings(struct cs_dataset *set, const struct cs_profiler_file *file,
                     struct cs_lines *in)
{
    const size_t which = file->kind == CS_PROFILER_BARRIERS;
    /* One job times each call of a lead once, whichever communicator's file it is in. */
    const uint64_t files[] = {set->folder, file->kind, file->op, file->lead};
    if (set->timed_files != cs_hash(files, sizeof files, 0))
        cs_map_clear(&set->timed);
    set->timed_files = cs_hash(files, sizeof files, 0);
    size_t size = 0;
    read_version(in);
    do {
        const uint64_t line = in->number, id = cs_lines_field(in, "# Call", 0, CS_DATASET_MOST_ID);
        const size_t start = set->times.count;
        while (!in->ended && *in->at != '#')
            cs_lines_check_memory(in, CS_PUSH(set->times, read_ns(in)));
        const size_t count = set->times.count - start;
        const uint64_t end = in->number;
        in->number = line;
        size = size ?: CS_MIN(CS_MAX(count, 1), set->world ?: CS_MAX_RANKS);
        if (count != size)
            cs_lines_fail(in, "call %" PRIu64 " has %zu times, but should have %zu", id, count,
                          size);
        struct cs_dataset_call *call = place_call(set, file, in, id, (uint32_t)size);
        const uint64_t key = cs_hash_number(id, file->job);
        const uint64_t *comm = cs_map_find(&set->timed, key);
        if (comm)
            cs_lines_fail(in, "call %" PRIu64 " is listed twice%s", id,
                          *comm == file->comm ? "" : ": also in another communicator's file");
        cs_lines_check_memory(in, cs_map_at(&set->timed, key, file->comm));
        if (call && call->times[which])
            set->retimed++;
        else if (call)
            call->times[which] = start + 1;
        in->number = end;
    } while (!in->ended);
}

/* A frame is "MODULE(FUNCTION+0xOFFSET) [0xADDRESS]", where all but the address may be missing. */
static struct cs_frame read_frame(struct cs_defs *defs, struct cs_lines *in)
{
    struct cs_frame frame = {"", "", "", "", 0, 0};
    char *text = cs_defs_keep(defs, in->at, strlen(in->at) + 1);
    char *address = text ? strrchr(text, '[') : NULL;
    if (!cs_lines_check_memory(in, text) || !address) {
        cs_lines_fail_expected(in, "a stack frame or '# Context'");
        return frame;
    }
    frame.offset = strtoull(address + 1, NULL, 16);
    *address = '\0';
    frame.module = text;
    char *function = strrchr(text, '(');
    if (function) {
        *function++ = '\0';
        char *end = function + strcspn(function, "+-)");
        if (*end == '+')
            frame.offset = strtoull(end + 1, NULL, 16);
        *end = '\0';
        frame.function = function;
    }
    cs_lines_skip(in);
    return frame;
}

/* The stack without the profiler's own frames; CS_NONE if nothing is left. */
static uint32_t read_site(struct cs_dataset *set, struct cs_lines *in)
{
    struct cs_defs *defs = &set->defs;
    struct cs_site site = {(uint32_t)defs->frames.count, 0};
    const char *own = "";
    uint64_t hash = 0;
    for (size_t i = 0; !in->failed && *in->at != '#'; i++) {
        const struct cs_frame frame = read_frame(defs, in);
        own = i == 0 && strstr(frame.module, ".so") ? frame.module : own;
        if (i < OWN_FRAMES || (*own && strcmp(frame.module, own) == 0) ||
            site.depth == CS_MAX_DEPTH)
            continue;
        CS_DEFINE(defs, frames, frame);
        site.depth++;
        hash = cs_hash_text(frame.module, cs_hash_text(frame.function, hash));
        hash = cs_hash_number(frame.offset, hash);
    }
    if (!site.depth)
        return CS_NONE;
    const uint64_t *index = cs_map_at(&set->sites_by_hash, hash, defs->sites.count);
    if (index && *index == defs->sites.count)
        CS_DEFINE(defs, sites, site);
    else
        defs->frames.count = site.first;
    cs_lines_check_memory(in, index && !defs->failed);
    return index ? (uint32_t)*index : CS_NONE;
}

/* Only the first context is sound: the profiler writes stray memory for the others. */
void cs_read_backtrace(struct cs_dataset *set, const struct cs_profiler_file *file,
                       struct cs_lines *in)
{
    read_version(in);
    cs_lines_expect(in, "stack trace for");
    const char *pid = strstr(in->at, " pid=");
    if (pid)
        cs_defs_set(&set->defs, CS_PROPERTY_COMMAND,
                    cs_path("%.*s", (int)CS_MIN(pid - in->at, PATH_MAX - 1), in->at).text);
    cs_lines_skip(in);
    cs_lines_expect(in, "# Trace");
    cs_lines_next(in);
    const uint32_t site = read_site(set, in);
    cs_lines_field(in, "# Context", 0, UINT64_MAX);
    cs_lines_field(in, "Communicator:", 0, UINT64_MAX);
    cs_lines_field(in, "Communicator rank:", 0, CS_MAX_RANKS);
    cs_lines_field(in, "COMM_WORLD rank:", file->lead, file->lead);
    cs_lines_expect(in, "Calls:");
    cs_dataset_ids(set, in);
    CS_EACH (range, set->list)
        for (uint64_t id = range->first; id <= range->last && !in->failed; id++) {
            const uint64_t *index =
                cs_map_find(&set->calls_by_key, cs_dataset_key(file->op, file->lead, id));
            if (index)
                set->calls.at[*index].site = site;
        }
    if (*in->at)
        cs_lines_fail_expected(in, "the end of the line");
}
