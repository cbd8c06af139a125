/* Reads the files of a data set in turn, and says what they lack. */
#include "formats/profiler/dataset.h"

#include "formats/base/hash.h"

static cs_dataset_reader *const readers[CS_PROFILER_KINDS] = {
    cs_read_summary,        cs_read_locations,      cs_read_timings,     cs_read_timings,
    cs_read_compact_counts, cs_read_compact_counts, cs_read_call_counts, cs_read_backtrace,
};

void cs_dataset_check_size(struct cs_lines *in, uint64_t calls, uint64_t size)
{
    if (size && calls > CS_DATASET_MOST_PARTS / size)
        cs_lines_fail(in, "calls times ranks is more than the limit of 2^36");
}

struct cs_dataset_call *cs_dataset_call(struct cs_dataset *set, struct cs_lines *in, uint32_t op,
                                        uint64_t lead, uint64_t id, uint32_t size)
{
    const uint64_t *index =
        cs_map_at(&set->calls_by_key, cs_dataset_key(op, lead, id), set->calls.count);
    const struct cs_dataset_call fresh = {.id = id,
                                          .op = op,
                                          .lead = (uint32_t)lead,
                                          .size = size,
                                          .origin = CS_NONE,
                                          .site = CS_NONE};
    if (index && *index == set->calls.count)
        cs_dataset_check_size(in, set->parts += size, 1);
    if (!index || (*index == set->calls.count && !CS_PUSH(set->calls, fresh)))
        return cs_lines_check_memory(in, false), NULL;
    struct cs_dataset_call *call = &set->calls.at[*index];
    set->folder_ops |= 1U << op;
    if (set->calls.count > CS_DATASET_MOST_CALLS)
        cs_lines_fail(in, "the data set has more than %d calls", CS_DATASET_MOST_CALLS);
    if (call->size != size)
        cs_lines_fail(in, "call %" PRIu64 " has %" PRIu32 " ranks here, but %" PRIu32 " elsewhere",
                      id, size, call->size);
    return in->failed ? NULL : call;
}

uint64_t cs_dataset_ids(struct cs_dataset *set, struct cs_lines *in)
{
    const uint64_t count = cs_lines_list(in, CS_DATASET_MOST_ID, &set->list);
    if (count > CS_DATASET_MOST_CALLS)
        cs_lines_fail(in, "the list has more than %d calls", CS_DATASET_MOST_CALLS);
    return count;
}

struct cs_dataset_origin *cs_dataset_origin(struct cs_dataset *set,
                                            const struct cs_profiler_file *file, bool numbered,
                                            uint32_t size)
{
    const uint64_t key[] = {set->folder, file->op, file->lead, numbered, file->comm, size};
    const uint64_t *index =
        cs_map_at(&set->origins_by_key, cs_hash(key, sizeof key, 0), set->origins.count);
    const struct cs_dataset_origin fresh = {set->folder, file->op, (uint32_t)file->lead,
                                            size,        CS_NONE,  CS_NONE};
    if (!index || (*index == set->origins.count && !CS_PUSH(set->origins, fresh)))
        return NULL;
    return &set->origins.at[*index];
}

bool cs_dataset_add_ranks(struct cs_dataset *set, uint64_t ranks)
{
    while (set->defs.ranks.count < ranks && !set->defs.failed)
        CS_DEFINE(&set->defs, ranks, cs_rank_unknown(CS_NONE));
    return !set->defs.failed;
}

static int read_file(struct cs_dataset *set, const char *folder,
                     const struct cs_profiler_file *file, struct cs_error *err)
{
    const struct cs_path path = cs_profiler_path(folder, file);
    const uint32_t ranks = set->world ?: CS_MAX_RANKS;
    if (file->lead >= ranks || file->number > CS_DATASET_MOST_ID)
        return cs_fail(err, "%s: the name needs a rank below %" PRIu32 " and a call below 2^40",
                       path.text, ranks);
    if (file->kind == CS_PROFILER_SENDS || file->kind == CS_PROFILER_RECEIVES) {
        struct cs_profiler_file twin = *file;
        twin.kind = file->kind == CS_PROFILER_SENDS ? CS_PROFILER_RECEIVES : CS_PROFILER_SENDS;
        if (!cs_exists(cs_profiler_path(folder, &twin).text))
            return cs_fail(err, "%s is missing; count files come in pairs",
                           cs_profiler_path(folder, &twin).text);
    }
    struct cs_lines in;
    cs_lines_open(&in, path.text, err);
    if (!in.failed)
        readers[file->kind](set, file, &in);
    return cs_lines_close(&in);
}

static int check_pairs(const struct cs_dataset *set, const char *folder, struct cs_error *err)
{
    CS_EACH (call, set->calls) {
        if (!call->rows[CS_SEND] == !call->rows[CS_RECV])
            continue;
        const bool sends = call->rows[CS_SEND];
        return cs_fail(err,
                       "%s: %s call %" PRIu64 " is in %s-counters of rank %" PRIu32
                       ", but not in its %s-counters",
                       folder, cs_profiler_title(call->op), call->id, sends ? "send" : "recv",
                       call->lead, sends ? "recv" : "send");
    }
    return 0;
}

