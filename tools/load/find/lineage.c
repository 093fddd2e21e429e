/* Which world spawned which. */
#include "load/find/catalog.h"

#include <string.h>

static int compare_age(const void *a, const void *b)
{
    const struct catalog_world *first = *(struct catalog_world *const *)a;
    const struct catalog_world *second = *(struct catalog_world *const *)b;
    int order = COMPARE(first->origin.started_ms, second->origin.started_ms);
    return order ? order : strcmp(first->folder, second->folder);
}

static bool descends_from(const struct catalog_world *world, const struct catalog_world *ancestor)
{
    while (world && world != ancestor)
        world = world->parent;
    return world != NULL;
}

/* 0 if `world` cannot be the parent. A child that was told its parent accepts no other. One that
 * was not takes a launched world: of its own job if there is one, and else one that its owner
 * started before it. Clocks only break ties, since the two may be on different hosts. */
static int likelihood(const struct catalog_world *child, const struct catalog_world *world)
{
    bool same_job = strcmp(child->origin.job, world->origin.job) == 0;
    bool earlier = world->origin.started_ms <= child->origin.started_ms;
    bool possible =
        child->origin.parent_world
            ? world->origin.world == child->origin.parent_world
            : !world->origin.spawned && (same_job || (earlier && world->owner == child->owner));
    return possible && !descends_from(world, child) ? 1 + earlier + 2 * same_job : 0;
}

static struct catalog_world *find_parent(const struct catalog *catalog,
                                         const struct catalog_world *child)
{
    struct catalog_world *parent = NULL;
    int best = 1;
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        int score = likelihood(child, catalog->worlds.items[i]);
        if (score >= best) {
            best = score;
            parent = catalog->worlds.items[i];
        }
    }
    return parent;
}

static void gather_family(struct catalog_world *root, const struct catalog_world *parent,
                          struct catalog_world *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (members[i]->parent == parent)
            ARRAY_PUSH(&root->family, members[i]);
}

/* From the order of age to that of descent. */
static void order_family(struct catalog_world *root)
{
    struct catalog_world **members = root->family.items;
    size_t count = root->family.count;
    memset(&root->family, 0, sizeof root->family);
    ARRAY_PUSH(&root->family, root);
    for (size_t i = 0; root->family.count < count; i++)
        gather_family(root, root->family.items[i], members, count);
    free(members);
}

void lineage_trace(struct catalog *catalog)
{
    ARRAY_SORT(&catalog->worlds, compare_age);
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        struct catalog_world *world = catalog->worlds.items[i];
        if (world->origin.spawned)
            world->parent = find_parent(catalog, world);
    }
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        struct catalog_world *world = catalog->worlds.items[i];
        for (world->root = world; world->root->parent;)
            world->root = world->root->parent;
        ARRAY_PUSH(&world->root->family, world);
    }
    for (size_t i = 0; i < catalog->worlds.count; i++)
        if (catalog->worlds.items[i]->family.count > 1)
            order_family(catalog->worlds.items[i]);
}
