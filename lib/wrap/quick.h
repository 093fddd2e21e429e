/* The short way through the frequent calls. The long way leaves in the thread's cache what it has
 * looked up (the `keep` hooks), and a call that finds that again writes the same records from it,
 * with no frame and no lock. A `before` half that returns false has changed no table, and the call
 * goes the long way.
 *
 * Each call tries twice. The first try calls no function before MPI's, so the compiler leaves the
 * arguments where they are. The second also takes what is less common. */
#ifndef MPIWHY_WRAP_QUICK_H
#define MPIWHY_WRAP_QUICK_H

#include <string.h>

#include "wrap/collectives.h"
#include "wrap/waits.h"

/* No function that is not inlined sees this, so it lives in registers. */
struct quick {
    struct frame_head *head;
    MPI_Status *spare_status;
    enum call_id id;
    enum call_kind kind;
    unsigned traits;
    struct entry_point entry_point;
    bool is_first_try;
    bool open; /* the thread's frame is `head` */
    int result;

    struct recorder_thread *thread;
    uint64_t site;
    struct cached_call *cached;
    const struct cached_call *receiving_half;
    struct request *request;
    MPI_Request handle;
    uint64_t bindings;
};

/* With a call's id, the key of the receiving half of MPI_Sendrecv. */
enum { QUICK_RECEIVING_HALF = 1 << 15 };

/* The `keep` hooks, which come after the `before` hooks of the long way. */
void quick_keep_message(struct frame *frame, MPI_Datatype type, int rank, MPI_Comm comm);
void quick_keep_receiving_half(struct frame *frame, MPI_Datatype type, int source, MPI_Comm comm);
void quick_keep_collective(struct frame *frame, MPI_Datatype type, MPI_Op op, int root,
                           MPI_Comm comm);
void quick_keep_window(struct frame *frame, MPI_Datatype type, int target, MPI_Win win);

/* For a call that is in the cache but for its datatype, which the program has made anew under the
 * same handle. NULL for any other. */
struct cached_call *quick_renew_type(struct recorder_thread *thread, struct call_key key);

/* These close the call. */
int quick_failed(struct recorder_thread *thread, const struct cached_call *cached, int result);
int quick_received_wildcard(struct recorder_thread *thread, const struct cached_call *cached,
                            const MPI_Status *status);
int quick_posted_rarely(struct recorder_thread *thread, struct cached_call *cached,
                        const MPI_Request *handle);

static inline void quick_close_if_open(struct quick *quick)
{
    if (quick->open)
        frame_abandon(quick->head->thread);
}

#define QUICK(name, call, call_kind, call_traits, call_entry_point, first_try)                     \
    struct frame_head name##_head;                                                                 \
    MPI_Status name##_status;                                                                      \
    struct quick name                                                                              \
        __attribute__((cleanup(quick_close_if_open))) = { .head = &name##_head,                    \
                                                          .spare_status = &name##_status,          \
                                                          .id = (call),                            \
                                                          .kind = (call_kind),                     \
                                                          .traits = (call_traits),                 \
                                                          .is_first_try = (first_try),             \
                                                          .entry_point = (call_entry_point) }

/* Made anew, or the compiler would store it for that call before it knows that there is one. */
#define QUICK_ENTRY_POINT(quick)                                                                   \
    ((struct entry_point){ (quick).entry_point.name, (quick).entry_point.return_address,           \
                           (quick).entry_point.cfa })

static inline bool quick_find_caller(struct quick *quick)
{
    quick->thread = recorder_self;
    if (RARELY(!quick->thread || quick->thread->frame))
        return false;
    if (!quick->is_first_try) {
        quick->site = caller_site(quick->entry_point.return_address, quick->entry_point.cfa);
        return true;
    }

    /* A site in a binding is in no cache. Fortran's mostly call by the PMPI_ names. */
    uint64_t sp = (uintptr_t)quick->entry_point.cfa;

    quick->site = (uintptr_t)quick->entry_point.return_address - 1;
    return quick->entry_point.name == PREFIX_MPI || caller_take_shortcuts(&quick->site, &sp);
}

