/* The parts of a rank's state that the watchdog writes.
 *
 * A rank is quiet after 1 s without progress, or twice its longest pause, but no later than its
 * timeout. The watchdog then takes a look at every thread, and again whenever the pause has
 * doubled.
 */
#ifndef MPIWHY_FORMAT_STATE_WATCH_H
#define MPIWHY_FORMAT_STATE_WATCH_H

#include "format/state_bound.h"

enum {
    STATE_TICK_MS = 50,
    STATE_STACKS = 272,
    STATE_STACK_FRAMES = 64,
    STATE_PHASE_NAME = 64,
    STATE_THREAD_NAME = 16,
    STATE_SYSCALL_NAME = 24,
    STATE_SYSCALL_FILE = 160,
};

enum state_watch_flag {
    STATE_WATCH_QUIET = 1 << 0,
    STATE_WATCH_STALLED = 1 << 1, /* no progress for `timeout_ticks` */
    /* `stacks` and the counts of threads are whole, and were taken since the latest progress. */
    STATE_WATCH_LOOKED = 1 << 2,
    STATE_WATCH_STOPPED = 1 << 3,     /* the watchdog has ended, or could not be started */
    STATE_WATCH_OWN_TIMEOUT = 1 << 4, /* the program chose `timeout_ticks` */
    STATE_WATCH_HAS_STEP = 1 << 5,
    STATE_WATCH_NAN_LOOP = 1 << 6, /* it has logged a nan-loop that has not ended */
};

enum state_wakeup_source {
    STATE_WAKEUP_NONE,
    STATE_WAKEUP_TIMER,
    STATE_WAKEUP_CPU_LIMIT,
    STATE_WAKEUP_CHILD, /* by its end, or by a signal that it sends */
    STATE_WAKEUP_INPUT, /* on a descriptor with O_ASYNC */
};

/* What is set to run the program's own code while a call blocks, as of the first second of the
 * pause or of the latest look. */
struct state_wakeup {
    uint8_t source BOUND(enum state_wakeup_source);
    /* That it sends; 0 for a timer that starts a thread. With no source, any signal that the
     * program handles, faults aside; or 0. */
    uint8_t signal BOUND(signal);
    uint16_t seconds; /* that a timer had left, saturating */
};

struct state_watch {
    uint32_t tick;          /* time since the rank started, in STATE_TICK_MS */
    uint32_t progress_tick; /* when progress was last seen */
    uint64_t heartbeat;     /* ticks really made */
    uint64_t progress;      /* the sum of the threads' counters at `progress_tick` */
    uint32_t timeout_ticks;
    uint32_t flags;               /* enum state_watch_flag */
    uint32_t longest_pause_ticks; /* of those that ended, MPI_Init aside */
    uint32_t long_waits;          /* pauses that reached the timeout, and ended */

    /* Ticks between MPI_Init and MPI_Finalize, and those that found some thread in a call. */
    uint64_t samples;
    uint64_t samples_in_mpi;

    uint32_t look_tick;
    uint32_t retired;
    uint32_t threads;         /* alive at the look, without ours */
    uint32_t program_threads; /* of them, those neither MPI's own nor idle in a pool; 0: unknown */

    /* From <mpiwhy.h>. */
    int64_t step;
    uint32_t phase_tick; /* when the phase or step last changed */
    struct state_wakeup wakeup;
    char phase[STATE_PHASE_NAME];
};

enum state_activity {
    STATE_ACTIVITY_UNKNOWN,
    STATE_ACTIVITY_RUNNING,
    STATE_ACTIVITY_SYSCALL,  /* blocked in `syscall`, on `file` if it names one */
    STATE_ACTIVITY_SLEEPING, /* for a set time */
    STATE_ACTIVITY_LOCK,     /* on a mutex that thread `waits_for` holds, or on a lock of `file` */
    STATE_ACTIVITY_JOIN,     /* until thread `waits_for` ends */
    STATE_ACTIVITY_WAITING,  /* on a condition, semaphore, barrier or other kind of lock */
    STATE_ACTIVITY_PAGING,   /* blocked outside any system call */
    STATE_ACTIVITY_STOPPED,  /* by a signal or a debugger */
    STATE_ACTIVITIES,
};

enum state_stack_flag {
    STATE_STACK_MAIN = 1 << 0,            /* the process's first thread */
    STATE_STACK_MPI_OWN = 1 << 1,         /* MPI made it */
    STATE_STACK_UNINTERRUPTIBLE = 1 << 2, /* state D, which mostly means storage */
    STATE_STACK_TIMED = 1 << 3,           /* its wait for another thread has a time limit */
    STATE_STACK_STANDARD_INPUT = 1 << 4,  /* `file` is its descriptor 0 */
    STATE_STACK_IDLE = 1 << 5, /* asleep in an OpenMP or BLAS pool since the previous look */
};

/* One thread at the latest look. Threads that have called MPI come first, then the program's
 * others, those with a stack of their own before the rest. Texts are terminated. */
struct state_stack {
    uint32_t tid;
    uint32_t depth BOUND(up_to, STATE_STACK_FRAMES);
    uint16_t activity BOUND(up_to, STATE_ACTIVITIES - 1); /* enum state_activity */
    uint16_t flags;                                       /* enum state_stack_flag */
    uint16_t looks;                                       /* that got its stack in this pause */
    /* The outermost frames that were the same at all those looks. `depth`: it has not moved;
     * `depth` - 1: it moves within one function. */
    uint16_t steady;
    uint32_t cpu_ms; /* used in the `window_ms` since the previous look */
    uint32_t window_ms;
    uint32_t waits_for; /* a tid, or 0 */
    uint32_t reserved;
    char name[STATE_THREAD_NAME];
    char syscall[STATE_SYSCALL_NAME];
    char file[STATE_SYSCALL_FILE];       /* a long path keeps its end */
    uint64_t frames[STATE_STACK_FRAMES]; /* innermost first */
};

#endif
