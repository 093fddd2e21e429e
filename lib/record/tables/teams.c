#include "record/tables/teams.h"

#include "format/file_path.h"
#include "record/tables/growth.h"

#include <errno.h>
#include <stdlib.h>

struct handle_table groups_by_handle;
uint64_t groups_collectives;

static uint32_t places_used;
/* A queue of the places of freed groups, so that the oldest is forgotten first. */
static uint16_t freed[STATE_GROUPS];
static uint32_t freed_in, freed_out;

/* Returns STATE_GROUPS when there is none. */
static uint32_t take_place(void)
{
    struct state *state = recorder.state;

    if (freed_in - freed_out < GROUPS_FREED_KEPT &&
        table_grow(state, SECTION_checkpoints, places_used + 1) &&
        table_grow(state, SECTION_groups, places_used + 1))
        return places_used++;
    if (freed_out == freed_in)
        return STATE_GROUPS;
    state->summary.groups_forgotten += state->summary.groups_forgotten < UINT32_MAX;
    return freed[freed_out++ % STATE_GROUPS];
}

struct group *group_create(const struct state_group *facts)
{
    int saved_errno = errno;
    struct group *group = malloc(sizeof *group);
    uint32_t place = group ? take_place() : STATE_GROUPS;

    errno = saved_errno;
    if (place == STATE_GROUPS) {
        free(group);
        recorder_gap(STATE_GAP_GROUPS);
        return NULL;
    }
    *group = (struct group){
        .id = facts->id,
        .record = &recorder.state->groups[place],
        .checkpoints = &recorder.state->checkpoints[place],
        .references = 1,
        .facts = *facts,
    };
    *group->record = *facts;
    *group->checkpoints = (struct state_checkpoints){ 0 };
    return group;
}

void group_destroy(struct group *group)
{
    handle_remove(&groups_by_handle, &group->link);
    group->record->flags |= STATE_GROUP_FREED;
    freed[freed_in++ % STATE_GROUPS] = (uint16_t)(group->record - recorder.state->groups);
    free(group);
}

void group_set_name(struct group *group, const char *name)
{
    file_path_store(group->record->name, STATE_GROUP_NAME, name);
}
