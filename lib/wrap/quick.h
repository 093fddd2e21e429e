/* The short way through the most frequent calls. It writes the same records as the hooks, with
 * half the instructions, because it only takes calls for which everything is already at hand: one
 * thread, and a site, communicator, peer and datatype that were seen before. A `before` half that
 * returns false has changed no table, and the call goes the long way, which fills the caches. */
#ifndef MPIWHY_WRAP_QUICK_H
#define MPIWHY_WRAP_QUICK_H

#include <string.h>

#include "wrap/collectives.h"
#include "wrap/waits.h"

/* No function that is not inlined sees this, so it lives in registers. */
struct quick {
    struct frame_head *head;
    enum call_id id;
    enum call_kind kind;
    unsigned traits;
    struct entry_point entry_point;
    bool open;   /* the thread's frame is `head` */
    bool locked; /* a second thread came during the call */
    int result;

    struct recorder_thread *thread;
    uint64_t site;
    uint32_t site_entry;
    const struct type_facts *type;
    struct state_peer *tallies;
    MPI_Request handle;
};

/* These close the call the long way. */
int quick_failed(struct recorder_thread *thread, int result);
int quick_posted_rarely(struct recorder_thread *thread, struct state_peer *tallies,
                        const MPI_Request *handle);
int quick_probe_ended(struct recorder_thread *thread, int result);
int quick_test_ended(struct recorder_thread *thread, int result, MPI_Request handle,
                     const MPI_Request *given, const int *flag, MPI_Status *status);

static inline void quick_close_if_open(struct quick *quick)
{
    if (quick->open)
        frame_abandon(quick->thread);
}

#define QUICK(name, call, call_kind, call_traits, call_entry_point)                                \
    struct frame_head name##_head;                                                                 \
    struct quick name                                                                              \
        __attribute__((cleanup(quick_close_if_open))) = { .head = &name##_head,                    \
                                                          .id = (call),                            \
                                                          .kind = (call_kind),                     \
                                                          .traits = (call_traits),                 \
                                                          .entry_point = (call_entry_point) }

static inline bool quick_find_caller(struct quick *quick)
{
    quick->thread = recorder_self;
    if (RARELY(!quick->thread || quick->thread->frame))
        return false;
    quick->site = caller_site(quick->entry_point.return_address, quick->entry_point.cfa);
    return true;
}

static inline void quick_open(struct quick *quick)
{
    frame_open(quick->thread, quick->head);
    quick->open = true;
}

/* Before the call goes the long way after all. */
static inline void quick_give_up(struct quick *quick)
{
    if (quick->open)
        frame_close(quick->thread);
    quick->open = false;
}

static inline bool quick_enter(struct quick *quick, int count, MPI_Datatype type)
{
    if (RARELY(!quick_find_caller(quick)))
        return false;
    quick_open(quick);
    if (RARELY(!recorder_edit_alone(quick->thread)))
        return false;
    quick->type = type_cached(type);
    KEEP_POINTER(quick->type);
    return sites_find(quick->site, quick->id, &quick->site_entry) && quick->type->type == type &&
           count >= 0;
}

static inline bool quick_inside(struct quick *quick)
{
    if (quick->traits & CALL_POLL)
        quick_open(quick);
    recorder_set_phase(quick->thread, STATE_INSIDE);
    return true;
}

/* Field by field: stores are what a call costs, and an initialiser would make each one twice. */
static inline void quick_describe(const struct quick *quick, struct state_call *call, uint64_t team,
                                  int count, int32_t peer, int tag)
{
    call->site = quick->site;
    call->team = team;
    call->bytes = (uint32_t)count * quick->type->size;
    call->call = quick->id;
    call->flags = quick->traits & CALL_COLLECTIVE ? STATE_CALL_SAME_BYTES : 0;
    call->peer = peer;
    call->tag = tag;
    call->count = (uint32_t)count;
    call->type = quick->type->code;
    call->op = OP_NONE;
    call->tick = recorder_tick();
}

static inline struct state_call *quick_push(struct quick *quick)
{
    struct state_thread *slot = quick->thread->slot;
    struct state_call *call = recorder_push(quick->thread);

    slot->site = quick->site_entry;
    __atomic_store_n(&slot->progress, slot->progress + 1, __ATOMIC_RELAXED);
    return call;
}

