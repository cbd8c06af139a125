#include "formats/profiler/lines.h"

#include "formats/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define LONGEST_LIST ((uint64_t)1 << 40)

static void stop(struct cs_lines *in, bool failed)
{
    in->at = "";
    in->ended = true;
    in->failed = in->failed || failed;
}

void cs_lines_open(struct cs_lines *in, const char *path, struct cs_error *err)
{
    *in = (struct cs_lines){.path = path, .err = err};
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        cs_error_set(err, false, "%s: not a regular file", path);
    else if (!(in->file = fopen(path, "re")))
        cs_error_errno(err, path);
    if (!in->file)
        stop(in, true);
    cs_lines_skip(in);
    if (in->ended)
        cs_lines_fail(in, "the file is empty");
}

int cs_lines_close(struct cs_lines *in)
{
    if (in->file)
        fclose(in->file);
    free(in->text);
    return in->failed ? -1 : 0;
}

bool cs_lines_fail(struct cs_lines *in, const char *format, ...)
{
    if (!in->failed) {
        char text[sizeof in->err->text];
        va_list list;
        va_start(list, format);
        vsnprintf(text, sizeof text, format, list);
        va_end(list);
        cs_error_set(in->err, false, "%s:%" PRIu64 ": %s", in->path, CS_MAX(in->number, 1), text);
    }
    stop(in, true);
    return false;
}

static const char *past_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

bool cs_lines_fail_expected(struct cs_lines *in, const char *wanted)
{
    const char *at = past_blanks(in->at);
    if (!*at)
        return cs_lines_fail(in, "expected %s, but the %s ends", wanted,
                             in->ended ? "file" : "line");
    char found[32] = "";
    bool ascii = true;
    for (size_t i = 0; at[i] && i + 1 < sizeof found; i++) {
        const unsigned char c = (unsigned char)at[i];
        ascii = ascii && c < 0x80;
        found[i] = (char)(c < 0x80 && isprint(c) ? c : '?');
    }
    return cs_lines_fail(in, "expected %s, but found '%s'%s", wanted, found,
                         ascii ? "" : ", which is not ASCII");
}

bool cs_lines_check_memory(struct cs_lines *in, bool allocated)
{
    if (!allocated)
        cs_lines_fail(in, "out of memory");
    return allocated;
}

static void load_line(struct cs_lines *in, size_t size)
{
    char *text = in->text;
    in->number++;
    in->unterminated = text[size - 1] != '\n';
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    text[size] = '\0';
    if (strlen(text) < size)
        cs_lines_fail(in, "the file has NUL bytes, as UTF-16 does; save it as ASCII or UTF-8");
    else if (memchr(text, '\r', size))
        cs_lines_fail(in, "a line ends in CR alone; save the file with LF or CRLF line ends");
    else
        in->at = past_blanks(text + cs_bom_length(text));
}

void cs_lines_skip(struct cs_lines *in)
{
    for (in->at = ""; !in->ended && !*in->at;) {
        const ssize_t size = getline(&in->text, &in->room, in->file);
        if (size > 0)
            load_line(in, (size_t)size);
        else if (feof(in->file))
            stop(in, false);
        else
            cs_lines_fail(in, "%s", strerror(errno));
    }
}

void cs_lines_next(struct cs_lines *in)
{
    if (*past_blanks(in->at))
        cs_lines_fail_expected(in, "the end of the line");
    cs_lines_skip(in);
}

bool cs_lines_take(struct cs_lines *in, const char *words)
{
    const char *at = in->at;
    for (; *(words = past_blanks(words)); words++, at++) {
        at = past_blanks(at);
        if (tolower((unsigned char)*at) != tolower((unsigned char)*words))
            return false;
    }
    in->at = past_blanks(at);
    return true;
}

void cs_lines_expect(struct cs_lines *in, const char *words)
{
    if (cs_lines_take(in, words))
        return;
    char quoted[64];
    snprintf(quoted, sizeof quoted, "'%s'", words);
    cs_lines_fail_expected(in, quoted);
}

uint64_t cs_lines_number(struct cs_lines *in, uint64_t least, uint64_t most)
{
    uint64_t number = least;
    if (!cs_scan_number(&in->at, &number))
        cs_lines_fail_expected(in, "a number");
    else if (number < least || number > most)
        cs_lines_fail(in, "expected a number from %" PRIu64 " to %" PRIu64 ", but found %" PRIu64,
                      least, most, number);
    return in->failed ? least : number;
}

uint64_t cs_lines_field(struct cs_lines *in, const char *words, uint64_t least, uint64_t most)
{
    cs_lines_expect(in, words);
    const uint64_t number = cs_lines_number(in, least, most);
    cs_lines_next(in);
    return number;
}

uint64_t cs_lines_list(struct cs_lines *in, uint64_t most, struct cs_ranges *list)
{
    uint64_t count = 0;
    list->count = 0;
    do {
        const uint64_t first = cs_lines_number(in, 0, most);
        const uint64_t last = cs_lines_take(in, "-") ? cs_lines_number(in, first, most) : first;
        cs_lines_check_memory(in, cs_ranges_add(list, first, last));
        if ((count += last - first + 1) > LONGEST_LIST)
            cs_lines_fail(in, "the list is too long");
    } while (cs_lines_take(in, ","));
    list->count = in->failed ? 0 : list->count;
    return in->failed ? 0 : count;
}
