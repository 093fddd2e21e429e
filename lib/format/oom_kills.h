/* The kernel's count of processes killed for lack of memory. Async-signal-safe; may change errno.
 */
#ifndef MPIWHY_FORMAT_OOM_KILLS_H
#define MPIWHY_FORMAT_OOM_KILLS_H

enum { OOM_KILLS_PATH = 432 };

/* From a control group's events or /proc/vmstat. -1 if the file has no count. */
int oom_kills_read(const char *path);

#endif
