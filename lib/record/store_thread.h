/* The thread that does the store's file work, and how others ask it for some.
 *
 * It blocks every signal, so a write past RLIMIT_FSIZE or to a closed pipe just fails. On Linux 5.9
 * and later it has a descriptor table of its own, with only standard error in it. Asking and
 * waiting are async-signal-safe.
 */
#ifndef MPIWHY_RECORD_STORE_THREAD_H
#define MPIWHY_RECORD_STORE_THREAD_H

#include <stdbool.h>

/* Every round of work also writes the log's new lines and prints what is to be said. */
enum store_task {
    STORE_TASK_ROUND = 0,
    STORE_TASK_OPEN = 1 << 0,
    STORE_TASK_MOVE = 1 << 1,
    STORE_TASK_STATE = 1 << 2, /* also given unasked, at most a minute after the last time */
    STORE_TASK_RETIRE = 1 << 3,
};

enum { STORE_PATIENCE_SECONDS = 3 };

/* `work` gets a set of enum store_task. `on_silence` is called by the first waiter to give up.
 * Returns 0 or an errno value. */
int store_thread_start(void (*work)(unsigned tasks), void (*on_silence)(void));

void store_thread_ask(unsigned tasks);

/* Asks, and waits for up to STORE_PATIENCE_SECONDS. Once a wait has failed, no one waits again
 * until the thread has finished a round. Returns true if the work was done. */
bool store_thread_wait(unsigned tasks);

/* False before the start, after the end, in a forked child and while storage is silent. */
bool store_thread_is_answering(void);

/* Ends the thread, which would otherwise keep alive a process whose own threads have all left. */
void store_thread_retire(void);

/* For the thread itself: runs `step` in a child process that shares its memory, and returns what
 * `step` does. Not even SIGKILL frees a task from a request that a FUSE server has read, and a
 * thread held there would keep the rank from ending. */
int store_thread_run_apart(int (*step)(void));

#endif
