/* What the archive's writer and reader agree on. Private to this folder. */
#ifndef CS_OTF2_LAYOUT_H
#define CS_OTF2_LAYOUT_H

#include "formats/base/file.h"
#include "formats/model/defs.h"
#include "formats/model/event.h"

#include <otf2/otf2.h>

#define CS_CREATOR "collscope"
#define CS_PREFIX "COLLSCOPE::"
#define CS_VERSION_PROPERTY CS_PREFIX "FORMAT_VERSION"
#define CS_SEAL_PROPERTY CS_PREFIX "SEAL"

enum cs_attribute {
    CS_ATTRIBUTE_DESCRIPTION,
    CS_ATTRIBUTE_NUMBER,
    CS_ATTRIBUTE_UNFINISHED,
    CS_ATTRIBUTE_COUNTS,
    CS_ATTRIBUTE_SOURCE,
    CS_ATTRIBUTE_POLLING,
    CS_ATTRIBUTE_HANDLE,
    CS_ATTRIBUTE_COMM,
    CS_ATTRIBUTE_SENDER,
    CS_ATTRIBUTE_TAG,
    CS_ATTRIBUTES,
};

enum cs_parameter {
    CS_PARAMETER_STARTED,
    CS_PARAMETER_COMPLETED,
    CS_PARAMETER_PROBED,
    CS_PARAMETER_SYNC,
    CS_PARAMETERS
};

/* A location's descriptions are cut into pieces, each a String of its local definitions. */
#define CS_FIRST_PIECE 0x80000000U
enum { CS_PIECE_BYTES = 1 << 17 };

/* The identification that OTF2 prescribes for MPI's IoParadigm. */
#define CS_IO_PARADIGM "MPI-IO"

/* Property names. */
extern const char *const cs_seal_names[2][2]; /* [file][size, hash] */
#define CS_FRAME_MODULE "collscope::module"
#define CS_FRAME_BUILD_ID "collscope::build_id"
#define CS_FRAME_OFFSET "collscope::offset"
#define CS_FRAME_SITE "collscope::site"
#define CS_FRAME_MADE_COMM "collscope::made_comm_" /* and the Comm's id */

/* Deflates at most CS_PIECE_BYTES and appends them as Base64. */
void cs_piece_put(struct cs_buf *text, const uint8_t *bytes, size_t size);

/* Appends the bytes of a piece. False if it is malformed, or memory is out. */
bool cs_piece_get(const char *text, struct cs_buf *bytes);

/* `stem` is the anchor's path without ".otf2"; `file` is 0 for definitions and 1 for events. */
struct cs_path cs_location_path(const char *stem, uint64_t id, size_t file);

/* A file is hashed in steps of one event chunk, each seeded with the hash so far. */
enum { CS_SEAL_STEP = OTF2_CHUNK_SIZE_MIN };
void cs_seal_add(struct cs_seal *seal, const void *bytes, size_t size);

/* Extends the seal over the rest of a file, and fails unless it ends as libotf2 ends one. libotf2
 * neither reports a failure of its last write nor notices a short file. With `hashed` false, only
 * the end is read. White space and NULs behind the end marks are no part of the seal. */
int cs_seal_file(const char *path, bool hashed, struct cs_seal *seal, struct cs_error *err);

/* Ties the global definitions and the properties to the anchor. */
uint64_t cs_seal_archive(struct cs_seal definitions, const struct cs_defs *defs);

/* Keeps libotf2 from printing its errors, and forgets those of the calling thread. */
void cs_otf2_capture_errors(void);

/* Describes the thread's first error in libotf2 since cs_otf2_capture_errors(). */
struct cs_otf2_cause {
    char text[256];
};
struct cs_otf2_cause cs_otf2_cause(void);

/* Fails with the path and that cause. */
#define cs_fail_otf2(err, path) cs_fail(err, "%s: %s", path, cs_otf2_cause().text)

/* OTF2's code for each collective. */
extern const OTF2_CollectiveOp cs_otf2_ops[CS_OPS];

/* Our root codes are OTF2's, as signed numbers. */
_Static_assert((uint32_t)CS_ROOT_NONE == OTF2_COLLECTIVE_ROOT_NONE &&
                   (uint32_t)CS_ROOT_SELF == OTF2_COLLECTIVE_ROOT_SELF &&
                   (uint32_t)CS_ROOT_THIS_GROUP == OTF2_COLLECTIVE_ROOT_THIS_GROUP,
               "root codes");

/* Writes the global definitions. Strings 1 to `count` are `readable`; NULL stands for "". */
bool cs_write_definitions(OTF2_GlobalDefWriter *to, const struct cs_defs *defs,
                          const char *const *readable, size_t count);

/* What only the reading of a foreign archive's events needs of its definitions. Ids are OTF2's. */
enum cs_table {
    CS_CONTEXTS,       /* calling context -> its region << 32 | its parent's region */
    CS_SELF_COMMS,     /* a Comm like MPI_COMM_SELF -> the index of rank 0's; the others follow */
    CS_GLOBAL_GROUPS,  /* a communicator's index << 1 | side -> its Group, if GLOBAL_MEMBERS */
    CS_GLOBAL_MEMBERS, /* such a Group << 32 | a rank as events name it -> its rank in the group */
    CS_WINDOWS,        /* an RmaWin of MPI's -> its index in cs_defs.handles << 32 | its Comm */
    CS_FILES,          /* the same for an IoHandle; these two serve our own archives too */
    CS_TABLES,
};

/* Reads the global definitions into defs, whose `foreign` is set, and into the empty tables. A
 * foreign archive's regions are followed by one for each operation, in the operations' order. */
int cs_read_definitions(OTF2_Reader *from, const char *path, struct cs_defs *defs,
                        struct cs_map tables[CS_TABLES], struct cs_error *err);

/* A foreign timestamp in ns. */
static inline uint64_t cs_ticks_to_ns(uint64_t ticks, uint64_t per_second)
{
    return ticks / per_second * 1000000000U +
           (uint64_t)((double)(ticks % per_second) * 1e9 / (double)per_second);
}

#endif
