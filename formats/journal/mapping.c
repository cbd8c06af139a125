#include "formats/journal/mapping.h"

#include "formats/journal/events.h"

#include <sys/mman.h>
#include <unistd.h>

/* A signal handler reads these without a lock. `error` claims an entry; `start` publishes it. */
static struct mapping {
    _Atomic(int *) error;
    _Atomic(char *) start;
    size_t size;
} mappings[CS_MAX_THREADS + 8];

static struct mapping *find(const void *address)
{
    for (struct mapping *m = mappings; m < mappings + CS_COUNT(mappings); m++) {
        const char *start = m->start;
        if (start && (uintptr_t)address - (uintptr_t)start < m->size)
            return m;
    }
    return NULL;
}

void *cs_mapping_open(int fd, uint64_t offset, size_t size, int *error)
{
    const size_t skipped = fd < 0 ? 0 : offset % (uint64_t)sysconf(_SC_PAGESIZE);
    for (struct mapping *m = mappings; m < mappings + CS_COUNT(mappings); m++) {
        if (!atomic_compare_exchange_strong(&m->error, &(int *){NULL}, error))
            continue;
        m->size = skipped + size;
        char *start = mmap(NULL, m->size, PROT_READ | PROT_WRITE,
                           fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd,
                           fd < 0 ? 0 : (off_t)(offset - skipped));
        if (start == MAP_FAILED) {
            m->error = NULL;
            return NULL;
        }
        m->start = start;
        return start + skipped;
    }
    errno = ENOMEM;
    return NULL;
}

void cs_mapping_close(void *address)
{
    struct mapping *m = find(address);
    if (m) {
        munmap(atomic_exchange(&m->start, NULL), m->size);
        m->error = NULL;
    }
}

static bool detach(struct mapping *m)
{
    *m->error = *m->error ? *m->error : EFAULT;
    return mmap(m->start, m->size, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

bool cs_mapping_repair(const void *address)
{
    struct mapping *m = find(address);
    return m && detach(m);
}

void cs_mappings_detach(void)
{
    for (struct mapping *m = mappings; m < mappings + CS_COUNT(mappings); m++)
        if (m->start)
            detach(m);
}
