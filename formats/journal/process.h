/* The first stream of a process: who it is, and the communicators, call sites and clock
 * readings that its threads' streams refer to. Each fact is one record. */
#ifndef CS_JOURNAL_PROCESS_H
#define CS_JOURNAL_PROCESS_H

#include "formats/journal/journals.h"
#include "formats/model/defs.h"

struct cs_identity {
    uint32_t rank, size;
    const char *host;
    uint64_t host_key;  /* equal for ranks that share memory */
    uint64_t clock_key; /* equal for ranks whose ticks come from one clock */
    struct cs_rank about;
    uint64_t settings; /* equal for ranks that were told to record the same; 0 in version 1 */
};

/* The local clocks at one moment. */
struct cs_clock_reading {
    uint64_t ticks, monotonic, realtime;
};

/* What rank 0's clock showed at one moment. */
struct cs_sync {
    uint64_t ticks, reference, error;
};

enum cs_comm_kind { CS_COMM_WORLD, CS_COMM_SELF, CS_COMM_LONE_WORLD, CS_COMM_MADE };

/* The key of MPI_COMM_WORLD. */
enum { CS_WORLD_KEY = 1 };

/* One member of a communicator. */
struct cs_named_member {
    uint32_t member, rank;
};

/* A process names itself first and then a few other members: all of them would cost each rank
 * O(ranks) per communicator, and none would lose it along with any one journal. */
struct cs_comm_fact {
    uint64_t key, parent; /* the same on all members; 0 for no parent */
    uint32_t kind, depth;
    uint32_t sizes[2]; /* of its groups; the second is 0 unless it is an intercommunicator */
    uint32_t named_count;
    const struct cs_named_member *named;
};
void cs_comm_fact_put(struct cs_buf *buf, const struct cs_comm_fact *comm);

/* Leaves `in` at the named members, for cs_member_run_get(). They are not in the result. */
struct cs_comm_fact cs_comm_fact_get(struct cs_cursor *in);

/* Named members are stored as runs of consecutive members whose ranks are `step` apart. */
struct cs_member_run {
    struct cs_named_member first;
    uint32_t count;
    int32_t step;
};

/* Fails the cursor unless the whole run lies within the communicator and the job. */
struct cs_member_run cs_member_run_get(struct cs_cursor *in, const struct cs_comm_fact *comm,
                                       uint32_t ranks);

/* A window or a file. Its members agree on the first three. */
struct cs_handle_fact {
    uint32_t comm;     /* the process's number for it */
    uint64_t instance; /* how many windows and files were made on the communicator before */
    bool is_file;
    const char *name;
};

/* Creates the stream, and enters it in the host's table at *row. */
int cs_process_create(struct cs_stream *stream, struct cs_host_journal *host, uint32_t *row,
                      struct cs_error *err);

/* Each of these commits one fact. Communicators, handles, sites and threads are numbered from 0 in
 * the order in which they are told. A failure shows in stream->error. */
void cs_tell_identity(struct cs_stream *stream, const struct cs_identity *identity);
void cs_tell_thread(struct cs_stream *stream);
void cs_tell_comm(struct cs_stream *stream, const struct cs_comm_fact *comm);
void cs_tell_name(struct cs_stream *stream, uint32_t comm, const char *name);
void cs_tell_origin(struct cs_stream *stream, uint32_t comm, uint32_t op, uint32_t site);
void cs_tell_handle(struct cs_stream *stream, const struct cs_handle_fact *handle);
void cs_tell_site(struct cs_stream *stream, const struct cs_frame *frames, uint32_t depth);
void cs_tell_reading(struct cs_stream *stream, struct cs_clock_reading reading);
void cs_tell_sync(struct cs_stream *stream, struct cs_sync sync);
void cs_tell_property(struct cs_stream *stream, const char *name, const char *value);
void cs_tell_topology(struct cs_stream *stream, struct cs_cursor topology);
void cs_tell_ending(struct cs_stream *stream, enum cs_ending ending);

/* Other members may have recorded collectives that this process has not. */
void cs_tell_gaps(struct cs_stream *stream);

/* A process's journal, read back. Its strings live in `bytes`. */
struct cs_process {
    struct cs_identity identity;
    enum cs_ending ending;
    bool gaps;
    uint32_t threads;
    struct cs_clock_reading readings[2]; /* the first and the last */
    struct cs_sync syncs[2];
    uint32_t sync_count;
    CS_ARRAY(struct cs_cursor) comms, sites; /* as cs_comm_fact_put() and cs_site_put() write */
    CS_ARRAY(const char *) names;            /* one per communicator */
    CS_ARRAY(struct cs_comm_origin) origins; /* the same, with the process's numbers of sites */
    CS_ARRAY(struct cs_handle_fact) handles;
    CS_ARRAY(struct cs_property) properties;
    struct cs_cursor topology; /* empty but for one process of a host */
    struct cs_buf bytes;
};

/* A journal that is missing or says nothing yet gives the ending CS_ABSENT. Free it either way. */
int cs_process_read(struct cs_journals *journals, uint32_t rank, struct cs_process *process,
                    struct cs_error *err);
void cs_process_free(struct cs_process *process);

#endif
