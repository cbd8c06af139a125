/* caching_fs MOUNT: shows the working folder at MOUNT as an NFS client would, until SIGTERM. Names,
 * missing names and attributes are cached for a minute, and a cached name goes on leading to the
 * file that it led to, wherever that is now. Opening, changing a folder and locking go to the
 * server. Each mount has its own caches, and so stands for a host. */
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse_lowlevel.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-unused-parameters): libfuse sets the signatures. */

enum { CACHE_SECONDS = 60, MOST_NODES = 512 };

/* The files that the kernel has been told of, by FUSE's number. None is ever forgotten. */
static struct {
    int fd;
    ino_t inode;
    char path[32]; /* opens it anew */
} nodes[MOST_NODES];

static struct fuse_session *session;

/* Takes over the descriptor. Returns 0 if the table is full. */
static fuse_ino_t node_of(int fd, ino_t inode)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    fuse_ino_t node = FUSE_ROOT_ID;
    while (node < MOST_NODES && nodes[node].inode && nodes[node].inode != inode)
        node++;
    if (node < MOST_NODES && !nodes[node].inode) {
        nodes[node].fd = fd;
        nodes[node].inode = inode;
        snprintf(nodes[node].path, sizeof nodes[node].path, "/proc/self/fd/%d", fd);
    } else {
        close(fd);
    }
    pthread_mutex_unlock(&lock);
    return node % MOST_NODES;
}

/* Refuses a file that has been removed, so that the kernel looks its name up again. */
static bool refused_as_stale(fuse_req_t request, fuse_ino_t node)
{
    struct stat about;
    if (fstat(nodes[node].fd, &about) == 0 && about.st_nlink)
        return false;
    fuse_reply_err(request, ESTALE);
    return true;
}

static void reply_status(fuse_req_t request, long status)
{
    fuse_reply_err(request, status < 0 ? errno : 0);
}

/* The entry of a missing name has the number 0. */
static struct fuse_entry_param entry_of(fuse_ino_t folder, const char *name)
{
    struct fuse_entry_param entry = {.attr_timeout = CACHE_SECONDS, .entry_timeout = CACHE_SECONDS};
    const int fd = openat(nodes[folder].fd, name, O_PATH | O_NOFOLLOW);
    if (fd >= 0 && fstat(fd, &entry.attr) == 0)
        entry.ino = node_of(fd, entry.attr.st_ino);
    return entry;
}

static void fs_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
    if (refused_as_stale(request, folder))
        return;
    const struct fuse_entry_param entry = entry_of(folder, name);
    fuse_reply_entry(request, &entry);
}

static void reply_made(fuse_req_t request, int status, fuse_ino_t folder, const char *name)
{
    if (status < 0)
        reply_status(request, status);
    else
        fs_lookup(request, folder, name);
}

static void fs_mkdir(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode)
{
    if (!refused_as_stale(request, folder))
        reply_made(request, mkdirat(nodes[folder].fd, name, mode), folder, name);
}

static void fs_link(fuse_req_t request, fuse_ino_t node, fuse_ino_t folder, const char *name)
{
    if (!refused_as_stale(request, folder))
        reply_made(request,
                   linkat(AT_FDCWD, nodes[node].path, nodes[folder].fd, name, AT_SYMLINK_FOLLOW),
                   folder, name);
}

static void fs_unlink(fuse_req_t request, fuse_ino_t folder, const char *name)
{
    reply_status(request, unlinkat(nodes[folder].fd, name, 0));
}

static void fs_rmdir(fuse_req_t request, fuse_ino_t folder, const char *name)
{
    reply_status(request, unlinkat(nodes[folder].fd, name, AT_REMOVEDIR));
}

static void fs_rename(fuse_req_t request, fuse_ino_t folder, const char *name,
                      fuse_ino_t new_folder, const char *new_name, unsigned flags)
{
    if (flags) /* NFS has no RENAME_NOREPLACE or RENAME_EXCHANGE */
        fuse_reply_err(request, EINVAL);
    else
        reply_status(request, renameat(nodes[folder].fd, name, nodes[new_folder].fd, new_name));
}

static void fs_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    struct stat about;
    fstat(nodes[node].fd, &about);
    fuse_reply_attr(request, &about, CACHE_SECONDS);
}

/* It leaves times and owners as they are. */
static void fs_setattr(fuse_req_t request, fuse_ino_t node, struct stat *to, int which,
                       struct fuse_file_info *file)
{
    if (((which & FUSE_SET_ATTR_MODE) && chmod(nodes[node].path, to->st_mode) < 0) ||
        ((which & FUSE_SET_ATTR_SIZE) && truncate(nodes[node].path, to->st_size) < 0))
        reply_status(request, -1);
    else
        fs_getattr(request, node, file);
}

