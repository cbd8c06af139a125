/* A command's arguments, from the command line or from a web request. */
#ifndef CS_ARGS_H
#define CS_ARGS_H

#include "formats/base/array.h"
#include "formats/base/error.h"
#include "formats/base/text.h"

/* Options come in groups, each an array that ends with a zeroed entry. */
struct cs_option {
    const char *name;
    char letter;          /* short form, or 0 */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
};

/* An option as the help spells it: "-o, --output FILE". */
struct cs_form {
    char text[96];
};
struct cs_form cs_option_form(const struct cs_option *option);

struct cs_given {
    const char *name, *value;
};

/* It borrows all its strings. A zeroed one is empty. */
struct cs_args {
    CS_ARRAY(struct cs_given) options;
    CS_ARRAY(const char *) words; /* what is not an option, in order */
};

void cs_args_free(struct cs_args *args);

/* Parses argv[1..]. `groups` ends with NULL. With `stop`, options end at the first other word.
 * The caller frees `args`, also after a failure. It uses getopt, so only one thread may call it. */
int cs_args_parse(struct cs_args *args, const struct cs_option *const *groups, bool stop, int argc,
                  char **argv, struct cs_error *err);

/* Returns the last value that the option was given, "" for a flag, or NULL if it is absent. */
const char *cs_args_text(const struct cs_args *args, const char *name);

/* These leave *value alone when the option is absent, and fail as usage errors. */
int cs_args_number(const struct cs_args *args, const char *name, uint64_t least, uint64_t most,
                   uint64_t *value, struct cs_error *err);
int cs_args_real(const struct cs_args *args, const char *name, double least, double most,
                 double *value, struct cs_error *err);

/* *value becomes the position of the given word in `choices`, such as "png|svg|pdf". */
int cs_args_choice(const struct cs_args *args, const char *name, const char *choices,
                   unsigned *value, struct cs_error *err);

/* Whether the nearest name is near enough to suggest. */
bool cs_is_misspelt(const struct cs_nearest *nearest);

#endif
