/* Is linked to MPI, never starts it, and prints its threads and descriptors. */
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>

static void count(const char *path)
{
    int entries = 0;
    DIR *directory = opendir(path);
    while (readdir(directory))
        entries++;
    closedir(directory);
    printf("%s %d\n", path, entries);
}

int main(void)
{
    int started;
    MPI_Initialized(&started);
    count("/proc/self/task");
    count("/proc/self/fd");
    return started;
}
