/* The files in a journal folder: which are ours, and what the one named "run" says. */
#ifndef CS_JOURNAL_FILES_H
#define CS_JOURNAL_FILES_H

#include "formats/base/file.h"

#define CS_RUN_FILE_NAME "run"
#define CS_HOST_SUFFIX ".journal"

/* What all journals of a run have in common. */
struct cs_run {
    uint64_t id;
    uint64_t launch; /* equal also where hosts have folders of their own */
    uint32_t ranks;
};

/* The name of the turn, and so of the lock, under which an archive is built from journals. */
#define CS_RECOVERY "recover"

/* The folder in which the ranks of a run meet in MPI_Finalize is the run's id with this suffix. */
#define CS_END_SUFFIX ".end"

enum cs_journal_file {
    CS_FOREIGN_FILE,
    CS_HOST_FILE,
    CS_FIRST_VERSION_PROCESS_FILE,
    CS_OTHER_OWN_FILE,
};

/* Tells what a name stands for. Unless `run` is 0, the files of other runs count as foreign. */
enum cs_journal_file cs_journal_file_kind(const char *name, uint64_t run);

/* Reads the ids, which are 0 if there is no such file. The number of ranks is not in it. */
struct cs_run cs_run_file_read(const char *journals);

/* The same from an open file, or from -1. */
struct cs_run cs_run_file_parse(int fd);

int cs_run_file_write(const char *journals, const struct cs_run *run, struct cs_error *err);

/* Removes it only if it is that run's. */
void cs_run_file_remove(const char *journals, uint64_t run);

#endif
