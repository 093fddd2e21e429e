#include "load/read/input.h"

#include "base/text.h"
#include "model/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The year 9999, past which a log's dates do not go. */
static const int64_t STARTED_MS_MAX = INT64_C(253402300799999);

bool complain(struct complaint *complaint, const char *format, ...)
{
    if (complaint->text[0])
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint->text, sizeof complaint->text, format, arguments);
    va_end(arguments);
    text_make_safe(complaint->text, sizeof complaint->text);
    return false;
}

static bool check_version(int64_t version, int ours, struct complaint *complaint)
{
    if (version > ours)
        return complain(complaint,
                        "has format version %" PRId64 ", and this mpiwhy reads up to %d: use a "
                        "newer one",
                        version, ours);
    return version >= 1 || complain(complaint, "names no format version");
}

static bool set_rank(struct origin *origin, int64_t rank, int64_t size, struct complaint *complaint)
{
    if (size > JOB_RANKS_MAX || rank >= JOB_RANKS_MAX)
        return complain(complaint, "is of rank %" PRId64 " of %" PRId64 ", past the limit of %d",
                        rank, size, JOB_RANKS_MAX);
    if (rank < 0 || size < 0 || (size && rank >= size))
        return complain(complaint, "is damaged: it claims rank %" PRId64 " of %" PRId64, rank,
                        size);
    origin->rank = (int)rank;
    origin->size = (int)size;
    return true;
}

static void set_name(char name[STATE_NAME], const char *text)
{
    snprintf(name, STATE_NAME, "%.*s", STATE_NAME - 1, text ? text : "");
    text_make_safe(name, STATE_NAME);
}

static bool check_format(const struct state_header *header, struct complaint *complaint)
{
    static const char blank[sizeof header->magic];
    if (memcmp(header->magic, blank, sizeof blank) == 0)
        return complain(complaint, "was never filled in, or has been overwritten with zeros");
    if (memcmp(header->magic, STATE_MAGIC, sizeof header->magic) != 0)
        return complain(complaint, memcmp(header->magic, STATE_MAGIC, strlen("mpiwhy")) == 0
                                       ? "was spoilt by being copied as text: copy it as binary"
                                       : "is not an mpiwhy record");
    if (header->version && __builtin_bswap32(header->version) <= STATE_VERSION)
        return complain(complaint, "is from a host of the other byte order: merge it there");
    return check_version(header->version, STATE_VERSION, complaint);
}

bool origin_from_header(struct origin *origin, const struct state_header *header,
                        struct complaint *complaint)
{
    if (!check_format(header, complaint))
        return false;
    bool dated = header->started_ms >= 0 && header->started_ms <= STARTED_MS_MAX;
    *origin = (struct origin){
        .world = header->world,
        .parent_world = header->parent_world,
        .parent_comm = header->parent_comm,
        .pid = header->pid,
        .spawned = header->flags & STATE_SPAWNED,
        .started_ms = dated ? header->started_ms : 0,
    };
    set_name(origin->job, header->job);
    set_name(origin->host, header->host);
    return set_rank(origin, header->rank, header->size, complaint);
}

bool origin_from_start(struct origin *origin, const struct event_line *start,
                       struct complaint *complaint)
{
    if (!check_version(event_get_int(start, FIELD_version, 0), EVENT_FORMAT_VERSION, complaint))
        return false;
    *origin = (struct origin){
        .world = event_get_hex(start, FIELD_world, 0),
        .parent_world = event_get_hex(start, FIELD_parent_world, 0),
        .parent_comm = event_get_hex(start, FIELD_parent_comm, 0),
        .pid = (int)(event_get_int(start, FIELD_pid, 0) & INT32_MAX),
        .spawned = event_get_text(start, FIELD_parent_world) != NULL,
        .started_ms = start->time.wall_ms,
    };
    set_name(origin->job, event_get_text(start, FIELD_job));
    set_name(origin->host, event_get_text(start, FIELD_host));
    return set_rank(origin, event_get_int(start, FIELD_rank, -1),
                    event_get_int(start, FIELD_size, 0), complaint);
}

bool origin_is(const struct origin *origin, uint64_t world, int rank, struct complaint *complaint)
{
    if (world && origin->world != world)
        return complain(complaint, "belongs to another launch, of job %s", origin->job);
    return origin->rank == rank || complain(complaint, "belongs to rank %d", origin->rank);
}
