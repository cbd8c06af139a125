#include "formats/base/file.h"

#include "formats/base/text.h"
#include "formats/base/undo.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>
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

struct cs_path cs_path_resolved(const char *path)
{
    enum { MOST_LINKS = 40 }; /* as in the kernel */
    struct cs_path known = cs_path_absolute(path), missing = {""};
    char text[PATH_MAX];
    for (int links = 0; links < MOST_LINKS && known.text[0] == '/';) {
        if (realpath(known.text, text))
            return cs_path("%s%s", text[1] || !missing.text[0] ? text : "", missing.text);
        const int length = (int)readlink(known.text, text, sizeof text);
        if (length > 0) {
            known = cs_path_absolute(cs_path("%s/%.*s",
                                             text[0] == '/' ? "" : cs_path_folder(known.text).text,
                                             length, text)
                                         .text);
            links++;
        } else {
            missing = cs_path("/%s%s", cs_base_name(known.text), missing.text);
            known = cs_path_folder(known.text);
        }
    }
    return cs_path_absolute(path);
}

bool cs_path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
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

struct cs_path cs_path_folder(const char *path)
{
    return cs_path("%.*s", CS_MAX((int)(cs_base_name(path) - path) - 1, 1), path);
}

const char *cs_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

struct cs_host_name cs_host_name(void)
{
    struct cs_host_name name = {""};
    gethostname(name.text, sizeof name.text - 1);
    return name;
}

bool cs_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool make_one_folder(const char *path)
{
    if (mkdir(path, 0777) < 0)
        return false;
    cs_undo_made(path, true);
    return true;
}

int cs_make_folder(const char *path, struct cs_error *err)
{
    struct stat status;
    if (make_one_folder(path) || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return 0;
    const int parent = (int)(cs_base_name(path) - path) - 1;
    if (errno != ENOENT || parent <= 0) {
        errno = errno == EEXIST ? ENOTDIR : errno;
        return cs_fail_errno(err, path);
    }
    if (cs_make_folder(cs_path("%.*s", parent, path).text, err) < 0)
        return -1;
    return make_one_folder(path) || errno == EEXIST ? 0 : cs_fail_errno(err, path);
}

static bool unlink_below(int parent, const char *name);

/* readdir() would allocate. */
static bool empty_folder(int folder)
{
    _Alignas(struct dirent64) char entries[1024];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const void *)at;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                !unlink_below(folder, entry->d_name))
                return false;
            at += entry->d_reclen;
        }
    return true;
}

static bool unlink_below(int parent, const char *name)
{
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 && errno != ENOTDIR && errno != ELOOP)
        return errno == ENOENT;
    if (folder >= 0) {
        const int cause = empty_folder(folder) ? 0 : errno;
        close(folder);
        if ((errno = cause))
            return false;
    }
    return unlinkat(parent, name, folder < 0 ? 0 : AT_REMOVEDIR) == 0 || errno == ENOENT;
}

bool cs_unlink_tree(const char *path)
{
    return unlink_below(AT_FDCWD, path);
}

int cs_remove_tree(const char *path, struct cs_error *err)
{
    const int status = cs_unlink_tree(path) ? 0 : cs_fail_errno(err, path);
    return status;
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

static int lock_file(int fd, int command, struct flock *lock)
{
    int status;
    while ((status = fcntl(fd, command, lock)) < 0 && errno == EINTR)
        continue;
    return status;
}

void cs_lock(int fd, short type)
{
    lock_file(fd, F_OFD_SETLKW, &(struct flock){.l_type = type});
}

int cs_is_locked(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    struct flock lock = {.l_type = F_WRLCK};
    const int locked = lock_file(fd, F_OFD_GETLK, &lock) < 0 ? -1 : lock.l_type != F_UNLCK;
    close(fd);
    return locked;
}

int cs_read_file(const char *path, size_t limit, struct cs_buf *buf, struct cs_error *err)
{
    enum { STEP = 1 << 16 };
    FILE *file = fopen(path, "re");
    if (!file)
        return cs_fail_errno(err, path);
    struct stat about;
    bool large =
        fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) && (size_t)about.st_size > limit;
    const size_t start = buf->count;
    for (uint8_t *to; !large && !feof(file) && !ferror(file) && (to = cs_buf_room(buf, STEP));) {
        buf->count += fread(to, 1, STEP, file);
        large = buf->count - start > limit;
    }
    int status = ferror(file) ? cs_fail_errno(err, path) : 0;
    if (buf->failed)
        status = cs_fail(err, "%s: out of memory", path);
    else if (large)
        status = cs_fail(err, "%s: larger than the limit of %zu bytes", path, limit);
    fclose(file);
    return status;
}

/* Whether a new file can take the place of `path`. If that is a link, it becomes the link's target.
 * The links in /dev and /proc stand for open descriptors, which must be kept. */
