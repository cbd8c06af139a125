/* Preloaded, it refuses the program's own requests for memory, from the $MEMORY_FAULT-th on.
 * Libraries get all they ask for. */
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uintptr_t program_start, program_end;
static long left;

static int find_program(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size, (void)data;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            program_start = info->dlpi_addr + part->p_vaddr;
            program_end = program_start + part->p_memsz;
        }
    return 1; /* the program comes first */
}

__attribute__((constructor)) static void start(void)
{
    const char *moment = getenv("MEMORY_FAULT");
    if (moment && (left = strtol(moment, NULL, 10)))
        dl_iterate_phdr(find_program, NULL);
}

static bool refuses(const void *caller)
{
    if ((uintptr_t)caller < program_start || (uintptr_t)caller >= program_end || --left > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return refuses(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    size_t bytes;
    return refuses(__builtin_return_address(0)) || __builtin_mul_overflow(nmemb, size, &bytes)
               ? NULL
               : realloc(ptr, bytes);
}
