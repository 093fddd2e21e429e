#include "load/find/catalog.h"

#include "base/parallel.h"
#include "load/read/host_file.h"

#include <dirent.h>
#include <sys/stat.h>

/* A rank in a host's file. */
struct sighting {
    int rank;
    int64_t started_ms;
    uint64_t copied_ns;
};

struct host_listing {
    const char *path;
    ARRAY(struct sighting) ranks;
    struct complaint complaint;
};

struct listing {
    struct job_input *input;
    struct world_input world;
    struct map by_number;
    ARRAY(struct host_listing) hosts;
    size_t most_hosts;
};

static const char LEFT_OUT[] = "it was left out";

static void add_problem(struct job_input *input, const char *path, const char *text,
                        const char *outcome)
{
    struct job_problem problem = { arena_strdup(&input->arena, path),
                                   arena_printf(&input->arena, "%s; %s", text, outcome) };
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
    add_problem(input, path, "is a second copy of its rank's file", LEFT_OUT);
}

static struct rank_input *find_or_add(struct listing *listing, int number)
{
    size_t index = map_number(&listing->by_number, (uint64_t)number);
    if (index == listing->world.ranks.count)
        ARRAY_PUSH(&listing->world.ranks, (struct rank_input){ .number = number });
    return &listing->world.ranks.items[index];
}

static void add_file(struct listing *listing, const char *path, struct rank_file_name name)
{
    if (name.rank < 0) {
        ARRAY_PUSH(&listing->hosts, (struct host_listing){ .path = path });
        return;
    }
    struct rank_input *rank = find_or_add(listing, name.rank);
    struct input *file = name.is_state ? &rank->state : &rank->log;
    if (file->path)
        choose_copy(listing->input, file, path);
    else
        file->path = path;
}

static void list_host(size_t index, size_t worker, void *context)
{
    const struct listing *listing = context;
    struct host_listing *host = &listing->hosts.items[index];
    struct host_file file = { .reads_ahead = listing->most_hosts == SIZE_MAX };
    (void)worker;

    host_file_open(&file, &(struct input){ .path = host->path }, &host->complaint);
    for (size_t i = 0; i < file.records.count; i++) {
        const struct state_header *header = &file.records.items[i].header;
        if (!i || header->rank != file.records.items[i - 1].header.rank)
            ARRAY_PUSH(&host->ranks,
                       (struct sighting){ header->rank, header->started_ms, header->copied_ns });
    }
    host_file_free(&file);
}

/* A rank is in two files when its keeper was replaced, or a folder was gathered twice. */
static void add_host(struct listing *listing, const struct host_listing *host, struct map *newest)
{
    bool is_stranger = false;
    for (size_t i = 0; i < host->ranks.count; i++) {
        const struct sighting *seen = &host->ranks.items[i];
        const struct sighting **kept = (void *)map_slot(newest, (uint64_t)seen->rank);
        int order = *kept ? COMPARE(seen->started_ms, (*kept)->started_ms) : 0;
        is_stranger |= order != 0;
        if (!*kept || order > 0 || (order == 0 && seen->copied_ns > (*kept)->copied_ns)) {
            *kept = seen;
            find_or_add(listing, seen->rank)->state.path = host->path;
        }
    }
    if (is_stranger)
        add_problem(listing->input, host->path,
                    "has ranks that another file has too, from another launch",
                    "the later were used");
    if (host->complaint.text[0])
        add_problem(listing->input, host->path, host->complaint.text,
                    host->ranks.count ? "the rest of it was used" : LEFT_OUT);
}

static void add_hosts(struct listing *listing)
{
    size_t all = listing->hosts.count,
           count = all < listing->most_hosts ? all : listing->most_hosts;
    struct map newest = { 0 };

    listing->input->is_sample |= count < all;
    for (size_t i = 0; i < count; i++)
        listing->hosts.items[i] = listing->hosts.items[i * all / count];
    parallel_run(count, parallel_workers(count), list_host, listing);
    for (size_t i = 0; i < count; i++)
        add_host(listing, &listing->hosts.items[i], &newest);
    for (size_t i = 0; i < count; i++)
        ARRAY_FREE(&listing->hosts.items[i].ranks);
    ARRAY_FREE(&listing->hosts);
    map_free(&newest);
}

static void add_folder(struct listing *listing, const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(entries));) {
        struct rank_file_name name;
        bool is_plain = rank_file_name_parse(entry->d_name, &name);
        if (!is_plain && !rank_file_name_is_compressed(entry->d_name))
            continue;
        struct job_input *input = listing->input;
        char *path = arena_printf(is_plain && !name.is_state ? &input->log_paths : &input->arena,
                                  "%s/%s", folder, entry->d_name);
        if (is_plain)
            add_file(listing, path, name);
        else
            add_problem(input, path, COMPRESSED_COMPLAINT, LEFT_OUT);
    }
    closedir(entries);
}

static void add_world(struct job_input *input, const struct catalog_world *world, int parent,
                      size_t most_hosts)
{
    struct listing listing = { .input = input, .most_hosts = most_hosts };
    listing.world = (struct world_input){
        .folder = arena_strdup(&input->arena, world->folder),
        .key = world->origin.world,
        .parent = parent,
        .parent_comm = world->origin.parent_comm,
    };
    for (size_t i = 0; i < world->parts.count; i++) {
        const struct catalog_part *part = &world->parts.items[i];
        if (part->is_folder)
            add_folder(&listing, part->path);
        else
            add_file(&listing, arena_strdup(&input->arena, part->path),
                     (struct rank_file_name){ .rank = part->log_rank });
    }
    add_hosts(&listing);
    ARRAY_SORT(&listing.world.ranks, rank_input_compare);
    ARRAY_PUSH(&input->worlds, listing.world);
    map_free(&listing.by_number);
}

void listing_sample(struct job_input *input, const struct catalog_world *root, size_t most_hosts)
{
    input->id = arena_strdup(&input->arena, root->origin.job);
    add_world(input, root, -1, most_hosts);
    for (size_t i = 1, parent = 0; i < root->family.count; i++) {
        while (root->family.items[parent] != root->family.items[i]->parent)
            parent++;
        add_world(input, root->family.items[i], (int)parent, most_hosts);
    }
}

void listing_make(struct job_input *input, const struct catalog_world *root)
{
    listing_sample(input, root, SIZE_MAX);
}

bool listing_find(struct job_input *input, const struct load_request *request, struct strbuf *error)
{
    struct catalog catalog = { 0 };
    catalog_scan(&catalog, request);
    const struct catalog_world *root = catalog_pick(&catalog, request, error);
    for (size_t i = 0; root && i < catalog.problems.count; i++)
        add_problem(input, catalog.problems.items[i].path, catalog.problems.items[i].text,
                    LEFT_OUT);
    if (root)
        listing_make(input, root);
    catalog_free(&catalog);
    return input->worlds.count > 0;
}
