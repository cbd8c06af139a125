/* Works out the facts of a matrix, in time for its runs and members. doc/definitions.md has the
 * rules. */
#ifndef CS_CLASSIFY_H
#define CS_CLASSIFY_H

#include "analyzer/collective/matrix.h"

extern const char *const cs_class_names[CS_CLASSES];
extern const char *const cs_label_names[CS_LABELS]; /* NULL for none */

/* Memory that is reused from matrix to matrix. A zeroed one is ready. */
struct cs_classifier {
    CS_ARRAY(uint64_t) weights; /* [j] is the sum of a random number per member below j */
    CS_ARRAY(uint64_t) scratch;
    CS_ARRAY(struct cs_column_sums) columns;
    struct cs_map seen;
    struct cs_buf bins, degrees, sites;
    struct cs_classification *current;
};

/* To classify a matrix, start, add each member's row in order, and finish. A row's spans are read
 * only while it is added. The matrix must stay until the finish. */
void cs_classify_start(struct cs_classifier *classifier, const struct cs_matrix *matrix);
void cs_classify_add_row(struct cs_classifier *classifier, uint32_t member);

/* Sets all of `shape` but its key, inside, descriptions and totals. Its cursors are valid until the
 * next start. */
void cs_classify_finish(struct cs_classifier *classifier, struct cs_call_shape *shape);

void cs_classifier_free(struct cs_classifier *classifier);

#endif
