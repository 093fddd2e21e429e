/* Facts about an R session, whose MPI set-up depends on a profile that the job's command line does
 * not show. In any other program these do nothing. errno is not preserved. */
#ifndef MPIWHY_RUNTIME_R_SESSION_H
#define MPIWHY_RUNTIME_R_SESSION_H

/* Logs `r-session`, with the profile's path if it is Rmpi's, under whatever name. */
void r_session_log_profile(void);

/* Logs `r-package` if snow is loaded. Call only from R's own thread, inside a call made by R. */
void r_session_log_packages(void);

#endif
