/* Python calls exit only after its frames have gone, so where the script asked for the exit has to
 * be noted at that moment. */
#ifndef MPIWHY_DEATH_ENDING_PYTHON_H
#define MPIWHY_DEATH_ENDING_PYTHON_H

/* Follows sys.exit and SystemExit, if the calling thread is running CPython. */
void ending_python_follow(void);

/* With ending_lock and the caller's stack in `ending.frames`: puts the script's stack there, if the
 * script asked for this exit, or R failed in it, and is over. Async-signal-safe. */
void ending_python_recall(void);

#endif
