/* Prints the tables of each state file as a line of JSON. */
#include <stdio.h>

#include "call_list.h"
#include "format/state.h"

#define NAME(number, Name, kind, traits) [number] = #Name,
static const char *const names[] = { "", CALL_LIST(NAME) };
static struct state state;

static void print_groups(void)
{
    for (unsigned i = 0; i < state.summary.groups; i++) {
        const struct state_group *group = &state.groups[i];

        printf("%s{\"id\":%lu,\"by\":\"%s\",\"side\":%d,\"rank\":%d,\"size\":%d,\"remote\":%d,"
               "\"collectives\":%lu,\"hash\":%u,\"name\":\"%s\"}",
               i ? "," : "", group->id, names[group->made_by],
               (group->flags & STATE_GROUP_SIDE_B) != 0, group->rank, group->size,
               group->remote_size, group->collectives, group->hash, group->name);
    }
}

static void print_peers(void)
{
    for (unsigned i = 0; i < state.summary.peers; i++) {
        const struct state_peer *peer = &state.peers[i];

        printf("%s\"%d\":{\"sent\":[%u,%u,%lu],\"received\":[%u,%u,%lu]}", i ? "," : "", peer->peer,
               peer->sent.count, peer->sent.hashes, peer->sent.tags, peer->received.count,
               peer->received.hashes, peer->received.tags);
    }
}

static void print_state(void)
{
    unsigned pending = state.summary.requests_spilled + (unsigned)state.summary.instant_requests;

    for (unsigned i = 0; i < state.summary.requests; i++)
        pending += state.requests[i].status != STATE_REQUEST_FREE;
    printf("{\"rank\":%d,\"gaps\":%u,\"pending\":%u,\"threads\":%u,\"groups\":[", state.header.rank,
           state.summary.gaps, pending, state.summary.threads);
    print_groups();
    printf("],\"peers\":{");
    print_peers();
    printf("},\"sites\":[");
    for (unsigned i = 1; i < state.summary.sites; i++)
        printf("%s[\"%s\",%lu]", i > 1 ? "," : "", names[state.sites[i].call],
               state.sites[i].calls);
    printf("],\"inside\":\"%s\"}\n", state.threads[0].phase == STATE_OUTSIDE
                                         ? ""
                                         : names[state.rings[state.threads[0].current].call]);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");

        if (!file)
            return 1;

        size_t whole = fread(&state, sizeof state, 1, file);

        fclose(file);
        if (!whole)
            return 1;
        print_state();
    }
    return 0;
}
