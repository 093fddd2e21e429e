/* The values in a `last-words` event. */
#ifndef MPIWHY_FORMAT_LAST_WORDS_H
#define MPIWHY_FORMAT_LAST_WORDS_H

enum words_source {
    WORDS_NONE,
    WORDS_CXX,
    WORDS_PYTHON,
    WORDS_ASSERT, /* or any other message with which the C library aborts */
    WORDS_OUTPUT,
    WORDS_ALLOCATION,
    WORDS_SOURCES,
};

/* Of an exception. */
enum words_stage {
    WORDS_UNCAUGHT,
    WORDS_UNWINDING, /* destructors are running, on the way to a handler */
    WORDS_HANDLING,
    WORDS_HANDLED, /* and the rank has not communicated since */
    WORDS_STAGES,
};

static const char *const WORDS_SOURCE_NAMES[WORDS_SOURCES] = { "none",   "c++",    "python",
                                                               "assert", "output", "allocation" };
static const char *const WORDS_STAGE_NAMES[WORDS_STAGES] = { "uncaught", "unwinding", "handling",
                                                             "handled" };

#endif
