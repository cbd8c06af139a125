/* The library's own communicator, and what a rank learns over it. It exists only inside MPI_Init
 * and MPI_Finalize, and only once every rank is known to have the library. All functions here are
 * collective. */
#ifndef CS_WORLD_H
#define CS_WORLD_H

#include "formats/runtime/settings.h"
#include "formats/runtime/team.h"
#include "libtrace/clock.h"

/* Makes a communicator of all ranks. The application's attribute callbacks and error handler do not
 * hear of it. Fails on all ranks alike, as when the application holds every communicator. */
int cs_world_open(enum cs_moment now, struct cs_team *team, struct cs_error *err);
void cs_world_close(struct cs_team *team);

/* The ranks that read one clock and write to one journal file. */
struct cs_host_group {
    uint64_t host_key;    /* the lowest rank that shares memory with this one */
    uint64_t journal_key; /* the same for all members */
    uint32_t size;
    bool leads;
};

/* Groups the ranks that share memory and have one `key`, and measures each group's clock, which
 * gives all of its members `sync`. `tree` is kept for measuring again. */
void cs_world_group(const struct cs_team *team, uint64_t key, struct cs_host_group *group,
                    struct cs_clock_tree *tree, struct cs_sync *sync);

/* Gives each rank the value of the next, going round. */
uint64_t cs_world_from_next(const struct cs_team *team, uint64_t value);

/* Replaces the settings with rank 0's, which says so if any were different. */
int cs_world_share_settings(const struct cs_team *team, struct cs_error *err);

#endif
