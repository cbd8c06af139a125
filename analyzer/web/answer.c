#include "analyzer/web/answer.h"

#include "analyzer/base/xalloc.h"

/* The Makefile assembles page.html, and tells the assembler where it is. */
__asm__(".pushsection .rodata\n"
        ".globl cs_web_page\n"
        ".hidden cs_web_page\n"
        "cs_web_page: .incbin \"page.html\"\n"
        ".byte 0\n"
        ".popsection");

/* Listed by name, so that a new command which takes a path is not served by accident. */
static const struct cs_command *find_command(const struct cs_command *const *commands,
                                             const char *name)
{
    static const char *const served[] = {"analyze",  "bins", "calls", "compare", "hosts",
                                         "patterns", "show", "sites", "timing"};
    for (size_t i = 0; i < CS_COUNT(served); i++)
        if (strcmp(name, served[i]) == 0)
            return cs_command_find(commands, name);
    if (strcmp(name, cs_web_matrix.name) == 0)
        return &cs_web_matrix;
    return strcmp(name, cs_web_lanes.name) == 0 ? &cs_web_lanes : NULL;
}

static bool has_option(const struct cs_command *command, const char *name)
{
    for (size_t i = 0; i < CS_COUNT(command->options) && command->options[i]; i++) {
        if (command->options[i] == cs_csv_options)
            continue;
        for (const struct cs_option *option = command->options[i]; option->name; option++)
            if (strcmp(option->name, name) == 0)
                return true;
    }
    return false;
}

static int make_args(const struct cs_command *command, struct cs_question question,
                     struct cs_args *args, struct cs_error *err)
{
    for (size_t i = 0; i < question.count; i++) {
        const struct cs_given given = question.parameters[i];
        if (strcmp(given.name, "call") == 0)
            CS_ADD(args->words, given.value);
        else if (has_option(command, given.name))
            CS_ADD(args->options, given);
        else
            return cs_fail_usage(err, "%s has no option '%s'", command->name, given.name);
    }
    if (args->words.count < command->least_words || args->words.count > command->most_words)
        return cs_fail_usage(err, "%s: too %s calls are named", command->name,
                             args->words.count < command->least_words ? "few" : "many");
    return 0;
}

int cs_web_answer(const struct cs_command *const *commands, struct cs_index **index,
                  struct cs_question question, struct cs_buf *json, struct cs_error *err)
{
    const struct cs_command *command = find_command(commands, question.command);
    json->count = 0;
    if (!command)
        return cs_fail_usage(err, "there is no report '%s'", question.command);
    const struct cs_path trace = (*index)->anchor;
    struct cs_args args = {0};
    struct cs_out out = {.format = CS_JSON, .buf = *json};
    CS_ADD(args.words, trace.text);
    int status = make_args(command, question, &args, err);
    if (status == 0)
        status = cs_index_report(index, command->report, &args, &out, err);
    if (cs_out_finish(&out, err) < 0)
        status = -1;
    *json = out.buf;
    cs_args_free(&args);
    return status;
}
