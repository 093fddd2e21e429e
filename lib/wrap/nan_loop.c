#include "wrap/nan_loop.h"

#include <fenv.h>
#include <float.h>

#include "format/fnv.h"
#include "record/tables/log.h"
#include "stack/peek.h"
#include "stack/stack.h"

enum { BYTES_MAX = 1024, CALL_BITS = 8, TICKS_MIN = 1500 / STATE_TICK_MS, ROUNDS_MIN = 20 };

struct values {
    uint64_t hash;     /* in which all NaNs are alike */
    unsigned exponent; /* of the largest, as it is stored */
    bool has_nan, has_negative_nan;
};

/* The call that the thread is in. */
static _Thread_local struct {
    const struct frame *frame;
    struct data result;
    struct values given;
    bool made_invalid;
} sample;

/* One call by one path, at its latest sample. */
static struct known_call {
    uint64_t key;
    struct values given, result;
    bool was_clean;
    uint64_t change, calls; /* the site's calls, when this was first seen after that change */
} known_calls[1 << CALL_BITS];

static struct {
    uint64_t changes;
    uint32_t change_tick;
    int64_t step;
    bool is_logged, is_logged_as_own;
} loop;

/* By its bits, so that the program's floating-point flags and traps notice nothing. */
static void add_value(struct values *values, uint64_t bits, size_t width)
{
    unsigned fraction_bits = width == sizeof(double) ? DBL_MANT_DIG - 1 : FLT_MANT_DIG - 1;
    uint64_t sign = UINT64_C(1) << (8 * width - 1), magnitude = bits & (sign - 1);
    uint64_t infinity = (sign - 1) >> fraction_bits << fraction_bits;

    if (magnitude > infinity) {
        values->has_nan = true;
        values->has_negative_nan |= (bits & sign) != 0;
        bits = sign - 1;
    } else if (magnitude >> fraction_bits > values->exponent) {
        values->exponent = (unsigned)(magnitude >> fraction_bits);
    }
    values->hash = team_mix(values->hash, bits);
}

/* The buffer may be a device's. Of a long one only the start is read, and taken as plain bytes. */
static struct values read_values(struct data data)
{
    union {
        uint64_t doubles[BYTES_MAX / sizeof(double)];
        uint32_t floats[BYTES_MAX / sizeof(float)];
    } copy;
    struct values values = { 0 };
    uint64_t bytes = data.buffer && data.count > 0 ? type_bytes(data.count, data.type) : 0;
    size_t length = bytes < BYTES_MAX ? bytes : BYTES_MAX;

    if (length == 0 || !peek((uintptr_t)data.buffer, &copy, length))
        return values;

    struct type_form form = type_form(type_facts(data.type)->code);
    size_t width = form.number == NUMBER_REAL && !form.has_int && bytes == length ? form.bytes : 0;

    if (width != sizeof(double) && width != sizeof(float))
        values.hash = fnv_add(0, &copy, length);
    else
        for (size_t i = 0; i < length / width; i++)
            add_value(&values, width == sizeof(double) ? copy.doubles[i] : copy.floats[i], width);
    return values;
}

void nan_loop_begin(struct frame *frame, const void *given, const void *result, int64_t count,
                    MPI_Datatype type)
{
    sample.frame = frame;
    sample.result = (struct data){ result, count, type };
    sample.made_invalid = fetestexcept(FE_INVALID);
    sample.given =
        read_values((struct data){ given == MPI_IN_PLACE ? result : given, count, type });
}

static void note_change(void)
{
    struct event event;

    if (loop.is_logged) {
        event_begin(&event, EVENT_nan_loop_ended);
        log_append(&event);
        __atomic_fetch_and(&recorder.state->watch.flags, ~(uint32_t)STATE_WATCH_NAN_LOOP,
                           __ATOMIC_RELAXED);
    }
    loop.changes++;
    loop.change_tick = recorder_tick();
    loop.step = recorder.state->watch.step;
    loop.is_logged = loop.is_logged_as_own = false;
}

/* Arithmetic on x86-64 makes a NaN with the sign set, and a program's constant has it clear. So has
 * an absolute value, which shows in the flag: but a search for the greatest sets that by itself. */
static bool is_computed(const struct frame *frame, const struct known_call *known)
{
    return sample.given.has_negative_nan ||
           (known->was_clean && sample.made_invalid && frame->call->op == operator_code(MPI_SUM));
}

static void log_loop(const struct frame *frame, const struct known_call *known)
{
    uint64_t frames[STACK_MAX_FRAMES];
    struct event event;

    event_begin(&event, EVENT_nan_loop);
    event_add_text(&event, FIELD_call, call_name(frame->id));
    event_add_hex(&event, FIELD_site, frame->site);
    event_add_int(&event, FIELD_since_tick, loop.change_tick);
    event_add_int(&event, FIELD_calls_before, (int64_t)known->calls);
    if (sample.given.has_nan)
        event_add_text(&event, FIELD_given, is_computed(frame, known) ? "computed" : "constant");
    event_add_addresses(&event, FIELD_stack, frames, stack_of_self(frames, STACK_MAX_FRAMES));
    log_append(&event);
    __atomic_fetch_or(&recorder.state->watch.flags, STATE_WATCH_NAN_LOOP, __ATOMIC_RELAXED);
    loop.is_logged = true;
    loop.is_logged_as_own = sample.given.has_nan;
}

/* A retry with a smaller step gives less and less, and gets no further for it. */
static bool has_moved(const struct known_call *known, struct values result)
{
    bool shrinks = result.has_nan &&
                   (sample.given.exponent < known->given.exponent || sample.given.exponent == 0);

    return result.hash != known->result.hash ||
           (sample.given.hash != known->given.hash && !shrinks);
}

void nan_loop_end(struct frame *frame)
{
    if (sample.frame != frame)
        return;
    sample.frame = NULL;

    struct values result = read_values(sample.result);
    uint64_t key = team_mix(team_mix(frame->site, frame->call->path), frame->call->bytes);
    struct known_call *known = &known_calls[hash_index(key, CALL_BITS)];
    bool has_nan = result.has_nan || sample.given.has_nan;

    if (known->key != key || has_moved(known, result) || loop.step != recorder.state->watch.step)
        note_change();
    if (known->key != key)
        *known = (struct known_call){ .key = key };
    known->given = sample.given;
    known->result = result;
    known->was_clean |= !has_nan;
    if (known->change != loop.changes) {
        known->change = loop.changes;
        known->calls = frame->profile->calls;
    }
    if (has_nan && !(sample.given.has_nan ? loop.is_logged_as_own : loop.is_logged) &&
        recorder_tick() - loop.change_tick >= TICKS_MIN &&
        frame->profile->calls - known->calls >= ROUNDS_MIN)
        log_loop(frame, known);
}
