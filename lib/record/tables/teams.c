#include "record/tables/teams.h"

#include "format/textbuf.h"
#include "record/tables/growth.h"

#include <errno.h>
#include <stdlib.h>

struct handle_table teams_by_handle;

/* Returns STATE_TEAMS when there is none. */
static uint32_t take_place(void)
{
    struct state *state = recorder.state;
    struct indexes *own = recorder.indexes;

    if (own->freed_in - own->freed_out < TEAMS_FREED_KEPT &&
        table_grow(state, SECTION_checkpoints, own->team_count + 1) &&
        table_grow(state, SECTION_teams, own->team_count + 1))
        return own->team_count++;
    if (own->freed_out == own->freed_in)
        return STATE_TEAMS;
    state->summary.teams_forgotten += state->summary.teams_forgotten < UINT32_MAX;
    return own->freed_teams[own->freed_out++ % STATE_TEAMS];
}

struct team *team_create(const struct state_team *facts)
{
    int saved_errno = errno;
    struct team *team = malloc(sizeof *team);
    uint32_t place = team ? take_place() : STATE_TEAMS;

    errno = saved_errno;
    if (place == STATE_TEAMS) {
        free(team);
        recorder_gap(STATE_GAP_TEAMS);
        return NULL;
    }
    *team = (struct team){
        .id = facts->id,
        .record = &recorder.state->teams[place],
        .checkpoints = &recorder.state->checkpoints[place],
        .references = 1,
        .facts = *facts,
    };
    *team->record = *facts;
    *team->checkpoints = (struct state_checkpoints){ 0 };
    return team;
}

void team_destroy(struct team *team)
{
    handle_remove(&teams_by_handle, &team->link);
    team->record->flags |= STATE_TEAM_FREED;
    recorder.indexes->freed_teams[recorder.indexes->freed_in++ % STATE_TEAMS] =
        (uint16_t)(team->record - recorder.state->teams);
    free(team);
}

void team_set_name(struct team *team, const char *name)
{
    file_path_store(team->record->name, STATE_TEAM_NAME, name);
}
