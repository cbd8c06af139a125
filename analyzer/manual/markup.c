#include "analyzer/manual/markup.h"

#include "formats/base/common.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* How a language spells the lines of a text. */
struct lines {
    const char *open_prose, *open_example, *indent, *close_example;
    void (*put_prose)(const char *text, size_t length);
    void (*put_example)(const char *text, size_t length);
};

static void put_lines(const struct lines *lines, const char *text)
{
    bool in_example = false;
    for (const char *at = text; *at;) {
        const bool example = strncmp(at, "  ", 2) == 0;
        if (at == text || example != in_example)
            printf("%s%s", in_example ? lines->close_example : "",
                   example ? lines->open_example : lines->open_prose);
        in_example = example;
        at += example ? 2 : 0;
        const size_t length = strcspn(at, "\n");
        fputs(example ? lines->indent : "", stdout);
        (example ? lines->put_example : lines->put_prose)(at, length);
        putchar('\n');
        at += length + (at[length] == '\n');
    }
    fputs(in_example ? lines->close_example : "", stdout);
}

static void put_escaped(const char *text, size_t length, const char *special)
{
    for (size_t i = 0; i < length; i++)
        printf("%s%c", strchr(special, text[i]) ? "\\" : "", text[i]);
}

static void markdown_prose(const char *text, size_t length)
{
    put_escaped(text, length, "\\`*<[|");
}

static void markdown_example(const char *text, size_t length)
{
    put_escaped(text, length, "");
}

static void markdown_section(const char *title)
{
    printf("\n## %s\n", title);
}

static void markdown_subsection(const char *title)
{
    printf("\n### %s\n", title);
}

static void markdown_text(const char *text)
{
    put_lines(&(struct lines){"\n", "\n", "    ", "", markdown_prose, markdown_example}, text);
}

static void markdown_list(const char *terms, const char *meanings)
{
    printf("\n| %s | %s |\n|---|---|\n", terms, meanings);
}

static void markdown_item(const char *term, const char *meaning)
{
    fputs("| `", stdout);
    put_escaped(term, strlen(term), "|");
    fputs("` | ", stdout);
    markdown_prose(meaning, strlen(meaning));
    puts(" |");
}

const struct cs_markup cs_markdown = {markdown_section, markdown_subsection, markdown_text,
                                      markdown_list, markdown_item};

/* Hyphens and quotes must stay ASCII, so that they can be pasted into a shell. */
static void roff_line(const char *text, size_t length)
{
    fputs("\\&", stdout); /* or a leading dot would be a request */
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'' || text[i] == '\\')
            fputs(text[i] == '\'' ? "\\(aq" : "\\e", stdout);
        else
            put_escaped(text + i, 1, "-");
    }
}

static void roff_section(const char *title)
{
    fputs(".SH ", stdout);
    for (const char *at = title; *at; at++)
        putchar(toupper((unsigned char)*at));
    putchar('\n');
}

static void roff_subsection(const char *title)
{
    printf(".SS %s\n", title);
}

static void roff_text(const char *text)
{
    put_lines(&(struct lines){".PP\n", ".PP\n.EX\n", "  ", ".EE\n", roff_line, roff_line}, text);
}

static void roff_list(CS_UNUSED const char *terms, CS_UNUSED const char *meanings)
{
}

static void roff_item(const char *term, const char *meaning)
{
    fputs(".TP\n\\fB", stdout);
    roff_line(term, strlen(term));
    puts("\\fR");
    roff_line(meaning, strlen(meaning));
    putchar('\n');
}

const struct cs_markup cs_roff = {roff_section, roff_subsection, roff_text, roff_list, roff_item};
