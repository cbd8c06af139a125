/* The progress line appears on a terminal, and nowhere else. */
#include "tests/unit/seeded.h"

#include "analyzer/base/progress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Shows progress with standard error on `to`, and reads from `from` up to a closing mark. */
static void show(int to, int from, char *text, size_t size)
{
    const int saved = dup(STDERR_FILENO);
    dup2(to, STDERR_FILENO);
    struct cs_progress progress = cs_progress_start("reading", 10000, true);
    progress.due_ns = CS_MIN(progress.due_ns, 1);
    cs_progress_show(&progress, 2110);
    dup2(saved, STDERR_FILENO);
    close(saved);
    assert_int_equal(write(to, "$", 1), 1);
    for (size_t have = 0; !strchr(text, '$');) {
        const ssize_t got = read(from, text + have, size - have - 1);
        assert_true(got > 0);
        have += (size_t)got;
    }
}

static void a_terminal_gets_the_true_total(CS_UNUSED void **state)
{
    char text[256] = "";
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(master) < 0)
        skip();
    show(open(ptsname(master), O_WRONLY | O_NOCTTY), master, text, sizeof text);
    assert_non_null(strstr(text, "reading 2,110/10,000, "));
}

static void a_pipe_gets_nothing(CS_UNUSED void **state)
{
    char text[256] = "";
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    show(ends[1], ends[0], text, sizeof text);
    assert_string_equal(text, "$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_terminal_gets_the_true_total),
                                       cmocka_unit_test(a_pipe_gets_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
