/* Logs a breach of MPI's rules that a rank can see by itself. */
#ifndef MPIWHY_WRAP_MISUSE_H
#define MPIWHY_WRAP_MISUSE_H

#include "wrap/frame.h"

/* A call, and where it was made. */
struct call_at {
    uint64_t site;
    uint16_t call;
};

static inline struct call_at frame_call_at(const struct frame *frame)
{
    return (struct call_at){ frame->site, frame->id };
}

/* Once for each rule and site, up to a limit. `rule` is a literal that tools/diagnose/misuse knows.
 * `other` is the call that the current one is at odds with, or zeros. While editing. Keeps errno.
 */
void misuse_log(const struct frame *frame, const char *rule, struct call_at other);

#endif
