// C++ names, an exception, and MPI_Finalize from a static object's destructor.
#include <mpi.h>

#include <stdexcept>

namespace physics
{
struct Runtime {
    Runtime()
    {
        MPI_Init(nullptr, nullptr);
    }
    ~Runtime()
    {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
};

template <typename T> struct Solver {
    void step(T value) const
    {
        MPI_Allreduce(MPI_IN_PLACE, &value, sizeof value, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
        throw std::range_error("diverged");
    }
};
} // namespace physics

static physics::Runtime runtime;

int main()
{
    try {
        physics::Solver<int>().step(1);
    } catch (const std::range_error &) {
        return 0;
    }
    return 1;
}
