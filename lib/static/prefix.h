/* Where a program that has the recorder linked in finds the keeper and the site file. */
#ifndef MPIWHY_STATIC_PREFIX_H
#define MPIWHY_STATIC_PREFIX_H

/* The path of the recorder's object in the installation that the program was linked with. If that
 * is gone, it is the one in the installation on the PATH. May change errno. */
char *prefix_own_file(void);

#endif
