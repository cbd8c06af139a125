/* Opening an index, and building it where needed. */
#include "analyzer/query/index.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/indexer/indexer.h"
#include "analyzer/trace/cache.h"
#include "analyzer/trace/find.h"
#include "formats/folder/claim.h"
#include "formats/otf2/reader.h"

#include <unistd.h>

struct place {
    struct cs_path folder;
    uint64_t stamp;
    bool current;
};

static bool try_folder(struct cs_index *index, struct place *place, struct cs_path folder)
{
    place->folder = folder;
    return place->current = cs_store_open(&index->store, folder.text, place->stamp);
}

/* Opens an index that is up to date. If there is none, it takes the lock that lets one process
 * build it, and sets *turn to the descriptor of that lock. */
static int find_place(struct cs_index *index, enum cs_freshness freshness, struct place *place,
                      int *turn, struct cs_error *err)
{
    const char *anchor = index->anchor.text;
    const struct cs_path beside =
        cs_path("%.*s.index", (int)(strrchr(anchor, '.') - anchor), anchor);
    if (cs_archive_stamp(anchor, &place->stamp, err) < 0)
        return -1;
    /* The cache comes first: it may stand in for a damaged index that cannot be replaced. */
    if (freshness == CS_REUSE &&
        (try_folder(index, place, cs_cache_path(beside.text)) || try_folder(index, place, beside)))
        return 0;
    if ((cs_store_may_replace(beside.text) ? cs_make_derived(beside.text, &place->folder, err)
                                           : cs_make_cached(beside.text, &place->folder, err)) < 0)
        return -1;
    *turn = cs_folder_take_turn(place->folder.text, CS_STORE_TURN);
    if (freshness == CS_REUSE)
        try_folder(index, place, place->folder);
    return 0;
}

static int open_anchor(const struct cs_team *team, struct cs_index *index,
                       enum cs_freshness freshness, struct cs_error *err)
{
    struct place place = {0};
    const int hold = cs_trace_hold(team, index->anchor.text);
    int turn = -1;
    int status = cs_team_agree(
        team, team->rank == 0 ? find_place(index, freshness, &place, &turn, err) : 0, err);
    cs_team_copy(team, &place, sizeof place);
    if (status == 0 && !place.current)
        status = cs_index_build(team, index->anchor.text, place.folder.text, place.stamp,
                                freshness == CS_STRICT, err);
    if (status == 0 && !(place.current && team->rank == 0) &&
        !cs_store_open(&index->store, place.folder.text, place.stamp)) {
        cs_xalloc_check(errno != ENOMEM); /* opening does not say why it failed */
        status = cs_fail(
            err, "%s: cannot read the index; it must be on a file system that all ranks share",
            place.folder.text);
    }
    status = cs_team_agree(team, status, err);
    if (turn >= 0)
        close(turn);
    cs_trace_let_go(hold);
    index->head = &index->store.head;
    index->defs = &index->store.head.defs;
    return status;
}

struct cs_index *cs_index_open(const struct cs_team *team, const char *trace,
                               enum cs_freshness freshness, struct cs_error *err)
{
    struct cs_index *index = cs_xalloc(calloc(1, sizeof *index));
    if (cs_trace_find(team, trace, &index->anchor, err) == 0 &&
        open_anchor(team, index, freshness, err) == 0)
        return index;
    cs_index_close(index);
    return NULL;
}

void cs_index_close(struct cs_index *index)
{
    if (!index)
        return;
    cs_store_close(&index->store);
    cs_matrix_free(&index->matrix);
    cs_partner_cache_free(&index->partners);
    free(index->arrivals.at);
    free(index);
}

static bool is_damaged_on_any_rank(const struct cs_team *team, const struct cs_index *index)
{
    uint64_t damaged = index->store.damaged;
    cs_team_fold(team, CS_FOLD_MAX, &damaged, 1);
    return damaged;
}

int cs_index_run(const struct cs_team *team, struct cs_index **index, cs_index_task *task,
                 void *data, struct cs_error *err)
{
    /* Another command may replace the new index before it has been read. */
    enum { MOST_REBUILDS = 2 };
    for (int rebuilds = 0; cs_team_agree(team, task(*index, data, err), err) < 0; rebuilds++) {
        if (rebuilds == MOST_REBUILDS || !is_damaged_on_any_rank(team, *index))
            return -1;
        struct cs_error cause;
        struct cs_index *fresh = cs_index_open(team, (*index)->anchor.text, CS_REBUILD, &cause);
        if (!fresh) {
            *err = cause;
            return -1;
        }
        cs_index_close(*index);
        *index = fresh;
    }
    return 0;
}