static int read_folder(struct cs_dataset *set, const char *folder, struct cs_error *err)
{
    struct cs_profiler_files files;
    int status = cs_profiler_list(folder, &files, err);
    set->outdated += files.outdated;
    set->folder_ops = 0;
    bool has_calls = false;
    for (size_t i = 0; i < files.count && status == 0; i++) {
        const enum cs_profiler_kind kind = files.at[i].kind;
        has_calls = has_calls || (kind != CS_PROFILER_SUMMARY && kind != CS_PROFILER_BACKTRACE);
        status = read_file(set, folder, &files.at[i], err);
    }
    free(files.at);
    if (status == 0 && !has_calls)
        return cs_fail(err, "%s: no count, timing or location files of collective_profiler%s",
                       folder,
                       files.outdated ? ", but for layouts older than format version 7" : "");
    return status < 0 ? -1 : check_pairs(set, folder, err);
}

static void tell(struct cs_buf *note, uint64_t count, uint64_t all, const char *what)
{
    if (count)
        cs_buf_printf(note, " For %" PRIu64 " of %" PRIu64 " %s.", count, all, what);
}

static void write_note(struct cs_dataset *set)
{
    struct cs_defs *defs = &set->defs;
    uint64_t uncounted = 0, timed[2] = {0}, assumed = 0, homeless = 0;
    CS_EACH (call, set->calls) {
        uncounted += !call->rows[CS_SEND];
        timed[call->times[1] != 0] += call->times[0] != 0;
        assumed += *defs->comms.at[set->origins.at[call->origin].comm].name != '\0';
    }
    CS_EACH (rank, defs->ranks)
        homeless += strcmp(defs->hosts.at[rank->host], CS_NO_HOST) == 0;
    const uint64_t calls = set->calls.count;
    struct cs_buf note = {0};
    cs_buf_printf(&note, CS_IMPORTED_NOTE ", which has no timestamps: the time "
                                          "between calls is made up.");
    tell(&note, timed[1], calls, "calls, arrivals and durations come from two different runs");
    tell(&note, timed[0], calls, "calls, arrivals are unknown");
    tell(&note, calls - timed[0] - timed[1], calls, "calls, all times are unknown");
    tell(&note, uncounted, calls, "calls, the counts are unknown");
    tell(&note, assumed, calls,
         "calls, no location file names the members: they are assumed to be the lead and the "
         "ranks after it");
    tell(&note, homeless, defs->ranks.count, "ranks, the host is unknown");
    if (cs_defs_property(defs, CS_PROFILER_LEADS_ONLY))
        cs_buf_printf(&note, " The order of calls under different leads is unknown, and call "
                             "numbers may have gaps.");
    if (set->retimed)
        cs_buf_printf(&note, " Some calls were timed more than once; the first times count.");
    if (set->outdated)
        cs_buf_printf(&note, " Files left out for their older layout: %" PRIu64 ".", set->outdated);
    cs_defs_set(defs, CS_PROPERTY_NOTE, cs_buf_text(&note));
    defs->failed = defs->failed || note.failed;
    cs_buf_free(&note);
}

struct cs_dataset *cs_dataset_read(const char *const *folders, size_t count, uint32_t op,
                                   struct cs_error *err)
{
    struct cs_dataset *set = calloc(1, sizeof *set);
    if (!set)
        return (void)cs_fail_memory(err), NULL;
    set->given_op = op;
    int status = 0;
    for (; set->folder < count && status == 0; set->folder++)
        status = read_folder(set, folders[set->folder], err);
    if (status == 0 && !cs_dataset_join(set))
        status = cs_fail_memory(err);
    if (status == 0)
        write_note(set);
    if (status == 0 && set->defs.failed)
        status = cs_fail_memory(err);
    if (status == 0)
        return set;
    cs_dataset_free(set);
    return NULL;
}

void cs_dataset_free(struct cs_dataset *set)
{
    if (!set)
        return;
    cs_defs_free(&set->defs);
    free(set->calls.at);
    free(set->origins.at);
    free(set->rows.at);
    free(set->members.at);
    free(set->times.at);
    free(set->values.at);
    cs_buf_free(&set->sides);
    cs_buf_free(&set->scratch);
    cs_map_free(&set->calls_by_key);
    cs_map_free(&set->origins_by_key);
    cs_map_free(&set->hosts_by_name);
    cs_map_free(&set->sites_by_hash);
    cs_map_free(&set->timed);
    cs_ranges_free(&set->list);
    free(set);
}

const struct cs_defs *cs_dataset_defs(const struct cs_dataset *set)
{
    return &set->defs;
}

uint64_t cs_dataset_calls(const struct cs_dataset *set)
{
    return set->calls.count;
}
