/* A correct parallel HDF5 program: columns of a plain and a chunked data set, written
 * collectively, then read back. HDF5 probes for the file before it makes it. */
#include <hdf5.h>
#include <mpi.h>
#include <string.h>

enum { ROWS = 64, COLUMNS = 32 };

int main(int argc, char **argv)
{
    static int written[ROWS][COLUMNS], found[ROWS][COLUMNS];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    memset(written, rank + 1, sizeof written);
    hsize_t whole[] = { ROWS, (hsize_t)size * COLUMNS }, part[] = { ROWS, COLUMNS };
    hsize_t start[] = { 0, (hsize_t)rank * COLUMNS }, chunk[] = { 16, 16 };
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    hid_t chunked = H5Pcreate(H5P_DATASET_CREATE);
    hid_t in_file = H5Screate_simple(2, whole, NULL), in_memory = H5Screate_simple(2, part, NULL);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    H5Pset_chunk(chunked, 2, chunk);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, part, NULL);

    hid_t file = H5Fcreate("fields.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    for (int i = 0; i < 2; i++) {
        hid_t set = H5Dcreate(file, i ? "chunked" : "plain", H5T_NATIVE_INT, in_file, H5P_DEFAULT,
                              i ? chunked : H5P_DEFAULT, H5P_DEFAULT);
        H5Dwrite(set, H5T_NATIVE_INT, in_memory, in_file, transfer, written);
        H5Dclose(set);
    }
    H5Fclose(file);

    file = H5Fopen("fields.h5", H5F_ACC_RDONLY, access);
    hid_t set = H5Dopen(file, "chunked", H5P_DEFAULT);
    H5Dread(set, H5T_NATIVE_INT, in_memory, in_file, transfer, found);
    H5Dclose(set);
    H5Fclose(file);
    H5close();
    MPI_Finalize();
    return memcmp(written, found, sizeof found) != 0;
}
