/* The journals of one run, of either format version, as a reader finds them. */
#ifndef CS_JOURNALS_H
#define CS_JOURNALS_H

#include "formats/journal/stream_reader.h"
#include "formats/runtime/team.h"

/* Where a rank's first stream is. */
struct cs_journal_place {
    uint64_t rank;
    uint64_t offset; /* 0 in version 1, where each stream is a file */
    const char *path;
};

/* A zeroed one is empty. */
struct cs_journals {
    struct cs_run run;
    uint64_t finished; /* ranks that say that they reached MPI_Finalize; 0 in version 1 */
    CS_ARRAY(struct cs_journal_place) places; /* by rank; a rank that left no journal has none */
    bool live;                                /* set this if the job may still run */

    /* private */
    struct cs_buf bytes;
    struct cs_path open_path; /* of `fd`, or empty */
    int fd;
    struct {
        uint64_t rank, stream, successor;
    } last; /* spares following a process's streams from the first for each thread */
};

/* Collective. Finds the journals in one or more journal folders, which must be of one run and have
 * each rank at most once. Free the result also after a failure. */
int cs_journals_find(const struct cs_team *team, const char *const *folders, size_t count,
                     struct cs_journals *journals, struct cs_error *err);

void cs_journals_free(struct cs_journals *journals);

/* A rank's stream of facts is number 0, and that of thread t is t + 1. */
enum { CS_FACTS_STREAM = 0 };

/* Opens a stream, which is valid until the next is opened. A missing one is empty and damaged. */
int cs_journals_open(struct cs_journals *journals, uint32_t rank, uint32_t stream,
                     struct cs_stream_reader *reader, struct cs_error *err);

/* Names the file of the stream that was opened last, for a message. */
static inline const char *cs_journals_path(const struct cs_journals *journals)
{
    return journals->open_path.text;
}

/* Collective. Copies the journals of a running job into an existing folder, so that they hold still
 * while they are converted. */
int cs_journals_copy(const struct cs_team *team, struct cs_journals *journals, const char *folder,
                     struct cs_error *err);

#endif
