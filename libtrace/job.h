/* What the ranks do together, in MPI_Init and MPI_Finalize: agree on a folder, compare clocks, and
 * write the archive. A rank whose own recording has failed still takes part. */
#ifndef CS_JOB_H
#define CS_JOB_H

#include "formats/journal/process.h"

/* Opens capture. False if the whole job does without; the reason has been told. */
bool cs_job_begin(struct cs_sample before_init);

/* Lets all ranks leave MPI_Init together, so that our start-up makes none of them late. */
void cs_job_align(void);

/* Closes capture, and builds the archive where that is up to the job. */
void cs_job_end(void);

/* In a forked child, which must not keep the folder locked. */
void cs_job_disown(void);

#endif
