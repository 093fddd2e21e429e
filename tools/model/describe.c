#include "model/describe.h"

#include "format/names.h"
#include "model/status.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

const char *job_words(const struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(job->words, format, arguments);
    va_end(arguments);
    return text;
}

const char *describe_team(const struct rank *rank, uint64_t team)
{
    static const char *const nouns[] = {
        [STATE_TEAM_UNUSED] = "group",
        [STATE_TEAM_COMM] = "communicator",
        [STATE_TEAM_FILE] = "file",
        [STATE_TEAM_WINDOW] = "window",
    };
    const struct job *job = rank->world->job;
    const struct state_team *record = rank_find_team(rank, team);
    /* A persistent collective is on record as a team, but the user knows its communicator. */
    if (record && call_has(record->made_by, CALL_PERSISTENT))
        record = rank_find_team(rank, record->parent);

    if (!record)
        return "a communicator that is not on record";
    if (record->name[0])
        return record->kind == STATE_TEAM_FILE ? job_words(job, "file %s", record->name)
                                               : record->name;
    if (record->flags & STATE_TEAM_WORLD)
        return "MPI_COMM_WORLD";
    if (record->flags & STATE_TEAM_SELF)
        return "MPI_COMM_SELF";
    if (record->flags & STATE_TEAM_PARENT)
        return "the intercommunicator from MPI_Comm_get_parent";
    struct state_call made = { .site = record->site, .path = record->path };
    return job_words(job, "the %s%s%s%s%s", record->flags & STATE_TEAM_INTER ? "inter" : "",
                     nouns[record->kind], record->made_by ? " from " : "",
                     record->made_by ? call_name(record->made_by) : "",
                     place_at(rank_call_place(rank, &made)));
}

const char *describe_on(const struct rank *rank, uint64_t team)
{
    return rank_team_is_world(rank, team)
               ? ""
               : job_words(rank->world->job, " on %s", describe_team(rank, team));
}

const char *describe_peer(const struct rank *rank, uint64_t team, int32_t peer)
{
    static const char *const special[] = {
        [-PEER_ANY] = "any rank",
        [-PEER_NONE] = "MPI_PROC_NULL",
        [-PEER_ROOT] = "MPI_ROOT",
        [-PEER_UNKNOWN] = "an unknown rank",
    };
    const struct job *job = rank->world->job;
    if (peer > PEER_FOREIGN)
        return peer >= 0 ? job_words(job, "rank %d", peer) : special[-peer];

    const struct rank *found = rank_peer(rank, team, peer);
    if (!found)
        return job_words(job, "remote rank %d", peer_foreign(peer));
    if (found->world == rank->world)
        return job_words(job, "rank %d", found->number);
    return job_words(job, "%s%s", describe_rank(found),
                     found->world->index ? "" : " of the launched world");
}

struct human describe_tag(int32_t tag)
{
    struct human said = { "any tag" };
    if (tag != TAG_ANY)
        snprintf(said.text, sizeof said.text, "tag %d", tag);
    return said;
}

static struct strbuf *next(struct strbuf *arguments, const char *separator)
{
    if (arguments->length)
        strbuf_add(arguments, separator);
    return arguments;
}

static void add_amount(const struct state_call *call, struct strbuf *arguments)
{
    const char *type = type_name(call->type);
    bool counted = *type && call->count != UINT32_MAX && (call->count > 0 || call->bytes == 0);
    if (counted)
        strbuf_printf(arguments, "%" PRIu32 " x %s", call->count, type);
    if (call->bytes > 0 && (!counted || call->type < TYPE_FIRST_NAMED))
        strbuf_printf(next(arguments, " = "), "%s byte%s", human_count(call->bytes).text,
                      human_plural(call->bytes));
}

static void add_envelope(const struct rank *rank, uint64_t team, const char *direction,
                         int32_t peer, int32_t tag, struct strbuf *arguments)
{
    strbuf_printf(next(arguments, " "), "%s %s, %s", direction, describe_peer(rank, team, peer),
                  describe_tag(tag).text);
}

