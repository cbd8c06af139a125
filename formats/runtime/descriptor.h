/* A file that we keep open inside an application, which may close any descriptor and reuse its
 * number. */
#ifndef CS_DESCRIPTOR_H
#define CS_DESCRIPTOR_H

#include "formats/base/file.h"

struct cs_descriptor {
    int fd; /* -1 when it is closed; valid only after cs_descriptor_is_ours() */
    uint64_t device, inode;
};

#define CS_NO_DESCRIPTOR ((struct cs_descriptor){.fd = -1})

/* Opens the file with mode 0666. It never takes the number of a standard stream that the
 * application has closed. Returns false, with errno set, on failure. */
bool cs_descriptor_open(struct cs_descriptor *descriptor, const char *path, int flags);

/* Describes a descriptor that is open already. Its `fd` is -1 if it is not. */
struct cs_descriptor cs_descriptor_of(int fd);

/* Tells whether the number still stands for the same file. */
bool cs_descriptor_is_ours(const struct cs_descriptor *descriptor);

/* Opens `path` again if the application has taken the descriptor. Returns false, with errno set, if
 * that fails or leads to another file. */
bool cs_descriptor_restore(struct cs_descriptor *descriptor, const char *path, int flags);

/* Where the file is now: at `known`, unless it or a folder above it has been renamed. */
struct cs_path cs_descriptor_path(const struct cs_descriptor *descriptor, const char *known);

/* Closes it, unless the number has become the application's. */
void cs_descriptor_close(struct cs_descriptor *descriptor);

#endif