static inline struct call_key quick_key(uint64_t site, unsigned id, uint64_t handle,
                                        MPI_Datatype type, int rank)
{
    return (struct call_key){ site, handle, HANDLE_KEY(type), rank, (uint16_t)id };
}

static inline bool quick_find(struct quick *quick, uint64_t handle, bool has_type,
                              MPI_Datatype type, int rank)
{
    if (RARELY(!quick_find_caller(quick)))
        return false;

    struct call_key key = quick_key(quick->site, quick->id, handle, type, rank);

    if (!quick->is_first_try) {
        quick->cached = call_cache_find(quick->thread, key, has_type);
        if (!quick->cached && has_type && type_is_made(type))
            quick->cached = quick_renew_type(quick->thread, key);
        return quick->cached;
    }
    quick->cached = call_cache_place(quick->thread, key);
    KEEP_POINTER(quick->cached);
    return cached_call_holds(quick->cached, key, has_type);
}

static inline void quick_open(struct quick *quick)
{
    frame_open(quick->thread, quick->head);
    quick->open = true;
}

static inline void quick_edit(struct quick *quick)
{
    quick_open(quick);
    recorder_edit_own(quick->thread);
}

/* Before the call goes the long way after all. */
static inline void quick_give_up(struct quick *quick)
{
    if (quick->open)
        frame_close(quick->thread);
    quick->open = false;
}

static inline bool quick_inside(struct quick *quick)
{
    recorder_set_phase(quick->thread, STATE_INSIDE);
    return true;
}

/* Copies the fields from `first` up to `end` of the one struct, which lie alike in the other. */
#define QUICK_COPY(call, first, end, cached, its_first)                                            \
    memcpy((char *)(call) + offsetof(struct state_call, first),                                    \
           (const char *)(cached) + offsetof(struct cached_call, its_first),                       \
           offsetof(struct state_call, end) - offsetof(struct state_call, first))

/* Returns the call's entry in the ring, for the caller to fill. */
static inline struct state_call *quick_count(struct quick *quick, uint64_t bytes)
{
    const struct cached_call *cached = quick->cached;
    struct state_thread *slot = quick->thread->slot;
    struct state_site *profile = cached->profile;
    struct state_call *call = recorder_push(quick->thread);

    KEEP_POINTER(call);
    slot->site = cached->site_entry;
    __atomic_store_n(&slot->progress, slot->progress + 1, __ATOMIC_RELAXED);
    profile->calls++;
    KEEP_POINTER(profile); /* or the two are added as a vector, which takes longer */
    profile->bytes += bytes;
    return call;
}

/* Leaves the union to the caller. Stores are what a call costs, so they are few and wide. */
static inline struct state_call *quick_push(struct quick *quick, uint32_t count, int tag)
{
    const struct cached_call *cached = quick->cached;
    uint64_t bytes = quick->kind == CALL_KIND_WAIT ? 0 : count * cached->type_bytes;
    struct state_call *call = quick_count(quick, bytes);

    QUICK_COPY(call, site, bytes, cached, site);
    call->bytes = bytes;
    call->tick = recorder_tick();
    QUICK_COPY(call, call, tag, cached, call);
    call->tag = tag;
    call->count = count;
    QUICK_COPY(call, type, collective, cached, type_code);
    return call;
}

static inline struct state_call *quick_begin(struct quick *quick, int count, int tag)
{
    quick_edit(quick);

    struct state_call *call = quick_push(quick, (uint32_t)count, tag);

    memset(&call->receive, 0, sizeof call->receive);
    return call;
}

static inline bool quick_find_message(struct quick *quick, int count, MPI_Datatype type, int rank,
                                      MPI_Comm comm)
{
    return !RARELY(count < 0) && quick_find(quick, HANDLE_KEY(comm), true, type, rank);
}

static inline void quick_count_sent(const struct cached_call *cached, int tag)
{
    site_sent(cached->profile, cached->team_id, cached->peer, tag);
    tally_add(&cached->tallies->sent, cached->team_id, tag);
}

