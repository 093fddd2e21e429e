/* Files in a container's image: a sandbox folder, a SIF file or a bare SquashFS. Nothing in the
 * image is run or mounted. */
#ifndef MPIWHY_LOAD_SYMBOLS_CONTAINER_H
#define MPIWHY_LOAD_SYMBOLS_CONTAINER_H

/* Opens the regular file that a process in the container knew as `path`. Returns -1 if that fails,
 * with errno ENOEXEC if it was for want of unsquashfs. */
int container_open(const char *image, const char *path);

#endif
