#include <string.h>

#include "record/log.h"
#include "watch/ending.h"
#include "watch/watch.h"
#include "wrap/wrappers.h"

__attribute__((visibility("default"))) backend_open_fn mpiwhy_backend_open;

static int refuse_unsupported(void)
{
    log_say_once("unsupported", "the program has called a function that its MPI does not have");
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

const struct backend *mpiwhy_backend_open(const char *version, uint32_t export_count,
                                          const struct backend_host *host)
{
    static const struct backend backend = {
        .entries = wrappers,
        .unsupported = (mpi_function)refuse_unsupported,
        .exiting = ending_exit,
        .set_phase = watch_set_phase,
        .set_timeout = watch_set_timeout,
        .write_stacks = watch_write_stacks,
    };

    if (strcmp(version, MPIWHY_VERSION) != 0 || export_count != EXPORT_COUNT || !library_open(host))
        return NULL;
    return &backend;
}
