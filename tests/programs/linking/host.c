/* Calls one barrier, and then the plugin_main() of a library.
 * Usage: host LIBRARY WORD..., where each word is one of
 *   deep    open it with RTLD_DEEPBIND
 *   lazy    bind its functions at their first call
 *   early   open it before MPI_Init
 *   close   close it before MPI_Finalize
 *   unused  call nothing in it
 *   handle  call the MPI_Barrier that dlsym() finds through its handle, twice */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static void *open_plugin(char **words)
{
    void *plugin = dlopen(words[1], (has(words, "deep") ? RTLD_DEEPBIND : 0) |
                                        (has(words, "lazy") ? RTLD_LAZY : RTLD_NOW));
    if (!plugin) {
        puts(dlerror());
        exit(1);
    }
    return plugin;
}

int main(int argc, char **argv)
{
    void *plugin = has(argv, "early") ? open_plugin(argv) : NULL;
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    plugin = plugin ? plugin : open_plugin(argv);
    if (has(argv, "handle")) {
        int (*barrier)(MPI_Comm) = (int (*)(MPI_Comm))dlsym(plugin, "MPI_Barrier");
        barrier(MPI_COMM_WORLD);
        barrier(MPI_COMM_WORLD);
    } else if (!has(argv, "unused")) {
        ((void (*)(void))dlsym(plugin, "plugin_main"))();
    }
    if (has(argv, "close"))
        dlclose(plugin);
    return MPI_Finalize();
}
