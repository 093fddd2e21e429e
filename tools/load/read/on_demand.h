/* The job model's source: goes back to a rank's state file for what was not loaded. */
#ifndef MPIWHY_LOAD_READ_ON_DEMAND_H
#define MPIWHY_LOAD_READ_ON_DEMAND_H

#include "load/symbols/symbols.h"
#include "model/job.h"

/* Takes over one hold on `symbols`. */
struct job_source *on_demand_create(struct symbols *symbols);

/* For bridges_join to fill: the teams that have changed their id since the files were written. */
struct map *on_demand_renamed(struct job_source *source);

#endif
