#include "model/describe.h"

#include "base/human.h"
#include "format/names.h"

#include <inttypes.h>
#include <signal.h>

static void describe_origin(const struct rank *rank, const struct state_team *record,
                            struct strbuf *out)
{
    static const char *const nouns[] = {
        [STATE_TEAM_UNUSED] = "group",
        [STATE_TEAM_COMM] = "communicator",
        [STATE_TEAM_FILE] = "file",
        [STATE_TEAM_WINDOW] = "window",
    };
    strbuf_printf(out, "the %s%s", record->flags & STATE_TEAM_INTER ? "inter" : "",
                  nouns[record->kind]);
    if (record->made_by)
        strbuf_printf(out, " from %s", call_name(record->made_by));
    const struct place *place = rank_user_place(rank, record->site);
    if (place) {
        strbuf_add(out, " at ");
        place_format_short(place, out);
    }
}

void describe_team(const struct rank *rank, uint64_t team, struct strbuf *out)
{
    const struct state_team *record = rank_find_team(rank, team);
    /* A persistent collective is on record as a team, but the user knows its communicator. */
    if (record && call_has(record->made_by, CALL_PERSISTENT))
        record = rank_find_team(rank, record->parent);

    if (!record)
        strbuf_add(out, "a communicator that is not on record");
    else if (record->name[0])
        strbuf_printf(out, "%s%s", record->kind == STATE_TEAM_FILE ? "file " : "", record->name);
    else if (record->flags & STATE_TEAM_WORLD)
        strbuf_add(out, "MPI_COMM_WORLD");
    else if (record->flags & STATE_TEAM_SELF)
        strbuf_add(out, "MPI_COMM_SELF");
    else if (record->flags & STATE_TEAM_PARENT)
        strbuf_add(out, "the intercommunicator from MPI_Comm_get_parent");
    else
        describe_origin(rank, record, out);
}

static void describe_foreign_peer(const struct rank *rank, uint64_t team, int32_t peer,
                                  struct strbuf *out)
{
    const struct rank *found = rank_peer(rank, team, peer);
    if (!found)
        strbuf_printf(out, "remote rank %d", peer_foreign(peer));
    else if (found->world == rank->world)
        strbuf_printf(out, "rank %d", found->number);
    else if (found->world->index == 0)
        strbuf_printf(out, "rank %d of the launched world", found->number);
    else
        strbuf_printf(out, "rank %d of spawned world %d", found->number, found->world->index);
}

void describe_peer(const struct rank *rank, uint64_t team, int32_t peer, struct strbuf *out)
{
    static const char *const special[] = {
        [-PEER_ANY] = "any rank",
        [-PEER_NONE] = "MPI_PROC_NULL",
        [-PEER_ROOT] = "MPI_ROOT",
        [-PEER_UNKNOWN] = "an unknown rank",
    };
    if (peer >= 0)
        strbuf_printf(out, "rank %d", peer);
    else if (peer > PEER_FOREIGN)
        strbuf_add(out, special[-peer]);
    else
        describe_foreign_peer(rank, team, peer, out);
}

void describe_tag(int32_t tag, struct strbuf *out)
{
    if (tag == TAG_ANY)
        strbuf_add(out, "any tag");
    else
        strbuf_printf(out, "tag %d", tag);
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
    strbuf_printf(next(arguments, " "), "%s ", direction);
    describe_peer(rank, team, peer, arguments);
    describe_tag(tag, next(arguments, ", "));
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
        describe_peer(rank, call->team, call->peer, arguments);
}

static void add_window(const struct rank *rank, const struct state_call *call,
                       struct strbuf *arguments)
{
    add_amount(call, arguments);
    if (call->call == CALL_Win_lock)
        strbuf_add(arguments, call->flags & STATE_CALL_EXCLUSIVE ? "exclusive" : "shared");
    if (call->peer != PEER_NONE && call->peer != PEER_ANY &&
        !call_has(call->call, CALL_COLLECTIVE)) {
        strbuf_add(next(arguments, ", "), "target ");
        describe_peer(rank, call->team, call->peer, arguments);
    }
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

void describe_call(const struct rank *rank, const struct state_call *call, struct strbuf *out)
{
    struct strbuf arguments = { 0 };
    add_arguments(rank, call, &arguments);
    strbuf_add(out, call_name(call->call));
    if (arguments.length)
        strbuf_printf(out, "(%s)", strbuf_text(&arguments));
    strbuf_free(&arguments);
}

void describe_signal(int number, struct strbuf *out)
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
    if (number > 0 && (size_t)number < COUNT_OF(names) && names[number])
        strbuf_add(out, names[number]);
    else if (number >= SIGRTMIN && number <= SIGRTMAX)
        strbuf_printf(out, number == SIGRTMIN ? "SIGRTMIN" : "SIGRTMIN+%d", number - SIGRTMIN);
    else
        strbuf_printf(out, "signal %d", number);
}

const char *describe_ranks(struct arena *arena, int world, const struct rankset *ranks)
{
    return world ? arena_printf(arena, "%s of spawned world %d", rankset_phrase(ranks).text, world)
                 : arena_strdup(arena, rankset_phrase(ranks).text);
}
