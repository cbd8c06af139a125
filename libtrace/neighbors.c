/* The neighbours of a rank, in the order in which neighbourhood collectives take their blocks. */
#include "libtrace/communicator.h"

static int count_neighbors(struct cs_communicator *c, MPI_Comm handle)
{
    int topology = MPI_UNDEFINED, degree = 0, weighted;
    PMPI_Topo_test(handle, &topology);
    if (topology == MPI_CART)
        PMPI_Cartdim_get(handle, &degree);
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors_count(handle, c->rank, &degree);
    c->degrees[CS_SEND] = c->degrees[CS_RECV] = topology == MPI_CART ? 2 * degree : degree;
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(handle, &c->degrees[CS_RECV], &c->degrees[CS_SEND],
                                        &weighted);
    return topology;
}

bool cs_communicator_find_neighbors(struct cs_communicator *c, MPI_Comm handle)
{
    if (c->neighbors[CS_SEND])
        return true;
    const int topology = count_neighbors(c, handle);
    const int out = c->degrees[CS_SEND], in = c->degrees[CS_RECV];
    if (topology == MPI_UNDEFINED)
        return false;
    int *ranks = calloc(2 * ((size_t)out + (size_t)in) + 1, sizeof *ranks);
    if (!ranks) {
        cs_capture_give_up("out of memory");
        return false;
    }
    int *weights = ranks + out + in;
    for (int i = 0; topology == MPI_CART && i < out; i += 2)
        PMPI_Cart_shift(handle, i / 2, 1, &ranks[i], &ranks[i + 1]);
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors(handle, c->rank, out, ranks);
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors(handle, in, ranks + out, weights + out, out, ranks, weights);
    for (int i = 0; i < out + in; i++)
        ranks[i] = ranks[i] == MPI_PROC_NULL ? CS_NO_PEER : ranks[i];
    c->neighbors[CS_SEND] = ranks;
    c->neighbors[CS_RECV] = topology == MPI_DIST_GRAPH ? ranks + out : ranks;
    return true;
}
