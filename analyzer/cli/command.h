/* What a subcommand is. Each is defined as cs_command_NAME and listed in commands/list.def. */
#ifndef CS_COMMAND_H
#define CS_COMMAND_H

#include "analyzer/cli/args.h"
#include "analyzer/report/out.h"
#include "formats/runtime/team.h"

#define CS_PURPOSE                                                                                 \
    "collscope profiles MPI collectives: who sends how much to whom, and who is late."

enum { CS_MOST_GROUPS = 6 };

struct cs_request;

/* What a command works with. */
struct cs_job {
    const struct cs_args *args;
    struct cs_team team; /* all ranks that were launched, or this process alone */
    struct cs_out *out;  /* printed on rank 0, dropped elsewhere */
    const struct cs_command *command;
};

enum cs_start {
    CS_START_TEAM, /* starts MPI only under a launcher with several tasks */
    CS_START_MPI,  /* always starts MPI */
    CS_START_NONE, /* never starts MPI; options end at the first other word */
};

struct cs_command {
    const char *name;
    const char *usage;   /* what follows the name, such as "TRACE CALL" */
    const char *summary; /* one line */
    const char *details; /* further help, or NULL; lines indented by two spaces are examples */
    size_t least_words, most_words;
    const struct cs_option *options[CS_MOST_GROUPS]; /* groups; unused ones are NULL */
    const char *table; /* the table that --csv prints unless told; NULL: the first */
    enum cs_start start;
    bool dash_is_stdout; /* its output is one file, which -o - sends to standard output */

    /* Optional. Runs before MPI starts, to set its environment. Fails on all ranks alike. */
    int (*prepare)(const struct cs_args *args, struct cs_error *err);

    /* Runs on every rank. A failure on any rank becomes the command's, with one message. */
    int (*run)(const struct cs_job *job, struct cs_error *err);

    /* Set by commands that answer from the index; the web server calls it too. Runs on one rank. */
    int (*report)(const struct cs_request *request, struct cs_error *err);
};

/* Option groups for commands that report: --json, and --csv with --table. */
extern const struct cs_option cs_json_options[], cs_csv_options[];

/* Returns the command of that name, or NULL. `commands` ends with NULL. */
const struct cs_command *cs_command_find(const struct cs_command *const *commands,
                                         const char *name);

/* The command's option groups and the one with --help, ending with NULL. */
struct cs_groups {
    const struct cs_option *at[CS_MOST_GROUPS + 2];
};
struct cs_groups cs_command_groups(const struct cs_command *command);

/* Parses and checks the command's arguments, as cs_args_parse() does. argv[0] is its name. */
int cs_command_parse(const struct cs_command *command, int argc, char **argv, struct cs_args *args,
                     struct cs_error *err);

/* Prints one line for each of `commands`, which ends with NULL. */
void cs_command_overview(const struct cs_command *const *commands, FILE *file);

/* Prints the command's usage and options. */
void cs_command_help(const struct cs_command *command, FILE *file);

#endif
