/* The global definitions as they were read, before they are resolved into a cs_defs. */
#ifndef CS_OTF2_RECORDS_H
#define CS_OTF2_RECORDS_H

#include "formats/otf2/layout.h"

/* OTF2 3.2's name for it is missing from older headers, but older libraries pass the value on. */
enum { CS_GROUP_TYPE_COMM_LOCATION_GROUPS = 7 };

/* The kinds of record. Each comment says what the record's `ref` holds. */
enum cs_raw_def_kind {
    CS_DEF_NODE,      /* parent, class */
    CS_DEF_PROCESS,   /* node, type */
    CS_DEF_LOCATION,  /* process, type */
    CS_DEF_REGION,    /* paradigm, role */
    CS_DEF_GROUP,     /* type, flags, the position of the rank list that its members index */
    CS_DEF_RANK_LIST, /* type; a group of MPI's locations or processes, in the order of ranks */
    CS_DEF_COMM,      /* group, second group, parent */
    CS_DEF_SOURCE,
    CS_DEF_CONTEXT,     /* region, source, parent */
    CS_DEF_WINDOW,      /* communicator */
    CS_DEF_IO_PARADIGM, /* its `name` is the identification */
    CS_DEF_FILE,
    CS_DEF_IO_HANDLE, /* communicator, file, paradigm */
    CS_DEF_KINDS,
};

struct cs_raw_def {
    uint64_t id;
    uint64_t value; /* a location's events, a group's size, or a line */
    uint32_t name, ref[3];
    uint32_t index;    /* in cs_defs, or CS_NONE */
    uint64_t *members; /* cs_resolve_ranks() turns those of a rank list into world ranks */
};

struct cs_raw_def_property {
    enum cs_raw_def_kind kind;
    uint64_t owner;
    uint32_t name;
    OTF2_Type type;
    OTF2_AttributeValue value;
};

struct cs_raw_defs {
    struct cs_defs *defs;
    struct cs_map *tables;
    struct cs_defs scratch; /* owns the member lists */
    struct cs_map strings, by_id[CS_DEF_KINDS];
    CS_ARRAY(struct cs_raw_def) records[CS_DEF_KINDS];
    CS_ARRAY(struct cs_raw_def_property) properties;
    struct cs_error fault;
};

/* Keeps the first fault. Resolving goes on with harmless values. */
#define CS_FAULT(r, ...)                                                                           \
    ((r)->fault.text[0] ? (void)0 : cs_error_set(&(r)->fault, false, __VA_ARGS__))

/* Both return NULL for an id that is not defined. For the second, that is a fault. */
struct cs_raw_def *cs_raw_def_find(struct cs_raw_defs *r, enum cs_raw_def_kind kind, uint64_t id);
struct cs_raw_def *cs_raw_def_require(struct cs_raw_defs *r, enum cs_raw_def_kind kind,
                                      uint64_t id);

/* Returns a String's text, or "" after a fault. */
const char *cs_raw_def_text(struct cs_raw_defs *r, uint32_t id);

/* Adds a key and its value to a table, unless the key is there. */
void cs_raw_def_tabulate(struct cs_raw_defs *r, enum cs_table table, uint64_t key, uint64_t value);

/* Defines hosts, ranks and locations. If the archive lists no ranks but `calls_mpi`, its processes
 * are the ranks. */
void cs_resolve_ranks(struct cs_raw_defs *r, bool calls_mpi);

/* Defines groups and communicators. The ranks must have been resolved. */
void cs_resolve_comms(struct cs_raw_defs *r);

#endif
