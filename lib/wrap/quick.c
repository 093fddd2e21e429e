#include "wrap/quick_wait.h"

static struct cached_call facts_of(const struct frame *frame)
{
    const struct state_call *call = frame->call;

    return (struct cached_call){ .team_id = call->team,
                                 .site_entry = frame->thread->slot->site,
                                 .call = frame->id,
                                 .flags = call->flags,
                                 .peer = call->peer,
                                 .op_code = call->op,
                                 .profile = frame->profile };
}

/* `type` is 0 for a call that has none. What MPI is about to refuse is not kept. */
static void keep(struct frame *frame, unsigned id, uint64_t handle, MPI_Datatype type, int rank,
                 struct cached_call facts)
{
    struct recorder_thread *thread = frame->thread;

    if (type) {
        const struct type_facts *known = type_facts(type);

        facts.type_frees = &type_frees[known - type_cache];
        facts.type_bytes = known->size;
        facts.type_code = known->code;
    }
    if (facts.team_id && facts.peer != PEER_UNKNOWN && sites_is_own(thread, facts.site_entry) &&
        (!facts.tallies || peers_owner(thread, facts.tallies) == thread->number))
        call_cache_keep(thread, quick_key(frame->site, id, handle, type, rank), facts);
}

void quick_keep_message(struct frame *frame, MPI_Datatype type, int rank, MPI_Comm comm)
{
    struct cached_call facts = facts_of(frame);
    bool receives = frame->kind == CALL_KIND_RECEIVE;

    facts.tallies = receives ? frame->received_from : frame->sent_to;
    if (receives && is_wildcard(facts.peer, frame->call->tag)) {
        team_hold_members(facts.team = frame->team);
        team_drop(frame->team);
    }
    if (type)
        keep(frame, frame->id, HANDLE_KEY(comm), type, rank, facts);
}

void quick_keep_receiving_half(struct frame *frame, MPI_Datatype type, int source, MPI_Comm comm)
{
    struct cached_call facts = facts_of(frame);

    facts.peer = frame->call->receive.peer;
    facts.tallies = frame->received_from;
    if (type)
        keep(frame, frame->id | QUICK_RECEIVING_HALF, HANDLE_KEY(comm), type, source, facts);
}

void quick_keep_collective(struct frame *frame, MPI_Datatype type, MPI_Op op, int root,
                           MPI_Comm comm)
{
    if (recorder_is_shared() || is_inter(frame->team) || root < 0 ||
        (!type && frame->id != CALL_Barrier))
        return;

    struct cached_call facts = facts_of(frame);

    facts.team = frame->team;
    facts.op = HANDLE_KEY(op);
    keep(frame, frame->id, HANDLE_KEY(comm), type, root, facts);
}

/* With no elements the datatype may be anything. */
void quick_keep_window(struct frame *frame, MPI_Datatype type, int target, MPI_Win win)
{
    if (frame->kind != CALL_KIND_ACCESS || (type && frame->call->count))
        keep(frame, frame->id, HANDLE_KEY(win), type, target, facts_of(frame));
}

struct cached_call *quick_renew_type(struct recorder_thread *thread, struct call_key key)
{
    struct cached_call *cached = call_cache_place(thread, key);
    MPI_Count size;

    if (!cached_call_has_key(cached, key))
        cached = call_cache_other_place(thread, cached);
    if (!cached_call_has_key(cached, key) || cached->generation != call_cache_generation() ||
        mpi.Type_size_x((MPI_Datatype)(uintptr_t)key.type, &size) != MPI_SUCCESS || size < 0)
        return NULL;
    cached->type_bytes = (uint64_t)size;
    cached->type_code = TYPE_DERIVED;
    keep_order();
    cached->stamp = cached->generation + __atomic_load_n(cached->type_frees, __ATOMIC_RELAXED);
    return cached;
}

/* The frame that the long way would have by now. */
static void adopt(struct frame *frame, struct recorder_thread *thread, unsigned traits, int result)
{
    struct state_call *call = thread->current;

    frame->call = call;
    frame->site = call->site;
    frame->id = call->call;
    frame->traits = (uint16_t)traits;
    frame->found = true;
    frame->result = result;
    frame->completion = NULL;
    frame->kind = call_kind(call->call);
    frame_open(thread, &frame->head);
    frame_returned_lockless(frame);
}

