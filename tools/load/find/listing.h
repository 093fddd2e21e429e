/* Lists every file of one job. */
#ifndef MPIWHY_LOAD_FIND_LISTING_H
#define MPIWHY_LOAD_FIND_LISTING_H

#include "load/find/catalog.h"
#include "load/read/assemble.h"

/* `input` starts zeroed, and does not depend on the catalog afterwards. Ranks are in order. */
void listing_make(struct job_input *input, const struct catalog *catalog,
                  const struct catalog_world *root);

/* The same for the job that the request asks for. False, with the reason in `error`, if none. */
bool listing_find(struct job_input *input, const struct load_request *request,
                  struct strbuf *error);

#endif
