#include "wrap/frame.h"

#include "stack/objects.h"
#include "watch/ending.h"
#include "wrap/errors.h"

bool frame_is_editing(void)
{
    return recorder_self && recorder_self->slot->phase == STATE_EDITING;
}

/* An error handler can leave a call by longjmp, which runs no clean-up. A frame that still lives is
 * further up the stack than the new one, and intact. */
static bool is_abandoned(const struct frame_head *outer, const struct frame *frame)
{
    return (uintptr_t)outer <= (uintptr_t)frame || outer->thread != recorder_self;
}

struct recorder_thread *frame_enter_rarely(struct frame *frame, const void *return_address)
{
    struct recorder_thread *thread = recorder_self;

    if (!thread) {
        if (!__atomic_load_n(&recorder.open, __ATOMIC_ACQUIRE) || library_owns(return_address))
            return NULL;
        ending_thread_start();
        return recorder_join();
    }
    if (frame_is_editing() || library_owns(return_address))
        return NULL;
    if (is_abandoned(thread->frame, frame)) {
        recorder_gap(STATE_GAP_TALLIES);
        thread->depth = 0;
        return thread;
    }
    if (thread->depth + 1 == FRAME_DEPTH_MAX) {
        recorder_gap(STATE_GAP_TALLIES | STATE_GAP_REQUESTS | STATE_GAP_GROUPS);
        return NULL;
    }
    frame->outer = thread->frame;
    frame->outer_call = *thread->current;
    frame->outer_site = thread->slot->site;
    thread->depth++;
    return thread;
}

void frame_resume_outer(struct frame *frame)
{
    struct recorder_thread *thread = frame->thread;
    struct state_call *resumed = recorder_push(thread);

    *resumed = frame->outer_call;
    resumed->flags |= STATE_CALL_RESUMED;
    /* The callback may have gone round the ring, over the outer call's entry. */
    if (!is_abandoned(frame->outer, frame))
        frame->outer->call = resumed;
    thread->slot->site = frame->outer_site;
    thread->frame = frame->outer;
    thread->depth--;
    recorder_rest(thread, STATE_INSIDE);
}

uint32_t frame_find_site(uint64_t site, uint16_t call)
{
    bool added;
    uint32_t entry = sites_search(site, call, &added);

    if (added)
        objects_note(site);
    return entry;
}

void frame_failed(struct frame *frame)
{
    frame->call->flags |= STATE_CALL_FAILED;
    /* A file's errors are judged with its other faults. */
    if (frame->kind != CALL_KIND_FILE)
        errors_log_returned(frame->call, frame->result);
}

void frame_unwound(struct frame *frame)
{
    if (!frame_is_editing())
        frame_returned(frame);
    frame->call = frame->thread->current;
    frame->call->flags |= STATE_CALL_FAILED;
    if (frame->kind >= CALL_KIND_SEND && frame->kind <= CALL_KIND_REQUEST)
        recorder_gap(STATE_GAP_TALLIES);
    frame->result = MPI_SUCCESS;
    frame->found = true;
    frame_leave(frame);
}
