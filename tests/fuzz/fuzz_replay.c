/* The first process and thread of fuzz_journal.c's input, read without writing an archive. That is
 * many times faster. */
#include "tests/fuzz/support.h"

#include "formats/journal/replay.h"
#include "formats/journal/unify.h"

enum { RANKS = 2, KNOWN = 4 }; /* ranks; communicators and sites */

static int check_call_event(void *data, const struct cs_call_event *event,
                            CS_UNUSED struct cs_error *err)
{
    uint64_t *now = data;
    REQUIRE(*now <= event->enter && event->enter <= event->leave);
    REQUIRE(event->region < CS_OPS || event->region == CS_REGION_TOOL);
    for (size_t i = 0; i < event->mark_count; i++)
        REQUIRE(event->marks[i].kind < CS_MARK_KINDS &&
                (cs_mark_has_collective(&event->marks[i]) || cs_mark_has_message(&event->marks[i])
                     ? cs_mark_comm(&event->marks[i])
                     : 0) < KNOWN);
    *now = event->leave;
    return 0;
}

static void unify(const struct cs_process *process)
{
    struct cs_unifier unifier;
    struct cs_defs defs = {0};
    struct cs_error err;
    REQUIRE(cs_unifier_init(&unifier, &CS_TEAM_ALONE, RANKS));
    cs_unifier_add(&unifier, 0, process, true);
    cs_unifier_run(&unifier, &defs, &err);
    cs_defs_free(&defs);
    cs_unifier_free(&unifier);
}

FUZZ_TARGET
{
    static const uint32_t numbers[KNOWN] = {0, 1, 2, 3};
    struct cs_journals journals;
    fuzz_write_journals(cs_cursor_over(data, size), fuzz_folder(), 1, 1, &journals);
    struct cs_process process;
    struct cs_error err;
    if (cs_process_read(&journals, 0, &process, &err) == 0 && process.identity.size == RANKS)
        unify(&process);
    cs_process_free(&process);
    const struct cs_replay replay = {.comms = numbers,
                                     .sites = numbers,
                                     .comm_count = KNOWN,
                                     .site_count = KNOWN,
                                     .clock.slope = 1,
                                     .handler = check_call_event,
                                     .data = &(uint64_t){0}};
    cs_replay_thread(&replay, &journals, 0, 0, &(bool){false}, &err);
    cs_journals_free(&journals);
    return 0;
}
