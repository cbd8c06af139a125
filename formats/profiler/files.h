/* The files of a collective_profiler data set. A communicator's lead is the world rank of its first
 * member, and a call's id is how many calls of that collective the lead had entered before. */
#ifndef CS_PROFILER_FILES_H
#define CS_PROFILER_FILES_H

#include "formats/base/file.h"
#include "formats/model/ops.h"

enum { CS_PROFILER_VERSION = 9, CS_PROFILER_OPS = 3 };

/* The collectives that it knows. Here an `op` is a position in this list. */
enum { CS_PROFILER_ALLTOALLV, CS_PROFILER_ALLTOALL, CS_PROFILER_ALLGATHERV };
extern const enum cs_op cs_profiler_ops[CS_PROFILER_OPS];

/* "Alltoallv" */
static inline const char *cs_profiler_title(uint32_t op)
{
    return cs_ops[cs_profiler_ops[op]].function + strlen("MPI_");
}

/* How many counts a row has; `direction` is a cs_direction. */
static inline uint32_t cs_profiler_width(uint32_t op, unsigned direction, uint32_t size)
{
    return op == CS_PROFILER_ALLTOALLV || (op == CS_PROFILER_ALLGATHERV && direction) ? size : 1;
}

/* What an imported archive calls a communicator that no location file describes. */
#define CS_PROFILER_ASSUMED "members assumed"

/* A property of an imported archive: no order of its calls was found that gives their ids, so the
 * calls that a lead made under other leads are gaps in its own communicators' numbers. */
#define CS_PROFILER_LEADS_ONLY "IDS_COUNT_LEADS_ONLY"

/* In the order in which they are read. */
enum cs_profiler_kind {
    CS_PROFILER_SUMMARY,
    CS_PROFILER_LOCATIONS,
    CS_PROFILER_DURATIONS,
    CS_PROFILER_BARRIERS, /* "late arrival": the time in a barrier before the call */
    CS_PROFILER_SENDS,
    CS_PROFILER_RECEIVES,
    CS_PROFILER_ONE_CALL,
    CS_PROFILER_BACKTRACE,
    CS_PROFILER_KINDS,
};

/* What a file's name says; the rest is 0. */
struct cs_profiler_file {
    enum cs_profiler_kind kind;
    uint32_t op;
    uint64_t lead, comm, job;
    uint64_t number; /* of the call or the backtrace */
};

struct cs_profiler_files {
    struct cs_profiler_file *at;
    size_t count, room;
    size_t outdated; /* files in layouts from before version 9, which are not listed */
};

struct cs_path cs_profiler_path(const char *folder, const struct cs_profiler_file *file);

/* Lists a folder's files by kind, then by their numbers. The caller frees files->at. */
int cs_profiler_list(const char *folder, struct cs_profiler_files *files, struct cs_error *err);

#endif
