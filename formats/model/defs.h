/* The definitions of a trace: its hosts, ranks, communicators and call sites. */
#ifndef CS_DEFS_H
#define CS_DEFS_H

#include "formats/base/bytes.h"
#include "formats/base/map.h"
#include "formats/model/ops.h"

#define CS_UNKNOWN INT64_MIN

/* The host of the ranks whose host is not known. */
#define CS_NO_HOST "unknown"

/* How a rank's record ends. */
enum cs_ending {
    CS_FINISHED, /* it reached MPI_Finalize */
    CS_CUT,      /* it was killed, left without MPI_Finalize, or still ran */
    CS_GAVE_UP,  /* capture failed and stepped aside */
    CS_ABSENT,   /* it left no journal */
    CS_DAMAGED,  /* its journal is damaged, and was read up to the damage */
    CS_ENDINGS,
};
extern const char *const cs_ending_names[CS_ENDINGS];

enum cs_rank_number {
    CS_RANK_PID,
    CS_RANK_ENDING,
    CS_RANK_HOST_CORES,
    CS_RANK_SLURM_PROCID,
    CS_RANK_SLURM_NODEID,
    CS_RANK_SLURM_LOCALID,
    CS_RANK_CLOCK_OFFSET, /* ns added to its CLOCK_MONOTONIC at the start */
    CS_RANK_CLOCK_DRIFT,  /* parts per billion */
    CS_RANK_CLOCK_ERROR,  /* ns by which its times may differ from rank 0's clock */
    CS_RANK_NUMBERS,
};

enum cs_rank_text {
    CS_RANK_PACKAGES, /* hwloc's logical indexes, as ranges */
    CS_RANK_NUMA_NODES,
    CS_RANK_CORES,
    CS_RANK_CPUS, /* the system's numbers, as ranges */
    CS_RANK_JOB,
    CS_RANK_STEP,
    CS_RANK_TEXTS,
};

/* Their names as OTF2 properties. */
extern const char *const cs_rank_number_names[CS_RANK_NUMBERS];
extern const char *const cs_rank_text_names[CS_RANK_TEXTS];

struct cs_rank {
    uint32_t host;
    int64_t number[CS_RANK_NUMBERS]; /* or CS_UNKNOWN */
    const char *text[CS_RANK_TEXTS]; /* or "" */
};

/* A rank about which nothing is known. */
struct cs_rank cs_rank_unknown(uint32_t host);
void cs_rank_put(struct cs_buf *buf, const struct cs_rank *rank);
struct cs_rank cs_rank_get(struct cs_cursor *in);

/* The size and hash of a file as it was written. */
struct cs_seal {
    uint64_t size, hash;
};

/* One thread of one rank. */
struct cs_location {
    uint64_t id, events;
    uint32_t rank;
    struct cs_seal seals[2]; /* its definitions and its events */
};
int cs_location_compare(const void *a, const void *b);
void cs_location_put(struct cs_buf *buf, const struct cs_location *location);
struct cs_location cs_location_get(struct cs_cursor *in, size_t ranks);

struct cs_group {
    uint32_t size;
    const uint32_t *ranks; /* world ranks, in the group's order */
};

/* Looks at every member. */
bool cs_group_has(const struct cs_group *group, uint32_t rank);
void cs_group_put(struct cs_buf *buf, struct cs_group group);

/* The call that made a communicator, on its lowest rank that recorded one. */
struct cs_comm_origin {
    bool known; /* false for a predefined one, and where the trace does not say */
    uint16_t op;
    uint32_t site;
};

/* The members of an intercommunicator are those of `group`, followed by those of `second`. */
struct cs_comm {
    const char *id;                 /* "world", or a short name that is the same in every run */
    const char *name;               /* from MPI_Comm_set_name, or "" */
    uint32_t group, second, parent; /* the last two may be CS_NONE */
    uint32_t ref;                   /* its id in the archive that was read */
    struct cs_comm_origin origin;
};

/* A window or an open file. */
struct cs_handle {
    const char *name; /* a file's path as the program gave it; "" for a window, or when unknown */
    uint32_t comm;    /* on which it was made */
    bool is_file;
};

struct cs_frame {
    const char *module, *build_id, *function, *file; /* "" when unknown */
    uint64_t offset; /* of the return address, as the module's file has it */
    uint32_t line;
};

/* A call stack, innermost frame first. */
struct cs_site {
    uint32_t first, depth; /* in cs_defs.frames */
};
enum { CS_MAX_DEPTH = 128 };

/* In our own archives, region i is operation i. */
struct cs_region {
    const char *name;
    uint32_t ref;
    uint16_t op; /* or CS_OPS */
    bool mpi;
};

struct cs_property {
    const char *name, *value;
};