static inline struct state_site *quick_profile(uint32_t site_entry, const struct state_call *call)
{
    struct state_site *profile = &recorder.state->sites[site_entry];

    KEEP_POINTER(profile);
    profile->calls++;
    profile->bytes += call->bytes;
    return profile;
}

/* Returns the call's entry, or NULL. */
static inline struct state_call *quick_message(struct quick *quick, int count, MPI_Datatype type,
                                               int rank, int tag, MPI_Comm comm)
{
    if (RARELY(!quick_enter(quick, count, type)))
        return NULL;

    const struct team *team = handle_find(&teams_by_handle, HANDLE_KEY(comm));

    if (RARELY(!team))
        return NULL;

    const struct known_peer *known = peer_cached(team, rank, true);

    if (RARELY(known->key != peer_key(team, rank, true)))
        return NULL;

    struct state_call *call = quick_push(quick);

    KEEP_POINTER(call);
    quick->tallies = known->tallies;
    quick_describe(quick, call, team->id, count, known->peer, tag);
    memset(&call->receive, 0, sizeof call->receive);
    return call;
}

static inline bool quick_send(struct quick *quick, int count, MPI_Datatype type, int dest, int tag,
                              MPI_Comm comm)
{
    const struct state_call *call = quick_message(quick, count, type, dest, tag, comm);

    if (RARELY(!call))
        return false;
    tally_add(&quick->tallies->sent, call->team, tag);
    return quick_inside(quick);
}

static inline bool quick_receive(struct quick *quick, int count, MPI_Datatype type, int source,
                                 int tag, MPI_Comm comm)
{
    const struct state_call *call = RARELY(source == MPI_ANY_SOURCE || tag == TAG_ANY)
                                        ? NULL
                                        : quick_message(quick, count, type, source, tag, comm);

    if (RARELY(!call))
        return false;
    quick_profile(quick->site_entry, call);
    return quick_inside(quick);
}

static inline bool quick_reduction(struct quick *quick, int count, MPI_Datatype type, MPI_Op op,
                                   MPI_Comm comm)
{
    if (RARELY(!quick_enter(quick, count, type)))
        return false;

    struct team *team = handle_find(&teams_by_handle, HANDLE_KEY(comm));

    if (RARELY(!team || is_inter(team)))
        return false;

    uint16_t path = path_of_caller(quick->entry_point.cfa);
    struct state_call *call = quick_push(quick);

    quick_describe(quick, call, team->id, count, PEER_NONE, 0);
    call->path = path;
    call->op = operator_code(op);
    quick_profile(quick->site_entry, call);
    team_collective(team, call, collective_shared(call));
    return quick_inside(quick);
}

/* True if the call has succeeded, and the thread is editing. */
static inline bool quick_returned(struct quick *quick)
{
    quick->open = false;
    if (RARELY(quick->result != MPI_SUCCESS))
        return false;
    quick->locked = !recorder_edit_alone(quick->thread);
    if (RARELY(quick->locked))
        recorder_lock(quick->thread);
    return true;
}

static inline int quick_close(struct quick *quick)
{
    struct state_thread *slot = quick->thread->slot;

    __atomic_store_n(&slot->progress, slot->progress + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->phase, STATE_OUTSIDE, __ATOMIC_RELEASE);
    if (RARELY(quick->locked))
        recorder_unlock(quick->thread);
    keep_order();
    quick->thread->frame = NULL;
    return MPI_SUCCESS;
}

/* With no table to change, there is no edit. */
static inline int quick_leave(struct quick *quick)
{
    quick->open = false;
    return RARELY(quick->result != MPI_SUCCESS) ? quick_failed(quick->thread, quick->result)
                                                : quick_close(quick);
}

static inline int quick_received(struct quick *quick)
{
    if (!quick_returned(quick))
        return quick_failed(quick->thread, quick->result);
    tally_add(&quick->tallies->received, quick->thread->current->team, quick->thread->current->tag);
    return quick_close(quick);
}

