#include "wrap/frame.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "death/ending.h"
#include "stack/address.h"
#include "stack/objects.h"
#include "wrap/errors.h"
#include "wrap/thread_level.h"

bool frame_is_editing(void)
{
    return recorder_self && recorder_self->slot->phase == STATE_EDITING;
}

/* A callback's last call may be a jump, and then returns straight to MPI, just after a call through
 * a pointer. So may the last call of one of ROMIO's own functions, but those use the PMPI_ names,
 * and run only for a file or its request. */
static bool is_made_by_mpi(const struct recorder_thread *thread, enum name_prefix name,
                           const void *return_address)
{
    enum call_kind around = thread ? call_kind(thread->current->call) : CALL_KIND_NONE;
    bool may_be_io = !thread || around == CALL_KIND_FILE || around == CALL_KIND_WAIT;
    enum owner owner = library_owner(return_address);

    return owner == OWNER_MPI ||
           (owner == OWNER_MPI_OR_CALLBACK && name == PREFIX_PMPI && may_be_io);
}

/* For the ways out that we do not see, such as setcontext. A frame that still lives is further up
 * the stack, and intact. */
static bool is_above(const struct frame_head *outer, const void *here)
{
    return (uintptr_t)outer > (uintptr_t)here && outer->thread == recorder_self;
}

struct recorder_thread *frame_enter_rarely(struct frame *frame, enum name_prefix name,
                                           void *return_address, void *cfa)
{
    struct recorder_thread *thread = recorder_self;

    if ((thread ? frame_is_editing() : !__atomic_load_n(&recorder.open, __ATOMIC_ACQUIRE)) ||
        is_made_by_mpi(thread, name, return_address))
        return NULL;
    if (!thread) {
        ending_thread_start();
        thread = recorder_join();
        if (!thread)
            return NULL;
    }
    while (thread->frame && !is_above(thread->frame, frame))
        frame_abandon(thread);
    frame->site = caller_site(return_address, cfa);
    if (!thread->frame) {
        frame_open(thread, &frame->head);
        return thread;
    }
    if (thread->depth + 1 == FRAME_DEPTH_MAX) {
        recorder_gap(STATE_GAP_TALLIES | STATE_GAP_REQUESTS | STATE_GAP_TEAMS);
        return NULL;
    }
    /* After such a jump, the nearest line of the program is that of the call around it. */
    if (!(frame->site & STACK_SCRIPT_BIT) && library_owns((const void *)(uintptr_t)frame->site))
        frame->site = thread->current->site;
    thread->outer[thread->depth] =
        (struct outer_call){ thread->frame, *thread->current, thread->slot->site };
    frame_open(thread, &frame->head);
    thread->depth++;
    return thread;
}

/* Goes back to the call around the current one, or to the program. */
static void step_out(struct recorder_thread *thread)
{
    if (!thread->depth) {
        frame_close(thread);
        return;
    }

    const struct outer_call *outer = &thread->outer[--thread->depth];
    struct state_call *resumed = recorder_push(thread);

    *resumed = outer->call;
    resumed->flags |= STATE_CALL_RESUMED;
    thread->slot->site = outer->site;
    /* The callback may have gone round the ring, over the outer call's entry. */
    if (is_above(outer->frame, __builtin_frame_address(0)))
        outer->frame->call = resumed;
    recorder_rest(thread, STATE_INSIDE);
    keep_order();
    thread->frame = outer->frame;
}

struct site_found frame_find_site(struct recorder_thread *thread, uint64_t site, uint16_t call,
                                  unsigned traits)
{
    recorder_widen_edit(thread);

    struct site_found found = sites_search(site, call);

    if (found.is_new)
        objects_note(site);
    /* With threads, a collective always takes the lock. */
    if (!(traits & CALL_COLLECTIVE))
        found.entry = sites_of_thread(thread, found.entry);
    if ((traits & FRAME_LOCKLESS) && !found.is_checked && sites_is_own(thread, found.entry))
        call_cache_keep(thread, (struct call_key){ .site = site, .id = call },
                        (struct cached_call){ .site_entry = found.entry,
                                              .call = call,
                                              .peer = PEER_NONE,
                                              .profile = &recorder.state->sites[found.entry] });
    return found;
}

void frame_begin_checked(struct frame *frame, enum call_id id, enum call_kind kind, unsigned traits,
                         void *cfa, uint64_t site, uint32_t entry)
{
    frame_begin(frame, frame->thread, id, kind, traits, cfa, site, entry);
}

void frame_inside_shared(struct frame *frame)
{
    thread_level_check(frame);
    recorder_unlock(frame->thread);
}

int frame_leave_rarely(struct frame *frame)
{
    struct recorder_thread *thread = frame->thread;
    bool failed = frame->result != MPI_SUCCESS;

    if (failed)
        frame->call->flags |= STATE_CALL_FAILED;
    step_out(thread);
    frame->thread = NULL;
    /* Slow, so other threads may edit by now. A file's errors are judged with its other faults. */
    if (failed && frame->kind != CALL_KIND_FILE)
        errors_log_returned(frame->id, frame->site, frame->result);
    return frame->result;
}

/* Changes only what is the thread's own, and so needs no lock. */
void frame_abandon(struct recorder_thread *thread)
{
    enum call_kind kind = call_kind(thread->current->call);

    if (thread->slot->phase == STATE_EDITING) {
        recorder_gap(STATE_GAP_TALLIES | STATE_GAP_REQUESTS | STATE_GAP_TEAMS | STATE_GAP_EPOCHS);
    } else if (thread->slot->phase == STATE_INSIDE) {
        /* Nothing says how much of its work the call has done, or will yet do. */
        recorder_gap(STATE_GAP_TALLIES | (kind == CALL_KIND_WAIT ? STATE_GAP_REQUESTS : 0) |
                     (kind == CALL_KIND_WINDOW ? STATE_GAP_EPOCHS : 0));
        if (thread->current->flags & STATE_CALL_FRUITLESS)
            recorder_poll_succeeded(thread);
        thread->current->flags |= STATE_CALL_FAILED;
        if (kind == CALL_KIND_FINALIZE)
            recorder.state->summary.stage = STATE_RUNNING;
    }
    recorder_unlock_if_held(thread);
    recorder_progress(thread);
    step_out(thread);
}

/* Orders addresses from the innermost frame out. A signal's own stack may lie anywhere. */
static uintptr_t stack_height(uintptr_t address, const stack_t *signal_stack)
{
    bool is_on_it = address - (uintptr_t)signal_stack->ss_sp < signal_stack->ss_size;

    return is_on_it ? address >> 1 : address >> 1 | ~(UINTPTR_MAX >> 1);
}

void frames_jump(uintptr_t target)
{
    struct recorder_thread *thread = recorder_self;
    stack_t signal_stack;

    if (!thread || !thread->frame)
        return;
    /* The front's sigaltstack would hide a stack of ours. */
    if (syscall(SYS_sigaltstack, NULL, &signal_stack) != 0 || !(signal_stack.ss_flags & SS_ONSTACK))
        signal_stack.ss_size = 0;
    while (thread->frame && stack_height((uintptr_t)thread->frame, &signal_stack) <
                                stack_height(target, &signal_stack))
        frame_abandon(thread);
}