static inline bool quick_send(struct quick *quick, int count, MPI_Datatype type, int dest, int tag,
                              MPI_Comm comm)
{
    if (RARELY(!quick_find_message(quick, count, type, dest, comm)))
        return false;
    quick_begin(quick, count, tag);
    quick_count_sent(quick->cached, tag);
    return quick_inside(quick);
}

/* `status` is NULL for a call that has none. Only a wildcard leaves its team in the cache. */
static inline bool quick_receive(struct quick *quick, int count, MPI_Datatype type, int source,
                                 int tag, MPI_Comm comm, MPI_Status **status)
{
    if (RARELY(!quick_find_message(quick, count, type, source, comm)))
        return false;

    bool wildcard = RARELY(source == MPI_ANY_SOURCE) || RARELY(tag == TAG_ANY);

    if (wildcard &&
        ((quick->is_first_try && status) || (source != MPI_PROC_NULL && !quick->cached->team)))
        return false;
    quick_begin(quick, count, tag);
    if (wildcard && status && source != MPI_PROC_NULL) {
        team_hold(quick->cached->team);
        if (*status == MPI_STATUS_IGNORE)
            *status = quick->spare_status;
    }
    return quick_inside(quick);
}

static inline bool quick_exchange(struct quick *quick, int out_count, MPI_Datatype out_type,
                                  int dest, int out_tag, int in_count, MPI_Datatype in_type,
                                  int source, int in_tag, MPI_Comm comm)
{
    if (RARELY(source == MPI_ANY_SOURCE || in_tag == TAG_ANY || in_count < 0 ||
               !quick_find_message(quick, out_count, out_type, dest, comm)))
        return false;

    const struct cached_call *half = quick->receiving_half = call_cache_find(
        quick->thread,
        quick_key(quick->site, quick->id | QUICK_RECEIVING_HALF, HANDLE_KEY(comm), in_type, source),
        true);

    if (RARELY(!half))
        return false;
    quick_edit(quick);
    quick_push(quick, (uint32_t)out_count, out_tag)->receive =
        (struct state_call_receive){ half->peer, in_tag, (uint32_t)in_count * half->type_bytes };
    quick_count_sent(quick->cached, out_tag);
    return quick_inside(quick);
}

static inline bool quick_access(struct quick *quick, int count, MPI_Datatype type, int target,
                                MPI_Win win)
{
    if (RARELY(count <= 0 || !quick_find(quick, HANDLE_KEY(win), true, type, target)))
        return false;
    quick_begin(quick, count, 0);
    return quick_inside(quick);
}

static inline bool quick_target(struct quick *quick, int target, MPI_Win win)
{
    if (RARELY(!quick_find(quick, HANDLE_KEY(win), false, 0, target)))
        return false;
    quick_begin(quick, 0, 0);
    return quick_inside(quick);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are joined by shifts");

/* A field's value, at its place in its word of a call's entry. */
#define QUICK_IN_WORD(field, value)                                                                \
    ((uint64_t)(value) << offsetof(struct state_call, field) % 8 * 8)

/* A collective goes into two rings, so it pays to join its fields into words first. */
static inline void quick_describe_twice(struct state_call *one, struct state_call *other,
                                        const struct cached_call *cached,
                                        const struct state_call *call)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair where = *(const pair *)&cached->site;
    pair what = { call->bytes, recorder_tick() | QUICK_IN_WORD(call, call->call) |
                                   QUICK_IN_WORD(flags, call->flags) };
    pair how = { (uint32_t)cached->peer | QUICK_IN_WORD(tag, (uint32_t)call->tag),
                 call->count | QUICK_IN_WORD(type, cached->type_code | cached->op_code << 8) |
                     QUICK_IN_WORD(path, call->path) };
    pair which = { call->collective.number, call->collective.hash };

    ((pair *)one)[0] = ((pair *)other)[0] = where;
    ((pair *)one)[1] = ((pair *)other)[1] = what;
    ((pair *)one)[2] = ((pair *)other)[2] = how;
    ((pair *)one)[3] = ((pair *)other)[3] = which;
}

