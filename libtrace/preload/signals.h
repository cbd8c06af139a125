/* Shares SIGBUS with the application. struct cs_preload in libtrace/core.h has the contracts. */
#ifndef CS_SIGNALS_H
#define CS_SIGNALS_H

#include "formats/base/common.h"

void cs_catch_faults(bool (*repair)(const void *address));
void cs_admit_faults(void);

#endif
