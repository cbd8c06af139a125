/* Runs at build time: prints the references, the man page and the completion's table, from the
 * tables behind --help. */
#include "analyzer/cli/command.h"
#include "analyzer/commands/list.h"
#include "analyzer/manual/markup.h"
#include "formats/runtime/settings.h"

#include <ctype.h>

#define GENERATED "<!-- `make references` writes this page from the tables behind --help. -->\n"

/* Prints the buffer as prose, and frees it. */
static void put_text(const struct cs_markup *m, struct cs_buf *text)
{
    m->text(cs_buf_text(text));
    cs_buf_free(text);
}

/* Counts the commands before `end` that take the group, or all that do if `end` is NULL. */
static size_t count_users(const struct cs_option *group, const struct cs_command *end)
{
    size_t count = 0;
    for (const struct cs_command *const *command = cs_commands; *command != end; command++) {
        const struct cs_groups groups = cs_command_groups(*command);
        for (size_t i = 0; groups.at[i]; i++)
            count += groups.at[i] == group;
    }
    return count;
}

static bool is_shared(const struct cs_option *group)
{
    return count_users(group, NULL) > 2;
}

static void put_options(const struct cs_markup *m, const struct cs_option *group, bool *listing)
{
    if (!*listing)
        m->list("Option", "Meaning");
    *listing = true;
    for (const struct cs_option *option = group; option->name; option++)
        m->item(cs_option_form(option).text, option->help);
}

static void put_command(const struct cs_markup *m, const struct cs_command *command)
{
    struct cs_buf text = {0};
    m->subsection(command->name);
    cs_buf_printf(&text, "  collscope %s [OPTIONS]%s%s\n%c%s.", command->name,
                  *command->usage ? " " : "", command->usage,
                  toupper((unsigned char)command->summary[0]), command->summary + 1);
    put_text(m, &text);
    if (command->details)
        m->text(command->details);
    const struct cs_groups groups = cs_command_groups(command);
    bool listing = false;
    for (size_t i = 0; groups.at[i]; i++) {
        if (!is_shared(groups.at[i]))
            put_options(m, groups.at[i], &listing);
        else
            for (const struct cs_option *option = groups.at[i]; option->name; option++)
                cs_buf_printf(&text, "%s--%s",
                              text.count ? ", " : "Shared options: ", option->name);
    }
    put_text(m, &text);
}

static void put_commands(const struct cs_markup *m)
{
    m->section("Commands");
    m->list("Command", "Use it to");
    for (const struct cs_command *const *command = cs_commands; *command; command++)
        m->item((*command)->name, (*command)->summary);
    m->text("TRACE is a trace's folder, or the traces.otf2 in it. CALL is an id, COMM:OP:N, such\n"
            "as world:alltoallv:7. RANGES is a list of numbers and ranges, such as 0-99,500.");
    for (const struct cs_command *const *command = cs_commands; *command; command++)
        put_command(m, *command);

    m->section("Shared options");
    bool listing = false;
    for (const struct cs_command *const *command = cs_commands; *command; command++) {
        const struct cs_groups groups = cs_command_groups(*command);
        for (size_t i = 0; groups.at[i]; i++)
            if (is_shared(groups.at[i]) && count_users(groups.at[i], *command) == 0)
                put_options(m, groups.at[i], &listing);
    }

    m->section("Exit status");
    m->list("Status", "Meaning");
    m->item("0", "done");
    m->item("1", "a failure, or check found a fault");
    m->item("2", "wrong usage");
    m->text("Once run has started the program, the status is the program's.");
}

