/* caching_fs MOUNT FUSE-OPTIONS...: shows the working folder at MOUNT as an NFS client would.
 * Names, missing names and attributes are cached for a minute, while opening a file, changing a
 * folder and locking go to the server. Each mount has its own caches, and so stands for a host. */
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): libfuse sets the signatures. */

enum { CACHE_SECONDS = 60 };

static int server;

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static int result(long value)
{
    return value < 0 ? -errno : (int)value;
}

static void *fs_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->entry_timeout = config->negative_timeout = config->attr_timeout = CACHE_SECONDS;
    config->use_ino = config->hard_remove = 1;
    return NULL;
}

static int fs_getattr(const char *path, struct stat *about, struct fuse_file_info *file)
{
    return result(file ? fstat((int)file->fh, about)
                       : fstatat(server, relative(path), about, AT_SYMLINK_NOFOLLOW));
}

static int fs_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t offset,
                      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    const int fd = openat(server, relative(path), O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const struct stat about = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
        add(list, entry->d_name, &about, 0, 0);
    }
    return result(closedir(folder));
}

static int fs_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
    /* The client picks the offset of an append, from the size that it has cached. */
    const int fd = openat(server, relative(path), file->flags & ~O_APPEND, mode);
    file->fh = (uint64_t)fd;
    return fd < 0 ? -errno : 0;
}

static int fs_open(const char *path, struct fuse_file_info *file)
{
    const int status = fs_create(path, 0, file);
    if (status == 0 && !(file->flags & O_TRUNC)) /* close-to-open consistency */
        fuse_invalidate_path(fuse_get_context()->fuse, path);
    return status == -ENOENT ? -ESTALE : status; /* the kernel then looks the name up again */
}

static int fs_release(const char *path, struct fuse_file_info *file)
{
    return result(close((int)file->fh));
}

static int fs_read(const char *path, char *data, size_t size, off_t at, struct fuse_file_info *file)
{
    return result(pread((int)file->fh, data, size, at));
}

static int fs_write(const char *path, const char *data, size_t size, off_t at,
                    struct fuse_file_info *file)
{
    return result(pwrite((int)file->fh, data, size, at));
}

static int fs_truncate(const char *path, off_t size, struct fuse_file_info *file)
{
    const int fd = file ? dup((int)file->fh) : openat(server, relative(path), O_WRONLY);
    if (fd < 0)
        return -errno;
    const int status = result(ftruncate(fd, size));
    close(fd);
    return status;
}

static int fs_fallocate(const char *path, int mode, off_t at, off_t size,
                        struct fuse_file_info *file)
{
    return result(fallocate((int)file->fh, mode, at, size));
}

/* One process serves all of a host's, so a lock belongs to the open file. */
static int fs_lock(const char *path, struct fuse_file_info *file, int command, struct flock *lock)
{
    const int on_server = command == F_GETLK   ? F_OFD_GETLK
                          : command == F_SETLK ? F_OFD_SETLK
                                               : F_OFD_SETLKW;
    lock->l_pid = 0;
    const int status = result(fcntl((int)file->fh, on_server, lock));
    lock->l_pid = 0;
    return status;
}

static int fs_mkdir(const char *path, mode_t mode)
{
    return result(mkdirat(server, relative(path), mode));
}

static int fs_rmdir(const char *path)
{
    return result(unlinkat(server, relative(path), AT_REMOVEDIR));
}

static int fs_unlink(const char *path)
{
    return result(unlinkat(server, relative(path), 0));
}

static int fs_link(const char *from, const char *to)
{
    return result(linkat(server, relative(from), server, relative(to), 0));
}

/* NFS has no RENAME_NOREPLACE or RENAME_EXCHANGE. */
static int fs_rename(const char *from, const char *to, unsigned flags)
{
    return flags ? -EINVAL : result(renameat(server, relative(from), server, relative(to)));
}

static int fs_chmod(const char *path, mode_t mode, struct fuse_file_info *file)
{
    return result(file ? fchmod((int)file->fh, mode) : fchmodat(server, relative(path), mode, 0));
}

static int fs_utimens(const char *path, const struct timespec times[2], struct fuse_file_info *file)
{
    return result(file ? futimens((int)file->fh, times)
                       : utimensat(server, relative(path), times, 0));
}

static int fs_statfs(const char *path, struct statvfs *about)
{
    return result(fstatvfs(server, about));
}

/* NOLINTEND(misc-unused-parameters) */

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .init = fs_init,
        .getattr = fs_getattr,
        .readdir = fs_readdir,
        .create = fs_create,
        .open = fs_open,
        .release = fs_release,
        .read = fs_read,
        .write = fs_write,
        .truncate = fs_truncate,
        .fallocate = fs_fallocate,
        .lock = fs_lock,
        .mkdir = fs_mkdir,
        .rmdir = fs_rmdir,
        .unlink = fs_unlink,
        .link = fs_link,
        .rename = fs_rename,
        .chmod = fs_chmod,
        .utimens = fs_utimens,
        .statfs = fs_statfs,
    };
    server = open(".", O_RDONLY | O_DIRECTORY);
    return fuse_main(argc, argv, &operations, NULL);
}
