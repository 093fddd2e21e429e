/* One recorded call, from entering its wrapper to leaving it:
 *
 *   frame_enter, `before` hooks, frame_inside, the real call, frame_returned, `after` hooks,
 *   frame_leave
 *
 * Hooks run while the thread is editing (record/tables/recorder.h). One that does something slow
 * puts it between frame_inside and frame_returned, and touches no table there. Nothing here changes
 * errno.
 */
#ifndef MPIWHY_WRAP_FRAME_H
#define MPIWHY_WRAP_FRAME_H

#include "format/calls.h"
#include "record/tables/call_cache.h"
#include "record/tables/sites.h"
#include "record/tables/teams.h"
#include "stack/caller.h"
#include "stack/path.h"
#include "wrap/library.h"

enum { FRAME_SCRATCH = 192 };

/* Beside the traits of format/calls.h. The call's edits begin as the thread's own, and its hooks
 * widen them where they need to. */
enum { FRAME_LOCKLESS = 1 << 15 };

struct entry_point {
    enum name_prefix name;
    void *return_address;
    void *cfa;
};

static inline mpi_function library_next(struct entry_point entry_point, enum export_id call)
{
    return library.next[call][entry_point.name];
}

/* All that a call from a callback knows of the call around it. */
struct frame_head {
    struct recorder_thread *thread;
    struct state_call *call;
};

struct frame {
    union {
        struct frame_head head;
        struct {
            struct recorder_thread *thread; /* NULL unless the frame is open */
            struct state_call *call;        /* in the ring; for a poll, set by frame_address */
        };
    };
    struct state_site *profile;
    uint64_t site;
    uint16_t id; /* enum call_id */
    uint16_t kind;
    uint16_t traits;
    bool found; /* a poll sets it when it has found something */
    int result;

    /* For the hooks. Only `completion` starts out set, to NULL. */
    struct completion *completion; /* see wrap/requests.h */
    struct team *team;
    struct state_peer *sent_to, *received_from;
    MPI_Status status; /* in place of MPI_STATUS_IGNORE */
    struct {
        int count;
        uint32_t unknown;
        bool statuses_ignored; /* by the program; set only when a request needs its status */
        const MPI_Request *given;
        const MPI_Request *handles; /* as they were before the call */
        uint64_t bindings;          /* likewise: see record/tables/requests.h */
        MPI_Request one_handle;
        struct request *one_request;
    } awaited;
    _Alignas(16) char scratch[FRAME_SCRATCH];
};

/* Sets frame->site. NULL if the call is not to be recorded. */
struct recorder_thread *frame_enter_rarely(struct frame *frame, enum name_prefix name,
                                           void *return_address, void *cfa);
struct site_found frame_find_site(struct recorder_thread *thread, uint64_t site, uint16_t call,
                                  unsigned traits);
void frame_inside_shared(struct frame *frame);
int frame_leave_rarely(struct frame *frame);

/* Closes the thread's innermost call, which will never return. Async-signal-safe. */
void frame_abandon(struct recorder_thread *thread);
/* Closes the calls that a longjmp to this stack pointer is about to leave. Async-signal-safe. */
void frames_jump(uintptr_t target);

static inline void frame_close_if_open(struct frame *frame)
{
    if (RARELY(frame->thread))
        frame_abandon(frame->thread);
}

/* Declares a frame that is also closed when an exception or a cancellation passes through. */
#define FRAME(name) struct frame name __attribute__((cleanup(frame_close_if_open)))

/* Comes before any edit, so that a longjmp can tell whether it leaves that edit. */
static inline void frame_open(struct recorder_thread *thread, struct frame_head *head)
{
    head->thread = thread;
    thread->frame = head;
    keep_order();
}

static inline void frame_close(struct recorder_thread *thread)
{
    recorder_rest(thread, STATE_OUTSIDE);
    keep_order();
    thread->frame = NULL;
}

static inline void frame_begin(struct frame *frame, struct recorder_thread *thread, enum call_id id,
                               enum call_kind kind, unsigned traits, void *cfa, uint64_t site,
                               uint32_t entry)
{
    thread->slot->site = entry;
    frame->profile = &recorder.state->sites[entry];
    frame->profile->calls++;
    frame->site = site;
    frame->id = id;
    frame->kind = kind;
    frame->traits = (uint16_t)traits;
    frame->found = false;
    frame->completion = NULL;
    if (!(traits & CALL_POLL)) {
        uint16_t path = call_has_path(kind, traits) ? path_of_caller(cfa) : 0;

        frame->call = recorder_push(thread);
        *frame->call = (struct state_call){
            .site = site, .tick = recorder_tick(), .call = id, .peer = PEER_NONE, .path = path
        };
        recorder_progress(thread);
    } else if (!thread->depth) {
        thread->last_poll = &thread->polls[REPEATABLE_POLLS];
    }
}

