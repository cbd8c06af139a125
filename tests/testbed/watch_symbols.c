/* Preloaded into the symbol helper. Prints the seconds of its alarm and, at its end, how many
 * steps it took through the debug information. With RING set, the alarm rings at once. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static unsigned long steps;

int dwarf_siblingof(void *die, void *sibling);

int dwarf_siblingof(void *die, void *sibling)
{
    static __typeof__(dwarf_siblingof) *next;
    next = next ? next : (__typeof__(next))dlsym(RTLD_NEXT, "dwarf_siblingof");
    steps++;
    return next(die, sibling);
}

unsigned alarm(unsigned seconds)
{
    fprintf(stderr, "alarm %u\n", seconds);
    if (getenv("RING"))
        raise(SIGALRM);
    return 0;
}

static __attribute__((destructor)) void report(void)
{
    fprintf(stderr, "steps %lu\n", steps);
}
