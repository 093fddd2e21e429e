#include "wrap/quick.h"

/* The frame that the long way would have by now. */
static void adopt(struct frame *frame, struct recorder_thread *thread, int result)
{
    struct state_call *call = thread->current;

    frame->call = call;
    frame->site = call->site;
    frame->id = call->call;
    frame->kind = call_kind(call->call);
    frame->traits = call_has(call->call, CALL_POLL) ? CALL_POLL : 0;
    frame->found = true;
    frame->result = result;
    frame->completion = NULL;
    frame_open(thread, &frame->head);
}

int quick_failed(struct recorder_thread *thread, int result)
{
    struct frame frame;

    adopt(&frame, thread, result);
    frame_returned(&frame);
    if (frame.kind == CALL_KIND_SEND) {
        site_sent(quick_profile(thread->slot->site, frame.call), frame.call->team, frame.call->peer,
                  frame.call->tag);
        frame.sent_to = peers_find(frame.call->peer);
        send_failed(&frame);
    } else if (frame.id == CALL_Recv) {
        recorder_gap(STATE_GAP_TALLIES);
    }
    return frame_leave(&frame);
}

int quick_posted_rarely(struct recorder_thread *thread, struct state_peer *tallies,
                        const MPI_Request *handle)
{
    struct frame frame;

    adopt(&frame, thread, MPI_SUCCESS);
    frame.sent_to = frame.received_from = tallies;
    request_post_rarely(&frame, handle);
    return frame_leave(&frame);
}

static void adopt_poll(struct frame *frame, struct recorder_thread *thread, int result)
{
    adopt(frame, thread, result);
    frame_returned(frame);
    frame->call->tick = recorder_tick();
    thread->repeatable.profile->calls++;
}

int quick_probe_ended(struct recorder_thread *thread, int result)
{
    struct frame frame;

    adopt_poll(&frame, thread, result);
    return frame_leave(&frame);
}

int quick_test_ended(struct recorder_thread *thread, int result, MPI_Request handle,
                     const MPI_Request *given, const int *flag, MPI_Status *status)
{
    struct frame frame;

    adopt_poll(&frame, thread, result);
    frame.awaited.given = given;
    wait_for_one(&frame, handle);
    wait_end_all(&frame, flag, status);
    return frame_leave(&frame);
}
