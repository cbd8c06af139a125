/* The files of a trace within a folder that may hold anybody's. Nothing here replaces a file, and
 * nothing touches one that a trace would not have. */
#ifndef CS_TRACE_FILES_H
#define CS_TRACE_FILES_H

#include "formats/base/file.h"

#define CS_ARCHIVE_NAME "traces"
#define CS_ANCHOR_NAME "traces.otf2"
#define CS_DEFINITIONS_NAME "traces.def"
#define CS_JOURNAL_NAME "traces.journal"
#define CS_INDEX_NAME "traces.index"
#define CS_SNAPSHOT_NAME "traces.snapshot" /* the archive of a job that still runs */
#define CS_CLAIM_NAME "traces.claim"
#define CS_START_PREFIX                                                                            \
    "traces.start-" /* with a launch's id: where its ranks announce themselves */

struct cs_path cs_journals_folder(const char *folder);

/* The id of the run whose journals are in the folder, or 0. */
uint64_t cs_folder_run(const char *folder);

/* Tells whether there are journals to build an archive from. */
bool cs_folder_has_journals(const char *folder);

/* Where the archive of that run is built before it gets its name. */
struct cs_path cs_side_folder(const char *folder, uint64_t run);

/* Gives a folder the group, mode and access list of another, and its owner all rights. */
void cs_folder_copy_access(const char *folder, const char *model);

/* Moves the folder's trace next to it, or into a subfolder if it has other files too, and says so.
 * With `archive_only`, the journals stay. */
int cs_trace_move_aside(const char *folder, bool archive_only, struct cs_error *err);

/* Tells whether a file in `to` has the name of one of the archive in `from`. */
bool cs_archive_is_obstructed(const char *from, const char *to);

/* Moves an archive between folders, its anchor last. */
int cs_archive_move(const char *from, const char *to, struct cs_error *err);

/* Removes the journals of this run, and then their folder if it is empty. */
void cs_journals_remove(const char *folder, uint64_t run);

#endif
