#include "analyzer/cli/shell.h"

#include "formats/base/file.h"
#include "formats/runtime/launch.h"
#include "formats/runtime/proc_status.h"

#include <fnmatch.h>
#include <unistd.h>

static bool started_with(pid_t pid, const char *variable)
{
    const struct cs_path wanted = cs_path("%s=%s", variable, getenv(variable));
    struct cs_buf words = cs_process_words(pid, "environ");
    const char *word = NULL;
    while ((word = cs_next_word(&words, word)) && strcmp(word, wanted.text) != 0)
        continue;
    const bool found = word;
    cs_buf_free(&words);
    return found;
}

/* A shell or interpreter that reads a terminal, and was given no script or command. */
static bool is_interactive(pid_t pid)
{
    char input[32] = "";
    if (readlink(cs_path("/proc/%ld/fd/0", (long)pid).text, input, sizeof input - 1) < 0 ||
        (fnmatch("/dev/pts/*", input, 0) != 0 && fnmatch("/dev/tty*", input, 0) != 0))
        return false;
    struct cs_buf words = cs_process_words(pid, "cmdline");
    bool only_options = true;
    for (const char *word = cs_next_word(&words, NULL), *next;
         word && (next = cs_next_word(&words, word)); word = next)
        if (next[0] != '-' && strcmp(word, "--rcfile") != 0 && strcmp(word, "--init-file") != 0)
            only_options = false;
    cs_buf_free(&words);
    return only_options;
}

/* A launcher that was typed into the shell may have the shell's rank too, but starts new tasks. */
static bool is_launcher(const struct cs_proc_status *process)
{
    return strstr(process->name, "pmi_proxy") || strcmp(process->name, "flux-shell") == 0 ||
           strcmp(process->name, "slurmstepd") == 0;
}

static bool is_inherited(const struct cs_launch *launch)
{
    for (pid_t pid = getppid(); started_with(pid, launch->rank_variable);) {
        const struct cs_proc_status process = cs_process_of(pid);
        if (is_launcher(&process))
            return false;
        if (is_interactive(pid))
            return true;
        pid = process.parent;
    }
    return false;
}

static bool is_task_variable(const char *entry)
{
    static const char pattern[] =
        "@(PMI_|PMIX_|OMPI_COMM_WORLD_|OMPI_MCA_ess|OMPI_MCA_orte_|OMPI_MCA_pmix|MPI_LOCAL|"
        "SLURM_STEP|SLURM_PROCID|FLUX_TASK_|FLUX_JOB_|PALS_|ALPS_APP_)*=*";
    return fnmatch(pattern, entry, FNM_EXTMATCH) == 0 && fnmatch("PMIX_MCA_*", entry, 0) != 0;
}

void cs_shell_leave_launch(void)
{
    const struct cs_launch launch = cs_launch();
    if (!launch.rank_variable || !is_inherited(&launch))
        return;
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!is_task_variable(*entry))
            *kept++ = *entry;
    *kept = NULL;
}
