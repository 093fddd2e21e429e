#include "watchdog/pause.h"

#include "format/state_watch.h"

enum { QUIET_TICKS = 1000 / STATE_TICK_MS };

enum pause_due pause_advance(struct pause *pause, uint32_t now, uint32_t timeout)
{
    uint32_t length = now - pause->start;
    enum pause_due due = PAUSE_NOTHING;

    if (!pause->is_stalled && length >= timeout)
        due = PAUSE_STALL;
    else if (pause->looked_at && length / 2 >= pause->looked_at)
        due = PAUSE_DOUBLED;
    else if (!pause->looked_at && length >= QUIET_TICKS && length / 2 >= pause->longest)
        due = PAUSE_QUIET;
    if (due != PAUSE_NOTHING)
        pause->looked_at = length;
    pause->is_stalled |= due == PAUSE_STALL;
    return due;
}

void pause_end(struct pause *pause, uint32_t now, bool typical)
{
    uint32_t length = now - pause->start;

    *pause = (struct pause){
        .start = now,
        .longest = typical && length > pause->longest ? length : pause->longest,
    };
}
