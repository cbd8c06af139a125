/* Files and folders. Every error names its path. */
#ifndef CS_FILE_H
#define CS_FILE_H

#include "formats/base/bytes.h"
#include "formats/base/error.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

/* A path by value. One that is too long becomes a name that every system call refuses. */
struct cs_path {
    char text[PATH_MAX + 1];
};
struct cs_path cs_path(const char *format, ...) CS_PRINTF(1, 2);

/* The path from the root, without trailing slashes. It need not exist. */
struct cs_path cs_path_absolute(const char *path);

/* The same with every link followed, even one that leads to no file yet. */
struct cs_path cs_path_resolved(const char *path);

/* Whether `path` is `folder` or below it, by their spelling alone. */
bool cs_path_is_within(const char *path, const char *folder);

/* `relative` below the prefix that holds this program (in bin/) or library (in lib/collscope/). */
struct cs_path cs_path_installed(const char *relative);

/* The folder that holds an absolute path. */
struct cs_path cs_path_folder(const char *path);

/* $TMPDIR, or /tmp. */
const char *cs_scratch_folder(void);

struct cs_host_name {
    char text[HOST_NAME_MAX + 1];
};
struct cs_host_name cs_host_name(void);

bool cs_exists(const char *path);

/* Like mkdir -p. */
int cs_make_folder(const char *path, struct cs_error *err);

/* Like rm -r, following no link. A missing path is fine. */
int cs_remove_tree(const char *path, struct cs_error *err);

/* The same for a signal handler: false with errno set. */
bool cs_unlink_tree(const char *path);

/* Whole transfers at an offset: false with errno set. Reading past the end gives ENODATA. */
bool cs_read_at(int fd, void *bytes, size_t size, uint64_t offset);
bool cs_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Locks an open file until it is closed, and waits for that; `type` is F_RDLCK or F_WRLCK. Does
 * nothing where the file system has no locks. */
void cs_lock(int fd, short type);

/* 1 if someone holds a lock on any part of it; 0 if not, or if there is no such file; -1 if nobody
 * can tell. */
int cs_is_locked(const char *path);

/* Appends a file of at most `limit` bytes to buf. */
int cs_read_file(const char *path, size_t limit, struct cs_buf *buf, struct cs_error *err);

/* Gives an open file or folder the owner, group, mode and ACL of `path`, whose status is `old`. If
 * it cannot get the group, the group and the others keep only the rights that both had. */
void cs_copy_access(int fd, const char *path, const struct stat *old);

#define CS_STDOUT_PATH "/dev/stdout"

/* A file that gets its name only once it is whole. A link stays, and its target is replaced. A
 * device or a pipe is written directly. The file takes over the access rights of the one that it
 * replaces before it has any content. */
struct cs_draft {
    FILE *file;
    struct cs_path path, temporary;
};
int cs_draft_open(struct cs_draft *draft, const char *path, struct cs_error *err);

/* From now on a draft follows a link only if `check` passes it. */
void cs_draft_check_links(int (*check)(const char *path, struct cs_error *err));

/* Closes the draft, and renames it if `status` is 0 and every write worked; else removes it.
 * Returns the final status. */
int cs_draft_close(struct cs_draft *draft, int status, struct cs_error *err);

/* Whether a file is the draft of one whose name ends in `suffix`, and its writer was killed. */
bool cs_draft_is_abandoned(const char *path, const char *suffix);

/* Writes a whole file through a draft. */
int cs_write_file(const char *path, const void *bytes, size_t size, struct cs_error *err);

#endif
