/* Prints the tables of each rank in the hosts' files as a line of JSON. */
#include <stdio.h>

#include "call_list.h"
#include "load/read/state_file.h"

#define NAME(number, Name, kind, traits) [number] = #Name,
static const char *const names[] = { "", CALL_LIST(NAME) };
static const struct state *state;

static void print_teams(void)
{
    for (unsigned i = 0; i < STATE_COUNT(state, teams); i++) {
        const struct state_team *team = &state->teams[i];

        printf("%s{\"id\":%lu,\"by\":\"%s\",\"side\":%d,\"rank\":%d,\"size\":%d,\"remote\":%d,"
               "\"collectives\":%lu,\"hash\":%u,\"name\":\"%s\"}",
               i ? "," : "", team->id, names[team->made_by], (team->flags & STATE_TEAM_SIDE_B) != 0,
               team->rank, team->size, team->remote_size, team->collectives, team->hash,
               team->name);
    }
}

static void print_peers(void)
{
    for (unsigned i = 0; i < STATE_COUNT(state, peers); i++) {
        const struct state_peer *peer = &state->peers[i];

        printf("%s\"%d\":{\"sent\":[%u,%u,%lu],\"received\":[%u,%u,%lu]}", i ? "," : "", peer->peer,
               peer->sent.count, peer->sent.hashes, peer->sent.tags, peer->received.count,
               peer->received.hashes, peer->received.tags);
    }
}

static void print_state(void)
{
    unsigned pending = (unsigned)state->summary.instant_requests;

    for (unsigned i = 0; i < STATE_COUNT(state, requests); i++)
        pending += state->requests[i].status != STATE_REQUEST_FREE;
    printf("{\"rank\":%d,\"gaps\":%u,\"pending\":%u,\"threads\":%u,\"groups\":[",
           state->header.rank, state->summary.gaps, pending, STATE_COUNT(state, threads));
    print_teams();
    printf("],\"peers\":{");
    print_peers();
    printf("},\"sites\":[");
    for (unsigned i = 1; i < STATE_COUNT(state, sites); i++)
        printf("%s[\"%s\",%lu]", i > 1 ? "," : "", names[state->sites[i].call],
               state->sites[i].calls);
    printf("],\"inside\":\"%s\"}\n", state->threads[0].phase == STATE_OUTSIDE
                                         ? ""
                                         : names[state->rings[state->threads[0].current].call]);
}

int main(int argc, char **argv)
{
    struct state_file *file = state_file_create();

    state = file->state;
    for (int i = 1; i < argc; i++) {
        for (int rank = 0; state_file_open(file, &(struct input){ .path = argv[i] }, rank);
             rank++) {
            for (enum state_section_index section = 0; section < STATE_SECTIONS; section++)
                state_file_read(file, section);
            print_state();
        }
    }
    state_file_destroy(file);
    return 0;
}
