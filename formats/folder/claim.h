/* Who may write to a trace's folder, and what happens to an earlier trace in it. */
#ifndef CS_FOLDER_H
#define CS_FOLDER_H

#include "formats/folder/journal_files.h"
#include "formats/folder/trace_files.h"

/* A name for the run's folder, from the scheduler's job and step, or else from `launch`. */
struct cs_path cs_folder_default(uint64_t launch);

/* A number that no other run has. */
uint64_t cs_fresh_id(void);

/* A folder that is being written, and the lock that says so. */
struct cs_claim {
    struct cs_path folder;
    struct cs_run run; /* its ids; the claim does not know the ranks */
    int lock;
    bool first; /* of the processes of its run */
    bool made;  /* by cs_output_claim() */
};

/* Makes `wanted` the folder of a run, with an empty journal folder in it. An earlier trace is moved
 * aside. If a running job has the folder, a name next to it is used. Both are told on standard
 * error. All processes that claim with one `launch` get the same folder and run.
 *
 * Some launchers use an id again. A process that finds the run to be an earlier launch's claims
 * once more, with that run's id as `stale`; else that is 0. */
int cs_folder_claim(const char *wanted, uint64_t launch, uint64_t stale, struct cs_claim *claim,
                    struct cs_error *err);

/* Drops the lock. With `done`, also removes the run's journals: call it so on one process only. */
void cs_folder_release(struct cs_claim *claim, bool done);

/* The same two for the output of a command, on one process. If the command fails or aborts,
 * nothing of it stays. The second accepts a claim whose lock is -1. */
int cs_output_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err);
void cs_output_release(struct cs_claim *claim, int status);

/* Moves an earlier trace aside, unless it belongs to this launch or to a running job. */
int cs_folder_retire(const char *folder, uint64_t launch, struct cs_error *err);

/* Whether a job may still be writing here. True where the file system cannot tell. */
bool cs_folder_is_live(const char *folder);

/* Waits until no other process works on `what` in the folder. Returns a descriptor to close, or
 * -1 where the folder is read-only. */
int cs_folder_take_turn(const char *folder, const char *what);

/* Takes the lock on `what` shared, which keeps cs_folder_take_turn() waiting. Returns a descriptor
 * to close, or -1 if the lock has never been taken. */
int cs_folder_hold_off(const char *folder, const char *what);

#endif
