#include "wrap/requests.h"

#include "wrap/partitions.h"

uint32_t requests_needing_status;
MPI_Request request_shared_by_sends;

/* Every other persistent request sends, receives or is a collective. */
static bool is_partitioned(const struct request *request)
{
    return (request->flags & ~(REQUEST_SETTLED | REQUEST_CANCELLED)) == REQUEST_PERSISTENT;
}

static void discard(struct request *request)
{
    bool holds_team = request->flags & (REQUEST_WILDCARD | REQUEST_COLLECTIVE);
    bool has_partitions = is_partitioned(request);

    request_set_flags(request, 0);
    if (has_partitions)
        partitions_detach(request);
    if (holds_team)
        team_drop(request->subject);
    request_destroy(request);
}

/* The callback may let other threads edit, so whoever calls it does so last. */
static struct completion *take_completion(struct frame *frame, struct request *request)
{
    if (!(request->flags & REQUEST_FOLLOWED))
        return NULL;
    recorder_widen_edit(frame->thread);
    request_set_flags(request, request->flags & ~REQUEST_FOLLOWED);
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
    struct completion *completion = take_completion(frame, request);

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

static void set_tallies(const struct frame *frame, struct request *request,
                        struct state_peer *tallies)
{
    request->tallies = tallies;
    request->owner = peers_owner(frame->thread, tallies);
}

/* A request may have been posted by another thread. */
static struct state_peer *own_tallies(const struct frame *frame, struct request *request)
{
    if (RARELY(request->owner != frame->thread->number)) {
        recorder_widen_edit(frame->thread);
        set_tallies(frame, request,
                    peers_of_thread(frame->thread, peers_find(request->tallies->peer)));
    }
    return request->tallies;
}

struct request *request_find_surely(struct recorder_thread *thread, MPI_Request handle,
                                    uint64_t bindings)
{
    recorder_widen_edit(thread);
    return request_find_as_of(HANDLE_KEY(handle), bindings);
}

static void describe(struct frame *frame, struct request *request)
{
    bool receives = frame->kind == CALL_KIND_RECEIVE || frame->kind == CALL_KIND_SENDRECV;
    unsigned flags = 0;

    if (frame->kind == CALL_KIND_SEND) {
        flags = REQUEST_SENDS;
        set_tallies(frame, request, frame->sent_to);
    } else if (receives && !awaits_wildcard(frame->call, frame->kind)) {
        flags = REQUEST_RECEIVES;
        set_tallies(frame, request, frame->received_from);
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
    request_set_flags(request, flags);
}

static bool list_has(const struct wait_list *list, MPI_Request handle)
{
    for (int i = 0; i < list->count; i++)
        if (((const MPI_Request *)list->handles)[i] == handle)
            return true;
    return false;
}

/* Whether a call that has not yet ended, other than the current one, may have been given it. */
static bool is_in_open_call(const struct frame *frame, MPI_Request handle)
{
    for (uint32_t slot = 0; slot < state_count(recorder.state, SECTION_threads); slot++) {
        const struct recorder_thread *thread = recorder_holder(slot);

        if (!thread ||
            (thread == frame->thread
                 ? !thread->depth
                 : __atomic_load_n(&thread->slot->phase, __ATOMIC_ACQUIRE) == STATE_OUTSIDE))
            continue;
        for (int i = 0; i < THREAD_LISTS; i++)
            if (list_has(&thread->lists[i], handle))
                return true;
    }
    return false;
}

/* No Wait or Test has `earlier`, so it cannot have ended. */
static bool proves_sharing(const struct frame *frame, const struct request *earlier,
                           MPI_Request handle)
{
    return !request_shared_by_sends && frame->kind == CALL_KIND_SEND &&
           !(frame->traits & CALL_PERSISTENT) &&
           !(recorder.state->summary.gaps & STATE_GAP_REQUESTS) &&
           earlier->flags == REQUEST_SENDS && !earlier->entry->set &&
           !is_in_open_call(frame, handle) && request_is_in_use(earlier);
}

/* The requests that have the handle become instant ones. */
static void learn_shared(struct frame *frame, MPI_Request handle)
{
    request_shared_by_sends = handle;
    for (struct request *request;
         (request = handle_find(&requests_by_handle, HANDLE_KEY(handle)));) {
        request_unbind(request);
        /* If another thread's Wait has this one, that will end it. */
        if (request_is_in_use(request) &&
            (!request->entry->set || (request->flags & REQUEST_SETTLED))) {
            request_post_instant(frame->thread, request->entry->call.site);
            discard(request);
        }
    }
}

/* What has gone before under the handle that the call has just been given. */
static void settle_handle(struct frame *frame, MPI_Request handle)
{
    struct request *earlier = request_find(HANDLE_KEY(handle));

    if (handle == request_shared_by_sends && frame->kind == CALL_KIND_RECEIVE) {
        /* So it was not shared: a call that we do not see had completed the first send. */
        request_shared_by_sends = 0;
        call_cache_forget_all();
        recorder_gap(STATE_GAP_REQUESTS);
    } else if (earlier && proves_sharing(frame, earlier, handle)) {
        learn_shared(frame, handle);
    } else if (earlier && !recorder_is_shared() && !frame->thread->depth) {
        /* It has ended unseen. Otherwise another call may be about to tell of it. */
        request_abandon(frame, earlier, MPI_SUCCESS);
    }
}

static void post_instant(struct frame *frame, MPI_Request handle)
{
    const struct state_call *call = frame->call;

    lists_ignore(HANDLE_KEY(handle));
    request_post_instant(frame->thread, call->site);
    if (frame->kind != CALL_KIND_RECEIVE && frame->kind != CALL_KIND_SENDRECV)
        return;
    if (awaits_wildcard(call, frame->kind))
        recorder_gap(STATE_GAP_TALLIES);
    else
        tally_add(&frame->received_from->received, call->team, awaited_tag(call, frame->kind));
}

void request_post(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = NULL;

    if (frame->result == MPI_SUCCESS) {
        settle_handle(frame, *handle);
        if (request_is_instant(*handle))
            post_instant(frame, *handle);
        else
            request = request_take(HANDLE_KEY(*handle));
    }
    if (request) {
        request_fill(request, frame->call, 0, NULL, 0);
        describe(frame, request);
    } else {
        tell(frame->completion, frame, NULL, frame->result);
    }
}

static void count_outcome(struct frame *frame, struct request *request, const MPI_Status *status)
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
            tally_take_back(&own_tallies(frame, request)->sent, call->team, call->tag);
    } else if (!cancelled && (request->flags & REQUEST_WILDCARD)) {
        receive_count_matched(frame->thread, request->subject, status);
    } else if (!cancelled) {
        tally_add(&own_tallies(frame, request)->received, call->team,
                  request->flags & REQUEST_SENDS ? call->receive.tag : call->tag);
    }
}

