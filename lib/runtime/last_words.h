/* Logs the reason that a rank gave for failing: an exception, an assertion, an allocation that
 * failed, or the lines that state an error in what it last wrote. Until the rank fails, or waits
 * after an exception, all of that stays in private memory.
 *
 * Unless they say otherwise, these are for one thread at a time, async-signal-safe, and may change
 * errno. */
#ifndef MPIWHY_RUNTIME_LAST_WORDS_H
#define MPIWHY_RUNTIME_LAST_WORDS_H

#include <stdbool.h>
#include <stddef.h>

enum last_words_occasion {
    LAST_WORDS_GIVING_UP, /* MPI_Abort, or an exit with a failure */
    LAST_WORDS_LEAVING,   /* with status 0, and so far without MPI_Finalize */
    LAST_WORDS_ABORTING,  /* SIGABRT */
    LAST_WORDS_STRUCK,    /* any other fault, or an error in MPI */
    LAST_WORDS_ENDED,     /* by a signal from outside */
    LAST_WORDS_WAITING,   /* from the watchdog */
};

/* Before MPI_Init, and not in a signal handler. Without it nothing is ever logged. */
void last_words_start(void);

/* Finds the words, and keeps them for last_words_log. */
void last_words_gather(enum last_words_occasion occasion);

/* Logs what was gathered, once. Returns whether it logged anything. */
bool last_words_log(void);

/* The rank has gone on: takes back what was logged while it waited, and drops what was gathered. */
void last_words_withdraw(void);
bool last_words_are_provisional(void);

/* From any thread, when a script may be giving up: notes its exception, if the thread runs Python
 * and holds the interpreter's lock. Returns true if the script is over. Not in a signal handler. */
bool last_words_note_python(void);

/* From any thread, after a large allocation; with 0 if it succeeded. Keeps errno. */
void last_words_note_allocation(size_t refused_bytes);

#endif
