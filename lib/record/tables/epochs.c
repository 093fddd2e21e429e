#include "record/tables/epochs.h"

#include "record/tables/growth.h"

static uint32_t used;

#define FOR_EACH_EPOCH(epoch)                                                                      \
    for (struct state_epoch * (epoch) = recorder.state->epochs;                                    \
         (epoch) < recorder.state->epochs + used; (epoch)++)

/* When the table is full, the entry is one that nobody reads. */
static struct state_epoch *find_or_add(uint64_t window, int32_t peer)
{
    static struct state_epoch unread;
    struct state_epoch *vacant = NULL;

    FOR_EACH_EPOCH (epoch) {
        if (epoch->window == window && epoch->peer == peer)
            return epoch;
        if (!epoch->window && !vacant)
            vacant = epoch;
    }
    if (!vacant && !table_grow(recorder.state, SECTION_epochs, used + 1)) {
        recorder_gap(STATE_GAP_EPOCHS);
        return &unread;
    }
    if (!vacant)
        vacant = &recorder.state->epochs[used++];
    *vacant = (struct state_epoch){ .window = window, .peer = peer };
    return vacant;
}

void epoch_lock(uint64_t window, int32_t peer, enum state_lock lock, uint64_t site)
{
    struct state_epoch *epoch = find_or_add(window, peer);

    epoch->lock = lock;
    epoch->site = site;
}

void epoch_unlock(uint64_t window, int32_t peer)
{
    struct state_epoch *epoch = find_or_add(window, peer);

    epoch->lock = STATE_UNLOCKED;
    if (!epoch->posts && !epoch->starts)
        *epoch = (struct state_epoch){ 0 };
}

void epoch_post(uint64_t window, int32_t peer, uint64_t site)
{
    struct state_epoch *epoch = find_or_add(window, peer);

    epoch->posts++;
    epoch->site = site;
}

void epoch_start(uint64_t window, int32_t peer, uint64_t site)
{
    struct state_epoch *epoch = find_or_add(window, peer);

    epoch->starts++;
    epoch->site = site;
}

void epochs_complete(uint64_t window)
{
    FOR_EACH_EPOCH (epoch) {
        if (epoch->window == window)
            epoch->completes = epoch->starts;
    }
}

void epochs_wait(uint64_t window)
{
    FOR_EACH_EPOCH (epoch) {
        if (epoch->window == window)
            epoch->waits = epoch->posts;
    }
}

void epochs_forget(uint64_t window)
{
    FOR_EACH_EPOCH (epoch) {
        if (epoch->window == window)
            *epoch = (struct state_epoch){ 0 };
    }
}
