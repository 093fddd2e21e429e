#include "wrap/requests.h"

#include "wrap/partitions.h"

uint32_t requests_needing_status;
MPI_Request request_shared_by_sends;

static void set_flags(struct request *request, unsigned flags)
{
    requests_needing_status -= (request->flags & REQUEST_NEEDS_STATUS) != 0;
    requests_needing_status += (flags & REQUEST_NEEDS_STATUS) != 0;
    keep_order();
    request->flags = (uint8_t)flags;
    keep_order();
}

/* Every other persistent request sends, receives or is a collective. */
static bool is_partitioned(const struct request *request)
{
    return (request->flags & ~(REQUEST_SETTLED | REQUEST_CANCELLED)) == REQUEST_PERSISTENT;
}

static void discard(struct request *request)
{
    bool holds_team = request->flags & (REQUEST_WILDCARD | REQUEST_COLLECTIVE);
    bool has_partitions = is_partitioned(request);

    set_flags(request, 0);
    if (has_partitions)
        partitions_detach(request);
    if (holds_team)
        team_drop(request->subject);
    request_leave_list(request);
    request_destroy(request);
}

/* The callback may let other threads edit, so whoever calls it does so last. */
static struct completion *take_completion(struct request *request)
{
    if (!(request->flags & REQUEST_FOLLOWED))
        return NULL;
    set_flags(request, request->flags & ~REQUEST_FOLLOWED);
    return request->subject;
}

static void tell(struct completion *completion, struct frame *frame, const MPI_Status *status,
                 int error)
{
    if (completion)
        completion->done(completion, frame, status, error);
}

void request_abandon(struct frame *frame, struct request *request, int error)
{
    struct completion *completion = take_completion(request);

    if (!(request->flags & REQUEST_SETTLED) &&
        (request->flags & (REQUEST_RECEIVES | REQUEST_CANCELLED)))
        recorder_gap(STATE_GAP_TALLIES);
    discard(request);
    tell(completion, frame, NULL, error);
}

/* Persistent collectives may be started in any order, so each has a sequence of its own. */
static struct team *make_team_of_starts(const struct frame *frame)
{
    struct state_team facts = team_child_facts(frame->team);

    facts.id = team_mix(~frame->team->id, frame->call->collective.number);
    return team_make(frame, facts, frame->team);
}

static void describe(struct frame *frame, struct request *request)
{
    bool receives = frame->kind == CALL_KIND_RECEIVE || frame->kind == CALL_KIND_SENDRECV;
    unsigned flags = 0;

    if (frame->kind == CALL_KIND_SEND) {
        flags = REQUEST_SENDS;
        request->tallies = frame->sent_to;
    } else if (receives && !awaits_wildcard(frame->call, frame->kind)) {
        flags = REQUEST_RECEIVES;
        request->tallies = frame->received_from;
    } else if (frame->kind == CALL_KIND_RECEIVE) {
        flags = REQUEST_RECEIVES | REQUEST_WILDCARD;
        team_hold_members(request->subject = frame->team);
    } else if (receives) {
        recorder_gap(STATE_GAP_TALLIES); /* MPICH leaves the status of MPI_Isendrecv empty */
    } else if (frame->kind == CALL_KIND_PARTITIONED) {
        partitions_attach(request);
    } else if (frame->completion) {
        flags = REQUEST_FOLLOWED;
        request->subject = frame->completion;
    } else if (frame->traits & CALL_PERSISTENT) {
        flags = REQUEST_COLLECTIVE;
        request->subject = make_team_of_starts(frame);
    }
    /* With both flags it misses the short way of request_complete, which reads the wrong tag. */
    if (frame->kind == CALL_KIND_SENDRECV && flags)
        flags |= REQUEST_SENDS;
    if (frame->traits & CALL_PERSISTENT) {
        flags |= REQUEST_PERSISTENT | REQUEST_SETTLED;
        request->entry->status = STATE_REQUEST_UNSTARTED;
    }
    set_flags(request, flags);
}

/* No Wait or Test has had `earlier`, so it cannot have ended. */
static bool proves_sharing(const struct frame *frame, const struct request *earlier)
{
    return !request_shared_by_sends && earlier->flags == REQUEST_SENDS && !earlier->entry->set &&
           frame->kind == CALL_KIND_SEND && !(frame->traits & CALL_PERSISTENT) &&
           !(recorder.state->summary.gaps & STATE_GAP_REQUESTS);
}

/* The requests that have the handle become instant ones. */
static void learn_shared(MPI_Request handle)
{
    request_shared_by_sends = handle;
    for (struct request *request; (request = request_find(HANDLE_KEY(handle)));) {
        struct wait_list *list = request->list;

        /* Another thread's Wait has this one, and will end it. */
        if (request->entry->set && !list && !(request->flags & REQUEST_SETTLED)) {
            request_unbind(request);
            continue;
        }
        request_post_instant(&request->entry->call);
        discard(request);
        if (list)
            list->handles[request->cell] = handle;
    }
}

/* What has gone before under the handle that the call has just been given. */
static void settle_handle(struct frame *frame, MPI_Request handle)
{
    struct request *earlier = request_find(HANDLE_KEY(handle));

    if (handle == request_shared_by_sends && frame->kind == CALL_KIND_RECEIVE) {
        /* So it was not shared: a call that we do not see had completed the first send. */
        request_shared_by_sends = 0;
        recorder_gap(STATE_GAP_REQUESTS);
    } else if (earlier && proves_sharing(frame, earlier)) {
        learn_shared(handle);
    } else if (earlier && !recorder.shared) {
        /* It has ended unseen. With threads, another may be about to tell of it. */
        request_abandon(frame, earlier, MPI_SUCCESS);
    }
}

