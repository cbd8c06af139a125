/* A data set in memory, between its readers and the archive. Private to this folder. */
#ifndef CS_PROFILER_DATASET_H
#define CS_PROFILER_DATASET_H

#include "formats/model/description.h"
#include "formats/profiler/import.h"
#include "formats/profiler/lines.h"

enum { CS_DATASET_MOST_CALLS = 50000000 };
#define CS_DATASET_MOST_ID (((uint64_t)1 << 40) - 1)
#define CS_DATASET_MOST_PARTS ((uint64_t)1 << 36) /* a part is one rank's in one call */

/* A row of counts, as one side of a description. */
struct cs_dataset_row {
    uint64_t offset, size; /* in cs_dataset.sides */
    uint64_t bytes;
};

/* A communicator as the files of one folder, collective and lead know it. */
struct cs_dataset_origin {
    uint32_t folder, op, lead, size;
    uint32_t group; /* in defs; CS_NONE without a location file */
    uint32_t comm;  /* in defs, once joined */
};

struct cs_dataset_call {
    uint64_t id;
    uint32_t op, lead, size;
    uint32_t origin, site; /* or CS_NONE */
    /* Where its members' values start, plus one; 0 when no file has them. */
    size_t rows[2];  /* in cs_dataset.members, by direction */
    size_t times[2]; /* in cs_dataset.times: durations, then times in the barrier */

    /* once joined */
    uint64_t number, start;
};

struct cs_dataset {
    struct cs_defs defs;
    CS_ARRAY(struct cs_dataset_call) calls; /* once joined, in the order in which they ran */
    CS_ARRAY(struct cs_dataset_origin) origins;
    CS_ARRAY(struct cs_dataset_row) rows;
    CS_ARRAY(uint32_t) members; /* each a row */
    CS_ARRAY(uint64_t) times;   /* ns */
    struct cs_buf sides;
    uint32_t world; /* its size, if a file states that */
    uint64_t parts, outdated, retimed;

    /* while reading */
    uint32_t folder, folder_ops; /* the present one, and a bit for each collective seen in it */
    uint32_t given_op;
    struct cs_map calls_by_key, origins_by_key, hosts_by_name, sites_by_hash;
    struct cs_map timed;  /* by job and id, in the timing files of one folder, kind and lead */
    uint64_t timed_files; /* a hash of those three */
    struct cs_ranges list;
    CS_ARRAY(int64_t) values;
    struct cs_buf scratch;
};

static inline uint64_t cs_dataset_key(uint64_t op, uint64_t lead, uint64_t id)
{
    return op << 62 | lead << 40 | id;
}

/* The call, added if it is new. NULL after failing `in`, as when another file gave another size. */
struct cs_dataset_call *cs_dataset_call(struct cs_dataset *set, struct cs_lines *in, uint32_t op,
                                        uint64_t lead, uint64_t id, uint32_t size);

/* Reads a list of call ids into set->list, and returns how many there are. */
uint64_t cs_dataset_ids(struct cs_dataset *set, struct cs_lines *in);

/* Fails `in` if so many calls of `size` ranks are past the limit on parts. */
void cs_dataset_check_size(struct cs_lines *in, uint64_t calls, uint64_t size);

/* The communicator that a file of the present folder names, added if it is new. With `numbered`
 * false, it stands for all that have this size. NULL when memory is out. */
struct cs_dataset_origin *cs_dataset_origin(struct cs_dataset *set,
                                            const struct cs_profiler_file *file, bool numbered,
                                            uint32_t size);

/* Defines ranks, on no host yet, until there are that many. */
bool cs_dataset_add_ranks(struct cs_dataset *set, uint64_t ranks);

typedef void cs_dataset_reader(struct cs_dataset *set, const struct cs_profiler_file *file,
                               struct cs_lines *in);
cs_dataset_reader cs_read_summary, cs_read_locations, cs_read_timings, cs_read_backtrace;
cs_dataset_reader cs_read_compact_counts, cs_read_call_counts;

/* Gives each call its communicator and then, through the second, its number and its place. False
 * when memory is out. */
bool cs_dataset_join(struct cs_dataset *set);
bool cs_dataset_order(struct cs_dataset *set);

#endif
