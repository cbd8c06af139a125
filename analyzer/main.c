/* The collscope command: picks a subcommand, joins the launched ranks, and prints one error. */
#include "analyzer/base/interrupt.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/outputs.h"
#include "analyzer/cli/shell.h"
#include "analyzer/commands/list.h"
#include "formats/base/file.h"
#include "formats/base/text.h"
#include "formats/otf2/reader.h"
#include "formats/runtime/launch.h"

#include <signal.h>
#include <time.h>

static void print_version(void)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    PMPI_Get_library_version(mpi, &length);
    printf("collscope %s\narchive format %d\nOTF2 %s\n", CS_VERSION, CS_FORMAT_VERSION,
           cs_otf2_version);
    /* The name and version come first; MPICH pads them with tabs or spaces. */
    mpi[strcspn(mpi, ",\n")] = '\0';
    const char *at = mpi;
    char word[64];
    for (bool first = true; cs_scan_item(&at, word, sizeof word); first = false)
        printf("%s%s", first ? "" : " ", word);
    putchar('\n');
}

static int unknown_command(const char *name, struct cs_error *err)
{
    struct cs_nearest nearest = {.word = name};
    for (const struct cs_command *const *command = cs_commands; *command; command++)
        cs_nearest_offer(&nearest, (*command)->name);
    cs_nearest_offer(&nearest, "--version");
    if (cs_is_misspelt(&nearest))
        return cs_fail_usage(err, "unknown command '%s'; did you mean '%s'?", name, nearest.best);
    return cs_fail_usage(err, "unknown command '%s'; 'collscope --help' lists the commands", name);
}

static int run_job(const struct cs_command *command, const struct cs_args *args,
                   struct cs_team team, struct cs_error *err)
{
    if (command->start != CS_START_NONE &&
        cs_team_agree(&team, team.rank ? 0 : cs_outputs_check(command, args, err), err) < 0)
        return -1;
    const char *table = cs_args_text(args, "table");
    struct cs_out out = {.file = team.rank == 0 ? stdout : NULL,
                         .table = table ? table : command->table};
    if (cs_args_text(args, "json"))
        out.format = CS_JSON;
    else if (table || cs_args_text(args, "csv"))
        out.format = CS_CSV;
    const struct cs_job job = {args, team, &out, command};
    int status = command->run(&job, err);
    struct cs_error late;
    if (cs_out_finish(&out, &late) < 0 && status == 0) {
        *err = late;
        status = -1;
    }
    cs_buf_free(&out.buf);
    return cs_team_agree(&team, status, err);
}

/* MPI_Init is slow and often forbidden on login nodes, so it runs only where it joins something. */
static int run_launched(const struct cs_command *command, const struct cs_args *args,
                        struct cs_error *err)
{
    if (command->start == CS_START_NONE)
        return run_job(command, args, CS_TEAM_ALONE, err);
    signal(SIGXFSZ, SIG_IGN);
    const struct cs_launch launch = cs_launch();
    const bool mpi = command->start == CS_START_MPI || (launch.wired && launch.size != 1);
    if (mpi)
        PMPI_Init(NULL, NULL);
    const struct cs_team team = mpi ? cs_team_of(MPI_COMM_WORLD) : CS_TEAM_ALONE;
    cs_interrupt_catch(team.rank == 0);
    cs_draft_check_links(cs_output_check);
    if (command->start == CS_START_TEAM)
        cs_team_watch(&team);
    /* Tasks that MPI did not join would all write the same files: the first works alone. */
    const bool apart = team.size == 1 && (launch.size > 1 || launch.rank > 0);
    if (apart && launch.rank == 0)
        cs_note("the %u tasks are not one MPI job, so the first works alone; "
                "srun probably needs --mpi=pmix (Open MPI) or --mpi=pmi2 (MPICH)",
                launch.size);
    const int status = apart && launch.rank > 0 ? 0 : run_job(command, args, team, err);
    cs_interrupt_silence();
    if (status < 0 && team.rank == 0)
        cs_note("%s", err->text);
    err->text[0] = '\0';
    if (mpi)
        PMPI_Finalize();
    return status;
}

static int dispatch(int argc, char **argv, struct cs_error *err)
{
    const struct cs_command *command = cs_command_find(cs_commands, argv[0]);
    if (!command || command->start != CS_START_NONE) /* an application keeps its variables */
        cs_shell_leave_launch();
    const bool prints = cs_launch().rank == 0;
    if (strcmp(argv[0], "--version") == 0) {
        if (prints)
            print_version();
        return 0;
    }
    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
        const struct cs_command *topic = argc > 1 ? cs_command_find(cs_commands, argv[1]) : NULL;
        if (argc > 1 && !topic)
            return unknown_command(argv[1], err);
        if (prints && topic)
            cs_command_help(topic, stdout);
        else if (prints)
            cs_command_overview(cs_commands, stdout);
        return 0;
    }
    if (!command)
        return unknown_command(argv[0], err);
    struct cs_args args = {0};
    int status = cs_command_parse(command, argc, argv, &args, err);
    if (status == 0 && cs_args_text(&args, "help")) {
        if (prints)
            cs_command_help(command, stdout);
    } else if (status == 0 && (!command->prepare || (status = command->prepare(&args, err)) == 0)) {
        status = run_launched(command, &args, err);
    }
    cs_args_free(&args);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        cs_command_overview(cs_commands, stderr);
        return 2;
    }
    struct cs_error err = {0};
    if (dispatch(argc - 1, argv + 1, &err) == 0) {
        if (fflush(stdout) == 0)
            return 0;
        cs_error_errno(&err, "standard output");
    }
    if (err.text[0] && cs_launch().rank == 0)
        cs_note("%s", err.text);
    else if (err.text[0]) /* a launcher ends all tasks when one fails: give the first time to print
                           */
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    return err.usage ? 2 : 1;
}
