#include "record/tables/epochs.h"

#include "record/tables/growth.h"

#define FOR_EACH_EPOCH(epoch)                                                                      \
    for (struct state_epoch * (epoch) = recorder.state->epochs;                                    \
         (epoch) < recorder.state->epochs + recorder.indexes->epoch_count; (epoch)++)

struct state_epoch *epoch_of(uint64_t window, int32_t peer)
{
    static struct state_epoch unread;
    struct state_epoch *vacant = NULL;

    FOR_EACH_EPOCH (epoch) {
        if (epoch->window == window && epoch->peer == peer)
            return epoch;
        if (!epoch->window && !vacant)
            vacant = epoch;
    }
    if (!vacant && !table_grow(recorder.state, SECTION_epochs, recorder.indexes->epoch_count + 1)) {
        recorder_gap(STATE_GAP_EPOCHS);
        return &unread;
    }
    if (!vacant)
        vacant = &recorder.state->epochs[recorder.indexes->epoch_count++];
    *vacant = (struct state_epoch){ .window = window, .peer = peer };
    return vacant;
}

void epochs_close(uint64_t window, enum epochs_closing closing)
{
    FOR_EACH_EPOCH (epoch) {
        if (epoch->window != window)
            continue;
        if (closing == EPOCHS_COMPLETE)
            epoch->completes = epoch->starts;
        else if (closing == EPOCHS_WAIT)
            epoch->waits = epoch->posts;
        else
            *epoch = (struct state_epoch){ 0 };
    }
}
