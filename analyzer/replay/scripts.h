/* The scripts of all ranks, brought together on one process and read back a chunk at a time. */
#ifndef CS_SCRIPTS_H
#define CS_SCRIPTS_H

#include "analyzer/replay/recorder.h"
#include "analyzer/replay/script.h"
#include "formats/index/causes.h"

/* One activity on one rank. */
struct cs_slot {
    uint32_t rank;
    uint32_t activity; /* in cs_scripts.activities */
    uint32_t call;     /* of a stretch: the slot of the own time of the call that it comes before */
};

struct cs_script {
    uint32_t rank, first_slot;
    bool is_main;               /* it is the first of its rank */
    uint64_t start;             /* its first entry */
    uint64_t rank_start;        /* the first exit of any of the rank's threads */
    size_t first_chunk, chunks; /* in cs_scripts.chunks */
};

/* The order of everything here is the same on any number of processes. */
struct cs_scripts {
    const struct cs_defs *defs;
    struct cs_spool *spool;
    CS_ARRAY(struct cs_script) threads; /* by rank */
    CS_ARRAY(struct cs_slot) slots;     /* by rank */
    CS_ARRAY(struct cs_activity) activities;
    uint64_t *usual; /* by activity: the usual length of a stretch; else UINT64_MAX */

    /* private */
    CS_ARRAY(struct cs_chunk) chunks;
    struct cs_map uneven_channels, series;
};

/* Collective. Moves all recordings into that of process 0, and fills its `scripts`, which must be
 * zeroed and then borrow from `recording` and `defs`. Free them on all processes, also on failure.
 */
int cs_scripts_gather(const struct cs_team *team, const struct cs_defs *defs,
                      struct cs_recording *recording, struct cs_scripts *scripts,
                      struct cs_error *err);
void cs_scripts_free(struct cs_scripts *scripts);

/* Returns whether both ends of the message were recorded. */
bool cs_scripts_match(const struct cs_scripts *scripts, struct cs_step_key message);

/* Returns whether all `members` of a collective recorded its series at least up to this call. */
bool cs_scripts_reach(const struct cs_scripts *scripts, struct cs_step_key call, uint32_t members);

/* A position in one script. A zeroed one is at the start; cs_buf_free() releases `chunk`. */
struct cs_script_reader {
    struct cs_buf chunk;
    struct cs_cursor in;
    size_t chunks_read;
};

/* Loads the next chunk. Returns 1, or 0 at the end of the script, or -1 on failure. */
int cs_script_load(const struct cs_scripts *scripts, const struct cs_script *script,
                   struct cs_script_reader *reader, struct cs_error *err);

/* Reads the next call, whose steps are valid until the one after it is read. Returns as above. */
CS_INLINE int cs_script_next(const struct cs_scripts *scripts, const struct cs_script *script,
                             struct cs_script_reader *reader, struct cs_script_call *call,
                             struct cs_error *err)
{
    if (CS_UNLIKELY(reader->in.at == reader->in.end)) {
        const int loaded = cs_script_load(scripts, script, reader, err);
        if (loaded <= 0)
            return loaded;
    }
    struct cs_cursor in = reader->in;
    uint32_t size;
    memcpy(&size, in.at, sizeof size);
    in.at += sizeof size;
    call->stretch = (uint32_t)cs_get(&in);
    call->flags = (uint32_t)cs_get(&in);
    call->gap = cs_get(&in);
    call->duration = cs_get(&in);
    call->pause = call->flags & CS_CALL_PAUSED ? cs_get(&in) : 0;
    call->seam = call->flags & CS_CALL_PAUSED ? cs_get(&in) : 0;
    call->steps = (struct cs_cursor){in.at, in.at + size, false};
    reader->in.at = in.at + size;
    return 1;
}

#endif
