/* Saying which pictures `plot` has written. */
#ifndef CS_REPORT_PLOT_H
#define CS_REPORT_PLOT_H

#include "analyzer/report/out.h"
#include "formats/base/file.h"

struct cs_pictures {
    const char *folder;
    uint64_t drawn, kept; /* by all ranks; a file that was up to date is kept */
    struct cs_path first; /* the file of the first call, if calls were drawn */
};

void cs_pictures_report(struct cs_out *out, const struct cs_pictures *pictures);

#endif