/* What a call does not have is 0. With threads it goes the long way, for the lock. */
static inline bool quick_collective(struct quick *quick, int count, MPI_Datatype type, MPI_Op op,
                                    int root, MPI_Comm comm)
{
    if (RARELY(count < 0 ||
               !quick_find(quick, HANDLE_KEY(comm), quick->id != CALL_Barrier, type, root) ||
               quick->cached->op != HANDLE_KEY(op)))
        return false;
    quick_edit(quick);
    if (recorder_is_shared())
        return false;

    const struct cached_call *cached = quick->cached;
    uint16_t path = path_of_caller_at(quick->entry_point.cfa, cached->site_entry);
    struct state_call call = { .site = quick->site,
                               .bytes = (uint32_t)count * cached->type_bytes,
                               .call = quick->id,
                               .flags = quick->id == CALL_Barrier ? 0 : STATE_CALL_SAME_BYTES,
                               .tag = root,
                               .count = (uint32_t)count,
                               .op = cached->op_code,
                               .path = path };

    team_number_collective(cached->team, &call, collective_shared(&call));
    quick_describe_twice(quick_count(quick, call.bytes), collectives_push(), cached, &call);
    collectives_publish();
    return quick_inside(quick);
}

/* True if the call has succeeded. The thread is fetched again, which is cheaper than keeping it. */
static inline bool quick_returned(struct quick *quick)
{
    quick->open = false;
    quick->thread = quick->head->thread;
    return !RARELY(quick->result != MPI_SUCCESS);
}

static inline int quick_close(struct recorder_thread *thread)
{
    struct state_thread *slot = thread->slot;

    __atomic_store_n(&slot->progress, slot->progress + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->phase, STATE_OUTSIDE, __ATOMIC_RELEASE);
    keep_order();
    thread->frame = NULL;
    return MPI_SUCCESS;
}

/* With no table to change, there is no edit. */
static inline int quick_leave(struct quick *quick)
{
    return quick_returned(quick) ? quick_close(quick->thread)
                                 : quick_failed(quick->thread, quick->cached, quick->result);
}

static inline int quick_received(struct quick *quick, const MPI_Status *status)
{
    if (!quick_returned(quick))
        return quick_failed(quick->thread, quick->cached, quick->result);

    const struct state_call *call = quick->thread->current;

    recorder_edit_own(quick->thread);
    if (!quick->is_first_try && is_wildcard(call->peer, call->tag))
        return quick_received_wildcard(quick->thread, quick->cached, status);
    tally_add(&quick->cached->tallies->received, call->team, call->tag);
    return quick_close(quick->thread);
}

static inline int quick_exchanged(struct quick *quick)
{
    if (!quick_returned(quick))
        return quick_failed(quick->thread, quick->cached, quick->result);

    const struct state_call *call = quick->thread->current;

    recorder_edit_own(quick->thread);
    tally_add(&quick->receiving_half->tallies->received, call->team, call->receive.tag);
    return quick_close(quick->thread);
}

/* `handle` is NULL for a call that makes no request. */
static inline int quick_posted(struct quick *quick, const MPI_Request *handle)
{
    if (!(quick->traits & CALL_NONBLOCKING))
        return quick_leave(quick);
    if (!quick_returned(quick))
        return quick_failed(quick->thread, quick->cached, quick->result);

    struct recorder_thread *thread = quick->thread;
    const struct state_call *call = thread->current;
    struct cached_call *cached = quick->cached;
    bool sends = quick->kind == CALL_KIND_SEND;

    recorder_edit_own(thread);
    if (__builtin_expect(HANDLE_KEY(*handle) == cached->instant, sends)) {
        request_post_instant(thread, cached->site);
        return quick_close(thread);
    }

    struct request *request = request_take_again(HANDLE_KEY(*handle));

    if (RARELY(!request))
        return quick_posted_rarely(quick->thread, cached, handle);
    request_fill(request, call, sends ? REQUEST_SENDS : REQUEST_RECEIVES, cached->tallies,
                 thread->number);
    if (!sends && RARELY(cached->team) && is_wildcard(call->peer, call->tag))
        request_make_wildcard(request, cached->team);
    return quick_close(thread);
}

#endif
