#include "formats/runtime/settings.h"

#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/model/defs.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "COLLSCOPE_"

/* The position of the value among the words, or -1. */
static int pick(const char *value, const char *words)
{
    char word[16], given[16];
    if (!cs_scan_item(&value, given, sizeof given) || !cs_scan_char(&value, '\0'))
        return -1;
    for (int i = 0; cs_scan_item(&words, word, sizeof word); i++)
        if (strcasecmp(word, given) == 0)
            return i;
    return -1;
}

static int parse_switch(bool *on, const char *value, struct cs_error *err)
{
    const int choice = pick(value, "0 1 no yes off on false true");
    *on = choice % 2 == 1;
    return choice < 0 ? cs_fail_usage(err, "'%s' is neither 1 nor 0", value) : 0;
}

static int parse_output(struct cs_settings *s, const char *value, struct cs_error *err)
{
    if (value && strcmp(value, "-") == 0)
        return cs_fail_usage(err, "a trace cannot go to standard output; for a folder named -, "
                                  "write ./-");
    s->output = value;
    return 0;
}

static int parse_calls(struct cs_settings *s, const char *value, struct cs_error *err)
{
    return cs_ranges_parse(&s->calls, value, err);
}

static int parse_ops(struct cs_settings *s, const char *value, struct cs_error *err)
{
    s->ops_given = true;
    return cs_ops_parse(value, s->ops, err);
}

static int parse_p2p(struct cs_settings *s, const char *value, struct cs_error *err)
{
    s->p2p_given = true;
    return parse_switch(&s->p2p, value, err);
}

static int parse_stack(struct cs_settings *s, const char *value, struct cs_error *err)
{
    uint64_t frames;
    if (!cs_parse_number(value, &frames) || frames < 1 || frames > CS_MAX_DEPTH)
        return cs_fail_usage(err, "'%s' is not a number from 1 to %d", value, CS_MAX_DEPTH);
    s->stack = (uint32_t)frames;
    return 0;
}

static int parse_checksums(struct cs_settings *s, const char *value, struct cs_error *err)
{
    return parse_switch(&s->checksums, value, err);
}

static int parse_no_messages(struct cs_settings *s, const char *value, struct cs_error *err)
{
    return parse_switch(&s->no_messages, value, err);
}

static int parse_connectivity(struct cs_settings *s, const char *value, struct cs_error *err)
{
    const int choice = pick(value, "off init finalize");
    if (choice < 0)
        return cs_fail_usage(err, "'%s' is not one of init, finalize and off", value);
    s->connectivity = (enum cs_moment)choice;
    return 0;
}

/* NULL also for an empty one. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *output_variable(void)
{
    /* collective_profiler lets its older name win. */
    return variable(CS_OUTPUT_VARIABLE)
               ?: variable("A2A_PROFILING_OUTPUT_DIR")
               ?: variable("MPI_COLLECTIVE_PROFILER_OUTPUT_DIR");
}

static int other_output(struct cs_settings *s, struct cs_error *err)
{
    return parse_output(s, output_variable(), err);
}

/* Leaves *number alone when the variable is not set. A limit of -1 is none. */
static int read_calls(const char *name, bool limit, uint64_t *number, struct cs_error *err)
{
    const char *value = variable(name);
    if (value && limit && pick(value, "-1") == 0)
        *number = UINT64_MAX;
    else if (value && !cs_parse_number(value, number))
        return cs_fail_usage(err, "%s: '%s' is not a number of calls", name, value);
    return 0;
}

/* One range serves all collectives, so of several limits the largest counts. */
static int other_calls(struct cs_settings *s, struct cs_error *err)
{
    static const char *const limits[] = {"A2A_LIMIT_ALLTOALLV_CALLS_ENVVAR",
                                         "A2A_LIMIT_ALLTOALL_CALLS_ENVVAR",
                                         "ALLGATHERV_LIMIT_CALLS_ENVVAR"};
    uint64_t first = 0, most = 0;
    bool limited = false;
    if (read_calls("A2A_NUM_CALL_START_PROFILING", false, &first, err) < 0)
        return -1;
    for (size_t i = 0; i < CS_COUNT(limits); i++) {
        uint64_t limit = 0;
        if (read_calls(limits[i], true, &limit, err) < 0)
            return -1;
        limited = limited || variable(limits[i]);
        most = CS_MAX(most, limit);
    }
    const bool open = !limited || most >= UINT64_MAX - first;
    if (open && !first)
        return 0;
    if (!open && !most) /* no call gets this number */
        first = UINT64_MAX;
    const uint64_t last = open || !most ? UINT64_MAX : first + most - 1;
    return cs_ranges_add(&s->calls, first, last) ? 0 : cs_fail_memory(err);
}

