#include "formats/runtime/links/sockets.h"

#include "formats/base/text.h"

#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

static int64_t received_by(int fd, struct cs_map *seen)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    /* Other protocols may give the number of TCP_INFO a meaning of their own. */
    if (getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) < 0 || protocol != IPPROTO_TCP)
        return 0;
    struct tcp_info info = {0};
    size = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) < 0)
        return 0;
    if (size <= offsetof(struct tcp_info, tcpi_bytes_received)) /* before Linux 4.1 */
        return -1;
    uint64_t *last = cs_map_at(seen, (uint64_t)fd, 0);
    if (!last)
        return -1;
    const uint64_t now = info.tcpi_bytes_received;
    const uint64_t fresh = now >= *last ? now - *last : now; /* else the descriptor was reused */
    *last = now;
    return (int64_t)fresh;
}

int64_t cs_tcp_received(struct cs_map *seen)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return -1;
    int64_t total = 0;
    for (const struct dirent *entry; total >= 0 && (entry = readdir(folder));) {
        uint64_t fd;
        const int64_t bytes = cs_parse_number(entry->d_name, &fd) ? received_by((int)fd, seen) : 0;
        total = bytes < 0 ? -1 : total + bytes;
    }
    closedir(folder);
    return total;
}
