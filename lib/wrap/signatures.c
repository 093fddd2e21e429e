#include "wrap/signatures.h"

#include <string.h>

#include "record/tables/growth.h"
#include "wrap/messages.h"

/* Some sites serve a whole program, with many types. Some have a new peer or tag at each call. */
enum { KINDS_OF_A_SITE = 16, ENVELOPES_OF_A_KIND = 4, KEPT_BITS = 16 };

static uint32_t used;

/* How many entries have the key. A count that two keys share only means fewer entries. */
static uint8_t *kept_with(uint64_t key)
{
    static uint8_t counts[1 << KEPT_BITS];

    return &counts[hash_index(key, KEPT_BITS)];
}

/* False if the elements are unknown, or the record has enough of their like. */
static bool is_wanted(const struct state_signature *entry)
{
    uint64_t of_site = team_mix(entry->site, entry->role), of_kind = of_site;

    for (int i = 0; i < STATE_SIGNATURE_ELEMENTS && entry->elements[i]; i++)
        if (i == 0 || entry->elements[i] != entry->elements[i - 1])
            of_kind = team_mix(of_kind, entry->elements[i]);

    uint8_t *kinds = kept_with(of_site), *envelopes = kept_with(of_kind);
    uint8_t *equal = kept_with(team_mix(team_mix(of_kind, entry->team),
                                        (uint64_t)entry->peer << 32 | (uint32_t)entry->tag));

    if (!entry->elements[0] || *equal || *envelopes >= ENVELOPES_OF_A_KIND ||
        (!*envelopes && *kinds >= KINDS_OF_A_SITE))
        return false;
    *kinds += !*envelopes;
    ++*envelopes;
    *equal = 1;
    return true;
}

static void keep(const struct state_signature *entry)
{
    if (!table_make_room(recorder.state, SECTION_signatures, used + 1))
        return;
    recorder.state->signatures[used] = *entry;
    table_grow(recorder.state, SECTION_signatures, ++used);
}

/* False if one of them may take a message that nobody can name yet. */
static bool add_posted_receives(struct state_tally *tally, const struct state_call *envelope)
{
    for (uint32_t i = 0; i < state_count(recorder.state, SECTION_requests); i++) {
        const struct state_request_entry *request = &recorder.state->requests[i];
        enum call_kind kind = call_kind(request->call.call);

        if (request->status != STATE_REQUEST_ACTIVE ||
            (kind != CALL_KIND_RECEIVE && kind != CALL_KIND_SENDRECV))
            continue;
        if (awaits_wildcard(&request->call, kind)) {
            if (request->call.team == envelope->team)
                return false;
        } else if (awaited_peer(&request->call, kind) == envelope->peer) {
            tally_add(tally, request->call.team, awaited_tag(&request->call, kind));
        }
    }
    return true;
}

/* Otherwise the tallies do not tell the order in which MPI has seen the calls. */
static bool order_is_known(void)
{
    return !recorder.shared && !recorder_self->depth &&
           !(recorder.state->summary.gaps &
             (STATE_GAP_TALLIES | STATE_GAP_REQUESTS | STATE_GAP_PEERS | STATE_GAP_UNKNOWN_TEAM));
}

static void keep_message(const struct state_call *envelope, enum state_signature_role role,
                         const uint8_t *elements, struct state_tally ahead)
{
    struct state_signature entry = { .site = envelope->site,
                                     .team = envelope->team,
                                     .peer = envelope->peer,
                                     .tag = envelope->tag,
                                     .call = envelope->call,
                                     .role = role };

    memcpy(entry.elements, elements, sizeof entry.elements);
    if (!entry.team || entry.peer < 0 || entry.tag < 0 || !order_is_known() || !is_wanted(&entry))
        return;

    const struct state_peer *tallies = peers_find(entry.peer);
    struct state_tally tally = role == STATE_SENDS ? tallies->sent : tallies->received;

    if (role == STATE_RECEIVES && !add_posted_receives(&tally, envelope))
        return;
    entry.before = tally.count + ahead.count;
    entry.hash = tally.hashes + ahead.hashes;
    keep(&entry);
}

void signature_of_message(const struct state_call *envelope, enum state_signature_role role,
                          struct data data, struct state_tally ahead)
{
    uint8_t elements[STATE_SIGNATURE_ELEMENTS];

    data_elements(data, elements);
    keep_message(envelope, role, elements, ahead);
}

void signature_of_start(const struct state_call *made, enum state_signature_role role,
                        struct state_tally ahead)
{
    uint8_t elements[STATE_SIGNATURE_ELEMENTS] = { made->count ? made->type : TYPE_NONE };

    keep_message(made, role, elements, ahead);
}

void signature_of_collective(const struct frame *frame, const struct team *team, int root,
                             unsigned roles, struct data data)
{
    struct state_signature entry = { .site = frame->site,
                                     .team = team->id,
                                     .before = (uint32_t)team->collectives,
                                     .hash = (uint32_t)team->hash,
                                     .peer = PEER_NONE,
                                     .tag = root,
                                     .call = frame->id,
                                     .path = frame->call->path,
                                     .role = (uint8_t)roles };

    data_elements(data, entry.elements);
    if (is_wanted(&entry))
        keep(&entry);
}

void signature_of_access(const struct frame *frame, struct data sent, struct data received)
{
    struct state_signature entry = { .site = frame->site,
                                     .before = used,
                                     .peer = PEER_NONE,
                                     .call = frame->id,
                                     .role = STATE_SENDS };

    data_elements(sent, entry.elements);
    if (sent.type == received.type || !is_wanted(&entry))
        return;
    keep(&entry);
    entry.role = STATE_RECEIVES;
    data_elements(received, entry.elements);
    keep(&entry);
}
