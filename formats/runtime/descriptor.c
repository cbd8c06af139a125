#include "formats/runtime/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct cs_descriptor cs_descriptor_of(int fd)
{
    /* fstat() would make NFS write all changed pages back first. */
    struct statx about;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &about) < 0)
        return CS_NO_DESCRIPTOR;
    return (struct cs_descriptor){fd, (uint64_t)about.stx_dev_major << 32 | about.stx_dev_minor,
                                  about.stx_ino};
}

bool cs_descriptor_open(struct cs_descriptor *descriptor, const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd >= 0 && fd <= STDERR_FILENO) {
        const int standard = fd;
        fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(standard);
    }
    *descriptor = cs_descriptor_of(fd);
    if (fd >= 0 && descriptor->fd < 0)
        close(fd);
    return descriptor->fd >= 0;
}

static bool is_same_file(const struct cs_descriptor *a, const struct cs_descriptor *b)
{
    return a->fd >= 0 && b->fd >= 0 && a->device == b->device && a->inode == b->inode;
}

bool cs_descriptor_is_ours(const struct cs_descriptor *descriptor)
{
    const struct cs_descriptor now = cs_descriptor_of(descriptor->fd);
    return is_same_file(descriptor, &now);
}

bool cs_descriptor_restore(struct cs_descriptor *descriptor, const char *path, int flags)
{
    struct cs_descriptor again;
    if (cs_descriptor_is_ours(descriptor))
        return true;
    if (!cs_descriptor_open(&again, path, flags))
        return false;
    if (is_same_file(descriptor, &again)) {
        *descriptor = again;
        return true;
    }
    close(again.fd);
    errno = ESTALE;
    return false;
}

struct cs_path cs_descriptor_path(const struct cs_descriptor *descriptor, const char *known)
{
    struct cs_path now = {""};
    return !cs_exists(known) && cs_descriptor_is_ours(descriptor) &&
                   readlink(cs_path("/proc/self/fd/%d", descriptor->fd).text, now.text, PATH_MAX) >
                       0 &&
                   cs_exists(now.text)
               ? now
               : cs_path("%s", known);
}

void cs_descriptor_close(struct cs_descriptor *descriptor)
{
    if (cs_descriptor_is_ours(descriptor))
        close(descriptor->fd);
    descriptor->fd = -1;
}