int quick_failed(struct recorder_thread *thread, const struct cached_call *cached, int result)
{
    struct frame frame;

    adopt(&frame, thread, 0, result);
    recorder_widen_edit(frame.thread);
    frame.sent_to = cached->tallies;
    frame.team = cached->team;
    if (frame.kind == CALL_KIND_SEND || frame.kind == CALL_KIND_SENDRECV)
        send_failed(&frame);
    else if (frame.id == CALL_Recv)
        receive_end_rarely(&frame, NULL);
    return frame_leave(&frame);
}

int quick_received_wildcard(struct recorder_thread *thread, const struct cached_call *cached,
                            const MPI_Status *status)
{
    struct team *team = cached->team;

    receive_note_matched(thread, team, status);
    team_drop(team);
    recorder_progress(thread);
    frame_close(thread);
    return MPI_SUCCESS;
}

int quick_posted_rarely(struct recorder_thread *thread, struct cached_call *cached,
                        const MPI_Request *handle)
{
    struct frame frame;

    adopt(&frame, thread, CALL_NONBLOCKING, MPI_SUCCESS);
    recorder_widen_edit(frame.thread);
    frame.sent_to = frame.received_from = cached->tallies;
    frame.team = cached->team;
    request_post(&frame, handle);
    if (request_is_instant(*handle) && (frame.kind == CALL_KIND_SEND || cached->peer == PEER_NONE))
        cached->instant = HANDLE_KEY(*handle);
    return frame_leave(&frame);
}

int quick_wait_ended(struct recorder_thread *thread, int result, const MPI_Request *given,
                     MPI_Request handle, struct request *request, MPI_Status *status)
{
    struct frame frame;

    adopt(&frame, thread, call_has(thread->current->call, CALL_POLL) ? CALL_POLL : 0, result);
    frame.awaited.given = given;
    frame.awaited.statuses_ignored = status == MPI_STATUS_IGNORE;
    wait_on_found(&frame, handle, request);
    wait_end_all(&frame, NULL, status);
    return frame_leave(&frame);
}

int quick_list_ended(struct recorder_thread *thread, int result, const MPI_Request *given,
                     uint64_t bindings, int first, MPI_Status *statuses)
{
    struct frame frame;

    adopt(&frame, thread, 0, result);
    frame.awaited.count = thread->lists->count;
    frame.awaited.unknown = 0;
    frame.awaited.statuses_ignored = statuses == MPI_STATUSES_IGNORE;
    frame.awaited.given = given;
    frame.awaited.handles = thread->lists->handles;
    frame.awaited.bindings = bindings;
    if (result == MPI_SUCCESS)
        wait_complete_all(&frame, first, statuses);
    else
        wait_failed_all(&frame, statuses);
    return frame_leave(&frame);
}

int quick_probe_ended(struct recorder_thread *thread, int result)
{
    struct frame frame;

    adopt(&frame, thread, CALL_POLL, result);
    return frame_leave(&frame);
}

/* In strict mode every call is checked. */
struct repeatable_poll *poll_remember(struct frame *frame, uint64_t handle)
{
    struct recorder_thread *thread = frame->thread;
    struct repeatable_poll *poll = NULL;

    if (frame->result != MPI_SUCCESS || thread->depth || recorder.strict ||
        (thread->number && !sites_is_own(thread, thread->slot->site)))
        return NULL;
    for (int i = 0; i < REPEATABLE_POLLS && !poll; i++)
        if (thread->polls[i].moment != poll_moment(thread) ||
            thread->polls[i].entries != thread->slot->entries ||
            thread->polls[i].call == frame->call)
            poll = &thread->polls[i];
    if (!poll)
        poll = &thread->polls[thread->polls_replaced++ % REPEATABLE_POLLS];
    poll->site = 0;
    keep_order();
    *poll = (struct repeatable_poll){ .moment = poll_moment(thread),
                                      .entries = thread->slot->entries,
                                      .handle = handle,
                                      .call = frame->call,
                                      .profile = frame->profile,
                                      .site_entry = thread->slot->site,
                                      .id = frame->id };
    keep_order();
    poll->site = frame->site;
    return thread->last_poll = poll;
}
