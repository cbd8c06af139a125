/* Probing one pair of ranks. */
#ifndef CS_LINKS_PAIR_H
#define CS_LINKS_PAIR_H

#include "formats/runtime/links/links.h"

enum { CS_PAIR_BYTES = 1 << 20 };

struct cs_prober {
    struct cs_team team; /* on a communicator that returns its errors */
    uint64_t timeout_ns;
    uint8_t *buffer; /* of CS_PAIR_BYTES */
    bool abandoned;  /* a message was given up, so MPI may yet use the buffer and communicator */
};

struct cs_pair_result {
    struct cs_link_kind kind; /* without its statistics */
    struct cs_link_speed speed;
};

/* Measures the link to `peer`, which must call this at about the same time. `inside` says that the
 * two share a host. Only the lower rank's result is valid. An MPI error or a timeout gives the
 * transport CS_TRANSPORT_FAILED. */
struct cs_pair_result cs_pair_probe(struct cs_prober *prober, uint32_t peer, bool inside);

#endif