const struct cs_setting cs_setting_table[CS_SETTING_COUNT] = {
    {"output", 'o', CS_OUTPUT_VARIABLE, "FOLDER",
     "where the trace goes (default: collscope-JOB.STEP)",
     "An earlier trace there is moved aside. Hosts should share its file system.", parse_output,
     other_output},
    {"calls", 0, PREFIX "CALLS", "RANGES", "record only collectives with these numbers, as 0-999",
     "The number is the N of a call's id. Point-to-point calls cannot be cut, so they are left out "
     "unless --p2p is given.",
     parse_calls, other_calls},
    {"ops", 0, PREFIX "OPS", "LIST", "record only these operations, as alltoallv,isend",
     "Names come in any letter case, with or without MPI_.", parse_ops, NULL},
    {"p2p", 0, PREFIX "P2P", NULL, "record point-to-point calls even with --calls or --ops",
     "Without those two options they are recorded anyway.", parse_p2p, NULL},
    {"no-p2p", 0, PREFIX "P2P", NULL, "leave point-to-point calls out",
     "The trace gets smaller, but causes of waiting may stay hidden. Those that --ops names are "
     "still recorded.",
     parse_p2p, NULL},
    {"stack", 0, PREFIX "STACK", "N", "record N frames of each call's stack (default 1)",
     "The first frame is the caller. libunwind makes deep stacks fast.", parse_stack, NULL},
    {"checksums", 0, PREFIX "CHECKSUMS", NULL, "hash every block sent and received, for check",
     "This reads every byte of a collective's buffers.", parse_checksums, NULL},
    {"no-messages", 0, PREFIX "NO_MESSAGES", NULL,
     "send no message, even if all ranks have the library",
     "A partly instrumented job does so by itself. Afterwards recover, or any report, builds the "
     "archive.",
     parse_no_messages, NULL},
    {"connectivity", 0, PREFIX "CONNECTIVITY", "off|init|finalize",
     "when to map the transports between hosts (default: off)",
     "It sends messages, so --no-messages forbids it.", parse_connectivity, NULL},
};

const char *cs_setting_switched(const struct cs_setting *setting)
{
    return strcmp(setting->option, "no-p2p") == 0 ? "0" : "1";
}

static void choose_ops(struct cs_settings *s)
{
    bool p2p_named = false;
    if (!s->p2p_given)
        s->p2p = !s->ops_given && !s->calls.count;
    for (size_t op = 0; op < CS_OPS; op++)
        p2p_named = p2p_named || (cs_ops[op].role == CS_ROLE_P2P && s->ops[op]);
    for (size_t op = 0; op < CS_OPS; op++) {
        const uint8_t role = cs_ops[op].role;
        if (role == CS_ROLE_P2P)
            s->ops[op] = s->ops[op] || (s->p2p && !p2p_named);
        else if (role == CS_ROLE_COLLECTIVE || role == CS_ROLE_DERIVE || role == CS_ROLE_ASSEMBLE ||
                 role == CS_ROLE_WINDOW || role == CS_ROLE_TRANSFER || role == CS_ROLE_FILE)
            s->ops[op] = s->ops[op] || !s->ops_given;
        else /* a wait or start is recorded whenever it concerns a recorded request */
            s->ops[op] = true;
    }
    s->p2p = s->p2p || p2p_named;
}

int cs_settings_read(struct cs_settings *settings, struct cs_error *err)
{
    *settings = (struct cs_settings){.stack = 1};
    for (size_t i = 0; i < CS_SETTING_COUNT; i++) {
        const struct cs_setting *setting = &cs_setting_table[i];
        const char *value = variable(setting->variable);
        if (!value && setting->other_names && setting->other_names(settings, err) < 0)
            return -1;
        if (value && setting->parse(settings, value, err) < 0)
            return cs_fail_in(err, "--%s (%s)", setting->option, setting->variable);
    }
    if (settings->no_messages && settings->connectivity)
        return cs_fail_usage(err, "--connectivity sends messages, which --no-messages forbids");
    choose_ops(settings);
    return 0;
}

void cs_settings_put(struct cs_buf *buf, const struct cs_settings *s)
{
    const uint64_t numbers[] = {s->ops_given, s->p2p, s->checksums, s->stack, s->connectivity};
    cs_put_numbers(buf, numbers, sizeof numbers);
    for (size_t op = 0; op < CS_OPS; op++)
        cs_put(buf, s->ops[op]);
    cs_ranges_put(buf, &s->calls);
}

void cs_settings_get(struct cs_settings *s, struct cs_cursor in)
{
    s->ops_given = cs_get(&in);
    s->p2p = cs_get(&in);
    s->checksums = cs_get(&in);
    s->stack = cs_get_below(&in, CS_MAX_DEPTH + 1);
    s->connectivity = cs_get_below(&in, CS_AT_FINALIZE + 1);
    for (size_t op = 0; op < CS_OPS; op++)
        s->ops[op] = cs_get(&in);
    s->calls.count = 0;
    cs_ranges_get(&in, &s->calls);
}

uint64_t cs_settings_hash(const struct cs_settings *s)
{
    const uint64_t calls = cs_hash(s->calls.at, s->calls.count * sizeof *s->calls.at, s->checksums);
    return cs_hash(s->ops, sizeof s->ops, calls) | 1;
}

void cs_settings_warn_unknown(void)
{
    for (char **entry = environ; *entry; entry++) {
        char name[96];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0 || !strcmp(name, CS_RUN_PID_VARIABLE))
            continue;
        struct cs_nearest nearest = {.word = name};
        for (size_t i = 0; i < CS_SETTING_COUNT; i++)
            cs_nearest_offer(&nearest, cs_setting_table[i].variable);
        if (strcmp(name, nearest.best) != 0)
            cs_note("%s is no setting and is ignored; did you mean %s?", name, nearest.best);
    }
}
