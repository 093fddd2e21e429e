/* Optional calls for programs that may run under mpiwhy; see mpiwhy(3).
 *
 * There is nothing to link. Without the recorder every call does nothing. Any thread may make them,
 * before MPI_Init too, and they leave errno alone. For C89 and later, and C++.
 */
#ifndef MPIWHY_H
#define MPIWHY_H

#include <errno.h>

#define MPIWHY_NO_STEP (-1L)

#if defined(__GNUC__) && defined(__linux__)

#define MPIWHY_INLINE_ static __inline__ __attribute__((__unused__))

/* Looked up at run time: the linker turns a weak reference to the library itself into NULL in a
 * program that is not position-independent. */
static void *mpiwhy_dlsym_(void *, const char *) __attribute__((__weakref__("dlsym")));
static char *mpiwhy_dlerror_(void) __attribute__((__weakref__("dlerror")));

/* For a static program, which has no dlsym but may have the recorder linked in. */
static void mpiwhy_linked_phase_(void) __attribute__((__weakref__("mpiwhy_v1_phase")));
static void mpiwhy_linked_set_timeout_(void) __attribute__((__weakref__("mpiwhy_v1_set_timeout")));
static void mpiwhy_linked_write_stacks_(void)
    __attribute__((__weakref__("mpiwhy_v1_write_stacks")));
#define MPIWHY_FIND_(known, name)                                                                  \
    (mpiwhy_linked_##name##_ ? __extension__(void *) mpiwhy_linked_##name##_                       \
                             : mpiwhy_find_(known, "mpiwhy_v1_" #name))

/* `*known` is null at first, and points to itself once the function is known to be missing. */
MPIWHY_INLINE_ void *mpiwhy_find_(void **known, const char *name)
{
    void *found = __atomic_load_n(known, __ATOMIC_RELAXED);

    if (!found) {
        int saved_errno = errno;

        if (mpiwhy_dlsym_ && mpiwhy_dlerror_) {
            found = mpiwhy_dlsym_(0, name);
            mpiwhy_dlerror_();
        }
        __atomic_store_n(known, found ? found : (void *)known, __ATOMIC_RELAXED);
        errno = saved_errno;
    }
    return found == (void *)known ? 0 : found;
}

#else

#define MPIWHY_INLINE_ static
#define MPIWHY_FIND_(known, name) ((void)(known), (void *)0)

#endif

/* Names what this rank is doing, for reports. `name` may be NULL, and `step` MPIWHY_NO_STEP. */
MPIWHY_INLINE_ void mpiwhy_phase(const char *name, long step)
{
    static void *known;
    union {
        void *address;
        void (*call)(const char *, long);
    } function;

    function.address = MPIWHY_FIND_(&known, phase);
    if (function.address)
        function.call(name, step);
}

/* Sets this rank's timeout; 0 goes back to the job's. Returns the value that undoes the call. */
MPIWHY_INLINE_ double mpiwhy_set_timeout(double seconds)
{
    static void *known;
    union {
        void *address;
        double (*call)(double);
    } function;

    function.address = MPIWHY_FIND_(&known, set_timeout);
    return function.address ? function.call(seconds) : 0;
}

/* Writes the stacks of all this rank's threads to its log. `reason` may be NULL. */
MPIWHY_INLINE_ void mpiwhy_write_stacks(const char *reason)
{
    static void *known;
    union {
        void *address;
        void (*call)(const char *);
    } function;

    function.address = MPIWHY_FIND_(&known, write_stacks);
    if (function.address)
        function.call(reason);
}

#endif
