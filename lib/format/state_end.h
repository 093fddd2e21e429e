/* The part of a rank's state that says how it ended, and what it had to live on.
 *
 * Times are nanoseconds on the monotonic clock of the rank's host. They may be compared between
 * ranks with the same `clock`; between other ranks only their differences mean anything.
 */
#ifndef MPIWHY_FORMAT_STATE_END_H
#define MPIWHY_FORMAT_STATE_END_H

#include "format/state_bound.h"

enum state_end_how {
    STATE_END_NONE,      /* still running, or ended with no chance to say so */
    STATE_END_FINALIZED, /* MPI_Finalize returned */
    STATE_END_FAULT,     /* a signal for an error of its own, such as SIGSEGV or SIGABRT */
    STATE_END_SIGNAL,    /* a request to end, such as SIGTERM, with no handler: see `request` */
    STATE_END_ABORT,     /* MPI_Abort */
    STATE_END_MPI_ERROR, /* an error under MPI_ERRORS_ARE_FATAL */
    STATE_END_EXIT,      /* exit or a return from main, before MPI_Finalize */
};

enum state_end_flag {
    STATE_END_HANDLED = 1,     /* the fault went on to a handler, which may yet survive it */
    STATE_END_MAIN_THREAD = 2, /* the thread that ended the rank is the process's first */
    STATE_END_AFTER_FINALIZE = 4,
    STATE_END_BEFORE_INIT = 8,
    STATE_END_NOT_EXITED = 16, /* it has finalized, and has not been seen to exit since */
    STATE_END_LEAVING = 32,    /* it has failed, and no handler is left that could change that */
};

enum state_sender {
    STATE_SENDER_KERNEL,
    STATE_SENDER_SELF,
    STATE_SENDER_PARENT,
    STATE_SENDER_OTHER,
    STATE_SENDER_MPIWHY /* which was asked to end a job that hangs */
};

#define STATE_UNLIMITED UINT64_MAX
enum { STATE_MEMORY_SAMPLES = 16 };

struct state_fault {
    int32_t signal BOUND(signal);
    int32_t code; /* si_code */
    uint64_t address;
    uint64_t stack_pointer;
    uint64_t stack_top;  /* of the faulting thread; 0 when unknown */
    uint64_t stack_size; /* what that thread may use, or STATE_UNLIMITED */
};

/* The latest signal that asked the rank to end, whether or not the program handled it. */
struct state_request {
    int32_t signal BOUND(signal); /* 0: none */
    uint32_t sender BOUND(enum state_sender);
    uint64_t at_ns;
};

struct state_memory_sample {
    uint64_t at_ns;
    uint64_t resident;
};

/* Sizes are bytes, and 0 when unknown. */
struct state_memory {
    uint64_t resident_at_start;
    uint64_t resident;
    uint64_t peak;
    uint64_t host_total;
    uint64_t host_available;
    uint64_t cgroup_limit; /* the tightest one above the rank; 0 when there is none */
    uint64_t cgroup_used;
    int32_t oom_kills_at_start; /* in its cgroup, or else on the host; -1: unreadable */
    int32_t oom_kills;
    uint32_t oom_kills_are_hosts;
    uint32_t sample_count; /* ever taken, one per marked change; the ring keeps the latest */
    struct state_memory_sample samples[STATE_MEMORY_SAMPLES];
};

/* The processors that the rank may run on, once MPI_Init has returned. */
struct state_binding {
    uint32_t count; /* 0: unknown */
    uint32_t first;
};

struct state_end {
    uint32_t how BOUND(enum state_end_how); /* written last */
    uint32_t flags;                         /* enum state_end_flag */
    int32_t code;  /* exit status, also once finalized; MPI_Abort's code; the error's class */
    int32_t tid;   /* the thread that ended the rank */
    uint64_t site; /* return address of the MPI call that ended it, or 0 */

    uint64_t clock;    /* a hash that names the host's clock */
    uint64_t ready_ns; /* when MPI_Init returned, which all ranks do at about the same time */
    uint64_t alive_ns; /* the watchdog's latest tick */
    uint64_t ended_ns;

    struct state_fault fault;
    struct state_request request;
    struct state_binding binding;
    struct state_memory memory;
};

#endif