static void fs_statfs(fuse_req_t request, fuse_ino_t node)
{
    struct statvfs about;
    fstatvfs(nodes[node].fd, &about);
    fuse_reply_statfs(request, &about);
}

/* The client picks the offset of an append, from the size that it has cached. */
static bool open_on_server(fuse_req_t request, int folder, const char *name, mode_t mode,
                           struct fuse_file_info *file)
{
    const int fd = openat(folder, name, file->flags & ~(O_APPEND | O_NOFOLLOW), mode);
    if (fd < 0)
        reply_status(request, fd);
    file->fh = (uint64_t)fd;
    return fd >= 0;
}

static void fs_create(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    if (refused_as_stale(request, folder) ||
        !open_on_server(request, nodes[folder].fd, name, mode, file))
        return;
    const struct fuse_entry_param entry = entry_of(folder, name);
    fuse_reply_create(request, &entry, file);
}

static void fs_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    if (refused_as_stale(request, node) ||
        !open_on_server(request, AT_FDCWD, nodes[node].path, 0, file))
        return;
    fuse_lowlevel_notify_inval_inode(session, node, -1, 0); /* close-to-open consistency */
    fuse_reply_open(request, file);
}

static void fs_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    reply_status(request, close((int)file->fh));
}

static void fs_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t at,
                    struct fuse_file_info *file)
{
    struct fuse_bufvec data = FUSE_BUFVEC_INIT(size);
    data.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
    data.buf[0].fd = (int)file->fh;
    data.buf[0].pos = at;
    fuse_reply_data(request, &data, FUSE_BUF_NO_SPLICE);
}

static void fs_write(fuse_req_t request, fuse_ino_t node, const char *data, size_t size, off_t at,
                     struct fuse_file_info *file)
{
    const ssize_t written = pwrite((int)file->fh, data, size, at);
    if (written < 0)
        reply_status(request, written);
    else
        fuse_reply_write(request, (size_t)written);
}

static void fs_fallocate(fuse_req_t request, fuse_ino_t node, int mode, off_t at, off_t size,
                         struct fuse_file_info *file)
{
    reply_status(request, fallocate((int)file->fh, mode, at, size));
}

/* One entry a request. */
static void fs_readdir(fuse_req_t request, fuse_ino_t node, size_t size, off_t at,
                       struct fuse_file_info *file)
{
    char reply[512];
    size_t length = 0;
    DIR *folder = opendir(nodes[node].path);
    if (!folder) {
        reply_status(request, -1);
        return;
    }
    seekdir(folder, at);
    const struct dirent *entry = readdir(folder);
    if (entry) {
        const struct stat about = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
        length =
            fuse_add_direntry(request, reply, sizeof reply, entry->d_name, &about, entry->d_off);
    }
    closedir(folder);
    fuse_reply_buf(request, reply, length);
}

/* One process serves all of a host's, so a lock belongs to the open file, and goes with it. */
static void fs_setlk(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file,
                     struct flock *lock, int wait)
{
    lock->l_pid = 0;
    reply_status(request, fcntl((int)file->fh, wait ? F_OFD_SETLKW : F_OFD_SETLK, lock));
}

static void fs_getlk(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file,
                     struct flock *lock)
{
    lock->l_pid = 0;
    fcntl((int)file->fh, F_OFD_GETLK, lock);
    lock->l_pid = 0;
    fuse_reply_lock(request, lock);
}

/* NOLINTEND(misc-unused-parameters) */

int main(int argc, char **argv)
{
    static const struct fuse_lowlevel_ops operations = {
        .lookup = fs_lookup,
        .mkdir = fs_mkdir,
        .link = fs_link,
        .unlink = fs_unlink,
        .rmdir = fs_rmdir,
        .rename = fs_rename,
        .getattr = fs_getattr,
        .setattr = fs_setattr,
        .statfs = fs_statfs,
        .create = fs_create,
        .open = fs_open,
        .release = fs_release,
        .read = fs_read,
        .write = fs_write,
        .fallocate = fs_fallocate,
        .readdir = fs_readdir,
        .setlk = fs_setlk,
        .getlk = fs_getlk,
    };
    struct fuse_args options = FUSE_ARGS_INIT(1, argv);
    struct stat root;
    if (argc != 2 || stat(".", &root) < 0)
        return 2;
    node_of(open(".", O_PATH), root.st_ino);
    session = fuse_session_new(&options, &operations, sizeof operations, NULL);
    if (!session || fuse_set_signal_handlers(session) < 0 || fuse_session_mount(session, argv[1]))
        return 1;
    fuse_session_loop_mt(session, 0);
    fuse_session_unmount(session);
    return 0;
}
