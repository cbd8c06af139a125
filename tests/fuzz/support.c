/* The Makefile has the linker put the two __wrap_ functions in the place of the product's. */
#include "tests/fuzz/support.h"

#include "analyzer/base/xalloc.h"
#include "formats/journal/process.h"

void fuzz_fail(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, what);
    abort();
}

const char *fuzz_folder(void)
{
    static struct cs_path folder;
    struct cs_error err;
    folder = cs_path_absolute("scratch");
    REQUIRE(cs_remove_tree(folder.text, &err) == 0 && cs_make_folder(folder.text, &err) == 0);
    return folder.text;
}

char *fuzz_text(struct cs_cursor bytes)
{
    return memcpy(CS_NEW(char, cs_left(&bytes)), bytes.at, cs_left(&bytes));
}

static void fill_stream(struct cs_cursor words, struct cs_stream *stream)
{
    const struct cs_cursor entry = cs_get_bytes(&words, sizeof(struct cs_open_call));
    if (entry.failed)
        return;
    cs_stream_put_bytes(stream, words.at, cs_left(&words));
    cs_stream_commit(stream);
    memcpy(&stream->header->entry, entry.at, sizeof(struct cs_open_call));
    stream->header->entry.check = cs_open_call_check(&stream->header->entry);
}

void fuzz_write_journals(struct cs_cursor in, const char *folder, uint32_t ranks, uint32_t threads,
                         struct cs_journals *journals)
{
    struct cs_error err;
    for (uint32_t rank = 0, row; rank < ranks; rank++) {
        struct cs_host_journal host;
        struct cs_stream *streams = CS_NEW(struct cs_stream, threads + 1);
        REQUIRE(cs_host_open(&host, folder, &(struct cs_run){1, 1, 2}, 0, rank, &err) == 0 &&
                cs_process_create(streams, &host, &row, &err) == 0);
        for (uint32_t i = 1; i <= threads; i++)
            REQUIRE(cs_stream_create(&streams[i], &host, CS_THREAD_WINDOW, &streams[i - 1], &err) ==
                    0);
        for (uint32_t i = 0; i <= threads; i++) {
            fill_stream(cs_get_blob(&in), &streams[i]);
            cs_stream_close(&streams[i]);
        }
        cs_host_close(&host);
        free(streams);
    }
    REQUIRE(cs_journals_find(&CS_TEAM_ALONE, &folder, 1, journals, &err) == 0);
}

static struct cs_cursor served;

void fuzz_serve_part(struct cs_cursor bytes)
{
    served = bytes;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(cs_store_read) __real_cs_store_read, __wrap_cs_store_read;
void __wrap_cs_trace_guard(const char *anchor);

int __wrap_cs_store_read(struct cs_store *store, uint64_t part, struct cs_extent extent,
                         struct cs_buf *bytes, struct cs_error *err)
{
    if (!served.at)
        return __real_cs_store_read(store, part, extent, bytes, err);
    struct cs_cursor in = served;
    cs_get_bytes(&in, extent.offset);
    in = cs_get_bytes(&in, extent.size);
    if (in.failed)
        return cs_fail(err, "past the end");
    cs_buf_free(bytes);
    cs_put_bytes(bytes, in.at, cs_left(&in));
    return 0;
}

/* A crash must reach the sanitizer. */
void __wrap_cs_trace_guard(CS_UNUSED const char *anchor)
{
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
