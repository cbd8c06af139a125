#include "analyzer/replay/scripts.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

enum { PIECE_BYTES = 4 << 20 };

/* A channel's value is the count of the end that was seen first, above these flags. Once both have
 * been seen, it is how many messages match, or the channel is forgotten if all do. */
enum { BOTH_SEEN = 1, RANK_CUT = 2, CHANNEL_FLAG_BITS = 2 };

/* A series' value is how many ranks have it, above the fewest calls that any of them has. */
enum { SERIES_CALL_BITS = 32 };

struct rank_entry {
    struct cs_cursor bytes;
    uint64_t base; /* where its process's spool starts in the joined one */
};

/* The shortest run of one stretch on one rank. */
struct shortest_run {
    uint64_t activity, length;
};

struct loader {
    struct cs_scripts *scripts;
    struct cs_map activities;
    CS_ARRAY(struct cs_rank_activity) own; /* of the rank */
    CS_ARRAY(struct shortest_run) shortest;
    struct cs_buf tallies;
    bool cut_by_ops;
};

/* Collective. Appends the spool of one process to that of process 0. */
static int move_spool(const struct cs_team *team, uint32_t from, uint64_t size,
                      struct cs_spool *spool, struct cs_error *err)
{
    struct cs_buf piece = {0};
    int status = 0;
    for (uint64_t done = 0; done < size && status == 0; done += PIECE_BYTES) {
        piece.count = team->rank == from ? CS_MIN(size - done, PIECE_BYTES) : 0;
        cs_xalloc_check(CS_RESERVE(piece, piece.count));
        if (piece.count)
            status = cs_spool_read(spool, done, piece.count, piece.at, err);
        if ((status = cs_team_agree(team, status, err)) == 0)
            status = cs_team_gather(team, &piece, err);
        if (status == 0 && team->rank == 0) {
            cs_put_bytes(&spool->tail, piece.at, piece.count);
            status = cs_spool_settle(spool, err);
        }
        status = cs_team_agree(team, status, err);
    }
    cs_buf_free(&piece);
    return status;
}

static void count_channel(struct loader *l, uint64_t hash, enum cs_tally_kind kind, uint64_t count,
                          bool cut)
{
    struct cs_map *channels = &l->scripts->uneven_channels;
    uint64_t *known = cs_map_find(channels, hash);
    if (!known) {
        cs_xalloc(cs_map_add(channels, hash, count << CHANNEL_FLAG_BITS | (cut ? RANK_CUT : 0)));
        return;
    }
    const uint64_t other = *known >> CHANNEL_FLAG_BITS;
    if (other == count) {
        cs_map_remove(channels, known);
        return;
    }
    const bool fewer_is_cut = count < other ? cut : *known & RANK_CUT;
    const bool sends_are_left = (count > other) == (kind == CS_TALLY_SENDS);
    const bool numbers_hold = fewer_is_cut || (sends_are_left && !l->cut_by_ops);
    *known = (numbers_hold ? CS_MIN(count, other) : 0) << CHANNEL_FLAG_BITS | BOTH_SEEN;
}

static void count_series(struct cs_scripts *scripts, uint64_t hash, uint64_t calls)
{
    uint64_t *known = cs_xalloc(cs_map_at(&scripts->series, hash, UINT32_MAX));
    *known =
        ((*known >> SERIES_CALL_BITS) + 1) << SERIES_CALL_BITS | CS_MIN((uint32_t)*known, calls);
}

