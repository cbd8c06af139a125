#include "analyzer/cli/command.h"

const struct cs_option cs_json_options[] = {{"json", 0, NULL, "print JSON"}, {0}};

const struct cs_option cs_csv_options[] = {
    {"csv", 0, NULL, "print the main table as CSV"},
    {"table", 0, "NAME", "print this table as CSV; NAME is its key in the JSON"},
    {0},
};

static const struct cs_option help_options[] = {{"help", 'h', NULL, "print this help"}, {0}};

struct cs_groups cs_command_groups(const struct cs_command *command)
{
    struct cs_groups groups = {0};
    size_t count = 0;
    for (; count < CS_COUNT(command->options) && command->options[count]; count++)
        groups.at[count] = command->options[count];
    groups.at[count] = help_options;
    return groups;
}

const struct cs_command *cs_command_find(const struct cs_command *const *commands, const char *name)
{
    const struct cs_command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

int cs_command_parse(const struct cs_command *command, int argc, char **argv, struct cs_args *args,
                     struct cs_error *err)
{
    const struct cs_groups groups = cs_command_groups(command);
    if (cs_args_parse(args, groups.at, command->start == CS_START_NONE, argc, argv, err) < 0)
        return -1;
    if (cs_args_text(args, "help"))
        return 0;
    if (args->words.count < command->least_words || args->words.count > command->most_words)
        return cs_fail_usage(err, "usage: collscope %s %s", command->name, command->usage);
    if (cs_args_text(args, "json") && (cs_args_text(args, "csv") || cs_args_text(args, "table")))
        return cs_fail_usage(err, "choose either JSON or CSV");
    return 0;
}

void cs_command_overview(const struct cs_command *const *commands, FILE *file)
{
    fputs(CS_PURPOSE "\n\nusage: collscope COMMAND [OPTIONS] ...\n\n", file);
    for (const struct cs_command *const *command = commands; *command; command++)
        fprintf(file, "  %-13s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'collscope COMMAND --help' lists the options; 'collscope --version' the versions.\n",
          file);
}

static void print_option(const struct cs_option *option, FILE *file)
{
    enum { WIDTH = 26 };
    const int width =
        fprintf(file, "  %s%s", option->letter ? "" : "    ", cs_option_form(option).text) - 2;
    if (width > WIDTH)
        fputs("\n  ", file);
    fprintf(file, "%*s %s\n", width > WIDTH ? WIDTH : WIDTH - width, "", option->help);
}

void cs_command_help(const struct cs_command *command, FILE *file)
{
    fprintf(file, "usage: collscope %s [OPTIONS]%s%s\n\n%s\n\n", command->name,
            *command->usage ? " " : "", command->usage, command->summary);
    if (command->details)
        fprintf(file, "%s\n\n", command->details);
    const struct cs_groups groups = cs_command_groups(command);
    for (size_t i = 0; groups.at[i]; i++)
        for (const struct cs_option *option = groups.at[i]; option->name; option++)
            print_option(option, file);
}
