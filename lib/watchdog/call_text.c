#include "watchdog/call_text.h"

#include <string.h>

#include "format/calls.h"
#include "format/names.h"

static void begin_part(struct textbuf *text, const char *words)
{
    if (text->length > 0 && text->bytes[text->length - 1] != '(')
        textbuf_add(text, ", ");
    textbuf_add(text, words);
}

static void add_counted(struct textbuf *text, uint64_t count, const char *noun)
{
    begin_part(text, "");
    textbuf_add_digits(text, count, 10, 1);
    textbuf_add(text, noun);
    textbuf_add(text, count == 1 ? "" : "s");
}

static void add_peer(struct textbuf *text, const char *relation, int32_t peer)
{
    if (peer == PEER_NONE)
        return;
    begin_part(text, relation);
    if (peer == PEER_ANY || peer == PEER_ROOT || peer == PEER_UNKNOWN) {
        textbuf_add(text, peer == PEER_ANY    ? "any rank"
                          : peer == PEER_ROOT ? "MPI_ROOT"
                                              : "an unknown rank");
        return;
    }
    textbuf_add(text, peer < 0 ? "remote rank " : "rank ");
    textbuf_add_int(text, peer < 0 ? peer_foreign(peer) : peer);
}

static void add_envelope(struct textbuf *text, const char *relation, int32_t peer, int32_t tag)
{
    add_peer(text, relation, peer);
    if (peer == PEER_NONE)
        return;
    begin_part(text, tag == TAG_ANY ? "any tag" : "tag ");
    if (tag != TAG_ANY)
        textbuf_add_int(text, tag);
}

static void add_data(struct textbuf *text, const struct state_call *call)
{
    if (call->type != TYPE_NONE) {
        begin_part(text, "");
        textbuf_add_int(text, call->count);
        textbuf_add(text, " x ");
        textbuf_add(text, type_name(call->type));
    }
    if (call->type != TYPE_NONE || call->bytes)
        add_counted(text, call->bytes, " byte");
    if (call->op != OP_NONE)
        begin_part(text, op_name(call->op));
}

static void add_team(struct textbuf *text, const struct state *state, uint64_t id)
{
    const struct state_team *team = state->teams;

    while (team + 1 < state->teams + state_count(state, SECTION_teams) && team->id != id)
        team++;
    begin_part(text, "on ");
    if (team->id == id && team->name[0]) {
        textbuf_add_n(text, team->name, strnlen(team->name, sizeof team->name));
    } else if (team->id == id && (team->flags & (STATE_TEAM_WORLD | STATE_TEAM_SELF))) {
        textbuf_add(text, team->flags & STATE_TEAM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    } else {
        textbuf_add(text, "0x");
        textbuf_add_digits(text, id, 16, 1);
        if (team->id == id) {
            textbuf_add(text, " from ");
            textbuf_add(text, call_name(team->made_by));
        }
    }
}

static void add_arguments(struct textbuf *text, const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);

    if (kind == CALL_KIND_WAIT) {
        add_counted(text, call->count, " request");
        return;
    }
    if (kind == CALL_KIND_PARTITIONED) {
        add_counted(text, call->count, " partition");
        add_envelope(text, call->call == CALL_Psend_init ? "to " : "from ", call->peer, call->tag);
    }
    add_data(text, call);
    if (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV)
        add_envelope(text, "to ", call->peer, call->tag);
    if (kind == CALL_KIND_SENDRECV)
        add_envelope(text, "from ", call->receive.peer, call->receive.tag);
    if (kind == CALL_KIND_RECEIVE || kind == CALL_KIND_PROBE || kind == CALL_KIND_CLAIMED)
        add_envelope(text, "from ", call->peer, call->tag);
    if (kind == CALL_KIND_WINDOW || kind == CALL_KIND_ACCESS)
        add_peer(text, "target ", call->peer);
    if (call_has(call->call, CALL_FROM_ROOT | CALL_TO_ROOT))
        add_peer(text, "root ", call->peer);
    if (call_has(call->call, CALL_COLLECTIVE) && call->collective.number) {
        begin_part(text, "collective #");
        textbuf_add_digits(text, call->collective.number, 10, 1);
    }
}

void call_text(const struct state *state, const struct state_call *call, struct textbuf *text)
{
    textbuf_add(text, call_name(call->call));
    textbuf_add(text, "(");
    add_arguments(text, call);
    if (call->team)
        add_team(text, state, call->team);
    textbuf_add(text, ")");
}
