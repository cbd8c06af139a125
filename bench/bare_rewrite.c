/* bare_rewrite ANCHOR FOLDER: the least that merging must do. It has libotf2 read each location's
 * local strings and collective events, with their attributes, and write them to a new archive. */
#include "bench/bare.h"

#include <stdio.h>

#define EVENT                                                                                      \
    CS_UNUSED OTF2_LocationRef location, OTF2_TimeStamp time, CS_UNUSED uint64_t position,         \
        void *to, OTF2_AttributeList *attributes
#define COLLECTIVE                                                                                 \
    OTF2_CollectiveOp op, OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received
#define COPY(Event, ...)                                                                           \
    (OTF2_EvtWriter_##Event(to, attributes, __VA_ARGS__) ? OTF2_CALLBACK_INTERRUPT                 \
                                                         : OTF2_CALLBACK_SUCCESS)

static OTF2_CallbackCode copy_string(void *to, OTF2_StringRef id, const char *text)
{
    return OTF2_DefWriter_WriteString(to, id, text) ? OTF2_CALLBACK_INTERRUPT
                                                    : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode copy_enter(EVENT, OTF2_RegionRef region)
{
    return COPY(Enter, time, region);
}

static OTF2_CallbackCode copy_leave(EVENT, OTF2_RegionRef region)
{
    return COPY(Leave, time, region);
}

static OTF2_CallbackCode copy_begin(EVENT)
{
    return COPY(MpiCollectiveBegin, time);
}

static OTF2_CallbackCode copy_end(EVENT, COLLECTIVE)
{
    return COPY(MpiCollectiveEnd, time, op, comm, root, sent, received);
}

static OTF2_CallbackCode copy_request(EVENT, uint64_t request)
{
    return COPY(NonBlockingCollectiveRequest, time, request);
}

static OTF2_CallbackCode copy_complete(EVENT, COLLECTIVE, uint64_t request)
{
    return COPY(NonBlockingCollectiveComplete, time, op, comm, root, sent, received, request);
}

static OTF2_FlushType flush(CS_UNUSED void *data, CS_UNUSED OTF2_FileType type,
                            CS_UNUSED OTF2_LocationRef location, CS_UNUSED void *caller,
                            CS_UNUSED bool final)
{
    return OTF2_FLUSH;
}

/* One chunk for each buffer, as merge has: libotf2's own pool would pay for fresh pages. */
static void *take(CS_UNUSED void *data, CS_UNUSED OTF2_FileType type,
                  CS_UNUSED OTF2_LocationRef location, void **slot, uint64_t size)
{
    return *slot ? NULL : (*slot = malloc(size));
}

static void give_back(CS_UNUSED void *data, CS_UNUSED OTF2_FileType type,
                      CS_UNUSED OTF2_LocationRef location, void **slot, CS_UNUSED bool final)
{
    free(*slot);
    *slot = NULL;
}

static bool copy_strings(OTF2_Reader *reader, OTF2_Archive *archive, uint64_t id)
{
    uint64_t count;
    OTF2_DefReaderCallbacks *on = OTF2_DefReaderCallbacks_New();
    OTF2_DefReaderCallbacks_SetStringCallback(on, copy_string);
    OTF2_DefReader *from = OTF2_Reader_GetDefReader(reader, id);
    OTF2_DefWriter *to = OTF2_Archive_GetDefWriter(archive, id);
    OTF2_Reader_RegisterDefCallbacks(reader, from, on, to);
    OTF2_DefReaderCallbacks_Delete(on);
    return !OTF2_Reader_ReadAllLocalDefinitions(reader, from, &count) &&
           !OTF2_Reader_CloseDefReader(reader, from) && !OTF2_Archive_CloseDefWriter(archive, to);
}

static bool copy_events(OTF2_Reader *reader, OTF2_Archive *archive, uint64_t id, uint64_t *count)
{
    OTF2_EvtReaderCallbacks *on = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on, copy_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on, copy_leave);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(on, copy_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(on, copy_end);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(on, copy_request);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(on, copy_complete);
    OTF2_EvtReader *from = OTF2_Reader_GetEvtReader(reader, id);
    OTF2_EvtWriter *to = OTF2_Archive_GetEvtWriter(archive, id);
    OTF2_EvtReader_ApplyMappingTables(from, false);
    OTF2_EvtReader_ApplyClockOffsets(from, false);
    OTF2_Reader_RegisterEvtCallbacks(reader, from, on, to);
    OTF2_EvtReaderCallbacks_Delete(on);
    return !OTF2_Reader_ReadAllLocalEvents(reader, from, count) &&
           !OTF2_EvtWriter_GetNumberOfEvents(to, count) &&
           !OTF2_Reader_CloseEvtReader(reader, from) && !OTF2_Archive_CloseEvtWriter(archive, to);
}

int main(int argc, char **argv)
{
    static const OTF2_FlushCallbacks flushing = {flush, NULL};
    static const OTF2_MemoryCallbacks memory = {take, give_back};
    OTF2_Reader *reader = argc == 3 ? OTF2_Reader_Open(argv[1]) : NULL;
    OTF2_Archive *archive =
        reader ? OTF2_Archive_Open(argv[2], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                   OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)
               : NULL;
    if (!archive || OTF2_Reader_SetSerialCollectiveCallbacks(reader) ||
        OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL) ||
        OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL) ||
        OTF2_Archive_SetSerialCollectiveCallbacks(archive) || OTF2_Archive_OpenEvtFiles(archive) ||
        OTF2_Archive_OpenDefFiles(archive) || OTF2_Reader_OpenDefFiles(reader) ||
        OTF2_Reader_OpenEvtFiles(reader))
        return 1;
    uint64_t count = 0, events = 0;
    list_locations(reader);
    CS_EACH (id, locations) {
        if (OTF2_Reader_SelectLocation(reader, *id) || !copy_strings(reader, archive, *id) ||
            !copy_events(reader, archive, *id, &count))
            return 1;
        events += count;
    }
    printf("%" PRIu64 " events\n", events);
    return OTF2_Archive_Close(archive) || OTF2_Reader_Close(reader) || !events;
}
