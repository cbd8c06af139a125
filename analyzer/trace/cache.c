#include "analyzer/trace/cache.h"

#include "formats/base/hash.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool cs_is_writable(const char *folder)
{
    struct stat about;
    return stat(folder, &about) == 0 && about.st_mode & 0222 && access(folder, W_OK) == 0;
}

struct cs_path cs_cache_path(const char *beside)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const struct cs_path root =
        cache && *cache == '/' ? cs_path("%s/collscope", cache)
        : home && cs_is_writable(home)
            ? cs_path("%s/.cache/collscope", home)
            : cs_path("%s/collscope-%ld", cs_scratch_folder(), (long)geteuid());
    return cs_path("%s/%016" PRIx64, root.text, cs_hash_text(beside, 0));
}

/* Like mkdir -p, with mode 0700 for every folder that it makes. */
static int make_private(const char *path, struct cs_error *err)
{
    const struct cs_path parent = cs_path_folder(path);
    if (!cs_exists(parent.text) && strlen(parent.text) < strlen(path) &&
        make_private(parent.text, err) < 0)
        return -1;
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : cs_fail_errno(err, path);
}

int cs_make_cached(const char *beside, struct cs_path *folder, struct cs_error *err)
{
    *folder = cs_cache_path(beside);
    const struct cs_path root = cs_path_folder(folder->text);
    struct stat about;
    if (make_private(root.text, err) < 0)
        return -1;
    if (lstat(root.text, &about) < 0 || about.st_uid != geteuid() || chmod(root.text, S_IRWXU) < 0)
        return cs_fail(err, "%s: the cache belongs to someone else; set XDG_CACHE_HOME", root.text);
    return make_private(folder->text, err);
}

/* The permissions that would show the trace, through a folder of this group, to more people. */
static mode_t forbidden_modes(const char *beside, gid_t group)
{
    static const char *const suffixes[] = {"", ".otf2", ".def", ".journal"};
    const char *dot = strrchr(beside, '.');
    const int stem = (int)(dot ? (size_t)(dot - beside) : strlen(beside));
    mode_t forbidden = 0;
    for (size_t i = 0; i < CS_COUNT(suffixes); i++) {
        struct stat about;
        if (stat(cs_path("%.*s%s", stem, beside, suffixes[i]).text, &about) < 0)
            continue;
        forbidden |= about.st_mode & S_IROTH ? 0 : S_IRWXO;
        forbidden |= about.st_mode & (about.st_gid == group ? S_IRGRP : S_IROTH) ? 0 : S_IRWXG;
    }
    return forbidden;
}

int cs_make_derived(const char *beside, struct cs_path *folder, struct cs_error *err)
{
    *folder = cs_path("%s", beside);
    if (!cs_exists(beside) && cs_is_writable(cs_path_folder(beside).text) &&
        cs_make_folder(beside, err) < 0)
        return -1;
    struct stat about;
    if (stat(beside, &about) < 0 || !S_ISDIR(about.st_mode) || !cs_is_writable(beside))
        return cs_make_cached(beside, folder, err);
    const mode_t excess = about.st_mode & forbidden_modes(beside, about.st_gid);
    return !excess || chmod(beside, about.st_mode & ALLPERMS & ~excess) == 0
               ? 0
               : cs_make_cached(beside, folder, err);
}
