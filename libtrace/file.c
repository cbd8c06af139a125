/* MPI-IO. */
#include "libtrace/fortran.h"
#include "libtrace/handle.h"

static bool has_status(unsigned traits)
{
    const bool moves = traits & (CS_SENDS | CS_RECEIVES);
    return traits & CS_SPLIT ? !moves : moves && !(traits & CS_NONBLOCKING);
}

bool cs_file_before(struct cs_call *c)
{
    if (!cs_handle_before(c))
        return false;
    if (c->recorded && has_status(cs_ops[c->op].traits) && cs_statuses_ignored(c))
        c->statuses = &c->thread->status;
    return true;
}

void cs_file_complete(struct cs_thread *thread, uint64_t id, struct cs_access access,
                      const MPI_Status *status)
{
    /* ROMIO leaves the status unset when there was nothing to move. */
    const uint64_t moved = status ? CS_MIN(cs_status_bytes(status), access.bytes) : access.bytes;
    cs_journal_handle(&thread->journal, CS_MARK_IO_END, id, access.handle, CS_NONE, 0, moved);
}

static void follow_file(struct cs_call *c)
{
    const char *path = c->path;
    size_t length = c->binding == CS_C ? strlen(path) : c->path_length;
    for (; c->binding != CS_C && length && *path == ' '; length--) /* Fortran pads with blanks */
        path++;
    while (c->binding != CS_C && length && path[length - 1] == ' ')
        length--;
    struct cs_buf *name = &c->thread->scratch;
    name->count = 0;
    cs_put_bytes(name, path, length);
    cs_handle_follow(c, cs_buf_text(name));
    if (c->recorded && c->handle)
        cs_handle_mark(c, CS_MARK_FILE_OPENED, 0, CS_NONE,
                       (c->mode & MPI_MODE_RDONLY ? 0 : CS_IO_WRITES) |
                           (c->mode & MPI_MODE_WRONLY ? 0 : CS_IO_READS),
                       0);
}

static void mark_access(const struct cs_call *c, unsigned traits)
{
    const uint64_t id = cs_thread_request_id(c->thread);
    const struct cs_access access = {(uint32_t)c->handle->id, cs_buffer_bytes(c, &c->send)};
    MPI_Status copy;
    cs_handle_mark(c, CS_MARK_IO_BEGIN, id, CS_NONE,
                   (traits & CS_SENDS ? CS_IO_WRITES : CS_IO_READS) |
                       (traits & CS_SYNCS ? CS_IO_COLLECTIVE : 0) |
                       (has_status(traits) ? 0 : CS_IO_NONBLOCKING),
                   access.bytes);
    if (traits & CS_NONBLOCKING) {
        cs_handle_follow_request(c, CS_REQUEST_FILE, id, access.bytes);
    } else if (traits & CS_SPLIT) {
        c->handle->opened.split_id = id;
        c->handle->opened.split_bytes = access.bytes;
    } else {
        cs_file_complete(c->thread, id, access, cs_status_at(c, 0, &copy));
    }
}

static void end_split(const struct cs_call *c)
{
    struct cs_opened *file = &c->handle->opened;
    MPI_Status copy;
    if (c->recorded && file->split_id)
        cs_file_complete(c->thread, file->split_id,
                         (struct cs_access){(uint32_t)c->handle->id, file->split_bytes},
                         cs_status_at(c, 0, &copy));
    file->split_id = 0;
}

void cs_file_after(struct cs_call *c, int result)
{
    const unsigned traits = cs_ops[c->op].traits;
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    const bool moves = traits & (CS_SENDS | CS_RECEIVES);
    if (result == MPI_SUCCESS && traits & CS_OPENS)
        follow_file(c);
    else if (result == MPI_SUCCESS && c->handle && c->recorded && moves)
        mark_access(c, traits);
    else if (result == MPI_SUCCESS && c->handle && traits & CS_SPLIT && !moves)
        end_split(c);
    cs_handle_after(c, result, left);
}
