/* What the launcher and the scheduler say about this process. Launchers pass on the variables of
 * those that they run under, so all answers are those of the innermost one. */
#ifndef CS_LAUNCH_H
#define CS_LAUNCH_H

#include "formats/base/common.h"

/* The variable as a number, or -1. */
int64_t cs_env_number(const char *name);

/* This process's place among those started with it; 0 of 1 without a launcher. Ask before MPI_Init,
 * which in a lone process sets such variables itself. */
struct cs_launch {
    uint32_t rank, size;       /* size is 0 when the launcher does not tell */
    bool wired;                /* the launcher offers PMI or PMIx, so MPI_Init can join the tasks */
    const char *rank_variable; /* NULL without a launcher */
};
struct cs_launch cs_launch(void);

/* The scheduler's job id (Slurm, LSF or PBS) and Slurm's step id, or NULL. */
const char *cs_job_id(void);
const char *cs_step_id(void);

/* A number on which the processes of one launch agree without talking, and which differs between
 * launches, and between a spawned job and its parent. It is 0 when the launcher gives none. */
uint64_t cs_launch_id(void);

#endif
