/* bare_read ANCHOR: the least that any analysis must do. It has libotf2 read the definitions, and
 * every event with its attributes, one location at a time, on as many ranks as it is started on. */
#include "bench/bare.h"
#include "formats/runtime/launch.h"

#include <mpi.h>
#include <stdio.h>

#define EVENT                                                                                      \
    CS_UNUSED OTF2_LocationRef location, OTF2_TimeStamp time, CS_UNUSED uint64_t position,         \
        CS_UNUSED void *data, CS_UNUSED OTF2_AttributeList *attributes

static uint64_t sum;

static OTF2_CallbackCode on_begin(EVENT)
{
    sum += time;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    sum += time + region;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    for (uint32_t left = OTF2_AttributeList_GetNumberOfElements(attributes); left; left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value);
        sum += value.uint32;
    }
    return on_leave(location, time, position, data, attributes, region);
}

static OTF2_CallbackCode on_end(EVENT, OTF2_CollectiveOp op, OTF2_CommRef comm, uint32_t root,
                                uint64_t sent, uint64_t received)
{
    sum += time + op + comm + root + sent + received;
    return OTF2_CALLBACK_SUCCESS;
}

static uint64_t read_location(OTF2_Reader *reader, const OTF2_EvtReaderCallbacks *on, uint64_t id)
{
    uint64_t count = 0;
    OTF2_Reader_SelectLocation(reader, id);
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, id);
    OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &count);
    OTF2_Reader_CloseDefReader(reader, definitions);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    OTF2_Reader_RegisterEvtCallbacks(reader, events, on, NULL);
    OTF2_Reader_ReadAllLocalEvents(reader, events, &count);
    OTF2_Reader_CloseEvtReader(reader, events);
    return count;
}

int main(int argc, char **argv)
{
    int rank = 0, size = 1;
    const bool launched = cs_launch().size > 1;
    if (launched) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader))
        return 1;
    uint64_t events = 0;
    list_locations(reader);

    OTF2_EvtReaderCallbacks *on = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on, on_leave);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(on, on_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(on, on_end);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (size_t i = (size_t)rank; i < locations.count; i += (size_t)size)
        events += read_location(reader, on, locations.at[i]);
    OTF2_Reader_Close(reader);
    printf("%" PRIu64 " events, sum %" PRIu64 "\n", events, sum);
    if (launched)
        MPI_Finalize();
    return !events;
}
