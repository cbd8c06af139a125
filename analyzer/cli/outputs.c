#include "analyzer/cli/outputs.h"

#include "formats/folder/claim.h"

#include <fnmatch.h>
#include <sys/stat.h>

/* An archive NAME is NAME.otf2, the folder NAME, and these files and folders beside them. */
#define PART_SUFFIXES "*.@(otf2|def|marker|index|journal|snapshot|part|copy)"

static bool has_trace(const char *stem)
{
    struct stat about;
    if (stat(cs_path("%s.otf2", stem).text, &about) == 0 && S_ISREG(about.st_mode))
        return true;
    return strcmp(cs_base_name(stem), CS_ARCHIVE_NAME) == 0 &&
           cs_exists(cs_path("%s.journal", stem).text);
}

static bool is_trace_part(const char *path)
{
    if (fnmatch(PART_SUFFIXES, path, FNM_EXTMATCH) == 0 &&
        has_trace(cs_path("%.*s", (int)(strrchr(path, '.') - path), path).text))
        return true;
    /* A folder NAME that holds a trace of its own is no part of the NAME.otf2 beside it. */
    return has_trace(path) && (strcmp(cs_base_name(path), CS_ARCHIVE_NAME) == 0 ||
                               !has_trace(cs_path("%s/" CS_ARCHIVE_NAME, path).text));
}

static int check_parts(const char *given, struct cs_path part, struct cs_error *err)
{
    for (char *slash; (slash = strrchr(part.text, '/')); *slash = '\0')
        if (is_trace_part(part.text))
            return cs_fail_usage(err, "%s: %s is part of a trace; name another output", given,
                                 part.text);
    return 0;
}

int cs_output_check(const char *path, struct cs_error *err)
{
    /* A trace's parts may themselves be links to another disk, so the name counts as well. */
    if (!strstr(path, "..") && check_parts(path, cs_path_absolute(path), err) < 0)
        return -1;
    return check_parts(path, cs_path_resolved(path), err);
}

/* A file with such a name would later be taken for part of a trace, even if there is none yet. */
static bool is_named_as_trace_file(const char *path)
{
    return fnmatch("*.@(otf2|def|evt)", cs_path_resolved(path).text, FNM_EXTMATCH) == 0;
}

/* Only regular files count, because two outputs may well go to one device or folder. */
static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    if (stat(a, &x) == 0 && stat(b, &y) == 0)
        return S_ISREG(x.st_mode) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
    return strcmp(cs_path_resolved(a).text, cs_path_resolved(b).text) == 0;
}

static int check_option(const struct cs_command *command, const struct cs_args *args,
                        const char *option, struct cs_error *err)
{
    const char *path = cs_args_text(args, option);
    if (!path || !*path)
        return 0;
    if (strcmp(path, "-") == 0)
        return command->dash_is_stdout
                   ? 0
                   : cs_fail_usage(err,
                                   "--%s: %s cannot write this to standard output; for a file or "
                                   "folder named -, write ./-",
                                   option, command->name);
    if (cs_output_check(path, err) < 0)
        return -1;
    if (command->dash_is_stdout && is_named_as_trace_file(path))
        return cs_fail_usage(err, "%s: could be part of a trace; name another output", path);
    CS_EACH (input, args->words)
        if (cs_exists(*input) && is_same_file(path, *input))
            return cs_fail_usage(err, "%s: --%s would overwrite the input %s", path, option,
                                 *input);
    return 0;
}

int cs_outputs_check(const struct cs_command *command, const struct cs_args *args,
                     struct cs_error *err)
{
    static const char *const options[] = {"output", "raw", "plots"};
    for (size_t i = 0; i < CS_COUNT(options); i++)
        if (check_option(command, args, options[i], err) < 0)
            return -1;
    const char *output = cs_args_text(args, "output"), *raw = cs_args_text(args, "raw");
    if (output && raw && *output && *raw && is_same_file(output, raw))
        return cs_fail_usage(err, "%s: --output would overwrite the file of --raw", output);
    return 0;
}
