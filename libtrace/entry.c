#include "libtrace/entry.h"

#include "libtrace/capture.h"
#include "libtrace/fortran.h"

void *cs_entry_bind(size_t index, const char *symbol, void *next, const struct cs_preload *preload)
{
    cs_capture.preload = preload;
    cs_may_note = preload->has_stderr;
    if (symbol[0] == 'm')
        cs_fortran_prepare(preload->find);
    cs_next[index] = next;
    return cs_wrappers[index];
}

/* Capture has begun and is ending, whichever way MPI_Init and MPI_Finalize were called. */
static bool matters(enum cs_op op)
{
    return cs_is_watched(op) && cs_ops[op].role != CS_ROLE_INIT &&
           cs_ops[op].role != CS_ROLE_FINALIZE;
}

void cs_entries_check(void)
{
    const char *cause = cs_capture.preload->why_missed(matters);
    if (cause)
        cs_capture_note_missed(cause);
}
