#include "load/listing.h"

#include "load/file_name.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

struct listing {
    struct job_input *input;
    struct world_input world;
    struct map by_number;
};

static void add_problem(struct job_input *input, const char *path, const char *text)
{
    struct job_problem problem = { arena_strdup(&input->arena, path),
                                   arena_printf(&input->arena, "%s; it was left out", text) };
    ARRAY_PUSH(&input->problems, problem);
}

/* Of two copies of a file, the longer log or the later state is the one to read. */
static void choose_copy(struct job_input *input, struct input *kept, const char *path)
{
    struct stat old;
    struct stat new;
    if (stat(kept->path, &old) == 0 && stat(path, &new) == 0) {
        if (old.st_dev == new.st_dev && old.st_ino == new.st_ino)
            return;
        if (new.st_size != old.st_size ? new.st_size > old.st_size : new.st_mtime > old.st_mtime) {
            const char *better = path;
            path = kept->path;
            kept->path = better;
        }
    }
    add_problem(input, path, "is a second copy of its rank's file");
}

static void add_file(struct listing *listing, const char *path, int number, bool is_state)
{
    size_t index = listing->world.ranks.count;
    if (!map_get_index(&listing->by_number, (uint64_t)number, &index)) {
        map_put_index(&listing->by_number, (uint64_t)number, index);
        ARRAY_PUSH(&listing->world.ranks, (struct rank_input){ .number = number });
    }
    struct rank_input *rank = &listing->world.ranks.items[index];
    struct input *file = is_state ? &rank->state : &rank->log;
    if (file->path)
        choose_copy(listing->input, file, path);
    else
        file->path = path;
}

static void add_folder(struct listing *listing, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    size_t length = strlen(folder);
    for (const struct dirent *entry = NULL; (entry = readdir(entries));) {
        struct rank_file_name name;
        bool is_plain = rank_file_name_parse(entry->d_name, &name);
        if (!is_plain && !rank_file_name_is_compressed(entry->d_name))
            continue;
        char *path = arena_alloc(&listing->input->arena, length + strlen(entry->d_name) + 2, 1);
        stpcpy(stpcpy(stpcpy(path, folder), "/"), entry->d_name);
        if (is_plain)
            add_file(listing, path, name.rank, name.is_state);
        else
            add_problem(listing->input, path, COMPRESSED_COMPLAINT);
    }
    closedir(entries);
}

static void add_world(struct job_input *input, const struct catalog_world *world, int parent)
{
    struct listing listing = { .input = input };
    listing.world = (struct world_input){
        .folder = arena_strdup(&input->arena, world->folder),
        .key = world->origin.world,
        .parent = parent,
        .parent_comm = world->origin.parent_comm,
    };
    for (size_t i = 0; i < world->parts.count; i++) {
        const struct catalog_part *part = &world->parts.items[i];
        if (part->kind == PART_FOLDER)
            add_folder(&listing, part->path);
        else
            add_file(&listing, arena_strdup(&input->arena, part->path), part->rank,
                     part->kind == PART_STATE);
    }
    ARRAY_SORT(&listing.world.ranks, rank_input_compare);
    ARRAY_PUSH(&input->worlds, listing.world);
    map_free(&listing.by_number);
}

void listing_make(struct job_input *input, const struct catalog *catalog,
                  const struct catalog_world *root)
{
    input->id = arena_strdup(&input->arena, root->origin.job);
    for (size_t i = 0; i < catalog->problems.count; i++)
        add_problem(input, catalog->problems.items[i].path, catalog->problems.items[i].text);

    ARRAY(const struct catalog_world *) family = { 0 };
    ARRAY_PUSH(&family, root);
    add_world(input, root, -1);
    for (size_t parent = 0; parent < family.count; parent++) {
        for (size_t i = 0; i < catalog->worlds.count; i++) {
            const struct catalog_world *world = catalog->worlds.items[i];
            if (world->parent == family.items[parent]) {
                ARRAY_PUSH(&family, world);
                add_world(input, world, (int)parent);
            }
        }
    }
    ARRAY_FREE(&family);
}

bool listing_find(struct job_input *input, const struct load_request *request, struct strbuf *error)
{
    struct catalog catalog = { 0 };
    catalog_scan(&catalog, request);
    const struct catalog_world *root = catalog_pick(&catalog, request, error);
    bool found = root != NULL;
    if (found)
        listing_make(input, &catalog, root);
    catalog_free(&catalog);
    return found;
}
