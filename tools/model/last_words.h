/* The reason that a rank gave for failing. */
#ifndef MPIWHY_MODEL_LAST_WORDS_H
#define MPIWHY_MODEL_LAST_WORDS_H

#include "format/last_words.h"
#include "model/job.h"

/* Text is never NULL, is safe to show, and lasts as long as the job. */
struct last_words {
    enum words_source source;  /* WORDS_NONE: it gave no reason, but the rest may tell something */
    enum words_stage stage;    /* of an exception */
    const char *type;          /* of an exception: "std::out_of_range", "ValueError" */
    const char *text;          /* what(), the assertion, or the lines that state the error */
    const struct stack *stack; /* of the throw or the allocation; NULL if there is none */
    uint64_t refused_bytes;    /* of an allocation that had just failed, or 0 */

    const char *wrote;   /* its last output, where that is not the reason */
    int64_t calls_since; /* it wrote that */
    const char *detail;  /* the lines that went with `wrote`, or else with `text` */
    int descriptor;      /* to which it wrote; 0 if it did not */
    const char *file;    /* the path of a descriptor above 2 */

    bool lacks_input; /* its standard input is /dev/null, and it is not the first rank */
    bool input_ended; /* and C's stdio has met the end of it */
};

/* False, with `words` empty, if the rank left none. */
bool rank_last_words(const struct rank *rank, struct last_words *words);

#endif
