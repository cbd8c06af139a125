#include "formats/base/undo.h"

#include "formats/base/file.h"

#include <pthread.h>

struct step {
    char *path;
    enum cs_undo how;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CS_ARRAY(struct step) steps;
static const char *tracked; /* the folder of cs_undo_begin() */
static size_t steps_before;

void cs_undo_add(const char *path, enum cs_undo how)
{
    const struct step step = {strdup(path), how};
    pthread_mutex_lock(&lock);
    if (step.path && !CS_PUSH(steps, step))
        free(step.path);
    pthread_mutex_unlock(&lock);
}

void cs_undo_drop(const char *path)
{
    pthread_mutex_lock(&lock);
    size_t end = steps.count;
    while (end && strcmp(steps.at[end - 1].path, path) != 0)
        end--;
    if (end) {
        free(steps.at[end - 1].path);
        memmove(steps.at + end - 1, steps.at + end, (steps.count - end) * sizeof *steps.at);
        steps.count--;
    }
    pthread_mutex_unlock(&lock);
}

static void unwind(size_t kept, bool removing)
{
    struct cs_error ignored;
    pthread_mutex_lock(&lock);
    while (steps.count > kept) {
        const struct step step = steps.at[--steps.count];
        if (removing && step.how == CS_UNDO_TREE)
            cs_remove_tree(step.path, &ignored);
        else if (removing)
            remove(step.path);
        free(step.path);
    }
    pthread_mutex_unlock(&lock);
}

void cs_undo_all(void)
{
    unwind(0, true);
}

void cs_undo_begin(const char *folder)
{
    tracked = folder;
    steps_before = steps.count;
}

int cs_undo_end(int status)
{
    tracked = NULL;
    unwind(steps_before, status < 0);
    return status;
}

void cs_undo_made(const char *path)
{
    const size_t length = tracked ? strlen(tracked) : 0;
    if (length && strncmp(path, tracked, length) == 0 && (!path[length] || path[length] == '/'))
        cs_undo_add(path, CS_UNDO_ENTRY);
}
