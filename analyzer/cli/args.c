#include "analyzer/cli/args.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/bytes.h"

#include <getopt.h>
#include <stdio.h>
#include <strings.h>

enum { FIRST_LONG = 256, MOST_TYPOS = 2 };

struct grammar {
    CS_ARRAY(struct option) longs;
    struct cs_buf shorts;
};

struct cs_form cs_option_form(const struct cs_option *option)
{
    struct cs_form form;
    const char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(form.text, sizeof form.text, "%s--%s%s%s", option->letter ? letter : "", option->name,
             option->argument ? " " : "", option->argument ?: "");
    return form;
}

void cs_args_free(struct cs_args *args)
{
    free(args->options.at);
    free(args->words.at);
    *args = (struct cs_args){0};
}

static void build_grammar(struct grammar *grammar, const struct cs_option *const *groups, bool stop)
{
    cs_buf_printf(&grammar->shorts, stop ? "+:" : "-:");
    for (; *groups; groups++) {
        for (const struct cs_option *option = *groups; option->name; option++) {
            const int code =
                option->letter ? option->letter : FIRST_LONG + (int)grammar->longs.count;
            CS_ADD(grammar->longs,
                   (struct option){option->name, option->argument != NULL, NULL, code});
            if (option->letter)
                cs_buf_printf(&grammar->shorts, "%c%s", code, option->argument ? ":" : "");
        }
    }
    CS_ADD(grammar->longs, (struct option){0});
}

static const char *name_of(const struct grammar *grammar, int code)
{
    const struct option *option = grammar->longs.at;
    while (option->name && option->val != code)
        option++;
    return option->name;
}

bool cs_is_misspelt(const struct cs_nearest *nearest)
{
    return nearest->distance <= CS_MIN(strlen(nearest->word) / 2, MOST_TYPOS);
}

static int refuse(const struct grammar *grammar, int code, const char *command, const char *word,
                  struct cs_error *err)
{
    const char *name = name_of(grammar, optopt);
    if (name)
        return cs_fail_usage(err, "--%s %s", name,
                             code == ':' ? "needs a value" : "takes no value");
    char given[64] = {'-', (char)optopt};
    if (!optopt) {
        snprintf(given, sizeof given, "%.*s", (int)strcspn(word, "="), word);
        struct cs_nearest nearest = {.word = given + 2};
        for (const struct option *option = grammar->longs.at; option->name; option++)
            cs_nearest_offer(&nearest, option->name);
        if (cs_is_misspelt(&nearest))
            return cs_fail_usage(err, "unknown option %s; did you mean --%s?", given, nearest.best);
    }
    return cs_fail_usage(err, "unknown option %s; 'collscope %s --help' lists the options", given,
                         command);
}

int cs_args_parse(struct cs_args *args, const struct cs_option *const *groups, bool stop, int argc,
                  char **argv, struct cs_error *err)
{
    struct grammar grammar = {0};
    build_grammar(&grammar, groups, stop);
    const char *shorts = cs_buf_text(&grammar.shorts);
    int status = 0;
    optind = 0;
    for (int code;
         status == 0 && (code = getopt_long(argc, argv, shorts, grammar.longs.at, NULL)) != -1;) {
        if (code == 1)
            CS_ADD(args->words, optarg);
        else if (code == '?' || code == ':')
            status = refuse(&grammar, code, argv[0], argv[optind - 1], err);
        else
            CS_ADD(args->options, (struct cs_given){name_of(&grammar, code), optarg ? optarg : ""});
    }
    while (status == 0 && optind < argc)
        CS_ADD(args->words, argv[optind++]);
    free(grammar.longs.at);
    cs_buf_free(&grammar.shorts);
    return status;
}

const char *cs_args_text(const struct cs_args *args, const char *name)
{
    const char *value = NULL;
    CS_EACH (given, args->options)
        if (strcmp(given->name, name) == 0)
            value = given->value;
    return value;
}

int cs_args_number(const struct cs_args *args, const char *name, uint64_t least, uint64_t most,
                   uint64_t *value, struct cs_error *err)
{
    const char *text = cs_args_text(args, name);
    if (!text || (cs_parse_number(text, value) && *value >= least && *value <= most))
        return 0;
    if (most >= INT64_MAX)
        return cs_fail_usage(err, "--%s: '%s' is not a whole number of %" PRIu64 " or more", name,
                             text, least);
    return cs_fail_usage(err, "--%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64, name,
                         text, least, most);
}

int cs_args_real(const struct cs_args *args, const char *name, double least, double most,
                 double *value, struct cs_error *err)
{
    const char *text = cs_args_text(args, name);
    if (!text)
        return 0;
    char *end;
    *value = strtod(text, &end);
    if (end != text && !*end && *value >= least && *value <= most)
        return 0;
    return cs_fail_usage(err, "--%s: '%s' is not a number from %g to %g", name, text, least, most);
}

int cs_args_choice(const struct cs_args *args, const char *name, const char *choices,
                   unsigned *value, struct cs_error *err)
{
    const char *text = cs_args_text(args, name);
    if (!text)
        return 0;
    *value = 0;
    for (const char *at = choices; *at; ++*value) {
        const size_t length = strcspn(at, "|");
        if (strlen(text) == length && strncasecmp(text, at, length) == 0)
            return 0;
        at += length + (at[length] == '|');
    }
    return cs_fail_usage(err, "--%s: '%s' is not one of %s", name, text, choices);
}