__attribute__((cold)) void frame_begin_checked(struct frame *frame, enum call_id id,
                                               enum call_kind kind, unsigned traits, void *cfa,
                                               uint64_t site, uint32_t entry);

static inline bool frame_knows_site(struct recorder_thread *thread, uint64_t site, enum call_id id,
                                    unsigned traits, uint32_t *entry)
{
    if (!(traits & FRAME_LOCKLESS))
        return !recorder_is_shared() && sites_find(site, id, entry);

    const struct cached_call *cached =
        call_cache_find(thread, (struct call_key){ .site = site, .id = id }, false);

    if (cached)
        *entry = cached->site_entry;
    return cached;
}

enum frame_entry {
    FRAME_UNRECORDED, /* the call is MPI's own, or MPI is not running */
    FRAME_RECORDED,
    FRAME_CHECKED, /* and it is to get the hooks of wrap/checks.h */
};

static inline enum frame_entry frame_enter(struct frame *frame, enum call_id id,
                                           enum call_kind kind, unsigned traits,
                                           struct entry_point entry_point)
{
    struct recorder_thread *thread = recorder_self;
    uint64_t site;
    uint32_t entry;

    if (RARELY(!thread || thread->frame)) {
        frame->thread = NULL;
        thread = frame_enter_rarely(frame, entry_point.name, entry_point.return_address,
                                    entry_point.cfa);
        if (!thread)
            return FRAME_UNRECORDED;
        site = frame->site;
    } else {
        site = caller_site(entry_point.return_address, entry_point.cfa);
        frame_open(thread, &frame->head);
    }
    recorder_edit_own(thread);
    if (RARELY(!frame_knows_site(thread, site, id, traits, &entry))) {
        struct site_found found = frame_find_site(thread, site, id, traits);

        entry = found.entry;
        if (found.is_checked) {
            frame_begin_checked(frame, id, kind, traits, entry_point.cfa, site, entry);
            return FRAME_CHECKED;
        }
    }
    frame_begin(frame, thread, id, kind, traits, entry_point.cfa, site, entry);
    return FRAME_RECORDED;
}

/* Says whom the call is with. Every poll must, before anything else. */
static inline void frame_address(struct frame *frame, uint64_t team, int32_t peer, int32_t tag)
{
    if (frame->traits & CALL_POLL) {
        frame->call = frame->thread->current;
        if (RARELY(!recorder_same_poll(frame->call, frame->site, frame->id, team, peer, tag)))
            frame->call = recorder_poll(frame->thread, frame->site, frame->id, team, peer, tag);
        frame->call->tick = recorder_tick();
    } else {
        frame->call->team = team;
        frame->call->peer = peer;
        frame->call->tag = tag;
    }
}

/* True if strict mode should make the call through `substitute`. */
static inline bool frame_made_strict(struct frame *frame, mpi_function substitute)
{
    if (!RARELY(recorder.strict) || !substitute)
        return false;
    frame->call->flags |= STATE_CALL_STRICT;
    return true;
}

static inline void frame_inside(struct frame *frame)
{
    struct recorder_thread *thread = frame->thread;

    recorder_set_phase(thread, STATE_INSIDE);
    if (RARELY(thread->locked))
        frame_inside_shared(frame);
}

static inline void frame_returned(struct frame *frame)
{
    recorder_edit(frame->thread);
}

static inline void frame_returned_lockless(struct frame *frame)
{
    recorder_edit_own(frame->thread);
}

/* Returns the call's result. */
static inline int frame_leave(struct frame *frame)
{
    struct recorder_thread *thread = frame->thread;
    int result = frame->result;

    if (!(frame->traits & CALL_POLL)) {
        recorder_progress(thread);
    } else if (frame->found || RARELY(result != MPI_SUCCESS)) {
        frame->call = recorder_poll_succeeded(thread);
        recorder_progress(thread);
    } else {
        frame->call->wait.repeats++;
    }
    if (RARELY(result != MPI_SUCCESS || thread->depth))
        return frame_leave_rarely(frame);
    frame_close(thread);
    frame->thread = NULL;
    return result;
}

/* True while the calling thread is in our own code, so that what MPI sees is not the program's. */
bool frame_is_editing(void);

#endif
