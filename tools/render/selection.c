#include "render/selection.h"

const struct rank *selection_next(const struct job *job, const struct rankset *only,
                                  const struct rank *rank)
{
    int after = rank ? rank->number : -1;
    for (size_t i = rank ? (size_t)rank->world->index : 0; i < job->worlds.count; i++) {
        const struct world *world = job->worlds.items[i];
        int next = !only ? after + 1 : after < 0 ? rankset_first(only) : rankset_next(only, after);
        if (next >= 0 && next < world->size)
            return &world->ranks[next];
        after = -1;
    }
    return NULL;
}
