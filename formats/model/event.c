#include "formats/model/event.h"

#include <strings.h>

bool cs_mark_bytes(const struct cs_mark *mark, enum cs_direction *direction, uint64_t *bytes)
{
    if (mark->kind == CS_MARK_IO_BEGIN) {
        *direction = mark->io.flags & CS_IO_WRITES ? CS_SEND : CS_RECV;
        *bytes = mark->io.bytes;
        return true;
    }
    if (!cs_mark_has_message(mark) && !cs_mark_has_transfer(mark))
        return false;
    *direction = cs_mark_sends(mark) || cs_mark_puts(mark) ? CS_SEND : CS_RECV;
    *bytes = mark->message.bytes;
    return true;
}

enum cs_kind cs_region_kind(const struct cs_defs *defs, uint32_t region)
{
    if (region >= defs->regions.count || !defs->regions.at[region].mpi)
        return CS_KIND_OTHER;
    const struct cs_region *known = &defs->regions.at[region];
    if (known->op < CS_OPS)
        return cs_op_kind(known->op);
    return strncasecmp(known->name, "MPI_File_", strlen("MPI_File_")) == 0 ? CS_KIND_IO
           : strncasecmp(known->name, "MPI_Win_", strlen("MPI_Win_")) == 0 ? CS_KIND_ONE_SIDED
                                                                           : CS_KIND_OTHER;
}

static enum cs_kind kind_of_mark(const struct cs_mark *mark)
{
    if (cs_mark_has_collective(mark))
        return CS_KIND_COLLECTIVE;
    if (cs_mark_has_transfer(mark) || cs_mark_has_epoch(mark))
        return CS_KIND_ONE_SIDED;
    if (cs_mark_has_io(mark) || mark->kind == CS_MARK_FILE_OPENED)
        return CS_KIND_IO;
    return mark->kind == CS_MARK_SYNC ? CS_KIND_OTHER : CS_KIND_POINT_TO_POINT;
}

enum cs_kind cs_event_kind(const struct cs_defs *defs, const struct cs_call_event *event)
{
    enum cs_kind kind = cs_region_kind(defs, event->region);
    if (kind != CS_KIND_OTHER)
        return kind;
    for (size_t i = 0; i < event->mark_count; i++) {
        const enum cs_kind marked = kind_of_mark(&event->marks[i]);
        kind = marked < kind ? marked : kind;
    }
    return kind;
}
