#include "render/activity.h"

#include "base/human.h"
#include "base/map.h"
#include "model/describe.h"

#include <inttypes.h>

static void add(struct awaited *awaited, struct awaited_item item)
{
    if (awaited->count < AWAITED_KEPT)
        awaited->items[awaited->count] = item;
    awaited->count++;
}

static void add_message(struct awaited *awaited, struct awaited_item item)
{
    if (item.peer != PEER_NONE)
        add(awaited, item);
}

static void add_operation(struct awaited *awaited, const struct state_call *call, bool request)
{
    enum call_kind kind = call_kind(call->call);
    struct awaited_item item = { AWAITED_MESSAGE, call->peer, call->tag, call, request };
    if (kind == CALL_KIND_RECEIVE || kind == CALL_KIND_PROBE || call->call == CALL_Precv_init) {
        add_message(awaited, item);
    } else if (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV ||
               call->call == CALL_Psend_init) {
        if (kind == CALL_KIND_SENDRECV)
            add_message(awaited, (struct awaited_item){ AWAITED_MESSAGE, call->receive.peer,
                                                        call->receive.tag, call, request });
        item.kind = AWAITED_RECEIVER;
        add_message(awaited, item);
    } else if (call_has(call->call, CALL_COLLECTIVE) && call->collective.number) {
        add(awaited, (struct awaited_item){ AWAITED_COLLECTIVE, PEER_NONE, 0, call, request });
    } else if (call->team || request) {
        item.kind = AWAITED_OTHER;
        item.peer = kind == CALL_KIND_WINDOW || kind == CALL_KIND_ACCESS ? call->peer : PEER_NONE;
        add(awaited, item);
    }
}

static void add_call(struct awaited *awaited, const struct state_call *call)
{
    if (call_kind(call->call) != CALL_KIND_WAIT) {
        add_operation(awaited, call, false);
        return;
    }
    const struct rank *rank = awaited->rank;
    for (size_t i = 0; i < rank->request_count; i++)
        if (request_is_awaited(&rank->requests[i], call))
            add_operation(awaited, &rank->requests[i].call, true);
    awaited->any |= call_has(call->call, CALL_ANY);
}

struct awaited awaited_by(const struct rank *rank, const struct rank_thread *thread)
{
    const struct state_call *calls;
    size_t count = thread_waits(thread, &calls);
    struct awaited awaited = { .rank = rank, .any = count > 1 };
    for (size_t i = 0; i < count; i++)
        add_call(&awaited, &calls[i]);
    return awaited;
}

/* The shorter way round the world. */
static int distance(const struct rank *rank, int32_t peer)
{
    int size = rank->world->size;
    int ahead = peer >= rank->number ? peer - rank->number : peer - rank->number + size;
    return ahead > size / 2 ? ahead - size : ahead;
}

static const struct place *source_of(const struct rank *rank, uint64_t site)
{
    return place_source(rank_user_place(rank, site));
}

/* The parts of a split have different ids, and yet the same description. */
static uint64_t team_key(const struct rank *rank, uint64_t team)
{
    const struct state_team *record = rank_find_team(rank, team);
    if (!record)
        return 0;
    return hash_text(hash_mix(record->made_by, (uintptr_t)source_of(rank, record->site)),
                     record->name);
}

uint64_t awaited_key(const struct awaited *awaited, enum peer_naming naming)
{
    const struct rank *rank = awaited->rank;
    uint64_t key = hash_mix(awaited->count, awaited->any);
    for (size_t i = 0; i < awaited->count && i < AWAITED_KEPT; i++) {
        const struct awaited_item *item = &awaited->items[i];
        bool relative = naming == PEERS_BY_DISTANCE && item->peer >= 0;
        const uint64_t parts[] = {
            item->kind,
            relative,
            (uint64_t)(relative ? distance(rank, item->peer) : item->peer),
            item->kind == AWAITED_COLLECTIVE ? item->call->collective.number : (uint64_t)item->tag,
            team_key(rank, item->call->team),
            item->request ? (uintptr_t)source_of(rank, item->call->site) : 0,
        };
        key = hash_bytes(key, parts, sizeof parts);
    }
    return key;
}

static void format_peer(const struct rank *rank, const struct awaited_item *item,
                        enum peer_naming naming, struct strbuf *out)
{
    if (naming == PEERS_BY_NUMBER || item->peer < 0) {
        strbuf_add(out, describe_peer(rank, item->call->team, item->peer));
        return;
    }
    int away = distance(rank, item->peer);
    if (away == 0)
        strbuf_add(out, "itself");
    else if (abs(away) == 1)
        strbuf_add(out, away > 0 ? "the next rank" : "the previous rank");
    else
        strbuf_printf(out, "the rank %d %s", abs(away), away > 0 ? "above" : "below");
}

static void format_item(const struct awaited *awaited, size_t index, enum peer_naming naming,
                        struct strbuf *out)
{
    const struct rank *rank = awaited->rank;
    const struct awaited_item *item = &awaited->items[index];
    const struct state_call *call = item->call;
    bool message = item->kind == AWAITED_MESSAGE || item->kind == AWAITED_RECEIVER;
    if (message) {
        format_peer(rank, item, naming, out);
        strbuf_printf(out, " with %s", describe_tag(item->tag).text);
    } else if (item->kind == AWAITED_COLLECTIVE) {
        strbuf_printf(out, "collective #%" PRIu64, call->collective.number);
    } else if (item->peer >= 0) {
        format_peer(rank, item, naming, out);
    } else {
        strbuf_add(out, call_name(call->call));
    }
    if (call->team && !(message && rank_team_is_world(rank, call->team))) {
        bool is_same = index > 0 && item[-1].call->team == call->team && message;
        strbuf_printf(out, " on %s", is_same ? "the same" : describe_team(rank, call->team));
    }
    const struct place *posted = item->request ? source_of(rank, call->site) : NULL;
    if (posted)
        strbuf_printf(out, " (%s%s)", call_name(call->call), place_at(posted));
}

void awaited_format(const struct awaited *awaited, enum peer_naming naming, struct strbuf *out)
{
    const char *conjunction = awaited->any ? "or" : "and";
    for (size_t i = 0; i < awaited->count && i < AWAITED_KEPT; i++) {
        bool sending = awaited->items[i].kind == AWAITED_RECEIVER;
        if (i > 0)
            strbuf_printf(out, ", %s ", conjunction);
        if (i == 0 || sending != (awaited->items[i - 1].kind == AWAITED_RECEIVER))
            strbuf_add(out, sending ? "sending to " : "waiting for ");
        format_item(awaited, i, naming, out);
    }
    if (awaited->count > AWAITED_KEPT)
        strbuf_printf(out, ", %s %s more", conjunction,
                      human_count(awaited->count - AWAITED_KEPT).text);
}
