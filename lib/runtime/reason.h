/* A reason for failing that a rank gave. It is in private memory until last_words.c logs it. */
#ifndef MPIWHY_RUNTIME_REASON_H
#define MPIWHY_RUNTIME_REASON_H

#include "format/last_words.h"
#include "stack/stack.h"

enum { REASON_TYPE_MAX = 128, REASON_TEXT_MAX = 400 };

struct reason {
    enum words_source source;
    enum words_stage stage;
    uint64_t call_count; /* when it was given */
    char type[REASON_TYPE_MAX];
    char text[REASON_TEXT_MAX];
    size_t depth;
    uint64_t frames[STACK_MAX_FRAMES];
};

#endif
