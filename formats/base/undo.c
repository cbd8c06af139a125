#include "formats/base/undo.h"

#include "formats/base/file.h"

#include <pthread.h>
#include <unistd.h>

/* Each change to the list is one store, so that a signal handler always finds it whole. */
struct step {
    struct step *_Atomic earlier;
    enum cs_undo how;
    const char *tracked; /* the folder of the cs_undo_begin() that it was added under, or NULL */
    char path[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct step *_Atomic latest;
static _Thread_local const char *tracked_folder;

static void add(const char *path, enum cs_undo how, const char *tracked)
{
    struct step *step = malloc(sizeof *step + strlen(path) + 1);
    if (!step)
        return;
    step->how = how;
    step->tracked = tracked;
    memcpy(step->path, path, strlen(path) + 1);
    pthread_mutex_lock(&lock);
    step->earlier = latest;
    latest = step;
    pthread_mutex_unlock(&lock);
}

void cs_undo_add(const char *path, enum cs_undo how)
{
    add(path, how, NULL);
}

static void forget(struct step *_Atomic *link)
{
    struct step *step = *link;
    *link = step->earlier;
    free(step);
}

void cs_undo_drop(const char *path)
{
    pthread_mutex_lock(&lock);
    struct step *_Atomic *link = &latest;
    while (*link && strcmp((*link)->path, path) != 0)
        link = &(*link)->earlier;
    if (*link)
        forget(link);
    pthread_mutex_unlock(&lock);
}

static void undo(const struct step *step)
{
    enum { TRIES = 20 }; /* the other ranks may add files until they stop too */
    if (step->how == CS_UNDO_TREE)
        for (int i = 0; i < TRIES && !cs_unlink_tree(step->path); i++)
            continue;
    else if (unlink(step->path) < 0)
        rmdir(step->path);
}

void cs_undo_all(void)
{
    for (const struct step *step = latest; step; step = step->earlier)
        undo(step);
}

void cs_undo_begin(const char *folder)
{
    tracked_folder = folder;
}

int cs_undo_end(int status)
{
    const char *const folder = tracked_folder;
    tracked_folder = NULL;
    pthread_mutex_lock(&lock);
    for (struct step *_Atomic *link = &latest; *link;) {
        const bool own = folder && (*link)->tracked == folder;
        if (own && status < 0)
            undo(*link);
        if (own)
            forget(link);
        else
            link = &(*link)->earlier;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void cs_undo_made(const char *path, bool folder)
{
    /* The folders that had to be made above it count too. */
    if (tracked_folder && (cs_path_is_within(path, tracked_folder) ||
                           (folder && cs_path_is_within(tracked_folder, path))))
        add(path, CS_UNDO_ENTRY, tracked_folder);
}
