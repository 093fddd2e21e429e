#ifndef MPIWHY_LAUNCH_LIBRARIES_H
#define MPIWHY_LAUNCH_LIBRARIES_H

/* Looks for a library's file by its name or a glob(7) pattern: in the search paths of the linker
 * and the loader, the system's directories, and where sites tend to install software. Returns the
 * first path, which the caller frees, or NULL. */
char *library_locate(const char *pattern);

#endif
