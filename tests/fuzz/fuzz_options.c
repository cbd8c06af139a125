/* Option values and settings. The first byte picks the parser, and the rest is its text. */
#include "tests/fuzz/support.h"

#include "analyzer/cli/request.h"
#include "analyzer/commands/list.h"
#include "analyzer/tuner/settings.h"
#include "formats/runtime/settings.h"

static void parse_ranges(const char *text)
{
    struct cs_ranges set = {0}, again = {0};
    struct cs_buf printed = {0};
    struct cs_error err;
    if (cs_ranges_parse(&set, text, &err) == 0) {
        cs_ranges_print(&set, SIZE_MAX, &printed);
        REQUIRE(cs_ranges_parse(&again, cs_buf_text(&printed), &err) == 0);
        REQUIRE(again.count == set.count && !memcmp(set.at, again.at, set.count * sizeof *set.at));
    }
    cs_ranges_free(&set);
    cs_ranges_free(&again);
    cs_buf_free(&printed);
}

static const struct cs_defs *small_trace(void)
{
    static struct cs_defs defs;
    if (defs.ranks.count)
        return &defs;
    for (size_t i = 0; i < 4; i++)
        CS_DEFINE(&defs, ranks, cs_rank_unknown(0));
    cs_defs_add_world(&defs);
    CS_DEFINE(&defs, frames, (struct cs_frame){"solver", "", "main", "solver.c", 16, 7});
    CS_DEFINE(&defs, sites, (struct cs_site){0, 1});
    return &defs;
}

static void parse_call(const char *text)
{
    struct cs_filter filter;
    struct cs_error err;
    cs_filter_parse_id(&filter, text, small_trace(), &err);
    cs_filter_free(&filter);
}

/* Each line is one argument of the command that the first names. */
static void parse_command(const char *text)
{
    char *copy = strdup(text), *rest = copy, *argv[32] = {0};
    int argc = 0;
    while (rest && argc + 1 < (int)CS_COUNT(argv))
        argv[argc++] = strsep(&rest, "\n");
    const struct cs_command *command = argc ? cs_command_find(cs_commands, argv[0]) : NULL;
    struct cs_args args = {0};
    struct cs_filter filter = {0};
    struct cs_error err;
    if (command && cs_command_parse(command, argc, argv, &args, &err) == 0) {
        const struct cs_filter_texts texts = cs_args_filter(&args);
        cs_filter_parse(&filter, &texts, small_trace(), &err);
        CS_EACH (given, args.options) {
            cs_args_number(&args, given->name, 1, 100, &(uint64_t){0}, &err);
            cs_args_real(&args, given->name, 0, 100, &(double){0}, &err);
            cs_args_choice(&args, given->name, "png|svg|pdf", &(unsigned){0}, &err);
        }
        struct cs_tune_settings settings;
        cs_tune_settings_read(&settings, &args, &err);
        cs_tune_settings_free(&settings);
    }
    cs_filter_free(&filter);
    cs_args_free(&args);
    free(copy);
}

static void parse_settings(const char *text)
{
    for (size_t i = 0; i < CS_COUNT(cs_setting_table); i++) {
        struct cs_settings settings = {0};
        struct cs_error err;
        cs_setting_table[i].parse(&settings, text, &err);
        cs_ranges_free(&settings.calls);
    }
}

FUZZ_TARGET
{
    static void (*const parsers[])(const char *) = {parse_ranges, parse_call, parse_command,
                                                    parse_settings};
    if (!size)
        return 0;
    char *text = fuzz_text(cs_cursor_over(data + 1, size - 1));
    parsers[data[0] % CS_COUNT(parsers)](text);
    free(text);
    return 0;
}
