/* Linked into a program, it stands for a library of the application's whose functions are named
 * like those of zlib, OTF2 and hwloc. It ends the process with status 9 if collscope calls one. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void called(const char *name)
{
    dprintf(STDERR_FILENO, "harmed: the application's %s was called\n", name);
    _exit(9);
}

#define OWN(name)                                                                                  \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        called(#name);                                                                             \
    }

/* MPI itself uses hwloc, so its calls are passed on. */
#define OWN_BUT_FOR_MPI(name)                                                                      \
    int name(void *a, void *b, void *c);                                                           \
    int name(void *a, void *b, void *c)                                                            \
    {                                                                                              \
        Dl_info caller;                                                                            \
        if (dladdr(__builtin_return_address(0), &caller) &&                                        \
            (strstr(caller.dli_fname, "lib/collscope/") ||                                         \
             strstr(caller.dli_fname, "libcollscope")))                                            \
            called(#name);                                                                         \
        return ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))(a, b, c);                            \
    }

#if defined(ZLIB)
OWN(compress2)
OWN(compressBound)
OWN(uncompress)
#elif defined(INSIDE_ZLIB)
OWN(deflate)
OWN(deflateEnd)
OWN(adler32)
#elif defined(OTF2)
OWN(OTF2_Archive_Open)
OWN(OTF2_EvtWriter_Enter)
OWN(OTF2_Error_RegisterCallback)
OWN(OTF2_Buffer_New)
#elif defined(LIBC)
/* Plain words that ISO C leaves to the application. */
void own_link(void) __asm__("link");
void own_link(void)
{
    called("link");
}
#else
OWN_BUT_FOR_MPI(hwloc_get_api_version)
OWN_BUT_FOR_MPI(hwloc_topology_init)
OWN_BUT_FOR_MPI(hwloc_topology_load)
OWN_BUT_FOR_MPI(hwloc_get_cpubind)
#endif
