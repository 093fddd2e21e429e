/* Finding files. NULL means that there is none. Nothing that is returned needs freeing. */
#ifndef MPIWHY_LAUNCH_PATH_H
#define MPIWHY_LAUNCH_PATH_H

/* A file of this installation, such as "lib/libmpiwhy.so", wherever the tree now is. Says so if it
 * is missing. */
const char *path_installed(const char *relative);

/* The executable file that a shell would start for this name. */
const char *path_of_command(const char *name);

/* The file that a launcher would start: it also looks in the current directory. */
const char *path_of_program(const char *name);

/* The first library that a glob(7) pattern names, in the search paths of the linker and the
 * loader, the system's directories, and where sites tend to install software. */
const char *path_of_library(const char *pattern);

const char *path_directory(const char *file);
const char *path_resolved(const char *path); /* follows links; takes NULL */
const char *path_absolute(const char *path); /* it need not exist */

#endif
