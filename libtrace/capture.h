/* The state of capture in this process. */
#ifndef CS_CAPTURE_H
#define CS_CAPTURE_H

#include "formats/journal/process.h"
#include "formats/runtime/settings.h"
#include "libtrace/call.h"
#include "libtrace/core.h"

#include <pthread.h>

struct cs_capture {
    struct cs_settings settings;
    atomic_bool paused;
    bool threaded;       /* MPI_THREAD_MULTIPLE */
    bool alone;          /* this process must name all members of its communicators itself */
    bool first_on_host;  /* of the processes in its journal file */
    uint32_t rank, size; /* in the trace */
    uint32_t rank_base;  /* added to ranks of MPI_COMM_WORLD */
    struct cs_host_journal journal;
    uint64_t first_stream; /* its offset there */
    const struct cs_preload *preload;
};

extern struct cs_capture cs_capture;

/* Creates the process's stream in the host's journal, which must be open, and turns the wrappers
 * on. */
int cs_capture_open(const struct cs_identity *identity, struct cs_error *err);

/* Turns the wrappers off for good, and closes the process's stream. */
void cs_capture_close(void);

/* Whether the process's journal is open, and nothing has failed. */
bool cs_capture_is_on(void);

/* Warns once, marks the trace incomplete, and turns the wrappers off. */
void cs_capture_give_up(const char *format, ...) CS_PRINTF(1, 2);

/* The same for the `error` of a stream. */
void cs_capture_give_up_for(int error);

/* Marks the trace incomplete because calls may pass by the library, and goes on recording. `cause`
 * is stored in the trace, and rank 0 also prints it. Only a process's first cause is kept. */
void cs_capture_note_missed(const char *cause);

/* Notes, once, that other members may have calls that this process lacks. */
void cs_capture_note_gaps(void);

/* Turns on the wrappers of waits and starts, which idle until there is a request to follow. */
void cs_capture_watch_requests(void);

/* The process's journal, for one thread at a time; NULL, with no lock taken, once it is closed. */
struct cs_stream *cs_facts_lock(void);
void cs_facts_unlock(void);

/* Tells one fact: CS_TELL(reading, ...) calls cs_tell_reading(). */
#define CS_TELL(fact, ...)                                                                         \
    do {                                                                                           \
        struct cs_stream *facts_ = cs_facts_lock();                                                \
        if (facts_) {                                                                              \
            cs_tell_##fact(facts_, __VA_ARGS__);                                                   \
            cs_facts_unlock();                                                                     \
        }                                                                                          \
    } while (0)

/* In a forked child: lets go of everything without touching the files. */
void cs_capture_disown(void);

#endif