static bool finish(struct frame *frame, struct request *request, const MPI_Status *status,
                   bool kept)
{
    bool active = !(request->flags & REQUEST_SETTLED);
    struct completion *completion = take_completion(frame, request);

    if (active) {
        count_outcome(frame, request, status);
        request_set_flags(request, (request->flags & ~REQUEST_CANCELLED) | REQUEST_SETTLED);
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

void request_start(struct frame *frame, struct request *request)
{
    struct state_call *call = &request->entry->call;

    if (RARELY(!(request->flags & (REQUEST_SENDS | REQUEST_RECEIVES))))
        recorder_widen_edit(frame->thread);
    frame->profile->bytes += call->bytes;
    call->tick = recorder_tick();
    if (request->flags & REQUEST_SENDS)
        tally_add(&own_tallies(frame, request)->sent, call->team, call->tag);
    if ((request->flags & REQUEST_COLLECTIVE) && request->subject != &team_unknown)
        team_collective(request->subject, call, 0);
    if (RARELY(is_partitioned(request)))
        partitions_start(request);
    request->flags &= (uint8_t)~REQUEST_SETTLED;
    request_activate(request);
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
        request_set_flags(request, request->flags | REQUEST_CANCELLED);
        request->entry->status = STATE_REQUEST_CANCELLING;
    }
}

void request_free(struct frame *frame, const MPI_Request *handle)
{
    struct request *request = find_and_show(frame, handle);

    if (request)
        request_abandon(frame, request, MPI_SUCCESS);
    else if (handle && request_is_instant(*handle))
        frame->thread->slot->instant_requests--;
}
