#include "wrap/accesses.h"

#include "record/tables/log.h"
#include "wrap/buffers.h"
#include "wrap/misuse.h"
#include "wrap/signatures.h"
#include "wrap/teams.h"

enum { WINDOWS_MAX = 64, ACCESSES_MAX = 256, LOGGED_MAX = 128, LOGGED_OF_A_SITE = 16 };

/* A window that finds no place here is not checked. */
static struct window {
    uint64_t id;
    bool is_fenced, is_started, is_all_locked;
    int locks;
    uint64_t locked;         /* a bit for each target, modulo 64, until no lock is left */
    struct call_at unfenced; /* an access that only the next fence completes */
} windows[WINDOWS_MAX];

/* One that no call has completed yet. Its region starts from `offset`, which is in the units of the
 * target. */
static struct access {
    struct call_at by;
    uint64_t window;
    int32_t peer;
    int64_t offset;
    bool writes, is_atomic, fetches;
    struct region region;
} accesses[ACCESSES_MAX];
static int access_count;

static struct window *find_window(uint64_t id)
{
    for (struct window *window = windows; window < windows + WINDOWS_MAX; window++)
        if (window->id == id)
            return window;
    return NULL;
}

void window_log_memory(struct frame *frame, int64_t size, int64_t unit, const MPI_Win *made)
{
    static int logged;
    bool is_wanted = recorder.strict && frame->result == MPI_SUCCESS;
    struct window *window = is_wanted ? find_window(0) : NULL;
    struct event event;

    if (!window)
        return;
    *window = (struct window){ .id = team_of(frame, HANDLE_KEY(*made))->id };
    if (logged == WINDOWS_MAX || frame->id == CALL_Win_create_dynamic)
        return;
    logged++;
    event_begin(&event, EVENT_window);
    event_add_hex(&event, FIELD_id, window->id);
    event_add_int(&event, FIELD_size, size);
    event_add_int(&event, FIELD_unit, unit);
    log_append(&event);
}

/* A local flush leaves what is on its way to the target. */
static void complete(struct frame *frame, uint64_t window, int32_t peer, bool is_local)
{
    buffers_follow_window(frame, window, peer);
    for (int i = access_count; i-- > 0;)
        if (accesses[i].window == window && (peer == PEER_ANY || accesses[i].peer == peer) &&
            (!is_local || accesses[i].fetches))
            accesses[i] = accesses[--access_count];
}

static uint64_t lock_bit(int target)
{
    return UINT64_C(1) << (unsigned)target % 64;
}

/* False if the call completes no access. */
static bool follow_epoch(struct frame *frame, struct window *window, int target, int assertion)
{
    switch (frame->id) {
    case CALL_Win_lock:
        window->locks++;
        window->locked |= lock_bit(target);
        return false;
    case CALL_Win_unlock:
        if (window->locks > 0 && --window->locks == 0)
            window->locked = 0;
        return true;
    case CALL_Win_lock_all:
    case CALL_Win_unlock_all:
        window->is_all_locked = frame->id == CALL_Win_lock_all;
        return !window->is_all_locked;
    case CALL_Win_start:
    case CALL_Win_complete:
        window->is_started = frame->id == CALL_Win_start;
        return !window->is_started;
    case CALL_Win_post:
        return false;
    case CALL_Win_fence:
        if (window->unfenced.call && (assertion & MPI_MODE_NOPRECEDE))
            misuse_log(frame, "access-not-completed", window->unfenced);
        window->unfenced.call = 0;
        window->is_fenced = !(assertion & MPI_MODE_NOSUCCEED);
        return true;
    case CALL_Win_free:
        if (window->unfenced.call)
            misuse_log(frame, "access-not-completed", window->unfenced);
        window->id = 0;
        return true;
    default:
        return true;
    }
}

