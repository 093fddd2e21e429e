/* Facts about an R session, whose MPI set-up depends on a profile that the job's command line does
 * not show. In any other program these do nothing. errno is not preserved. */
#ifndef MPIWHY_RUNTIME_R_SESSION_H
#define MPIWHY_RUNTIME_R_SESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* R has left a failed call by the time it exits, so the stack is noted as it prints the error. Give
 * it what is written to standard error; it returns whether that is one. Both are async-signal-safe.
 */
bool r_session_note_error(const void *bytes, size_t length);
size_t r_session_error_stack(uint64_t *frames);

/* Logs `r-session`, with the profile's path if it is Rmpi's, under whatever name. */
void r_session_log_profile(void);

/* Logs `r-package` if snow is loaded. Call only from R's own thread, inside a call made by R. */
void r_session_log_packages(void);

#endif
