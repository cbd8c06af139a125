#include "analyzer/export/chrome_parts.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

static uint64_t place_key(const struct cs_comm *comm, uint32_t rank)
{
    return cs_hash_number((uint64_t)comm->group << 32 | comm->second, rank);
}

/* Lists the members that are our ranks, and returns how many there are. */
static uint32_t list_own(struct cs_parts *p, const struct cs_page *page, uint32_t *own)
{
    const struct cs_comm *comm = &p->index->defs->comms.at[page->entry->comm];
    uint32_t count = 0;
    for (uint32_t member = 0; member < page->size; member++) {
        const uint32_t rank = cs_comm_rank(p->index->defs, comm, member);
        if (rank < p->first_rank || rank >= p->end_rank)
            continue;
        cs_xalloc(cs_map_at(&p->places, place_key(comm, rank), count));
        own[count++] = member;
    }
    return count;
}

static struct cs_part part_of(struct cs_members members, uint32_t member, uint64_t class)
{
    const struct cs_member *at = &members.at[member];
    const struct cs_role_in_call *roles = members.partners->members;
    const bool timed = at->totals.calls && !(members.partners->flags & CS_NO_ENTRY);
    return (struct cs_part){at->totals.wait,
                            roles[member].sent + roles[member].reduced,
                            roles[member].received,
                            at->culprit == CS_NONE ? CS_NONE : roles[at->culprit].rank,
                            (uint8_t) class,
                            at->present,
                            timed};
}

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct cs_parts *p = data;
    uint32_t *own = CS_NEW(uint32_t, page->size);
    const uint64_t first = page->calls.at->number;
    const struct cs_part_page transposed = {cs_entry_series(page->entry), first,
                                            page->calls.at[page->calls.count - 1].number - first +
                                                1,
                                            cs_spool_size(&p->spool), list_own(p, page, own)};
    struct cs_part *rows = CS_NEW(struct cs_part, transposed.rows * transposed.calls);
    int status = 0;
    for (size_t i = 0; transposed.rows && i < page->calls.count; i++) {
        const struct cs_indexed_call *call = &page->calls.at[i];
        struct cs_members members;
        if ((status = cs_page_members(p->index, page, call, &members, err)) < 0)
            break;
        for (uint32_t row = 0; row < transposed.rows; row++)
            rows[row * transposed.calls + call->number - first] =
                part_of(members, own[row], page->shapes.at[call->shape].facts.class);
    }
    if (transposed.rows)
        CS_ADD(p->pages, transposed);
    cs_put_bytes(&p->spool.tail, rows, transposed.rows * transposed.calls * sizeof *rows);
    free(rows);
    free(own);
    return status < 0 ? -1 : cs_spool_settle(&p->spool, err);
}

/* Two pages that share a call compare as equal, so that a call finds its page. */
static int by_call(const void *left, const void *right)
{
    const struct cs_part_page *a = left, *b = right;
    if (a->series != b->series)
        return CS_ORDER(a->series, b->series);
    return (a->first >= b->first + b->calls) - (b->first >= a->first + a->calls);
}

int cs_parts_load(struct cs_parts *p, struct cs_index *index, const struct cs_filter *filter,
                  uint32_t first_rank, uint32_t end_rank, struct cs_error *err)
{
    *p = (struct cs_parts){
        index, first_rank, end_rank, {.folder = cs_scratch_folder()}, .rank = CS_NONE};
    /* By operation, a filter also passes the MPI_Start of calls that it does not name. */
    const struct cs_filter wider = {.comms = filter->comms, .calls = filter->calls};
    const int status = cs_index_scan(index, &wider, CS_WITH_CALLS, add_page, p, err);
    CS_SORT(p->pages, by_call);
    return status;
}

static void forget_rows(struct cs_parts *p)
{
    CS_EACH (row, p->rows)
        free(row->at);
    p->rows.count = 0;
    cs_map_clear(&p->row_of);
}

void cs_parts_free(struct cs_parts *p)
{
    forget_rows(p);
    cs_spool_free(&p->spool);
    cs_map_free(&p->places);
    cs_map_free(&p->row_of);
    free(p->pages.at);
    free(p->rows.at);
}

/* Leaves row->page NULL if there is no such call. */
static int load_row(struct cs_parts *p, const struct cs_part_page *call, struct cs_part_row *row,
                    struct cs_error *err)
{
    const uint64_t *place =
        cs_map_find(&p->places, place_key(&p->index->defs->comms.at[call->series >> 32], p->rank));
    row->page = place ? bsearch(call, p->pages.at, p->pages.count, sizeof *call, by_call) : NULL;
    if (!row->page)
        return 0;
    const size_t size = row->page->calls * sizeof *row->at;
    free(row->at);
    row->at = cs_xalloc(malloc(size));
    return cs_spool_read(&p->spool, row->page->offset + *place * size, size, row->at, err);
}

int cs_parts_find(struct cs_parts *p, uint32_t rank, const struct cs_mark *mark,
                  struct cs_part *part, struct cs_error *err)
{
    enum { MOST_ROWS = 256 };
    if (rank != p->rank || p->rows.count > MOST_ROWS)
        forget_rows(p);
    p->rank = rank;
    const struct cs_part_page call = {cs_series_key(mark->collective.head.comm,
                                                    mark->collective.head.op,
                                                    mark->collective.head.instance),
                                      mark->collective.number, .calls = 1};
    const uint64_t *place = cs_xalloc(cs_map_at(&p->row_of, call.series, p->rows.count));
    if (*place == p->rows.count)
        CS_ADD(p->rows, (struct cs_part_row){0});
    struct cs_part_row *row = &p->rows.at[*place];
    if ((!row->page || by_call(&call, row->page) != 0) && load_row(p, &call, row, err) < 0)
        return -1;
    *part = row->page ? row->at[mark->collective.number - row->page->first] : (struct cs_part){0};
    return 0;
}
