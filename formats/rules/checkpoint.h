/* The measurements file while a run writes it. At any moment it reads as if the job had just died:
 * it ends with the failure of the candidate that is running, and with a line that says
 * "unfinished". A later run of the same plan takes it up from there. */
#ifndef CS_RULES_CHECKPOINT_H
#define CS_RULES_CHECKPOINT_H

#include "formats/base/file.h"
#include "formats/rules/measurements.h"

/* A zeroed one has no file, and drops all that it is given. */
struct cs_checkpoint {
    FILE *file;
    char *buffer; /* of `file` */
    const char *path;
    uint64_t plan;
    bool regular;         /* Otherwise it is a pipe or device, and gets only the measurements. */
    struct cs_path aside; /* where the former file went, or empty */
};

/* `plan` stands for what is to be measured, and where. If the file holds an unfinished run of that
 * plan, it is continued and `earlier` gets its measurements. Any other file is put aside. */
int cs_checkpoint_open(struct cs_checkpoint *checkpoint, const char *path, uint64_t plan,
                       struct cs_measurements *earlier, struct cs_error *err);

/* Appends measurements, and clears the pending failure. */
void cs_checkpoint_add(struct cs_checkpoint *checkpoint, const struct cs_measurement *measurements,
                       size_t count);

/* Sets the failure that stands if the job ends before the next call on this checkpoint. Another
 * thread may call this while the first is busy. */
void cs_checkpoint_set_pending(struct cs_checkpoint *checkpoint,
                               const struct cs_measurement *failure);

/* Marks the run as finished. Fails if any write did. */
int cs_checkpoint_close(struct cs_checkpoint *checkpoint, struct cs_error *err);

#endif
