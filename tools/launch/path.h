/* Finding files. The caller frees what is returned. */
#ifndef MPIWHY_LAUNCH_PATH_H
#define MPIWHY_LAUNCH_PATH_H

/* A file of this installation, such as "lib/libmpiwhy.so", wherever the tree now is. Says so and
 * returns NULL if it is missing. */
char *path_installed(const char *relative);

/* The executable file that a shell would start for this name, or NULL. */
char *path_of_command(const char *name);

/* The same with symbolic links followed. */
char *path_of_command_resolved(const char *name);

/* The file that a launcher would start: it also looks in the current directory. */
char *path_of_program(const char *name);

/* The directory above the one that holds the file: /usr for /usr/bin/mpirun. */
char *path_prefix(const char *file);

/* `path` from the root. It need not exist. */
char *path_absolute(const char *path);

#endif
