/* A two-dimensional FFTW-MPI transform of a 12 x 10 grid. Rank 0 prints its rows of the result. */
#include <fftw3-mpi.h>

int main(void)
{
    enum { ROWS = 12, COLUMNS = 10 };
    ptrdiff_t rows, first;
    MPI_Init(NULL, NULL);
    fftw_mpi_init();
    fftw_complex *grid = fftw_alloc_complex(
        (size_t)fftw_mpi_local_size_2d(ROWS, COLUMNS, MPI_COMM_WORLD, &rows, &first));
    fftw_complex *result = fftw_alloc_complex((size_t)ROWS * COLUMNS);
    fftw_plan plan = fftw_mpi_plan_dft_2d(ROWS, COLUMNS, grid, result, MPI_COMM_WORLD, FFTW_FORWARD,
                                          FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    for (ptrdiff_t i = 0; i < rows * COLUMNS; i++) {
        grid[i][0] = (double)((first * COLUMNS + i) % 7);
        grid[i][1] = 0;
    }
    fftw_execute(plan);
    for (ptrdiff_t i = 0; first == 0 && i < rows * COLUMNS; i++)
        printf("%.17g %.17g\n", result[i][0], result[i][1]);
    fftw_destroy_plan(plan);
    fftw_free(grid);
    fftw_free(result);
    return MPI_Finalize();
}
