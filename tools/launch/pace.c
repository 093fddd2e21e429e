#include "launch/pace.h"

/* No hang is certain sooner. */
static const double FIRST_READ = 2;
static const double LONGEST_INTERVAL = 60;

/* At 2, 2.8, 3.9, 5.5 s and so on: a verdict that just fails at first is soon tried again. */
static bool is_due(double age, double *read_at)
{
    if (age < *read_at)
        *read_at = 0;
    return age >= FIRST_READ && (age >= *read_at * 1.4 || age >= *read_at + LONGEST_INTERVAL);
}

static bool is_just_past(double timeout, double age, double read_at)
{
    return age >= timeout && read_at < timeout + FIRST_READ;
}

bool pace_wants_load(struct pace *pace, const struct watcher_sample *sample, double now)
{
    double stall = sample->stalled_seconds;
    bool stall_due = is_due(stall, &pace->stall_read_at);
    bool wait_due = is_due(sample->longest_wait_seconds, &pace->wait_read_at);
    pace->nan_since = !sample->nan_loops ? 0 : pace->nan_since ? pace->nan_since : now;
    double nan_age = sample->nan_loops ? FIRST_READ + now - pace->nan_since : 0;
    bool nan_due = is_due(nan_age, &pace->nan_read_at);
    if (!sample->found || now < pace->not_before)
        return false;

    /* In a large job, steps that merely take long must not count, and ranks know their own steps.
     * A small one is also read while only some ranks wait: they may have deadlocked each other. */
    bool small = sample->size <= PACE_RANKS_PER_SECOND;
    bool unusual = small || sample->quiet > 0 || stall >= pace->timeout;
    if (!nan_due && !(stall_due && unusual) && !(wait_due && small) &&
        !is_just_past(pace->timeout, stall, pace->stall_read_at))
        return false;

    pace->stall_read_at = stall;
    pace->nan_read_at = nan_age;
    pace->wait_read_at = sample->longest_wait_seconds;
    pace->not_before = now + (double)sample->size / PACE_RANKS_PER_SECOND;
    return true;
}
