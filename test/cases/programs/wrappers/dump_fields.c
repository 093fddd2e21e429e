/* Prints each field that a rank's calls wrote, as "RANK TABLE.FIELD VALUE", but for times, and for
 * indexes that depend on when a second thread came. The rank itself is peer 0. */
#include <stdio.h>

#include "format/calls.h"
#include "load/read/state_file.h"

static int rank;

static bool has_root(uint16_t call)
{
    return call_has(call, CALL_FROM_ROOT | CALL_TO_ROOT);
}

#define SHOW(name, value) printf("%d %s[%lx].%s %ld\n", rank, table, key, name, (long)(value))
#define FIELD(field) SHOW(#field, entry->field)
#define PEER                                                                                       \
    SHOW("peer", entry->peer == rank && entry->team && !has_root(entry->call) ? 0 : entry->peer)

static void print_call(const char *table, uint64_t key, const struct state_call *entry)
{
    FIELD(site), FIELD(team), FIELD(bytes), FIELD(call), FIELD(flags), PEER, FIELD(tag);
    FIELD(count), FIELD(type), FIELD(op), FIELD(collective.hash);
    SHOW("union", entry->collective.number - (entry->call == CALL_Sendrecv ? (uint64_t)rank : 0));
}

#define EACH(member, key_of_entry)                                                                 \
    table = #member;                                                                               \
    for (__typeof__(&state->member[0]) entry = state->member;                                      \
         entry < state->member + STATE_COUNT(state, member) && (key = (key_of_entry), 1); entry++)

static void print_tables(const struct state *state)
{
    uint64_t world = state->teams[0].id, key, index = 0;
    const char *table;

    for (index = 0; index < STATE_FIRST_RING; index++)
        print_call("ring", index, &state->rings[index]);
    EACH(collectives, entry->collective.number)
    if (entry->team == world)
        print_call(table, key, entry);
    EACH(requests, entry->call.site)
    if (entry->status != STATE_REQUEST_FREE)
        print_call(table, key, &entry->call), FIELD(order), FIELD(set), FIELD(status);
    EACH(threads, entry - state->threads)
    FIELD(phase), FIELD(current), FIELD(entries), FIELD(progress);
    EACH(sites, entry->site)
    FIELD(call), FIELD(calls), FIELD(bytes), FIELD(team), PEER, FIELD(low_tag), FIELD(high_tag);
    EACH(peers, 0)
    {
        FIELD(sent.count), FIELD(sent.hashes), FIELD(sent.tags);
        FIELD(received.count), FIELD(received.hashes), FIELD(received.tags);
    }
    EACH(teams, entry - state->teams)
    FIELD(collectives), FIELD(hash), FIELD(last_site), FIELD(last_call);

    const struct state_summary *entry = &state->summary;
    table = "summary";
    FIELD(gaps), FIELD(collectives), FIELD(instant_requests), FIELD(instant_site);
}

int main(int argc, char **argv)
{
    struct state_file *file = state_file_create();

    for (; argc > 1 && state_file_open(file, &(struct input){ .path = argv[1] }, rank); rank++) {
        for (enum state_section_index section = 0; section < STATE_SECTIONS; section++)
            state_file_read(file, section);
        print_tables(file->state);
    }
    state_file_destroy(file);
    return 0;
}
