/* Uses MPI only if some library has it. It serves as a program and as a plugin. */
#include <stdio.h>

void plugin_main(void);
int MPI_Init(int *argc, char ***argv) __attribute__((weak));
int MPI_Finalize(void) __attribute__((weak));

static int (*volatile finalize)(void) = MPI_Finalize;

void plugin_main(void)
{
    const int failed = (MPI_Init && MPI_Init(NULL, NULL)) || (finalize && finalize());
    puts(failed ? "failed" : "worked");
}

int main(void)
{
    printf("MPI: %d %d\n", MPI_Init != NULL, finalize != NULL);
    plugin_main();
    return 0;
}
