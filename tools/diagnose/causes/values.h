/* A rank's facts, as the rows of causes.table name, test and print them. */
#ifndef MPIWHY_DIAGNOSE_CAUSES_VALUES_H
#define MPIWHY_DIAGNOSE_CAUSES_VALUES_H

#include "diagnose/causes/table.h"
#include "model/job.h"

/* Where an extended regular expression first matches, in any case; NULL if it does not. */
const char *pattern_find(const char *pattern, const char *text);

/* A field of the last event of that name. "room:shm" is a `room` whose first field is "shm". "" if
 * it is unknown. */
const char *rank_value(const struct rank *rank, const char *name, const char *field);

bool fact_holds(const struct rank *rank, const struct cause_fact *fact);

/* Whether one of these variables lists devices or interfaces, and the host has none of them. */
bool host_lacks_devices(const struct rank *rank, const char *variables);

/* Fills in the rank's values. NULL if one is unknown that is not within brackets. */
const char *values_fill_in(struct arena *arena, const struct rank *rank, const char *text);

#endif
