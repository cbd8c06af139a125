/* Joins what the processes of a run know into the definitions of one trace.
 *
 * Each item goes to the team member that its key picks. That one merges the items of a key and
 * sends the result to rank 0, so that rank 0 gets each communicator once, not once per member. */
#ifndef CS_JOURNAL_UNIFY_H
#define CS_JOURNAL_UNIFY_H

#include "formats/base/ranges.h"
#include "formats/journal/clocks.h"
#include "formats/runtime/team.h"

struct cs_unifier {
    struct cs_team team;
    uint32_t ranks;
    struct cs_buf *items;    /* one per team member */
    struct cs_buf processes; /* for rank 0 */
    struct cs_map sites_offered;

    /* Results, on all: each by key. */
    struct cs_map comms, sites, clocks, series, handles;
    uint32_t windows; /* how many of the handles are windows */
    CS_ARRAY(struct cs_clock_line) lines;
    CS_ARRAY(struct cs_ranges) whole;
    struct cs_buf merged; /* holds strings of the definitions */
};

/* False when memory is out. Free it either way. */
bool cs_unifier_init(struct cs_unifier *unifier, const struct cs_team *team, uint32_t ranks);
void cs_unifier_free(struct cs_unifier *unifier);

/* Offers a process's identity, communicators and sites. Without `all_members` it names only
 * itself as a member of each, which is enough when no journal is missing. */
void cs_unifier_add(struct cs_unifier *unifier, uint32_t rank, const struct cs_process *process,
                    bool all_members);

/* The key under which a series is known. */
uint64_t cs_unifier_series_key(uint64_t comm_key, uint32_t op, uint32_t instance);

/* Offers the calls of a series that one thread finished. `members` must have a call for it to be
 * whole. */
void cs_unifier_add_calls(struct cs_unifier *unifier, uint64_t series_key, uint32_t members,
                          const struct cs_ranges *calls);

/* Collective. Fills the results, and on rank 0 the empty `defs`, which must not outlive them. */
int cs_unifier_run(struct cs_unifier *unifier, struct cs_defs *defs, struct cs_error *err);

/* A site's key among the results. */
uint64_t cs_unifier_site_key(struct cs_cursor site);

/* Returns the key of one of a process's handles among the results. */
uint64_t cs_unifier_handle_key(const struct cs_process *process,
                               const struct cs_handle_fact *handle);

#endif
