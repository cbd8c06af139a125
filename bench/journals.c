/* journals FOLDER RANKS: the journals of a finished job that ran without messages, where every rank
 * names all members of its communicators. Each has called MPI_Barrier on the world, on a duplicate
 * of it, and on its row of a grid. */
#include "formats/base/text.h"
#include "formats/folder/claim.h"
#include "formats/journal/events.h"
#include "formats/journal/process.h"

#include <fcntl.h>

enum { COMMS = 3, ROW = 100, CALLS = 30, RANKS_PER_HOST = 128 };

static struct cs_error err;
static uint64_t ranks;

/* The unused part of the window goes, or 100,000 ranks would take 30 GB. */
static int finish(struct cs_stream *stream)
{
    const uint64_t used = CS_HEADER_BYTES + stream->used * sizeof(uint64_t);
    const uint64_t unused = (stream->capacity + CS_END_WORDS - stream->used) * sizeof(uint64_t);
    cs_stream_close(stream);
    fallocate(stream->host->descriptor.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(stream->offset + used), (off_t)unused);
    return stream->error
               ? cs_fail(&err, "%s: %s", stream->host->path.text, cs_host_strerror(stream->error))
               : 0;
}

static void tell_comm(struct cs_stream *stream, uint32_t rank, uint64_t key, uint32_t first,
                      uint32_t size)
{
    static CS_ARRAY(struct cs_named_member) members;
    if (!CS_RESERVE(members, size))
        abort();
    for (uint32_t i = 0, member = rank - first; i < size;
         i++, member += member + 1 < size ? 1 : 1 - size)
        members.at[i] = (struct cs_named_member){member, first + member};
    const bool world = key == CS_WORLD_KEY;
    cs_tell_comm(stream, &(struct cs_comm_fact){key,
                                                world ? 0 : CS_WORLD_KEY,
                                                world ? CS_COMM_WORLD : CS_COMM_MADE,
                                                !world,
                                                {size, 0},
                                                size,
                                                members.at});
}

static void tell_facts(struct cs_stream *stream, uint32_t rank)
{
    const uint32_t host = rank / RANKS_PER_HOST, row = rank / ROW;
    cs_tell_identity(stream,
                     &(struct cs_identity){rank, (uint32_t)ranks, cs_path("node%u", host).text,
                                           host, host, cs_rank_unknown(0), 0});
    cs_tell_gaps(stream);
    cs_tell_reading(stream, (struct cs_clock_reading){1, 1, 1});
    cs_tell_thread(stream);
    tell_comm(stream, rank, CS_WORLD_KEY, 0, (uint32_t)ranks);
    tell_comm(stream, rank, (uint64_t)1 << 32, 0, (uint32_t)ranks);
    tell_comm(stream, rank, (uint64_t)(2 + row) << 32, row * ROW,
              (uint32_t)CS_MIN(ROW, ranks - (uint64_t)row * ROW));
    cs_tell_reading(stream, (struct cs_clock_reading){1000000, 1000000, 1000000});
    cs_tell_ending(stream, CS_FINISHED);
}

static int write_thread(struct cs_stream *facts)
{
    const uint32_t rank = facts->host->rank;
    struct cs_journal journal = {0};
    if (cs_stream_create(&journal.stream, facts->host, CS_THREAD_WINDOW, facts, &err) < 0)
        return -1;
    for (uint32_t comm = 0; comm < COMMS; comm++) {
        struct cs_head head = cs_head_plain(CS_OP_barrier, CS_NONE);
        struct cs_buf bytes = {0};
        head.comm = comm;
        cs_head_put(&bytes, &head);
        cs_body_put(&bytes, &(struct cs_side){0}, &(struct cs_side){0});
        cs_journal_bytes(&journal.stream, CS_RECORD_DESCRIPTION, &bytes);
        cs_buf_free(&bytes);
    }
    for (uint64_t call = 1; call <= CALLS; call++)
        cs_journal_call(&journal, call % COMMS, 10000 * call + rank % 1000, 10000 * call + 5000);
    return finish(&journal.stream);
}

static int write_rank(const struct cs_claim *claim, uint32_t rank)
{
    struct cs_host_journal host;
    struct cs_stream facts;
    uint32_t row;
    if (cs_host_open(&host, cs_journals_folder(claim->folder.text).text, &claim->run,
                     rank / RANKS_PER_HOST, rank, &err) < 0 ||
        cs_process_create(&facts, &host, &row, &err) < 0)
        return -1;
    tell_facts(&facts, rank);
    const int status = write_thread(&facts) < 0 ? -1 : finish(&facts);
    cs_host_close(&host);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !cs_parse_number(argv[2], &ranks) || !ranks || ranks > CS_MAX_RANKS) {
        cs_note("usage: journals FOLDER RANKS");
        return 2;
    }
    struct cs_claim claim;
    int status = cs_folder_claim(argv[1], 1, 0, &claim, &err);
    claim.run.ranks = (uint32_t)ranks;
    for (uint32_t rank = 0; rank < ranks && status == 0; rank++)
        status = write_rank(&claim, rank);
    if (status < 0)
        cs_note("%s", err.text);
    return status < 0;
}
