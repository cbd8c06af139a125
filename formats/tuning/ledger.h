/* The measurements file while a run writes it. At any moment it reads as if the job had just died:
 * it ends with the failure of the candidate that is running, and with a line that says
 * "unfinished". A later run of the same plan takes it up from there. */
#ifndef CS_TUNING_LEDGER_H
#define CS_TUNING_LEDGER_H

#include "formats/base/file.h"
#include "formats/tuning/samples.h"

/* A zeroed one drops all that it is given. A process has one open at a time. */
struct cs_ledger {
    FILE *file;
    const char *path;
    uint64_t plan;
    bool regular;         /* a pipe or device only gets the samples */
    struct cs_path aside; /* where an unfinished run of another plan went, or empty */
};

/* `plan` stands for what is to be measured, and where. If the file holds an unfinished run of that
 * plan, it is continued and `earlier` gets its samples. A finished one is replaced. */
int cs_ledger_open(struct cs_ledger *ledger, const char *path, uint64_t plan,
                   struct cs_samples *earlier, struct cs_error *err);

/* Adds samples for good, and clears the suspect. */
void cs_ledger_add(struct cs_ledger *ledger, const struct cs_sample *samples, size_t count);

/* Sets the failure that stands if the job ends before the next call on this ledger. */
void cs_ledger_suspect(struct cs_ledger *ledger, const struct cs_sample *failure);

/* Marks the run as finished. Fails if any write did. */
int cs_ledger_close(struct cs_ledger *ledger, struct cs_error *err);

#endif
