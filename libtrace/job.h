/* What the ranks do together, in MPI_Init and MPI_Finalize: find out whether all have the library,
 * agree on a folder, compare clocks, and write the archive. A rank whose own recording has failed
 * still takes part. Call these through cs_guest_run(). */
#ifndef CS_JOB_H
#define CS_JOB_H

#include "formats/folder/claim.h"
#include "libtrace/world.h"

enum cs_job_mode {
    CS_TOGETHER,
    CS_SILENT,   /* some rank may lack the library, so no message is sent */
    CS_SEPARATE, /* srun started tasks that each are rank 0 of 1 */
};

/* What job_begin.c leaves for job_end.c. */
struct cs_job_state {
    enum cs_job_mode mode;
    struct cs_claim claim;
    bool explained; /* it has been said that the journals will stay */

    /* Only when together. */
    struct cs_host_group group;
    struct cs_clock_tree clock_tree;
    uint64_t next_key; /* of the next rank's journal file */
    bool all_record;
};

extern struct cs_job_state cs_job;

/* Before MPI_Init: reads the settings, and tells the other ranks that this one has the library. */
void cs_job_announce(void);

/* After MPI_Init: opens capture. False if this rank does without; the reason has been told. */
bool cs_job_begin(struct cs_clock_reading before_init);

/* After cs_job_begin() has succeeded. It lets all ranks leave MPI_Init together, so that our start
 * makes none of them late, and frees our communicator. */
void cs_job_align(void);

/* In place of cs_job_begin(), if MPI_Init has failed. */
void cs_job_withdraw(void);

/* Closes capture, and builds the archive where that is up to the job. */
void cs_job_end(void);

#endif
