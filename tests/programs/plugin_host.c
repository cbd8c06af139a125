/* A program without MPI. "PLUGIN" opens a library privately and calls its plugin_main().
 * "LIBRARY direct" takes MPI's own functions from the library's handle, as Julia does. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    if (argc > 2) {
        int (*init)(int *, char ***), (*finalize)(void);
        *(void **)&init = dlsym(library, "MPI_Init");
        *(void **)&finalize = dlsym(library, "MPI_Finalize");
        return init(NULL, NULL) || finalize();
    }
    void (*plugin_main)(void);
    *(void **)&plugin_main = dlsym(library, "plugin_main");
    plugin_main();
    return dlclose(library);
}
