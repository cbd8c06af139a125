/* What this process must remove if it has to stop at once, so that it leaves nothing half-written.
 * Safe between threads. A path that cannot be remembered for lack of memory stays behind. */
#ifndef CS_UNDO_H
#define CS_UNDO_H

#include "formats/base/common.h"

enum cs_undo {
    CS_UNDO_ENTRY, /* a file, or a folder if it is empty by then */
    CS_UNDO_TREE,
};

void cs_undo_add(const char *path, enum cs_undo how);
void cs_undo_drop(const char *path);

/* Removes all that is remembered, the latest first, for a process that ends next. A signal handler
 * may call it, provided that no other thread than the interrupted one drops a path meanwhile. */
void cs_undo_all(void);

/* For an output of many files: between these two calls, all files and folders that file.h makes at
 * or below `folder` are remembered. A negative `status` removes them. Returns `status`. */
void cs_undo_begin(const char *folder);
int cs_undo_end(int status);

/* How file.h reports what it has made. */
void cs_undo_made(const char *path, bool folder);

#endif
