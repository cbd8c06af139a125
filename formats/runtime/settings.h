/* The settings of capture. Each is an option of `collscope run` and an environment variable. */
#ifndef CS_SETTINGS_H
#define CS_SETTINGS_H

#include "formats/base/ranges.h"
#include "formats/model/ops.h"

enum cs_moment { CS_NEVER, CS_AT_INIT, CS_AT_FINALIZE };

struct cs_settings {
    const char *output;     /* NULL: a name from the job */
    struct cs_ranges calls; /* empty: all */
    bool ops[CS_OPS];       /* which calls are recorded */
    bool ops_given, p2p_given, p2p, checksums, no_messages;
    uint32_t stack; /* frames, at least 1 */
    enum cs_moment connectivity;
};

struct cs_setting {
    const char *option;
    char letter;
    const char *variable;
    const char *argument; /* NULL for a switch */
    const char *help;
    const char *details; /* for the reference and the man page */
    int (*parse)(struct cs_settings *settings, const char *value, struct cs_error *err);

    /* Optional. Reads collective_profiler's variables for it, when `variable` is not set. */
    int (*other_names)(struct cs_settings *settings, struct cs_error *err);
};

enum { CS_SETTING_COUNT = 9 };
extern const struct cs_setting cs_setting_table[CS_SETTING_COUNT];

/* Returns the value that a switch gives its variable. */
const char *cs_setting_switched(const struct cs_setting *setting);

#define CS_OUTPUT_VARIABLE "COLLSCOPE_OUTPUT"

/* `run` sets this to the process id that the application will have. */
#define CS_RUN_PID_VARIABLE "COLLSCOPE_RUN_PID"

/* Reads the environment. An error names the variable and is a usage error. */
int cs_settings_read(struct cs_settings *settings, struct cs_error *err);

/* Appends all settings but the folder and `no_messages`, for another rank of the same job. */
void cs_settings_put(struct cs_buf *buf, const struct cs_settings *settings);
void cs_settings_get(struct cs_settings *settings, struct cs_cursor in);

/* A number that is equal for settings that record the same calls in the same way, and never 0. */
uint64_t cs_settings_hash(const struct cs_settings *settings);

/* Warns about each COLLSCOPE_ variable that is no setting. */
void cs_settings_warn_unknown(void);

#endif
