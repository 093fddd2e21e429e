/* The store's side of log_say and log_say_once. */
#ifndef MPIWHY_RECORD_LOG_SAY_H
#define MPIWHY_RECORD_LOG_SAY_H

#include <stdbool.h>

/* Notes which file standard error is. Call it before the store's thread starts. */
void log_say_start(void);

/* The rest is for the store's thread. */

/* Returns false if a living rank of this world on this host has claimed `topic`. */
bool log_say_claim_on_host(const char *topic);

/* Prints each waiting line for which `is_first` returns true. */
void log_say_waiting(bool (*is_first)(const char *topic));

#endif
