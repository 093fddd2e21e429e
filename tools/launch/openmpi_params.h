#ifndef MPIWHY_LAUNCH_OPENMPI_PARAMS_H
#define MPIWHY_LAUNCH_OPENMPI_PARAMS_H

/* The value that the environment, the user's file or the site's file gives to an MCA parameter of
 * this mpirun, or NULL. The caller frees it. Asking ompi_info would add seconds to every launch. */
char *openmpi_param(const char *mpirun, const char *name);

#endif
