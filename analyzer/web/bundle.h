/* Puts the web page and the answers that it needs most into one HTML file. */
#ifndef CS_WEB_BUNDLE_H
#define CS_WEB_BUNDLE_H

#include "analyzer/cli/request.h"

/* cs_buf_free(&html) releases it. */
struct cs_bundle {
    struct cs_buf html;
    size_t left_out; /* how many of the page's overviews did not fit */
};

/* Fills `bundle` with the most important answers that fit into its bounded size. `commands` and
 * *index are used as by cs_web_answer(). The caller frees the bundle, also after a failure. */
int cs_web_bundle(const struct cs_command *const *commands, struct cs_index **index,
                  struct cs_bundle *bundle, struct cs_error *err);

#endif
