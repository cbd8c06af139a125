#include "analyzer/export/profiler_size.h"

#include "analyzer/base/units.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/export/count_files.h"
#include "formats/base/hash.h"
#include "formats/profiler/files.h"

#include <sys/statvfs.h>

/* Typical lengths of the parts that do not grow with the counts. */
enum { BLOCK_HEADER_BYTES = 130, CALL_HEADER_BYTES = 12, TIME_BYTES = sizeof "0.000125" };

struct estimate {
    struct cs_index *index;
    uint32_t op;
    struct cs_map matrices;  /* those that are counted, by lead and content */
    uint64_t counts, others; /* bytes: of the collective at hand's rows, and of all the rest */
};

bool cs_filter_only_op(const struct cs_filter *filter, enum cs_op op, struct cs_filter *narrowed)
{
    *narrowed = *filter;
    narrowed->narrows = narrowed->by_op = true;
    memset(narrowed->ops, 0, sizeof narrowed->ops);
    narrowed->ops[op] = true;
    return !filter->by_op || filter->ops[op];
}

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct estimate *e = data;
    const struct cs_defs *defs = e->index->defs;
    const struct cs_comm *comm = &defs->comms.at[page->entry->comm];
    CS_EACH (call, page->calls) {
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        const struct cs_matrix_summary *facts = &shape->facts;
        if (comm->second != CS_NONE || facts->present < page->size)
            continue;
        const uint64_t files = facts->flags & CS_NO_TIMES ? 0 : facts->flags & CS_NO_ENTRY ? 1 : 2;
        e->others += files * (CALL_HEADER_BYTES + (uint64_t)TIME_BYTES * page->size);
        const uint64_t key[] = {cs_comm_rank(defs, comm, 0), facts->content, facts->least_size};
        uint64_t *seen = cs_xalloc(cs_map_at(&e->matrices, cs_hash(key, sizeof key, 0), 0));
        if (facts->flags & CS_NO_COUNTS || (*seen)++)
            continue;
        const struct cs_matrix *matrix = cs_page_matrix(e->index, page, shape, err);
        if (!matrix || cs_count_files_size(e->op, matrix, &e->counts, err) < 0)
            return -1;
        e->others += 2 * BLOCK_HEADER_BYTES;
    }
    return 0;
}

/* UINT64_MAX where the file system does not tell. */
static uint64_t free_bytes(const char *folder)
{
    struct cs_path path = cs_path_resolved(folder);
    struct statvfs about = {0};
    while (statvfs(path.text, &about) < 0 && strlen(path.text) > 1)
        path = cs_path_folder(path.text);
    return about.f_blocks ? (uint64_t)about.f_bavail * about.f_frsize : UINT64_MAX;
}

int cs_profiler_check_room(const struct cs_query *query, const char *folder, uint64_t *bytes,
                           struct cs_error *err)
{
    struct estimate e = {.index = query->index};
    uint64_t size = 0, peak = 0;
    for (; e.op < CS_PROFILER_OPS; e.op++) {
        struct cs_filter filter;
        const int status = cs_filter_only_op(query->filter, cs_profiler_ops[e.op], &filter)
                               ? cs_index_scan(e.index, &filter, CS_WITH_CALLS, add_page, &e, err)
                               : 0;
        cs_map_free(&e.matrices);
        if (status < 0)
            return -1;
        size += e.counts + e.others;
        peak = CS_MAX(peak, size + e.counts); /* the rows wait in a scratch file in that folder */
        e.counts = e.others = 0;
    }
    const uint64_t room = free_bytes(folder);
    if (peak > room)
        return cs_fail(err,
                       "%s: the data set would take about %s, and %s while it is written, but %s "
                       "are free; choose fewer calls with --calls, --comm or --op",
                       folder, CS_WORD(cs_bytes(size)), CS_WORD(cs_bytes(peak)),
                       CS_WORD(cs_bytes(room)));
    *bytes = size;
    return 0;
}
