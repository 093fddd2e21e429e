// What a preload adds to a throw that is caught, and to a small allocation. Blocks that go through
// the preload alternate with blocks that go straight to the run-time, and the medians are printed.
#include "measure.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

enum { BLOCKS = 1001 };

struct Runtime {
    void (*raise)(void *exception, const std::type_info *type, void (*destroy)(void *));
    void *(*allocate)(size_t bytes);
};

static Runtime runtime_in(void *cxx, void *libc)
{
    return { reinterpret_cast<decltype(Runtime::raise)>(dlsym(cxx, "__cxa_throw")),
             reinterpret_cast<decltype(Runtime::allocate)>(dlsym(libc, "malloc")) };
}

// What the compiler makes of `throw std::runtime_error(...)`.
__attribute__((noinline)) static void refuse(const Runtime &runtime)
{
    using Error = std::runtime_error;
    void *exception = new (abi::__cxa_allocate_exception(sizeof(Error))) Error("no root in range");
    runtime.raise(exception, &typeid(Error), [](void *it) { static_cast<Error *>(it)->~Error(); });
    abort();
}

static void throw_and_catch(const Runtime &runtime, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        try {
            refuse(runtime);
        } catch (const std::exception &) {
        }
    }
}

static void allocate_and_free(const Runtime &runtime, int rounds)
{
    for (int i = 0; i < rounds; i++)
        free(runtime.allocate(64));
}

static void compare(const char *name, void (*work)(const Runtime &, int), int rounds)
{
    const Runtime runtimes[] = { runtime_in(dlopen("libstdc++.so.6", RTLD_LAZY),
                                            dlopen("libc.so.6", RTLD_LAZY)),
                                 runtime_in(RTLD_DEFAULT, RTLD_DEFAULT) };
    static double bare[BLOCKS], ratios[BLOCKS];
    for (int block = 0; block < BLOCKS; block++) {
        double seconds[2];
        for (int turn = 0; turn < 2; turn++) {
            int which = (block + turn) % 2;
            double start = now();
            work(runtimes[which], rounds);
            seconds[which] = now() - start;
        }
        bare[block] = seconds[0] / rounds * 1e9;
        ratios[block] = seconds[1] / seconds[0];
    }
    double ns = quantile(bare, BLOCKS, 0.5), ratio = quantile(ratios, BLOCKS, 0.5);
    printf("%-18s bare %7.1f ns   ratio %.3f (quartiles %.3f to %.3f)   %+.1f ns\n", name, ns,
           ratio, quantile(ratios, BLOCKS, 0.25), quantile(ratios, BLOCKS, 0.75), (ratio - 1) * ns);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    compare("throw and catch", throw_and_catch, 100);
    compare("malloc and free", allocate_and_free, 5000);
    MPI_Finalize();
}