static void post_instant(struct frame *frame)
{
    const struct state_call *call = frame->call;

    request_post_instant(call);
    if (frame->kind != CALL_KIND_RECEIVE && frame->kind != CALL_KIND_SENDRECV)
        return;
    if (awaits_wildcard(call, frame->kind))
        recorder_gap(STATE_GAP_TALLIES);
    else
        tally_add(&frame->received_from->received, call->team, awaited_tag(call, frame->kind));
}

void request_post_rarely(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = NULL;

    if (frame->result == MPI_SUCCESS) {
        settle_handle(frame, *handle);
        if (request_is_instant(*handle))
            post_instant(frame);
        else
            request = request_record(frame->call, *handle, 0, NULL);
    }
    if (request)
        describe(frame, request);
    else
        tell(frame->completion, frame, NULL, frame->result);
}

static void count_outcome(struct request *request, const MPI_Status *status)
{
    const struct state_call *call = &request->entry->call;
    int cancelled = 0;

    if ((request->flags & (REQUEST_WILDCARD | REQUEST_CANCELLED)) && !status) {
        recorder_gap(STATE_GAP_TALLIES);
        return;
    }
    if (request->flags & REQUEST_CANCELLED)
        mpi.Test_cancelled(status, &cancelled);
    if (!(request->flags & REQUEST_RECEIVES)) {
        if (cancelled && (request->flags & REQUEST_SENDS))
            tally_take_back(&request->tallies->sent, call->team, call->tag);
    } else if (!cancelled && (request->flags & REQUEST_WILDCARD)) {
        receive_count_matched(request->subject, status);
    } else if (!cancelled) {
        tally_add(&request->tallies->received, call->team,
                  request->flags & REQUEST_SENDS ? call->receive.tag : call->tag);
    }
}

static bool finish(struct frame *frame, struct request *request, const MPI_Status *status,
                   bool kept)
{
    bool active = !(request->flags & REQUEST_SETTLED);
    struct completion *completion = take_completion(request);

    if (active) {
        count_outcome(request, status);
        set_flags(request, (request->flags & ~REQUEST_CANCELLED) | REQUEST_SETTLED);
        request->entry->status = STATE_REQUEST_IDLE;
    }
    if (!kept)
        discard(request);
    tell(completion, frame, status, MPI_SUCCESS);
    return active || !kept;
}

bool request_settle(struct frame *frame, struct request *request, const MPI_Status *status)
{
    return finish(frame, request, status, true);
}

bool request_complete_rarely(struct frame *frame, struct request *request, const MPI_Status *status)
{
    return finish(frame, request, status, request->flags & REQUEST_PERSISTENT);
}

static void start(struct request *request)
{
    struct state_call *call = &request->entry->call;

    call->tick = recorder_tick();
    if (request->flags & REQUEST_SENDS)
        tally_add(&request->tallies->sent, call->team, call->tag);
    if ((request->flags & REQUEST_COLLECTIVE) && request->subject != &team_unknown)
        team_collective(request->subject, call, 0);
    if (RARELY(is_partitioned(request)))
        partitions_start(request);
    request->flags &= (uint8_t)~REQUEST_SETTLED;
    request_activate(request);
}

void requests_start(struct frame *frame, int count, const MPI_Request *handles)
{
    frame->call->count = count > 0 ? (uint32_t)count : 0;
    frame->started = NULL;
    for (int i = 0; handles && i < count; i++) {
        struct request *request = request_find(HANDLE_KEY(handles[i]));

        if (request && (request->flags & REQUEST_PERSISTENT)) {
            start(request);
            request->started_at = i;
            request->started_before = frame->started;
            frame->started = request;
            frame->profile->bytes += request->entry->call.bytes;
        }
    }
}

/* Open MPI replaces a request that it still needs for the last start, and with it the handle. */
void requests_started(struct frame *frame, const MPI_Request *handles)
{
    struct request *request = frame->started;

    /* The count ends the walk if the program has given one request twice. */
    for (uint32_t left = frame->call->count; request && left > 0; left--) {
        uint64_t handle = HANDLE_KEY(handles[request->started_at]);

        if (handle != request->link.handle && (request->flags & REQUEST_PERSISTENT)) {
            request_leave_list(request);
            request_unbind(request);
            request_bind(request, handle);
        }
        request = request->started_before;
    }
    if (frame->result != MPI_SUCCESS)
        recorder_gap(STATE_GAP_TALLIES);
}

static struct request *find_and_show(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = handle ? request_find(HANDLE_KEY(*handle)) : NULL;

    if (request) {
        const struct state_call *call = &request->entry->call;

        frame_address(frame, call->team, call->peer, call->tag);
    }
    return request;
}

void request_cancel(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = find_and_show(frame, handle);

    if (request && !(request->flags & REQUEST_SETTLED)) {
        set_flags(request, request->flags | REQUEST_CANCELLED);
        request->entry->status = STATE_REQUEST_CANCELLING;
    }
}

void request_free(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = find_and_show(frame, handle);

    if (request)
        request_abandon(frame, request, MPI_SUCCESS);
    else if (handle && request_is_instant(*handle))
        recorder.state->summary.instant_requests--;
}
