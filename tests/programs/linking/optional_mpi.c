/* Uses MPI only if some library has it. It serves as a program and as a plugin. */
#include <dlfcn.h>
#include <stdio.h>

void plugin_main(void);
int MPI_Init(int *argc, char ***argv) __attribute__((weak));
int MPI_Finalize(void) __attribute__((weak));

static int (*volatile finalize)(void) = MPI_Finalize;

void plugin_main(void)
{
    printf("MPI: %d %d %d\n", MPI_Init != NULL, finalize != NULL,
           dlsym(RTLD_DEFAULT, "MPI_Barrier") != NULL);
    const int failed = (MPI_Init && MPI_Init(NULL, NULL)) || (finalize && finalize());
    puts(failed ? "failed" : "worked");
}

#ifdef EARLY /* a library's constructor runs before that of a preloaded one */
__attribute__((constructor)) static void start(void)
{
    if (MPI_Init && MPI_Init(NULL, NULL))
        puts("failed");
}
#endif

int main(void)
{
    plugin_main();
    return 0;
}
