#include "formats/runtime/proc_status.h"

#include "formats/base/file.h"

struct cs_buf cs_process_words(pid_t pid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", (long)pid, file);
    struct cs_buf words = {0};
    struct cs_error ignored;
    cs_read_file(path, 1 << 22, &words, &ignored);
    if (words.count && words.at[words.count - 1])
        cs_put_bytes(&words, "", 1);
    if (words.failed)
        words.count = 0;
    return words;
}

const char *cs_next_word(const struct cs_buf *words, const char *word)
{
    const char *first = (const char *)words->at;
    const size_t next = word ? (size_t)(word - first) + strlen(word) + 1 : 0;
    return next < words->count ? first + next : NULL;
}

struct cs_proc_status cs_process_of(pid_t pid)
{
    struct cs_proc_status process = {0};
    struct cs_buf status = cs_process_words(pid, "stat");
    /* "PID (NAME) STATE PARENT ...", where the name may hold brackets too. */
    const char *line = cs_next_word(&status, NULL) ?: "";
    const char *open = strchr(line, '('), *close = strrchr(line, ')');
    if (open && close > open && strlen(close) > strlen(") S ")) {
        snprintf(process.name, sizeof process.name, "%.*s", (int)(close - open - 1), open + 1);
        process.parent = (pid_t)strtol(close + strlen(") S "), NULL, 10);
    }
    cs_buf_free(&status);
    return process;
}
