#include "base/human.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static const double LARGEST = 1e15;

/* One decimal below 100, unless it is 0. */
static struct human with_unit(double value, const char *unit)
{
    struct human out;
    unsigned tenths = (unsigned)(value * 10 + 0.5);
    if (tenths >= 1000 || tenths % 10 == 0)
        snprintf(out.text, sizeof out.text, "%u%s", (unsigned)(value + 0.5), unit);
    else
        snprintf(out.text, sizeof out.text, "%u.%u%s", tenths / 10, tenths % 10, unit);
    return out;
}

static struct human scaled(double value, double step, const char *const *units, size_t count)
{
    size_t unit = 0;
    for (; value >= step - 0.5 && unit + 1 < count; unit++)
        value /= step;
    return with_unit(value, units[unit]);
}

/* Damaged records can hold any number, NaN too. */
static double in_range(double value)
{
    if (value > LARGEST)
        return LARGEST;
    return value > 0 ? value : 0;
}

struct human human_bytes(uint64_t bytes)
{
    static const char *const units[] = { " bytes", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB" };
    return bytes == 1 ? with_unit(1, " byte") : scaled((double)bytes, 1024, units, COUNT_OF(units));
}

struct human human_rounded(double count)
{
    static const char *const units[] = { "", "k", "M", "G", "T" };
    return scaled(in_range(count), 1000, units, COUNT_OF(units));
}

struct human human_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct human out = { 0 };
    char *next = out.text;
    for (int i = 0; i < length; i++) {
        if (length > 4 && i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return out;
}

static struct human two_units(uint64_t small, unsigned ratio, const char *large_unit,
                              const char *small_unit)
{
    struct human out;
    unsigned rest = (unsigned)(small % ratio);
    int length = snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", small / ratio, large_unit);
    if (rest)
        snprintf(out.text + length, sizeof out.text - (size_t)length, " %u %s", rest, small_unit);
    return out;
}

struct human human_duration(double seconds)
{
    seconds = in_range(seconds);
    uint64_t whole = (uint64_t)(seconds + 0.5);
    if (seconds > 0 && seconds < 0.9995)
        return with_unit(seconds * 1000, " ms");
    if (whole < 10)
        return with_unit(seconds, " s");
    if (whole / MINUTE < 2)
        return with_unit((double)whole, " s");
    if (whole < HOUR)
        return two_units(whole, MINUTE, "min", "s");
    if (whole / DAY < 2)
        return two_units(whole / MINUTE, HOUR / MINUTE, "h", "min");
    return two_units(whole / HOUR, DAY / HOUR, "d", "h");
}

const char *human_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
