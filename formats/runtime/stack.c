#include "formats/runtime/stack.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Only the pages that get used cost memory. */
enum { STACK_BYTES = 4 << 20, GUARD_BYTES = 1 << 16 };

/* Stacks that no thread is using. */
static _Atomic(char *) spare[16];

/* Where this thread left the application's stack; NULL while it is there. */
static CS_THREAD_LOCAL const char *left_at;

static char *take_stack(void)
{
    for (size_t i = 0; i < CS_COUNT(spare); i++) {
        char *stack = atomic_exchange(&spare[i], NULL);
        if (stack)
            return stack;
    }
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, GUARD_BYTES, PROT_NONE);
    return stack;
}

static void return_stack(char *stack)
{
    for (size_t i = 0; i < CS_COUNT(spare); i++)
        if (atomic_compare_exchange_strong(&spare[i], &(char *){NULL}, stack))
            return;
    munmap(stack, STACK_BYTES);
}

/* An alloca() of the distance to `top`, modulo 2^64, moves the stack pointer there. Unlike
 * swapcontext(), that makes no system call, keeps the chain of frames whole, and draws no warning
 * from an application's AddressSanitizer. The Makefile turns stack probes off for this file. */
__attribute__((noinline, no_sanitize("address"))) static void
call_at(const char *top, void (*work)(void *), void *data)
{
    enum { FRAME_BYTES = 4096 }; /* more than lies between the frame address and the pointer */
    void *skipped =
        __builtin_alloca((uintptr_t)__builtin_frame_address(0) - (uintptr_t)top + FRAME_BYTES);
    __asm__ volatile("" : : "r"(skipped) : "memory");
    work(data);
    __asm__ volatile("" : : "r"(skipped) : "memory");
}

bool cs_stack_run(void (*work)(void *data), void *data)
{
    const int saved_errno = errno;
    const bool nested = left_at;
    char *stack = nested ? NULL : take_stack();
    if (nested) {
        work(data);
    } else if (stack) {
        left_at = __builtin_frame_address(0);
        call_at(stack + STACK_BYTES, work, data);
        left_at = NULL;
        return_stack(stack);
    }
    errno = saved_errno;
    return nested || stack;
}

void cs_stack_run_outside(void (*work)(void *data), void *data)
{
    if (left_at)
        call_at(left_at, work, data);
    else
        work(data);
}
