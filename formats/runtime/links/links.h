/* The connectivity map: which transport joins which hosts, how fast it is, and what is odd.
 * Everything here may run inside an application: nothing prints, exits or calls an MPI_ name. */
#ifndef CS_LINKS_H
#define CS_LINKS_H

#include "formats/runtime/team.h"

enum {
    CS_LINKS_NAME_SIZE = 65,   /* of a host's or an MPI library's name, with its NUL */
    CS_LINKS_WORD_SIZE = 24,   /* of a transport's name */
    CS_LINKS_MAX_KINDS = 64,   /* in one map */
    CS_LINKS_MAX_LISTED = 20,  /* oddities with one reason; the rest are only counted */
    CS_LINKS_MAX_TEXT = 100000 /* bytes of an encoded map, with its NUL */
};

/* These three enums are stored by value: append only. */
enum cs_transport {
    CS_TRANSPORT_UNKNOWN, /* the kernel's counters could not be read */
    CS_TRANSPORT_SELF,    /* a host with one rank */
    CS_TRANSPORT_SHM,
    CS_TRANSPORT_TCP,
    CS_TRANSPORT_PART_TCP, /* one direction only, or a share of the bytes */
    CS_TRANSPORT_NOT_TCP,
    CS_TRANSPORT_FAILED, /* an MPI error, or no answer in time */
    CS_TRANSPORTS
};

enum cs_evidence {
    CS_EVIDENCE_NONE,
    CS_EVIDENCE_OBSERVED,
    CS_EVIDENCE_INFERRED,
    CS_EVIDENCE_REPORTED, /* by the MPI library */
    CS_EVIDENCES
};

enum cs_odd {
    CS_ODD_NONE,
    CS_ODD_FAILED,
    CS_ODD_TCP_INSIDE,
    CS_ODD_TRANSPORT,
    CS_ODD_SLOW,
    CS_ODDS
};

/* The ranks of one MPI_COMM_TYPE_SHARED group. Two hosts may have the same name. */
struct cs_links_host {
    char name[CS_LINKS_NAME_SIZE]; /* printable ASCII, like every text in a map */
    uint32_t number;               /* among the job's hosts, by first rank */
    uint32_t first_rank, last_rank, ranks;
};

/* Zeros where nothing was measured. */
struct cs_link_speed {
    uint64_t latency_ns, bytes_per_s;
};

/* What a set of links have in common. */
struct cs_link_kind {
    enum cs_transport transport;
    enum cs_evidence evidence;
    bool inside;                      /* within a host */
    char library[CS_LINKS_WORD_SIZE]; /* the MPI library's own name for it, or "" */
    uint32_t links;
    struct cs_link_speed typical, worst; /* typical: what the best quarter of them reach */
};

/* Joins the first ranks of two hosts, or the first and last rank of one. */
struct cs_link {
    uint32_t a, b; /* positions in `hosts`; a <= b */
    uint32_t kind;
    enum cs_odd odd;
    struct cs_link_speed speed;
};

/* An odd link, or a host most of whose links are odd for one reason. */
struct cs_oddity {
    uint32_t link;  /* that link, or the first of the host's; it holds the reason */
    uint32_t host;  /* CS_NONE for a single link */
    uint32_t links; /* how many it stands for */
    uint32_t usual; /* the kind that the link was compared with */
};

/* A zeroed map is empty. A decoded map of a large job holds only some of its hosts and links;
 * the counts, kinds and oddities always describe the whole job. */
struct cs_links {
    char library[CS_LINKS_NAME_SIZE]; /* "Open MPI v4.1.4, ob1" */
    uint32_t ranks, host_count, link_count, oddity_count;
    CS_ARRAY(struct cs_links_host) hosts; /* by number */
    CS_ARRAY(struct cs_link_kind) kinds;
    CS_ARRAY(struct cs_link) links;      /* by a, then b */
    CS_ARRAY(struct cs_oddity) oddities; /* the most serious reason first */
};

void cs_links_free(struct cs_links *map);

struct cs_links_options {
    uint32_t all_pairs;  /* up to this many hosts, every pair is probed */
    uint32_t peers;      /* beyond that, each host is probed with this many others */
    double slow;         /* a link this many times worse than is typical is odd */
    uint64_t timeout_ns; /* for one message */
};
#define CS_LINKS_OPTIONS ((struct cs_links_options){36, 8, 3, 10000000000U})

/* Collective, with the same options everywhere; MPI must be running. Fills `map` on rank 0 and
 * leaves it empty elsewhere. On failure every rank gets -1, the same error and an empty map. A pair
 * that does not answer is a failed link, not an error. All traffic is on a communicator of its own.
 */
int cs_links_probe(const struct cs_team *team, const struct cs_links_options *options,
                   struct cs_links *map, struct cs_error *err);

/* Works out the counts, the kinds' speeds and the oddities from the hosts, the links and their
 * kinds. `slow` is as in cs_links_options. It fails only when memory is out. */
int cs_links_judge(struct cs_links *map, double slow, struct cs_error *err);

/* Returns the link between two positions in `hosts`, in either order, or NULL if there is none. */
const struct cs_link *cs_links_find(const struct cs_links *map, uint32_t a, uint32_t b);

/* Orders links by a, then b, for qsort. */
int cs_link_compare(const void *x, const void *y);

/* These return how many pairs of different hosts were probed, and how many there are. */
uint64_t cs_links_pairs_probed(const struct cs_links *map);
uint64_t cs_links_pairs(const struct cs_links *map);

/* Returns "self", "shm", "tcp" and so on. For "not-tcp" it returns the MPI library's own name for
 * the transport, if there is one. */
const char *cs_link_transport(const struct cs_link_kind *kind);

/* These return "observed", "tcp-inside" and so on, or NULL for the value NONE. */
const char *cs_evidence_name(enum cs_evidence evidence);
const char *cs_odd_name(enum cs_odd odd);

/* Copies `length` characters of a name, cut to fit, with '?' for what is not printable ASCII. */
void cs_links_copy_name(char *to, size_t size, const char *name, size_t length);

struct cs_links_style {
    uint32_t names;   /* up to this many hosts: full names, latencies and bandwidths */
    uint32_t letters; /* up to this many: letters with a key; beyond, the summary alone */
};
#define CS_LINKS_STYLE ((struct cs_links_style){12, 36})
#define CS_LINKS_BRIEF ((struct cs_links_style){0, 0})

/* Appends the report as whole lines. Check text->failed afterwards. */
void cs_links_print(const struct cs_links *map, struct cs_links_style style, struct cs_buf *text);

/* Appends one sentence on the oddity, without a line end. */
void cs_oddity_print(const struct cs_links *map, const struct cs_oddity *oddity,
                     struct cs_buf *text);

/* Appends the map as one word of printable ASCII, shorter than CS_LINKS_MAX_TEXT. Where it does not
 * fit, the odd links and the first hosts are kept. Check text->failed afterwards. */
void cs_links_encode(const struct cs_links *map, struct cs_buf *text);

/* Decodes what cs_links_encode() wrote, and rejects any other text. On failure the map is empty,
 * and the caller adds the file's name to the error. Otherwise the caller frees the map. */
int cs_links_decode(const char *text, struct cs_links *map, struct cs_error *err);

#endif