void check_synchronisation(struct frame *frame, int target, int assertion, MPI_Win win)
{
    struct team *team = recorder.strict ? team_of(frame, HANDLE_KEY(win)) : &team_unknown;
    struct window *window = team->id ? find_window(team->id) : NULL;

    if (window && target != MPI_PROC_NULL && follow_epoch(frame, window, target, assertion))
        complete(frame, team->id, team_peer(team, target, false)->peer,
                 frame->id == CALL_Win_flush_local || frame->id == CALL_Win_flush_local_all);
}

/* Only the target knows its unit, so from here two accesses are compared at one offset alone. */
static void check_conflicts(struct frame *frame, const struct access *access)
{
    for (const struct access *other = accesses; other < accesses + access_count; other++)
        if (other->window == access->window && other->peer == access->peer &&
            other->offset == access->offset && (other->writes || access->writes) &&
            !(other->is_atomic && access->is_atomic) &&
            regions_overlap(&other->region, &access->region))
            misuse_log(frame, "access-conflict", other->by);

    /* Its request may complete one that fetches. */
    if (access_count < ACCESSES_MAX && !(access->fetches && (frame->traits & CALL_NONBLOCKING)))
        accesses[access_count++] = *access;
}

/* `fence` is 0 in any other kind of epoch. */
static void log_access(struct frame *frame, const struct access *access, uint64_t fence)
{
    static int logged;
    struct event event;

    if (logged == LOGGED_MAX || frame->profile->calls > LOGGED_OF_A_SITE || access->peer < 0)
        return;
    logged++;
    event_begin(&event, EVENT_access);
    event_add_text(&event, FIELD_call, call_name(frame->id));
    event_add_hex(&event, FIELD_site, frame->site);
    event_add_hex(&event, FIELD_id, access->window);
    event_add_int(&event, FIELD_fence, (int64_t)fence);
    event_add_int(&event, FIELD_target, access->peer);
    event_add_int(&event, FIELD_offset, access->offset);
    event_add_int(&event, FIELD_first, access->region.runs[0].first);
    event_add_int(&event, FIELD_size, access->region.runs[0].length);
    event_add_int(&event, FIELD_end, access->region.high);
    event_add_int(&event, FIELD_writes, access->writes);
    event_add_int(&event, FIELD_atomic, access->is_atomic);
    log_append(&event);
}

void check_access(struct frame *frame, const void *out, int64_t out_count, MPI_Datatype out_type,
                  const void *in, int64_t in_count, MPI_Datatype in_type, int target,
                  MPI_Aint offset, int64_t target_count, MPI_Datatype target_type, MPI_Op op,
                  MPI_Win win)
{
    struct data sent = { out, op == MPI_NO_OP ? 0 : out_count, out_type };
    struct data fetched = { in, in_count, in_type }, there = { NULL, target_count, target_type };
    struct team *team = team_of(frame, HANDLE_KEY(win));
    struct window *window = team->id ? find_window(team->id) : NULL;

    if (target < 0 || target >= team->facts.size)
        return;
    if (sent.count > 0)
        signature_of_access(frame, sent, there);
    else
        signature_of_access(frame, there, fetched);
    if (!window)
        return;

    bool only_fence =
        !window->is_started && !window->is_all_locked && !(window->locked & lock_bit(target));
    struct access access = { .by = frame_call_at(frame),
                             .window = team->id,
                             .peer = team_peer(team, target, false)->peer,
                             .offset = offset,
                             .writes = sent.count > 0,
                             .is_atomic = frame->id > CALL_Rget,
                             .fetches = fetched.count > 0 };

    data_region(there, &access.region);
    if (access.region.count == 0)
        return;
    if (only_fence && !window->is_fenced) {
        misuse_log(frame, "access-outside-epoch", (struct call_at){ 0 });
        return;
    }
    if (only_fence)
        window->unfenced = access.by;
    /* Both MPIs let an atomic call fetch into the place that it takes its operand from. */
    if (in != out || !access.fetches)
        buffer_use(frame, STATE_SENDS, sent);
    buffer_use(frame, STATE_RECEIVES, fetched);
    check_conflicts(frame, &access);
    log_access(frame, &access, only_fence ? team->collectives : 0);
}
