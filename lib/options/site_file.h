/* The site file: `name = value` lines that replace the defaults. mpiwhy(7) gives the syntax. */
#ifndef MPIWHY_OPTIONS_SITE_FILE_H
#define MPIWHY_OPTIONS_SITE_FILE_H

#include "options/options.h"

/* Applies the file that options->config names, and leaves its path there. A bad line is passed over
 * and reported to `warn`, which may be NULL. It may change errno. */
void site_file_apply(struct options *options, options_warn_fn *warn, void *context);

#endif
