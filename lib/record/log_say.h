/* The store's side of log_say_once. Only the store's thread calls these. */
#ifndef MPIWHY_RECORD_LOG_SAY_H
#define MPIWHY_RECORD_LOG_SAY_H

#include <stdbool.h>

/* Returns false if a living rank of this world on this host has claimed `topic`. */
bool log_say_claim_on_host(const char *topic);

/* Prints each waiting line for which `is_first` returns true. */
void log_say_waiting(bool (*is_first)(const char *topic));

#endif
