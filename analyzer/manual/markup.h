/* The languages that the references are written in. All functions print on standard output. */
#ifndef CS_MARKUP_H
#define CS_MARKUP_H

struct cs_markup {
    void (*section)(const char *title);
    void (*subsection)(const char *title);

    /* Plain text. Lines that start with two spaces are examples, and keep their layout. */
    void (*text)(const char *text);

    /* A list is its head, then its items. A term is what a user types. */
    void (*list)(const char *terms, const char *meanings);
    void (*item)(const char *term, const char *meaning);
};

extern const struct cs_markup cs_markdown, cs_roff;

#endif
