#include "analyzer/query/cache.h"

#include "formats/base/hash.h"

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

int cs_make_derived(const char *beside, struct cs_path *folder, struct cs_error *err)
{
    *folder = cs_path("%s", beside);
    if (cs_is_writable(cs_exists(beside) ? beside : cs_path_folder(beside).text))
        return cs_make_folder(beside, err);
    *folder = cs_cache_path(beside);
    const struct cs_path root = cs_path_folder(folder->text);
    struct stat about;
    if (cs_make_folder(root.text, err) < 0)
        return -1;
    if (lstat(root.text, &about) < 0 || about.st_uid != geteuid() || chmod(root.text, 0700) < 0)
        return cs_fail(err, "%s: the cache belongs to someone else; set XDG_CACHE_HOME", root.text);
    return cs_make_folder(folder->text, err);
}
