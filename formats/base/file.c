#include "formats/base/file.h"

#include "formats/base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

struct cs_path cs_path(const char *format, ...)
{
    struct cs_path path;
    va_list list;
    va_start(list, format);
    vsnprintf(path.text, sizeof path.text, format, list);
    va_end(list);
    return path;
}

struct cs_path cs_path_absolute(const char *path)
{
    char here[PATH_MAX];
    struct cs_path whole = path[0] != '/' && getcwd(here, sizeof here)
                               ? cs_path("%s/%s", here, path)
                               : cs_path("%s", path);
    for (size_t end = strlen(whole.text); end > 1 && whole.text[end - 1] == '/'; end--)
        whole.text[end - 1] = '\0';
    return whole;
}

struct cs_path cs_path_installed(const char *relative)
{
    static const char inside = 0;
    Dl_info info;
    struct link_map *module = NULL;
    dladdr1(&inside, &info, (void **)&module, RTLD_DL_LINKMAP);
    const bool library = module && module->l_name[0];
    char prefix[PATH_MAX] = "";
    if (realpath(library ? module->l_name : "/proc/self/exe", prefix))
        for (int up = library ? 3 : 2; up && strchr(prefix, '/'); up--)
            *strrchr(prefix, '/') = '\0';
    return cs_path("%s/%s", prefix, relative);
}

bool cs_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

int cs_make_folder(const char *path, struct cs_error *err)
{
    struct stat status;
    if (mkdir(path, 0777) == 0 || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return 0;
    const int parent = (int)(cs_base_name(path) - path) - 1;
    if (errno != ENOENT || parent <= 0) {
        errno = errno == EEXIST ? ENOTDIR : errno;
        return cs_fail_errno(err, path);
    }
    if (cs_make_folder(cs_path("%.*s", parent, path).text, err) < 0)
        return -1;
    return mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : cs_fail_errno(err, path);
}

static int remove_entry(const char *path, CS_UNUSED const struct stat *status, CS_UNUSED int type,
                        CS_UNUSED struct FTW *where)
{
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int cs_remove_tree(const char *path, struct cs_error *err)
{
    if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
        return cs_fail_errno(err, path);
    return 0;
}

/* Exactly one of `to` and `from` is set. */
static bool transfer(int fd, char *to, const char *from, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const off_t at = (off_t)(offset + done);
        const ssize_t moved =
            to ? pread(fd, to + done, size - done, at) : pwrite(fd, from + done, size - done, at);
        if (moved == 0)
            errno = to ? ENODATA : ENOSPC;
        if (moved <= 0 && errno != EINTR)
            return false;
        done += (size_t)CS_MAX(moved, 0);
    }
    return true;
}

bool cs_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return !size || transfer(fd, bytes, NULL, size, offset);
}

bool cs_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return !size || transfer(fd, NULL, bytes, size, offset);
}

int cs_read_file(const char *path, size_t limit, struct cs_buf *buf, struct cs_error *err)
{
    enum { STEP = 1 << 16 };
    FILE *file = fopen(path, "re");
    if (!file)
        return cs_fail_errno(err, path);
    const size_t start = buf->count;
    for (uint8_t *to; !feof(file) && !ferror(file) && buf->count - start <= limit &&
                      (to = cs_buf_room(buf, STEP));)
        buf->count += fread(to, 1, STEP, file);
    int status = ferror(file) ? cs_fail_errno(err, path) : 0;
    if (buf->failed)
        status = cs_fail(err, "%s: out of memory", path);
    else if (buf->count - start > limit)
        status = cs_fail(err, "%s: larger than the limit of %zu bytes", path, limit);
    fclose(file);
    return status;
}

int cs_draft_open(struct cs_draft *draft, const char *path, struct cs_error *err)
{
    struct stat status;
    const bool direct = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    draft->path = cs_path("%s", path);
    draft->temporary.text[0] = '\0';
    if (!direct)
        draft->temporary = cs_path("%s.%s-%ld.part", path, host, (long)getpid());
    draft->file = fopen(direct ? path : draft->temporary.text, "we");
    return draft->file ? 0 : cs_fail_errno(err, path);
}

int cs_draft_close(struct cs_draft *draft, int status, struct cs_error *err)
{
    const bool broken = ferror(draft->file);
    if ((fclose(draft->file) != 0 || broken) && status == 0)
        status = cs_fail_errno(err, draft->path.text);
    draft->file = NULL;
    if (!draft->temporary.text[0])
        return status;
    if (status == 0 && rename(draft->temporary.text, draft->path.text) < 0)
        status = cs_fail_errno(err, draft->path.text);
    if (status < 0)
        unlink(draft->temporary.text);
    return status;
}

int cs_write_file(const char *path, const void *bytes, size_t size, struct cs_error *err)
{
    struct cs_draft draft;
    if (cs_draft_open(&draft, path, err) < 0)
        return -1;
    const bool whole = !size || fwrite(bytes, size, 1, draft.file) == 1;
    return cs_draft_close(&draft, whole ? 0 : cs_fail_errno(err, path), err);
}

static sigset_t size_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

void cs_shield_raise(struct cs_shield *shield)
{
    const sigset_t set = size_signal();
    shield->saved_errno = errno;
    pthread_sigmask(SIG_BLOCK, &set, &shield->mask);
}

void cs_shield_lower(const struct cs_shield *shield)
{
    if (!sigismember(&shield->mask, SIGXFSZ)) {
        const sigset_t set = size_signal();
        sigtimedwait(&set, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    }
    errno = shield->saved_errno;
}
