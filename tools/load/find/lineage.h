/* Which world spawned which. */
#ifndef MPIWHY_LOAD_FIND_LINEAGE_H
#define MPIWHY_LOAD_FIND_LINEAGE_H

#include "load/find/catalog.h"

/* Orders the worlds by age, and sets each one's parent and root. There is no cycle. */
void lineage_trace(struct catalog *catalog);

#endif
