/* The processes that do a job together: the ranks of a communicator, or one process that never
 * started MPI. Every function here is collective. MPI is called by its PMPI_ names, so that no
 * profiler, this one included, sees the traffic. */
#ifndef CS_TEAM_H
#define CS_TEAM_H

#include "formats/base/bytes.h"
#include "formats/base/error.h"

#include <mpi.h>

struct cs_team {
    uint32_t rank, size;
    MPI_Comm comm; /* this and `ops` are unused when size is 1 */
    const struct cs_team_ops *ops;
};

/* The tags of all messages within a team. */
enum {
    CS_TAG_GATHER = 1,
    CS_TAG_EXCHANGE,
    CS_TAG_QUESTION,
    CS_TAG_ANSWER,
    CS_TAG_CLOCK,
    CS_TAG_PROBE,
    CS_TAG_NEIGHBOR
};

#define CS_TEAM_ALONE ((struct cs_team){.rank = 0, .size = 1})

/* Returns the team of a communicator's ranks, which borrows `comm`. Not collective. */
struct cs_team cs_team_of(MPI_Comm comm);

/* Returns the first of `total` items that falls to `rank`. Not collective. */
static inline uint64_t cs_team_share(const struct cs_team *team, uint32_t rank, uint64_t total)
{
    return total / team->size * rank + total % team->size * rank / team->size;
}

/* If `status` is negative anywhere, all get -1 and the error of the lowest such rank. */
int cs_team_agree(const struct cs_team *team, int status, struct cs_error *err);

enum cs_fold { CS_FOLD_SUM, CS_FOLD_MIN, CS_FOLD_MAX };

/* How a team moves bytes. Going through this table, and allocating nothing in it, lets the code
 * that writes archives run apart from MPI and with a libc of its own (libtrace/isolated.h). */
struct cs_team_ops {
    /* Comes first in every collective step, and ends the process if a rank has aborted. */
    void (*check_abort)(const struct cs_team *team);
    void (*fold)(const struct cs_team *team, enum cs_fold fold, uint64_t *values, size_t count);
    void (*broadcast)(const struct cs_team *team, void *bytes, size_t size, uint32_t root);

    /* Only the two ranks concerned call this. */
    void (*pass)(const struct cs_team *team, void *bytes, size_t size, uint32_t from, uint32_t to);

    /* Replaces sizes[r] with what rank r had for this one. */
    void (*transpose)(const struct cs_team *team, int *sizes);

    /* Sends out[r] to rank r, and appends sizes[r] bytes from each r to `in`, which has the room.
     * The caller lends one of `places` and two `requests` for each rank. */
    void (*swap)(const struct cs_team *team, const struct cs_buf *out, const int *sizes,
                 size_t *places, MPI_Request *requests, struct cs_buf *in);
};

/* Combines the ranks' values element by element, in place, for all. Values are below 2^63. */
void cs_team_fold(const struct cs_team *team, enum cs_fold fold, uint64_t *values, size_t count);

/* Copies rank 0's bytes to all. */
void cs_team_copy(const struct cs_team *team, void *bytes, size_t size);

/* The functions below fail on all ranks alike, also when one was handed a failed buffer. */

/* Replaces every rank's buffer with rank 0's. */
int cs_team_spread(const struct cs_team *team, struct cs_buf *buf, struct cs_error *err);

/* Appends the other ranks' buffers to rank 0's, in rank order, and empties theirs. */
int cs_team_gather(const struct cs_team *team, struct cs_buf *buf, struct cs_error *err);

/* Sends out[r] to rank r and empties it. `in` gets what was sent here, in rank order. */
int cs_team_exchange(const struct cs_team *team, struct cs_buf *out, struct cs_buf *in,
                     struct cs_error *err);

/* Makes an abort of `team`, which is the whole job, orderly: from now on, each function above first
 * checks whether a rank has called cs_team_abort_all(). A process watches one team at a time, and
 * only the thread that started MPI may use that team. */
void cs_team_watch(const struct cs_team *team);

/* Code in which ranks wait for each other outside these functions must set a handler for that time.
 * A rank that aborts calls it, so that the others stop waiting and reach their next check. There is
 * one handler at a time, and a team of one needs none. */
void cs_team_set_abort_handler(const struct cs_team *team, void (*handler)(void *data), void *data);

/* Removes the handler. Not collective. */
void cs_team_clear_abort_handler(const struct cs_team *team);

/* Ends all ranks with status 1, after cs_undo_all(), for a failure that cannot be returned. A
 * watched team stops at its next check, and `why` is printed once; any other job ends by MPI_Abort.
 * Not collective. */
_Noreturn void cs_team_abort_all(const char *why);

#endif
