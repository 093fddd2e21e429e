// Makes the fault of one row of causes.table, named by its argument.
#include <mpi.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

static int data[4];
static volatile int zero;
static const MPI_Comm WORLD = MPI_COMM_WORLD;

static void fatal(const char *what)
{
    perror(what);
    MPI_Abort(WORLD, 1);
}

static void limit(int resource, rlim_t most)
{
    rlimit both = { most, RLIM_INFINITY };
    getrlimit(resource, &both);
    both.rlim_cur = most;
    setrlimit(resource, &both);
}

static void overrun()
{
    char name[8];
    memset(name, 'x', 24 + zero);
    puts(name + 7);
}

// From so many sites that none of them looks like a leak.
template <size_t... SITES> static void copy_world(std::index_sequence<SITES...>)
{
    for (MPI_Comm copy;;)
        ((void(SITES), MPI_Comm_dup(WORLD, &copy)), ...);
}

static const std::map<std::string, void (*)()> FAULTS = {
    { "truncated",
      [] {
          MPI_Sendrecv(data, 2, MPI_INT, 0, 0, data + 2, 1, MPI_INT, 0, 0, WORLD,
                       MPI_STATUS_IGNORE);
      } },
    { "too-many-communicators", [] { copy_world(std::make_index_sequence<512>()); } },
    { "leak",
      [] {
          for (MPI_Comm copy;;)
              MPI_Comm_dup(WORLD, &copy);
      } },
    { "invalid-rank", [] { MPI_Send(data, 1, MPI_INT, 77, 0, WORLD); } },
    { "invalid-tag", [] { MPI_Send(data, 1, MPI_INT, 0, -7, WORLD); } },
    { "invalid-count", [] { MPI_Send(data, -1, MPI_INT, 0, 0, WORLD); } },
    { "invalid-datatype", [] { MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD); } },
    { "invalid-communicator", [] { MPI_Barrier(MPI_COMM_NULL); } },
    { "invalid-window", [] { MPI_Win_fence(0, MPI_WIN_NULL); } },
    { "invalid-argument", [] { MPI_Bcast(data, 1, MPI_INT, 77, WORLD); } },
    { "window-access",
      [] {
          MPI_Win window;
          void *base;
          MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
          MPI_Win_unlock(0, window);
      } },
    { "no-memory",
      [] {
          void *base;
          MPI_Alloc_mem(MPI_Aint(1) << 60, MPI_INFO_NULL, &base);
      } },
    { "spawn-failed",
      [] {
          MPI_Comm workers;
          MPI_Comm_spawn("./absent", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &workers,
                         MPI_ERRCODES_IGNORE);
      } },
    { "disk-full",
      [] {
          if (write(open("/dev/full", O_WRONLY), data, 1) < 0)
              fatal("cannot write");
      } },
    { "open-files",
      [] {
          limit(RLIMIT_NOFILE, 100);
          while (open("/dev/null", O_RDONLY) >= 0)
              continue;
          fatal("cannot open");
      } },
    { "no-thread",
      [] {
          setenv("OMP_STACKSIZE", "1000000G", 1);
          using parallel = void(void (*)(void *), void *, unsigned, unsigned);
          void *openmp = dlopen("libgomp.so.1", RTLD_NOW);
          reinterpret_cast<parallel *>(dlsym(openmp, "GOMP_parallel"))([](void *) {}, 0, 2, 0);
      } },
    { "missing-library",
      [] {
          if (!dlopen("libabsent.so", RTLD_NOW))
              fprintf(stderr, "error: %s\n", dlerror());
          exit(1);
      } },
    { "no-permission",
      [] {
          close(open("plain", O_CREAT | O_WRONLY, 0600));
          if (access("plain", X_OK) != 0)
              fatal("cannot run plain");
      } },
    { "missing-file",
      [] {
          if (!fopen("mesh.dat", "r"))
              fatal("cannot open mesh.dat"); // at: missing-file .
      } },
    { "array-bounds", [] { std::vector<int>().at(zero); } },
    { "damaged-heap",
      [] {
          void *volatile block = malloc(24);
          free(block);
          free(block);
      } },
    { "buffer-overrun", overrun },
    { "allocation", [] { data[0] = std::vector<char>((size_t(1) << 60) + zero)[0]; } },
    { "assertion", [] { assert(zero > 0); } },
    { "arithmetic", [] { data[0] = 7 / zero + raise(SIGFPE); } }, // not every processor traps
    { "illegal-instruction", [] { __asm__(".long 0xffffffff"); } },
    { "running-thread", [] { std::thread thread(pause); } },
    { "abort", abort },
    { "mapped-file",
      [] {
          void *page = mmap(0, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
          data[0] = static_cast<char *>(mremap(page, 1, 1 << 20, MREMAP_MAYMOVE))[1 << 19];
      } },
    { "short-mapping",
      [] {
          int empty = open("empty", O_CREAT | O_RDWR, 0600);
          data[0] = *static_cast<int *>(mmap(0, 4, PROT_READ, MAP_SHARED, empty, 0));
      } },
    { "cpu-limit",
      [] {
          for (limit(RLIMIT_CPU, 1); !zero;)
              continue;
      } },
    { "file-size-limit",
      [] {
          limit(RLIMIT_FSIZE, 1 << 26);
          syscall(SYS_ftruncate, open("large", O_CREAT | O_WRONLY, 0600), 1 << 27);
      } },
    { "size-limit",
      [] {
          limit(RLIMIT_FSIZE, 1 << 26);
          data[0] = pwrite(open("large", O_CREAT | O_WRONLY, 0600), data, 1, 1 << 27);
      } },
    { "broken-pipe",
      [] {
          int ends[2];
          signal(SIGPIPE, SIG_DFL);
          if (pipe(ends) == 0 && close(ends[0]) == 0)
              data[0] = write(ends[1], data, 1);
      } },
    { "timer",
      [] {
          for (ualarm(1000, 0);;)
              pause();
      } },
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    FAULTS.at(argv[1])();
    return MPI_Finalize();
}
