/* Starts a thread of ours inside the program. */
#ifndef MPIWHY_SYSTEM_OWN_THREAD_H
#define MPIWHY_SYSTEM_OWN_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The thread is joinable and has a small stack. It starts with every signal blocked, so that it
 * takes none that is meant for the program. Returns 0 or an errno value. */
int own_thread_start(pthread_t *thread, const char *name, void *(*run)(void *));

bool own_thread_is_under_valgrind(void);

#endif