/* Properties that the analyzer reads. They are stored as COLLSCOPE::NAME. */
#define CS_PROPERTY_COMMAND "COMMAND"
#define CS_PROPERTY_MPI "MPI"
#define CS_PROPERTY_JOB "JOB_ID"
#define CS_PROPERTY_STEP "STEP_ID"
#define CS_PROPERTY_CALLS "CALLS"
#define CS_PROPERTY_OPS "OPS"
#define CS_PROPERTY_P2P "POINT_TO_POINT"
#define CS_PROPERTY_RUN "RUN_ID" /* of the journals that it was built from */
#define CS_PROPERTY_NOTE "NOTE"
#define CS_PROPERTY_CONNECTIVITY "CONNECTIVITY"
#define CS_PROPERTY_MISSED "MISSED" /* why the trace lacks calls, although the ranks finished */

/* How CS_PROPERTY_NOTE starts in a trace that `import` made. */
#define CS_IMPORTED_NOTE "Imported from collective_profiler"

/* A zeroed one is empty. It owns the strings and rank lists that it was asked to keep. */
struct cs_defs {
    bool foreign;           /* another tool wrote the archive */
    uint64_t start, length; /* ns */
    uint64_t date;          /* of `start`, in ns since 1970; 0 when unknown */
    uint64_t ticks_per_second;
    CS_ARRAY(struct cs_property) properties;
    CS_ARRAY(const char *) hosts;
    CS_ARRAY(struct cs_rank) ranks;
    CS_ARRAY(struct cs_location) locations; /* by rank, then by id */
    CS_ARRAY(struct cs_group) groups;
    CS_ARRAY(struct cs_comm) comms;     /* a parent stands before its children */
    CS_ARRAY(struct cs_handle) handles; /* the windows stand before the files */
    CS_ARRAY(struct cs_frame) frames;
    CS_ARRAY(struct cs_site) sites;
    CS_ARRAY(struct cs_region) regions;

    bool failed; /* memory ran out in one of the functions below */
    CS_ARRAY(void *) kept;
    struct cs_map groups_by_hash;
};

/* Appends to one of the arrays; a failure sets `failed`. The value is worked out in any case, so
 * that a loop which reads it from a cursor comes to an end. */
#define CS_DEFINE(defs, array, ...)                                                                \
    do {                                                                                           \
        __typeof__(*(defs)->array.at) defined = (__VA_ARGS__);                                     \
        if (!CS_PUSH((defs)->array, defined))                                                      \
            (defs)->failed = true;                                                                 \
    } while (0)

void cs_defs_free(struct cs_defs *defs);

/* Copies that live as long as defs. On failure they give NULL and "". */
void *cs_defs_keep(struct cs_defs *defs, const void *bytes, size_t size);
const char *cs_defs_keep_text(struct cs_defs *defs, const char *text);

/* The group with these members, added as a copy if it is new. */
uint32_t cs_defs_group(struct cs_defs *defs, const uint32_t *ranks, uint32_t size);

/* The same for `lead` and the ranks after it, going round. */
uint32_t cs_defs_consecutive_group(struct cs_defs *defs, uint32_t lead, uint32_t size);

/* The same for what cs_group_put() wrote. Members are checked against defs->ranks. */
uint32_t cs_defs_get_group(struct cs_defs *defs, struct cs_cursor *in);

/* Defines group 0 and communicator 0 as the world of all ranks. */
void cs_defs_add_world(struct cs_defs *defs);

/* Copies name and value, replacing an earlier value. The value is made valid UTF-8. */
void cs_defs_set(struct cs_defs *defs, const char *name, const char *value);

/* NULL when it is not set. */
const char *cs_defs_property(const struct cs_defs *defs, const char *name);

/* Whether every rank reached MPI_Finalize with its record intact, and no calls were missed. */
bool cs_defs_complete(const struct cs_defs *defs);

/* Whether `import` made the trace. */
bool cs_defs_imported(const struct cs_defs *defs);

static inline uint32_t cs_comm_size(const struct cs_defs *defs, const struct cs_comm *comm)
{
    return defs->groups.at[comm->group].size +
           (comm->second == CS_NONE ? 0 : defs->groups.at[comm->second].size);
}

/* The world rank of a member. */
static inline uint32_t cs_comm_rank(const struct cs_defs *defs, const struct cs_comm *comm,
                                    uint32_t member)
{
    const struct cs_group *group = &defs->groups.at[comm->group];
    return member < group->size ? group->ranks[member]
                                : defs->groups.at[comm->second].ranks[member - group->size];
}

void cs_site_put(struct cs_buf *buf, const struct cs_frame *frames, uint32_t depth);

/* Adds the site that cs_site_put() wrote. Its strings point into the cursor's bytes. */
void cs_defs_get_site(struct cs_defs *defs, struct cs_cursor *in);

void cs_defs_put(struct cs_buf *buf, const struct cs_defs *defs);

/* Fills empty defs from a copy of the bytes. False if they are malformed, or memory is out. */
bool cs_defs_get(struct cs_defs *defs, struct cs_cursor in);

#endif
