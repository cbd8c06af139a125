#include "formats/folder/journal_files.h"

#include <fcntl.h>
#include <unistd.h>

enum { ID_DIGITS = 16 };

static bool is_id(const char *text)
{
    return strspn(text, "0123456789abcdef") == ID_DIGITS;
}

enum cs_journal_file cs_journal_file_kind(const char *name, uint64_t run)
{
    if (is_id(name) && (!run || strtoull(name, NULL, 16) == run)) {
        const char *rest = name + ID_DIGITS;
        if (*rest == '-' && is_id(rest + 1) && strcmp(rest + 1 + ID_DIGITS, CS_HOST_SUFFIX) == 0)
            return CS_HOST_FILE;
        if (strcmp(rest, CS_END_SUFFIX) == 0)
            return CS_OTHER_OWN_FILE;
    }
    /* Version 1 has RANK.process, RANK.THREAD and "finished". */
    const char *dot = name + strspn(name, "0123456789");
    if (dot > name && strcmp(dot, ".process") == 0)
        return CS_FIRST_VERSION_PROCESS_FILE;
    const bool thread =
        dot > name && dot[0] == '.' && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    return thread || !strcmp(name, "finished") || !strcmp(name, CS_RUN_FILE_NAME) ||
                   !strcmp(name, CS_RECOVERY ".lock")
               ? CS_OTHER_OWN_FILE
               : CS_FOREIGN_FILE;
}

struct cs_run cs_run_file_parse(int fd)
{
    char text[2 * (ID_DIGITS + 1) + 1] = "", *end = text;
    if (fd < 0 || pread(fd, text, sizeof text - 1, 0) <= 0 || !is_id(text))
        return (struct cs_run){0};
    const uint64_t id = strtoull(text, &end, 16);
    return (struct cs_run){.id = id, .launch = strtoull(end, NULL, 16)};
}

struct cs_run cs_run_file_read(const char *journals)
{
    const int fd = open(cs_path("%s/" CS_RUN_FILE_NAME, journals).text, O_RDONLY | O_CLOEXEC);
    const struct cs_run run = cs_run_file_parse(fd);
    if (fd >= 0)
        close(fd);
    return run;
}

int cs_run_file_write(const char *journals, const struct cs_run *run, struct cs_error *err)
{
    const struct cs_path text = cs_path("%016" PRIx64 "\n%016" PRIx64 "\n", run->id, run->launch);
    return cs_write_file(cs_path("%s/" CS_RUN_FILE_NAME, journals).text, text.text,
                         strlen(text.text), err);
}

void cs_run_file_remove(const char *journals, uint64_t run)
{
    if (cs_run_file_read(journals).id == run)
        unlink(cs_path("%s/" CS_RUN_FILE_NAME, journals).text);
}
