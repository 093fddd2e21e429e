/* What a keeper asks of mpiwhy-monitor. It is the first that the monitor reads from its standard
 * input; the end of that input means that the keeper's ranks have moved on. What the monitor writes
 * on standard error is for the job's. */
#ifndef MPIWHY_LAUNCH_ORDER_H
#define MPIWHY_LAUNCH_ORDER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct order {
    enum { ORDER_FOLLOW, ORDER_CONCLUDE } task;
    char folder[PATH_MAX]; /* of the world; "" if it has none */
    char config[PATH_MAX]; /* the ranks' site file, or "" */
    int unstored;          /* an inherited file with this host's records, or -1 */
    int kill;
    uint32_t timeout_ms;
    int first_rank; /* of those on this host */
    bool is_spawned;
    bool is_mute;
    bool has_reported_hang, hang_stands; /* ever; and without progress since */
};

/* The monitor's exit status, if it has anything to tell. */
enum { ORDER_END_THE_JOB = 10, ORDER_CONCLUDED };

/* How long a rank that is ending waits for the verdict. */
#define ORDER_CONCLUDE_SECONDS 3.5

#endif
