#include "wrap/windows.h"

#include "record/tables/epochs.h"
#include "system/keep_errno.h"
#include "wrap/errors.h"
#include "wrap/members.h"
#include "wrap/types.h"

void window_made(struct frame *frame, const MPI_Win *made)
{
    if (frame->result != MPI_SUCCESS)
        return;
    team_bind(team_make_alike(frame, STATE_TEAM_WINDOW), HANDLE_KEY(*made));
    errors_watch_window(*made);
}

void window_release(struct frame *frame, const MPI_Win *win)
{
    frame_collective(frame, win ? team_of(frame, HANDLE_KEY(*win)) : &team_unknown, 0);
}

void window_released(struct frame *frame)
{
    if (frame->result == MPI_SUCCESS)
        epochs_close(frame->team->id, EPOCHS_FREE);
    team_released(frame);
}

static void note_assertion(struct frame *frame, int assertion)
{
    frame->call->flags |= assertion ? STATE_CALL_ASSERTED : 0;
}

void window_fence(struct frame *frame, int assertion, MPI_Win win)
{
    note_assertion(frame, assertion);
    frame_collective(frame, team_of(frame, HANDLE_KEY(win)), 0);
}

void window_target(struct frame *frame, int target, MPI_Win win)
{
    frame->team = team_of(frame, HANDLE_KEY(win));
    frame_address(frame, frame->team->id, team_peer(frame->team, target, false)->peer, 0);
}

void window_access(struct frame *frame, int64_t count, MPI_Datatype type, int target, MPI_Win win)
{
    window_target(frame, target, win);
    if (count > 0)
        frame_amount(frame, count, type);
}

void window_lock(struct frame *frame, int how, int target, int assertion, MPI_Win win)
{
    window_target(frame, target, win);
    note_assertion(frame, assertion);
    frame->call->flags |= how == MPI_LOCK_EXCLUSIVE ? STATE_CALL_EXCLUSIVE : 0;
}

static bool changes_epoch(const struct frame *frame)
{
    return frame->result == MPI_SUCCESS && frame->call->team && frame->call->peer != PEER_NONE;
}

void window_locked(struct frame *frame)
{
    const struct state_call *call = frame->call;

    /* Under MPI_MODE_NOCHECK no lock is taken, so nobody can be waiting for it. */
    if (!changes_epoch(frame) || (call->flags & STATE_CALL_ASSERTED))
        return;
    struct state_epoch *epoch = epoch_of(call->team, call->peer);

    epoch->lock = call->flags & STATE_CALL_EXCLUSIVE ? STATE_LOCK_EXCLUSIVE : STATE_LOCK_SHARED;
    epoch->site = call->site;
}

void window_unlocked(struct frame *frame)
{
    if (!changes_epoch(frame))
        return;
    struct state_epoch *epoch = epoch_of(frame->call->team, frame->call->peer);

    epoch->lock = STATE_UNLOCKED;
    if (!epoch->posts && !epoch->starts)
        *epoch = (struct state_epoch){ 0 };
}

void window_open_epoch(struct frame *frame, MPI_Group members, int assertion, MPI_Win win)
{
    KEEP_ERRNO;
    int size = 0;

    window_target(frame, MPI_PROC_NULL, win);
    note_assertion(frame, assertion & MPI_MODE_NOCHECK);
    if (frame->team != &team_unknown && members_are_plausible(members))
        mpi.Group_size(members, &size);
    frame->call->count = (uint32_t)size;
    if (size > STATE_EPOCHS || (frame->team->facts.flags & STATE_TEAM_FOREIGN)) {
        recorder_gap(STATE_GAP_EPOCHS);
        size = 0;
    }
    for (int rank = 0; rank < size; rank++) {
        int peer =
            members_translate_near(members, rank, members_of_world(), team_world->facts.rank, NULL);

        if (peer == MPI_UNDEFINED)
            continue;
        struct state_epoch *epoch = epoch_of(frame->team->id, peer);

        ++*(frame->id == CALL_Win_post ? &epoch->posts : &epoch->starts);
        epoch->site = frame->site;
    }
}

void window_complete(struct frame *frame, MPI_Win win)
{
    window_target(frame, MPI_PROC_NULL, win);
    epochs_close(frame->team->id, EPOCHS_COMPLETE);
}

void window_waited(struct frame *frame, const int *flag)
{
    frame->found = frame->result == MPI_SUCCESS && (!flag || *flag);
    if (frame->found)
        epochs_close(frame->team->id, EPOCHS_WAIT);
}