static void add_collective(const struct rank *rank, const struct state_call *call,
                           struct strbuf *arguments)
{
    add_amount(call, arguments);
    if (*op_name(call->op))
        strbuf_add(next(arguments, ", "), op_name(call->op));
    if (!call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT))
        return;
    strbuf_add(next(arguments, ", "), "root ");
    if (call->peer >= 0)
        strbuf_printf(arguments, "%d", call->peer);
    else if (call->peer == PEER_UNKNOWN && call->tag >= 0)
        strbuf_printf(arguments, "%d of the communicator", call->tag);
    else
        strbuf_add(arguments, describe_peer(rank, call->team, call->peer));
}

static void add_window(const struct rank *rank, const struct state_call *call,
                       struct strbuf *arguments)
{
    add_amount(call, arguments);
    if (call->call == CALL_Win_lock)
        strbuf_add(arguments, call->flags & STATE_CALL_EXCLUSIVE ? "exclusive" : "shared");
    if (call->peer != PEER_NONE && call->peer != PEER_ANY && !call_has(call->call, CALL_COLLECTIVE))
        strbuf_printf(next(arguments, ", "), "target %s",
                      describe_peer(rank, call->team, call->peer));
}

static void add_arguments(const struct rank *rank, const struct state_call *call,
                          struct strbuf *arguments)
{
    enum call_kind kind = call_kind(call->call);
    switch (kind) {
    case CALL_KIND_SEND:
    case CALL_KIND_SENDRECV:
        add_amount(call, arguments);
        add_envelope(rank, call->team, "to", call->peer, call->tag, arguments);
        if (kind == CALL_KIND_SENDRECV)
            add_envelope(rank, call->team, "and from", call->receive.peer, call->receive.tag,
                         arguments);
        break;
    case CALL_KIND_RECEIVE:
    case CALL_KIND_PROBE:
        add_amount(call, arguments);
        add_envelope(rank, call->team, "from", call->peer, call->tag, arguments);
        break;
    case CALL_KIND_PARTITIONED:
        strbuf_printf(arguments, "%s in %s partition%s", human_bytes(call->bytes).text,
                      human_count(call->count).text, human_plural(call->count));
        add_envelope(rank, call->team, call->call == CALL_Psend_init ? "to" : "from", call->peer,
                     call->tag, arguments);
        break;
    case CALL_KIND_WAIT:
        if (call->count > 1)
            strbuf_printf(arguments, "%" PRIu32 " requests", call->count);
        break;
    case CALL_KIND_COLLECTIVE:
        add_collective(rank, call, arguments);
        break;
    case CALL_KIND_WINDOW:
    case CALL_KIND_ACCESS:
        add_window(rank, call, arguments);
        break;
    default:
        add_amount(call, arguments);
    }
}

const char *describe_call(const struct rank *rank, const struct state_call *call)
{
    struct strbuf arguments = { 0 };
    add_arguments(rank, call, &arguments);
    const char *text = call_name(call->call);
    if (arguments.length)
        text = job_words(rank->world->job, "%s(%s)", text, strbuf_text(&arguments));
    strbuf_free(&arguments);
    return text;
}

struct human describe_signal(int number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT),   NAMED(SIGILL),    NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),    NAMED(SIGKILL),   NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE),   NAMED(SIGALRM),   NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),    NAMED(SIGVTALRM), NAMED(SIGPROF),
        NAMED(SIGIO),   NAMED(SIGPWR),  NAMED(SIGSTKFLT),
    };
#undef NAMED
    struct human name;
    if (number > 0 && (size_t)number < COUNT_OF(names) && names[number])
        snprintf(name.text, sizeof name.text, "%s", names[number]);
    else if (number >= SIGRTMIN && number <= SIGRTMAX)
        snprintf(name.text, sizeof name.text, number == SIGRTMIN ? "SIGRTMIN" : "SIGRTMIN+%d",
                 number - SIGRTMIN);
    else
        snprintf(name.text, sizeof name.text, "signal %d", number);
    return name;
}

const char *describe_ranks(struct arena *arena, int world, const struct rankset *ranks)
{
    return arena_printf(arena, world ? "%s of spawned world %d" : "%s", rankset_phrase(ranks).text,
                        world);
}

const char *describe_rank(const struct rank *rank)
{
    const struct world *world = rank->world;
    return job_words(world->job, world->index ? "rank %d of spawned world %d" : "rank %d",
                     rank->number, world->index);
}