static inline int quick_keep_request(struct quick *quick, const MPI_Request *handle)
{
    if (RARELY(!request_post_plain(quick->thread->current, *handle, quick->kind, quick->tallies)))
        return quick_posted_rarely(quick->thread, quick->tallies, handle);
    return quick_close(quick);
}

static inline int quick_posted(struct quick *quick, const MPI_Request *handle)
{
    return quick_returned(quick) ? quick_keep_request(quick, handle)
                                 : quick_failed(quick->thread, quick->result);
}

/* What can wait is done here, while the message is on its way. */
static inline int quick_sent(struct quick *quick, const MPI_Request *handle)
{
    if (!quick_returned(quick))
        return quick_failed(quick->thread, quick->result);

    const struct state_call *call = quick->thread->current;

    site_sent(quick_profile(quick->site_entry, call), call->team, call->peer, call->tag);
    return quick->traits & CALL_NONBLOCKING ? quick_keep_request(quick, handle)
                                            : quick_close(quick);
}

/* A poll that repeats the thread's last call, which found nothing, changes no table: hooks of the
 * long way say which poll that would be, and it holds until the next poll or progress. */

static inline uint64_t probe_envelope(int source, int tag)
{
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

static inline void poll_repeatable(struct frame *frame, uint64_t handle, uint64_t envelope)
{
    if (frame->result == MPI_SUCCESS && !frame->found && !frame->thread->depth && !recorder.shared)
        frame->thread->repeatable =
            (struct repeatable_poll){ frame->site, frame->thread->slot->progress, handle, envelope,
                                      frame->profile };
}

static inline void probe_repeatable(struct frame *frame, int source, int tag, MPI_Comm comm)
{
    poll_repeatable(frame, HANDLE_KEY(comm), probe_envelope(source, tag));
}

/* An inactive request counts as found nothing too, and one that needs a status is lent ours. */
static inline void test_repeatable(struct frame *frame)
{
    const struct request *request = frame->awaited.count == 1 ? frame->awaited.one_request : NULL;

    if (!frame->found && request && !(request->flags & (REQUEST_FOLLOWED | REQUEST_SETTLED)))
        poll_repeatable(frame, request->link.handle, request->flags & REQUEST_NEEDS_STATUS);
}

static inline bool quick_repeats(struct quick *quick, uint64_t handle)
{
    return quick_find_caller(quick) && quick->thread->repeatable.site == quick->site &&
           quick->thread->repeatable.handle == handle &&
           quick->thread->repeatable.progress == quick->thread->slot->progress;
}

static inline bool quick_probe(struct quick *quick, int source, int tag, MPI_Comm comm)
{
    return quick_repeats(quick, HANDLE_KEY(comm)) &&
           quick->thread->repeatable.envelope == probe_envelope(source, tag) && quick_inside(quick);
}

static inline bool quick_test(struct quick *quick, int count, const MPI_Request *handle)
{
    if (count != 1 || RARELY(!handle))
        return false;
    quick->handle = *handle;
    return quick_repeats(quick, HANDLE_KEY(*handle)) && !quick->thread->repeatable.envelope &&
           quick_inside(quick);
}

static inline int quick_found_nothing(struct quick *quick)
{
    struct recorder_thread *thread = quick->thread;

    thread->current->wait.repeats++;
    thread->current->tick = recorder_tick();
    thread->repeatable.profile->calls++;
    recorder_set_phase(thread, STATE_OUTSIDE);
    keep_order();
    thread->frame = NULL;
    return MPI_SUCCESS;
}

static inline int quick_probed(struct quick *quick, const int *flag)
{
    quick->open = false;
    if (RARELY(quick->result != MPI_SUCCESS || *flag))
        return quick_probe_ended(quick->thread, quick->result);
    return quick_found_nothing(quick);
}

static inline int quick_tested(struct quick *quick, const MPI_Request *given, const int *flag,
                               MPI_Status *status)
{
    quick->open = false;
    if (RARELY(quick->result != MPI_SUCCESS || *flag))
        return quick_test_ended(quick->thread, quick->result, quick->handle, given, flag, status);
    return quick_found_nothing(quick);
}

#endif
