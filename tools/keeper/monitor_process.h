/* A run of mpiwhy-monitor. Nothing here waits for it. A zeroed struct has none. */
#ifndef MPIWHY_KEEPER_MONITOR_PROCESS_H
#define MPIWHY_KEEPER_MONITOR_PROCESS_H

#include "keeper/keeper.h"
#include "launch/order.h"

struct monitor_process {
    pid_t pid;
    int channel;
    bool has_spoken;
};

void monitor_process_start(struct monitor_process *process, const struct order *order);

/* Has a rank print what it has written. Returns its exit status once it has ended or if there is
 * none, and else -1. */
int monitor_process_attend(struct monitor_process *process, const kept_ranks *ranks);

/* Tells it that the ranks have moved on. */
void monitor_process_dismiss(const struct monitor_process *process);

void monitor_process_kill(struct monitor_process *process);

#endif
