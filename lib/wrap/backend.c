#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "death/ending.h"
#include "record/store/say.h"
#include "record/tables/log.h"
#include "runtime/cxx_exception.h"
#include "runtime/last_words.h"
#include "system/signals.h"
#include "watchdog/watch.h"
#include "wrap/libc_calls.h"
#include "wrap/lifecycle.h"
#include "wrap/wrappers.h"

__attribute__((visibility("default"))) backend_open_fn mpiwhy_backend_open;

/* From the linker. */
extern HIDDEN char __bss_start[], _end[];

/* Our tables are large and mostly untouched. One huge page would cost more than all that we use. */
static void refuse_huge_pages(void)
{
    char *start = __bss_start + (-(uintptr_t)__bss_start & ((uintptr_t)sysconf(_SC_PAGESIZE) - 1));

    madvise(start, (size_t)(_end - start), MADV_NOHUGEPAGE);
}

static int refuse_unsupported(void)
{
    say_once("unsupported", "the program has called a function that its MPI does not have");
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

const struct backend *mpiwhy_backend_open(const char *version, uint32_t export_count,
                                          const struct backend_host *host)
{
    static const struct backend backend = {
        .entries = wrappers,
        .unsupported = (mpi_function)refuse_unsupported,
        .exiting = ending_exit,
        .ended_early = lifecycle_ended_early,
        .jumping = frames_jump,
        .throwing = cxx_exception_thrown,
        .allocated = last_words_note_allocation,
        .set_phase = watch_set_phase,
        .set_timeout = watch_set_timeout,
        .write_stacks = watch_write_stacks,
    };

    if (strcmp(version, MPIWHY_VERSION) != 0 || export_count != EXPORT_COUNT || !library_open(host))
        return NULL;
    refuse_huge_pages();
    signals_of_front = host->signals;
    libc_calls_connect(host->observe_libc);
    return &backend;
}