static int load_tallies(struct loader *l, uint32_t rank, struct cs_chunk chunk,
                        struct cs_error *err)
{
    const int64_t ending = l->scripts->defs->ranks.at[rank].number[CS_RANK_ENDING];
    cs_xalloc_check(CS_RESERVE(l->tallies, chunk.size));
    if (cs_spool_read(l->scripts->spool, chunk.offset, chunk.size, l->tallies.at, err) < 0)
        return -1;
    for (struct cs_cursor in = cs_cursor_over(l->tallies.at, chunk.size); cs_left(&in);) {
        uint64_t hash;
        memcpy(&hash, cs_get_bytes(&in, sizeof hash).at, sizeof hash);
        const enum cs_tally_kind kind = (enum cs_tally_kind)cs_get(&in);
        const uint64_t count = cs_get(&in);
        if (kind == CS_TALLY_SERIES)
            count_series(l->scripts, hash, count);
        else
            count_channel(l, hash, kind, count, ending != CS_FINISHED && ending != CS_UNKNOWN);
    }
    return 0;
}

static void add_slot(struct loader *l, uint32_t rank, size_t first_slot,
                     const struct cs_rank_activity *own)
{
    struct cs_scripts *scripts = l->scripts;
    const struct cs_rank_activity *after = own->after == CS_NONE ? own : &l->own.at[own->after];
    const struct cs_activity activity = {.in_call = own->before == CS_NONE,
                                         .after = {after->region, after->site},
                                         .before = {own->region, own->site}};
    const uint64_t index = *(uint64_t *)cs_xalloc(cs_map_at(
        &l->activities, cs_hash(&activity, sizeof activity, 0), scripts->activities.count));
    if (index == scripts->activities.count)
        CS_ADD(scripts->activities, activity);
    CS_ADD(scripts->slots,
           (struct cs_slot){rank, (uint32_t)index, (uint32_t)(first_slot + own->before)});
    if (own->runs && own->after != CS_NONE)
        CS_ADD(l->shortest, (struct shortest_run){index, own->shortest});
}

static int load_rank(struct loader *l, uint32_t rank, struct rank_entry entry, struct cs_error *err)
{
    struct cs_scripts *scripts = l->scripts;
    struct cs_cursor *in = &entry.bytes;
    struct cs_chunk tallies, chunk;
    cs_get_numbers(in, &tallies, sizeof tallies);
    tallies.offset += entry.base;
    const size_t first_slot = scripts->slots.count;
    l->own.count = cs_get_count(in);
    cs_xalloc_check(CS_RESERVE(l->own, l->own.count));
    cs_get_numbers(in, l->own.at, l->own.count * sizeof *l->own.at);
    CS_EACH (own, l->own)
        add_slot(l, rank, first_slot, own);
    struct cs_script script = {.rank = rank,
                               .first_slot = (uint32_t)first_slot,
                               .is_main = true,
                               .rank_start = cs_get(in)};
    for (; cs_left(in); script.is_main = false) {
        script.start = cs_get(in);
        script.first_chunk = scripts->chunks.count;
        script.chunks = cs_get_count(in);
        for (size_t i = 0; i < script.chunks; i++) {
            cs_get_numbers(in, &chunk, sizeof chunk);
            CS_ADD(scripts->chunks, (struct cs_chunk){chunk.offset + entry.base, chunk.size});
        }
        CS_ADD(scripts->threads, script);
    }
    return load_tallies(l, rank, tallies, err);
}

static int compare_runs(const void *a, const void *b)
{
    const struct shortest_run *x = a, *y = b;
    return x->activity != y->activity ? CS_ORDER(x->activity, y->activity)
                                      : CS_ORDER(x->length, y->length);
}

static void find_usual_lengths(struct loader *l)
{
    l->scripts->usual = CS_NEW(uint64_t, l->scripts->activities.count);
    for (size_t i = 0; i < l->scripts->activities.count; i++)
        l->scripts->usual[i] = UINT64_MAX;
    CS_SORT(l->shortest, compare_runs);
    for (size_t first = 0, end = 0; first < l->shortest.count; first = end) {
        while (end < l->shortest.count &&
               l->shortest.at[end].activity == l->shortest.at[first].activity)
            end++;
        l->scripts->usual[l->shortest.at[first].activity] =
            l->shortest.at[(first + end - 1) / 2].length;
    }
}