static void put_settings(const struct cs_markup *m)
{
    m->section("Capture settings");
    m->text("Each option of run has a variable. The option wins, and an empty variable counts as\n"
            "not set. The variables also work without run:\n"
            "  mpirun -n 64 env LD_PRELOAD=PREFIX/lib/libcollscope.so COLLSCOPE_OUTPUT=T ./app");
    m->list("Variable", "Option and meaning");
    for (const struct cs_setting *s = cs_setting_table; s < cs_setting_table + CS_SETTING_COUNT;
         s++) {
        struct cs_buf term = {0}, meaning = {0};
        cs_buf_printf(&term, "%s=%s", s->variable, s->argument ?: cs_setting_switched(s));
        cs_buf_printf(&meaning, "--%s: %s. %s", s->option, s->help, s->details);
        m->item(cs_buf_text(&term), cs_buf_text(&meaning));
        cs_buf_free(&term);
        cs_buf_free(&meaning);
    }
    m->text(
        "A switch takes 1, yes, on or true, or their opposites. run refuses a bad value before\n"
        "the program starts. Without run, the library says so and captures nothing. A misspelt\n"
        "variable gets a warning with the nearest name.");

    m->section("Other variables");
    m->list("Variable", "Meaning");
    m->item("LD_PRELOAD", "run keeps these libraries, and puts its own before them.");
    m->item(
        "XDG_CACHE_HOME",
        "The index of a read-only trace goes to collscope/ in this folder (default: ~/.cache).");
    m->item("TMPDIR", "Scratch files of timeline, export and tune go here (default: /tmp).");
}

static void print_commands(void)
{
    fputs(GENERATED "# Command reference\n", stdout);
    put_commands(&cs_markdown);
}

static void print_settings(void)
{
    fputs(GENERATED "# Settings reference\n", stdout);
    put_settings(&cs_markdown);
    puts(
        "\ncollective_profiler's variables for the output folder and the calls are\n"
        "[read too](collective-profiler.md). [Installing](install.md) has the settings of `make`.");
}

static void print_man_page(void)
{
    const struct cs_markup *m = &cs_roff;
    puts(".nr HY 0\n.TH COLLSCOPE 1 \"\" \"collscope " CS_VERSION "\" \"User Commands\"\n.ad l\n"
         ".SH NAME\ncollscope \\- profile MPI collectives");
    m->section("Synopsis");
    m->text("  collscope COMMAND [OPTIONS] ...\n  collscope --help | --version");
    m->section("Description");
    m->text(CS_PURPOSE "\nRecord one run of an unmodified program, then ask about its trace:\n"
                       "  mpirun -n 64 collscope run -o T ./app\n"
                       "  collscope analyze T\n"
                       "  collscope show T world:alltoallv:7");
    put_commands(m);
    put_settings(m);
    m->section("See also");
    m->text("mpirun(1), srun(1). The tutorial and the rest of the manual are in\n"
            "share/doc/collscope under the prefix of the installation.");
}

/* completion.bash reads it. Options are spelt --NAME, or --NAME=ARGUMENT if they take one. */
static void print_completion(void)
{
    puts("\n_collscope_words() {\n    case $1 in");
    for (const struct cs_command *const *command = cs_commands; *command; command++) {
        printf("    %s) echo '", (*command)->name);
        const struct cs_groups groups = cs_command_groups(*command);
        for (size_t i = 0; groups.at[i]; i++) {
            for (const struct cs_option *option = groups.at[i]; option->name; option++) {
                const char *equals = option->argument ? "=" : "",
                           *argument = option->argument ?: "";
                printf(" --%s%s%s", option->name, equals, argument);
                if (option->letter)
                    printf(" -%c%s%s", option->letter, equals, argument);
            }
        }
        puts("' ;;");
    }
    printf("    '') echo '");
    for (const struct cs_command *const *command = cs_commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("--help --version' ;;\n    esac\n}");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } pages[] = {{"commands", print_commands},
                 {"settings", print_settings},
                 {"man", print_man_page},
                 {"completion", print_completion}};
    for (size_t i = 0; argc == 2 && i < CS_COUNT(pages); i++) {
        if (strcmp(argv[1], pages[i].name) == 0) {
            pages[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: manual commands|settings|man|completion\n", stderr);
    return 2;
}
