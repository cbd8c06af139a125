/* fuzz_seeds TRACE FOLDER NAME: takes a trace of two ranks apart into inputs for tests/fuzz/. They
 * are written as FOLDER/TARGET/NAME. */
#include "analyzer/base/xalloc.h"
#include "analyzer/query/index.h"
#include "formats/folder/claim.h"
#include "formats/journal/process.h"
#include "formats/otf2/reader.h"

enum { RANKS = 2, THREADS = 2 };

static const char *trace, *folder, *name;
static struct cs_error err;

static void must(bool good)
{
    if (!good) {
        cs_note("%s", err.text);
        exit(1);
    }
}

/* Empties `bytes`. */
static void save(const char *target, size_t number, struct cs_buf *bytes)
{
    const struct cs_path place = cs_path("%s/%s", folder, target);
    cs_xalloc_check(!bytes->failed);
    must(cs_make_folder(place.text, &err) == 0 &&
         cs_write_file(cs_path("%s/%s-%zu", place.text, name, number).text, bytes->at, bytes->count,
                       &err) == 0);
    cs_buf_free(bytes);
}

static void put_stream(struct cs_buf *seed, struct cs_journals *journals, uint32_t rank,
                       uint32_t stream)
{
    struct cs_stream_reader in;
    must(cs_journals_open(journals, rank, stream, &in, &err) == 0);
    cs_stream_need(&in, SIZE_MAX);
    const size_t size = (size_t)(in.end - in.at) * sizeof *in.at;
    cs_put(seed, size ? sizeof in.entry + size : 0);
    cs_put_bytes(seed, &in.entry, size ? sizeof in.entry : 0);
    cs_put_bytes(seed, in.at, size);
    cs_stream_reader_close(&in);
}

static void save_journals(const char *place)
{
    struct cs_buf seed = {0};
    struct cs_journals journals;
    must(cs_journals_find(&CS_TEAM_ALONE, &place, 1, &journals, &err) == 0);
    for (uint32_t rank = 0; rank < RANKS; rank++)
        for (uint32_t stream = 0; stream <= THREADS; stream++)
            put_stream(&seed, &journals, rank, stream);
    cs_journals_free(&journals);
    save("journal", 0, &seed);
}

static void save_descriptions(const char *anchor)
{
    struct cs_defs defs = {0};
    struct cs_reader *reader = cs_reader_open(&CS_TEAM_ALONE, anchor, true, &defs, &err);
    must(reader);
    const struct cs_descriptions *list = cs_reader_begin(reader, defs.locations.at, &err);
    must(list);
    for (size_t i = 0; i < list->count; i++) {
        struct cs_buf seed = {0};
        cs_head_put(&seed, &list->at[i].head);
        cs_put_bytes(&seed, list->at[i].body.at, cs_left(&list->at[i].body));
        save("description", i, &seed);
    }
    cs_reader_close(reader);
    cs_defs_free(&defs);
}

static void save_index(const struct cs_index *index)
{
    struct cs_buf head = {0}, seed = {0};
    cs_defs_put(&seed, index->defs);
    save("defs", 0, &seed);
    cs_index_head_put(&head, index->head);
    cs_put_blob(&seed, head.at, head.count);
    cs_buf_free(&head);
    const struct cs_path part = cs_part_path(index->store.folder.text, index->head->generation, 0);
    must(cs_read_file(part.text, SIZE_MAX, &seed, &err) == 0);
    save("index", 0, &seed);
    const char *map = cs_defs_property(index->defs, CS_PROPERTY_CONNECTIVITY);
    if (map) {
        cs_buf_printf(&seed, "%s", map);
        save("links", 0, &seed);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        cs_note("usage: fuzz_seeds TRACE FOLDER NAME");
        return 2;
    }
    trace = argv[1], folder = argv[2], name = argv[3];
    const struct cs_path journals = cs_path("%s/" CS_JOURNAL_NAME, trace);
    if (cs_exists(journals.text))
        save_journals(journals.text);
    struct cs_index *index = cs_index_open(&CS_TEAM_ALONE, trace, CS_REBUILD, &err);
    must(index);
    save_descriptions(index->anchor.text);
    save_index(index);
    cs_index_close(index);
    return 0;
}