/* `in` has the directories of all processes, and `sizes` the sizes of their spools. */
static int load(struct cs_scripts *scripts, struct cs_cursor in, const uint64_t *sizes,
                struct cs_error *err)
{
    const size_t ranks = scripts->defs->ranks.count;
    struct rank_entry *entries = CS_NEW(struct rank_entry, ranks);
    for (uint64_t base = 0; cs_left(&in); base += *sizes++) {
        for (struct cs_cursor directory = cs_get_blob(&in); cs_left(&directory);) {
            const uint32_t rank = cs_get_below(&directory, ranks);
            entries[rank] = (struct rank_entry){cs_get_blob(&directory), base};
        }
    }
    struct loader l = {.scripts = scripts,
                       .cut_by_ops = cs_defs_property(scripts->defs, CS_PROPERTY_OPS)};
    int status = 0;
    for (uint32_t rank = 0; rank < ranks && status == 0; rank++)
        if (entries[rank].bytes.at)
            status = load_rank(&l, rank, entries[rank], err);
    find_usual_lengths(&l);
    cs_map_free(&l.activities);
    cs_buf_free(&l.tallies);
    free(l.own.at);
    free(l.shortest.at);
    free(entries);
    return status;
}

int cs_scripts_gather(const struct cs_team *team, const struct cs_defs *defs,
                      struct cs_recording *recording, struct cs_scripts *scripts,
                      struct cs_error *err)
{
    scripts->defs = defs;
    scripts->spool = &recording->spool;
    uint64_t *sizes = CS_NEW(uint64_t, team->size);
    sizes[team->rank] = cs_spool_size(&recording->spool);
    cs_team_fold(team, CS_FOLD_SUM, sizes, team->size);
    struct cs_buf directories = {0};
    cs_put_blob(&directories, recording->directory.at, recording->directory.count);
    cs_buf_free(&recording->directory);
    int status = cs_team_gather(team, &directories, err);
    for (uint32_t from = 1; from < team->size && status == 0; from++)
        status = move_spool(team, from, sizes[from], &recording->spool, err);
    if (status == 0 && team->rank == 0)
        status = load(scripts, cs_cursor_of(&directories), sizes, err);
    cs_buf_free(&directories);
    free(sizes);
    return cs_team_agree(team, status, err);
}

void cs_scripts_free(struct cs_scripts *scripts)
{
    free(scripts->threads.at);
    free(scripts->slots.at);
    free(scripts->activities.at);
    free(scripts->usual);
    free(scripts->chunks.at);
    cs_map_free(&scripts->uneven_channels);
    cs_map_free(&scripts->series);
}

bool cs_scripts_match(const struct cs_scripts *scripts, struct cs_step_key message)
{
    const uint64_t *uneven =
        scripts->uneven_channels.count
            ? cs_map_find(&scripts->uneven_channels, message.id - message.number)
            : NULL;
    return !uneven || (*uneven & BOTH_SEEN && message.number < *uneven >> CHANNEL_FLAG_BITS);
}

bool cs_scripts_reach(const struct cs_scripts *scripts, struct cs_step_key call, uint32_t members)
{
    const uint64_t *series = cs_map_find(&scripts->series, call.id - call.number);
    return series && *series >> SERIES_CALL_BITS == members && call.number < (uint32_t)*series;
}

int cs_script_load(const struct cs_scripts *scripts, const struct cs_script *script,
                   struct cs_script_reader *reader, struct cs_error *err)
{
    if (reader->chunks_read == script->chunks)
        return 0;
    const struct cs_chunk *chunk = &scripts->chunks.at[script->first_chunk + reader->chunks_read++];
    cs_xalloc_check(CS_RESERVE(reader->chunk, chunk->size));
    if (cs_spool_read(scripts->spool, chunk->offset, chunk->size, reader->chunk.at, err) < 0)
        return -1;
    reader->in = cs_cursor_over(reader->chunk.at, chunk->size);
    return 1;
}
