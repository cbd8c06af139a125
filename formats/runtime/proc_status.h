/* What /proc tells about other processes. One that is gone or hidden has no parent and no words. */
#ifndef CS_PROCESS_H
#define CS_PROCESS_H

#include "formats/base/bytes.h"

#include <sys/types.h>

struct cs_proc_status {
    pid_t parent;  /* 0 if there is none */
    char name[16]; /* of the program, cut as the kernel cuts it */
};
struct cs_proc_status cs_process_of(pid_t pid);

/* The words of a process's "cmdline" or "environ". The caller frees them with cs_buf_free(). */
struct cs_buf cs_process_words(pid_t pid, const char *file);

/* The word behind `word` among those, the first for NULL, or NULL at the end. */
const char *cs_next_word(const struct cs_buf *words, const char *word);

#endif
