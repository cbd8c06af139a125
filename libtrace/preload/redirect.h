/* Leads to our entry points the calls that preloading alone would let pass: those of a plugin that
 * was opened with RTLD_DEEPBIND, those through dlsym() on MPI's handle, and those to names that we
 * do not export. The last are the functions of a newer MPI than the build's, and Fortran's other
 * spellings. Exporting them would offer functions that MPI may lack, and would take over an
 * application's own mpi_bcast(). */
#ifndef CS_REDIRECT_H
#define CS_REDIRECT_H

#include "libtrace/preload/modules.h"

/* Whether a module is MPI's C library or one of its Fortran libraries. */
bool cs_module_is_mpi(const struct cs_module *module);

/* The first module, from `from` on, that our entry point of this name can hand its calls to. */
const struct cs_module *cs_next_definer(const struct cs_modules *modules,
                                        const struct cs_module *from, const char *symbol);

/* If the MPI of this build is loaded, points its symbols, and the references that are bound to them
 * already, at our entry points, and fills cs_originals. Each library is treated once, and pinned.
 * What cannot be changed is left to cs_bypass_search(). */
void cs_redirect(struct cs_modules *modules);

/* Sets weak references to NULL where they found our entry point and no library has the function.
 * That is how a program tests whether it has MPI. */
void cs_clear_weak_references(const struct cs_modules *modules);

/* In a process without MPI, makes later lookups of our entry points ask cs_resolve(). They cannot
 * be linked as indirect functions, because the loader relocates other libraries before ours. */
void cs_make_exports_indirect(const struct cs_modules *modules);

/* Whether a module refers to the symbol other than weakly. */
bool cs_is_required(const struct cs_modules *modules, const char *symbol);

/* Writes a Fortran symbol as gfortran spells it: "mpi_bcast_" for "MPI_BCAST" or "mpi_bcast__".
 * A C name, which has letters of both cases, stays as it is. */
struct cs_spelling {
    char text[80];
};
struct cs_spelling cs_usual_spelling(const char *symbol);

#endif
