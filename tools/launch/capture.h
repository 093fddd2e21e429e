#ifndef MPIWHY_LAUNCH_CAPTURE_H
#define MPIWHY_LAUNCH_CAPTURE_H

#include "base/strbuf.h"

enum { CAPTURE_FAILED = -1, CAPTURE_BYTES_MAX = 1 << 20 };

/* Runs a short command in the C locale, with no input, and appends both its outputs to `output`.
 * Returns its exit status; or CAPTURE_FAILED if it could not start, died, or took over `seconds`.
 */
int capture(const char *const *argv, double seconds, struct strbuf *output);

#endif
