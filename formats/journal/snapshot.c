/* Copies live journals stream by stream, which also brings those of version 1 up to date. */
#include "formats/journal/process.h"

/* Closes the reader, and leaves the copy open. */
static int copy_words(struct cs_stream_reader *in, struct cs_stream *out, struct cs_error *err)
{
    while (cs_stream_need(in, 1)) {
        cs_stream_put_bytes(out, in->at, (size_t)(in->end - in->at) * sizeof *in->at);
        in->at = in->end;
    }
    cs_stream_commit(out);
    out->header->entry = in->entry;
    if (in->damaged) /* an entry whose check does not fit keeps the words and passes the news on */
        out->header->entry = (struct cs_open_call){.ticks = 1};
    cs_stream_sync(out);
    cs_stream_reader_close(in);
    if (in->starved)
        return cs_fail_memory(err);
    return out->error ? cs_fail(err, "%s: %s", out->host->path.text, cs_host_strerror(out->error))
                      : 0;
}

static int copy_threads(struct cs_journals *journals, uint32_t rank, struct cs_stream *facts,
                        struct cs_error *err)
{
    struct cs_stream copies[2] = {0}, *previous = facts;
    int status = 0;
    for (uint32_t stream = 1; status == 0; stream++) {
        struct cs_stream_reader in;
        struct cs_stream *out = &copies[stream % 2];
        cs_stream_close(out);
        if ((status = cs_journals_open(journals, rank, stream, &in, err)) < 0 || !in.header.version)
            break;
        if ((status = cs_stream_create(out, facts->host, CS_THREAD_WINDOW, previous, err)) == 0)
            status = copy_words(&in, out, err);
        previous = out;
    }
    cs_stream_close(&copies[0]);
    cs_stream_close(&copies[1]);
    return status;
}

/* The facts are read last, so that they have all that the threads refer to. */
static int copy_rank(struct cs_journals *journals, uint32_t rank, struct cs_host_journal *host,
                     struct cs_error *err)
{
    struct cs_stream facts;
    struct cs_stream_reader in;
    uint32_t row;
    if (cs_process_create(&facts, host, &row, err) < 0)
        return -1;
    const bool good = copy_threads(journals, rank, &facts, err) == 0 &&
                      cs_journals_open(journals, rank, CS_FACTS_STREAM, &in, err) == 0 &&
                      copy_words(&in, &facts, err) == 0;
    cs_stream_close(&facts);
    return good ? 0 : -1;
}

int cs_journals_copy(const struct cs_team *team, struct cs_journals *journals, const char *folder,
                     struct cs_error *err)
{
    const size_t first = cs_team_share(team, team->rank, journals->places.count);
    const size_t end = cs_team_share(team, team->rank + 1, journals->places.count);
    int status = 0;
    journals->live = true;
    for (size_t i = first; i < end && status == 0; i++) {
        const uint32_t rank = (uint32_t)journals->places.at[i].rank;
        const uint64_t key = i - (i - first) % CS_MAX_HOST_RANKS;
        struct cs_host_journal host;
        if ((status = cs_host_open(&host, folder, &journals->run, key, rank, err)) == 0)
            status = copy_rank(journals, rank, &host, err);
        cs_host_close(&host);
    }
    return cs_team_agree(team, status, err);
}
