/* Keeps our threads' descriptors apart from the program's. In a shared table, even one that is open
 * for a moment can take the program's last, or the number that it has just freed to use again, and
 * the program can close it. May change errno. */
#ifndef MPIWHY_SYSTEM_DESCRIPTORS_H
#define MPIWHY_SYSTEM_DESCRIPTORS_H

#include <stdbool.h>

#include "system/hints.h"

/* Whether the calling thread has a table of its own. */
extern HIDDEN _Thread_local bool descriptors_are_apart __attribute__((tls_model("initial-exec")));

/* Gives the calling thread a table of its own, with only standard error in it, provided that it can
 * go on using the two functions below. That takes Linux 5.9. */
void descriptors_leave_behind(void);

/* The program's descriptor `number` for that thread to use, or -1. It must be given back. */
int descriptors_borrow(int number);
void descriptors_give_back(int borrowed);

#endif