static bool find_replaceable(struct cs_path *path)
{
    struct stat about;
    if (lstat(path->text, &about) < 0 || S_ISREG(about.st_mode))
        return true;
    if (strncmp(path->text, "/dev/fd/", 8) == 0 || strncmp(path->text, "/dev/std", 8) == 0 ||
        strncmp(path->text, "/proc/", 6) == 0 ||
        (stat(path->text, &about) == 0 ? !S_ISREG(about.st_mode) : errno != ENOENT))
        return false;
    *path = cs_path_resolved(path->text);
    return true;
}

/* Opening standard output anew would empty a file that is appended to, and fails for a socket. */
static FILE *open_direct(const char *path)
{
    return strcmp(path, CS_STDOUT_PATH) == 0 ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w")
                                             : fopen(path, "we");
}

/* `fd` is private so far, and no step lets more people read it than could read the old file. */
void cs_copy_access(int fd, const char *path, const struct stat *old)
{
    static const char acl[] = "system.posix_acl_access";
    const bool grouped =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    fremovexattr(fd, acl); /* the folder's default */
    const ssize_t size = getxattr(path, acl, NULL, 0);
    mode_t mode = old->st_mode & (S_ISDIR(old->st_mode) && grouped ? ALLPERMS : ACCESSPERMS);
    if (size > 0) {
        void *entries = grouped ? malloc((size_t)size) : NULL;
        if (!entries || getxattr(path, acl, entries, (size_t)size) != size ||
            fsetxattr(fd, acl, entries, (size_t)size, 0) < 0)
            mode &= S_IRWXU;
        free(entries);
    } else if (!grouped) {
        const mode_t both = mode >> 3 & mode & S_IRWXO;
        mode = (mode & S_IRWXU) | both << 3 | both;
    }
    fchmod(fd, mode);
}

static FILE *open_temporary(const struct cs_draft *draft)
{
    struct stat old;
    const bool replaces = stat(draft->path.text, &old) == 0;
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const mode_t mode = replaces ? 0600 : 0666;
    int fd = open(draft->temporary.text, flags, mode);
    /* A killed process with this host name and process id left it. */
    if (fd < 0 && errno == EEXIST && unlink(draft->temporary.text) == 0)
        fd = open(draft->temporary.text, flags, mode);
    if (fd < 0)
        return NULL;
    if (replaces)
        cs_copy_access(fd, draft->path.text, &old);
    FILE *file = fdopen(fd, "w");
    if (!file) {
        close(fd);
        unlink(draft->temporary.text);
    }
    return file;
}

static int (*check_link)(const char *path, struct cs_error *err);

void cs_draft_check_links(int (*check)(const char *path, struct cs_error *err))
{
    check_link = check;
}

int cs_draft_open(struct cs_draft *draft, const char *path, struct cs_error *err)
{
    draft->file = NULL;
    draft->path = cs_path("%s", path);
    draft->temporary.text[0] = '\0';
    if (!find_replaceable(&draft->path))
        return (draft->file = open_direct(path)) ? 0 : cs_fail_errno(err, path);
    if (check_link && strcmp(draft->path.text, path) != 0 && check_link(path, err) < 0)
        return -1;
    draft->temporary =
        cs_path("%s.%s-%ld.part", draft->path.text, cs_host_name().text, (long)getpid());
    cs_undo_add(draft->temporary.text, CS_UNDO_ENTRY);
    if ((draft->file = open_temporary(draft)))
        return 0;
    cs_error_errno(err, path);
    cs_undo_drop(draft->temporary.text);
    return -1;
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
    else
        cs_undo_made(draft->path.text, false);
    cs_undo_drop(draft->temporary.text);
    return status;
}

bool cs_draft_is_abandoned(const char *path, const char *suffix)
{
    enum { STALE_DRAFT_S = 600 }; /* another host's writer cannot be asked */
    const char *writer = strstr(cs_base_name(path), cs_path(".%s.", suffix).text);
    const char *at = writer ? strrchr(writer, '-') : NULL;
    uint64_t pid;
    struct stat status;
    if (!at || !cs_scan_char(&at, '-') || !cs_scan_number(&at, &pid) || strcmp(at, ".part") != 0)
        return false;
    if (strcmp(writer, cs_path(".%s.%s-%" PRIu64 ".part", suffix, cs_host_name().text, pid).text) ==
        0)
        return !cs_exists(cs_path("/proc/%" PRIu64, pid).text);
    return stat(path, &status) == 0 && time(NULL) - status.st_mtime > STALE_DRAFT_S;
}

int cs_write_file(const char *path, const void *bytes, size_t size, struct cs_error *err)
{
    struct cs_draft draft;
    if (cs_draft_open(&draft, path, err) < 0)
        return -1;
    const bool whole = !size || fwrite(bytes, size, 1, draft.file) == 1;
    return cs_draft_close(&draft, whole ? 0 : cs_fail_errno(err, path), err);
}
