#!/bin/bash
# Profiles a program and analyzes its trace: sbatch profile.sbatch ./app ARGUMENTS
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10

# pmix suits Open MPI. For MPICH: SLURM_MPI_TYPE=pmi2 sbatch ...
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
trace=trace-$SLURM_JOB_ID

srun collscope run -o "$trace" "$@"
status=$?

# This also reads the trace of a program that crashed.
srun collscope analyze "$trace"
exit "$status"
