#include "load/state_file.h"

#include "base/alloc.h"
#include "load/file.h"
#include "model/job.h"

#include <stdlib.h>

enum { HEAD_BYTES = offsetof(struct state, rings) };

struct state *state_scratch_create(void)
{
    struct state *state = aligned_alloc(_Alignof(struct state), sizeof *state);
    if (!state)
        out_of_memory();
    return state;
}

static bool read_head(struct state_file *file, struct complaint *complaint)
{
    size_t size = file->input.size;
    if (size == 0)
        return complain(complaint, "is empty");
    bool whole = input_read(&file->input, file->state, HEAD_BYTES, 0);
    if (file->input.error)
        return state_file_is_whole(file, complaint);
    if (size < sizeof(struct state_header))
        return complain(complaint, "is too short for a state file: %zu bytes", size);
    if (!origin_from_header(&file->origin, &file->state->header, complaint))
        return false;
    if (size > STATE_BYTES_MAX)
        return complain(complaint, "has %zu bytes, past the limit of %d", size, STATE_BYTES_MAX);
    return whole || complain(complaint, "is cut short, at %zu bytes", size);
}

bool state_file_open(struct state_file *file, const struct input *input, struct state *state,
                     struct complaint *complaint)
{
    file->state = state;
    if (!input_open(input, &file->input))
        return state_file_is_whole(file, complaint);
    input_expect_skips(&file->input);
    if (read_head(file, complaint))
        return true;
    state_file_close(file);
    return false;
}

size_t state_file_read(struct state_file *file, void *first, size_t count, size_t size)
{
    size_t offset = (size_t)((char *)first - (char *)file->state);
    return input_read(&file->input, first, count * size, offset) ? count : 0;
}

bool state_file_is_whole(const struct state_file *file, struct complaint *complaint)
{
    if (file->input.error)
        return complain(complaint, "cannot be read: %s", file_error(file->input.error));
    return file->input.size >= sizeof(struct state) ||
           complain(complaint, "is cut short, at %zu of %zu bytes", file->input.size,
                    sizeof(struct state));
}

void state_file_close(struct state_file *file)
{
    input_close(&file->input);
}

struct pulse state_pulse(const struct state *state)
{
    const struct state_watch *watch = &state->watch;
    bool may_survive = state->end.how == STATE_END_FAULT && (state->end.flags & STATE_END_HANDLED);
    struct pulse pulse = {
        .heartbeat = watch->heartbeat,
        .progress = state->summary.spilled_progress,
        .ended = state->end.how != STATE_END_NONE && !may_survive,
        .buffered = state->header.flags & STATE_BUFFERED,
    };
    for (size_t i = 0; i < STATE_THREADS; i++)
        pulse.progress += state->threads[i].progress;
    /* Otherwise the rank has moved on since the watchdog's last tick. */
    if (pulse.progress == watch->progress && watch->progress_tick <= watch->tick) {
        pulse.idle_seconds = ticks_seconds(watch->tick - watch->progress_tick);
        pulse.quiet = watch->flags & STATE_WATCH_QUIET;
    }
    return pulse;
}

bool state_file_pulse(const struct input *input, struct state *scratch, struct pulse *pulse)
{
    struct state_file file;
    struct complaint ignored = { "" };
    if (!state_file_open(&file, input, scratch, &ignored))
        return false;
    state_file_close(&file);
    *pulse = state_pulse(scratch);
    return true;
}
