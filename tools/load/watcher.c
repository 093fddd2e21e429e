#include "load/watcher.h"

#include "base/clock.h"
#include "load/find/catalog.h"
#include "load/read/reader.h"

#include <string.h>

enum {
    SPREAD_RANKS = WATCHER_SAMPLE_RANKS - 1, /* the last place is for the rank that moved last */
    CHEAP_LISTING_RANKS = 256,
    LISTING_PAUSE_MAX = 64, /* calls */
};

struct sampled {
    size_t world;
    struct rank_input input;
    bool read; /* `pulse` and the times are set */
    struct pulse pulse;
    double beat_at;
};

struct watcher {
    struct load_request request;
    struct arena arena;
    struct map paths; /* of all files that were ever in the sample: they outlast any listing */
    struct symbols *symbols;
    struct state_file *file;

    struct job_input listing; /* no worlds until the job is found */
    uint64_t family;          /* a hash of the listed worlds */
    int size;
    bool listing_is_whole;
    unsigned calls_since_listing, listing_pause;

    struct sampled sample[WATCHER_SAMPLE_RANKS];
    size_t sample_count;
};

struct watcher *watcher_create(const struct load_request *request)
{
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    watcher->request = *request;
    watcher->symbols = symbols_create();
    watcher->file = state_file_create();
    return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
    map_free(&watcher->paths);
    job_input_free(&watcher->listing);
    symbols_release(watcher->symbols);
    arena_free(&watcher->arena);
    state_file_destroy(watcher->file);
    free(watcher);
}

static const struct sampled *find_sampled(const struct sampled *sample, size_t count,
                                          const struct rank_input *rank)
{
    for (size_t i = 0; i < count; i++)
        if (sample[i].input.number == rank->number &&
            strcmp(sample[i].input.state.path, rank->state.path) == 0)
            return &sample[i];
    return NULL;
}

static struct input keep_input(struct watcher *watcher, const char *path)
{
    size_t size = path ? strlen(path) + 1 : 0;
    char *kept = map_record(&watcher->paths, hash_text(0, path), &watcher->arena, size);
    return (struct input){ .path = path ? memcpy(kept, path, size) : NULL };
}

static void add_sampled(struct watcher *watcher, size_t world, const struct rank_input *rank,
                        const struct sampled *earlier)
{
    struct sampled *added = &watcher->sample[watcher->sample_count++];
    *added = earlier ? *earlier : (struct sampled){ 0 };
    added->world = world;
    added->input = (struct rank_input){ rank->number, keep_input(watcher, rank->state.path),
                                        keep_input(watcher, rank->log.path) };
}

static size_t count_states(const struct job_input *listing)
{
    size_t count = 0;
    for (size_t w = 0; w < listing->worlds.count; w++)
        for (size_t i = 0; i < listing->worlds.items[w].ranks.count; i++)
            count += listing->worlds.items[w].ranks.items[i].state.path != NULL;
    return count;
}

/* Evenly over the ranks of all worlds. Those that stay keep their last reading. */
static void spread_sample(struct watcher *watcher, size_t states)
{
    struct sampled old[WATCHER_SAMPLE_RANKS];
    size_t old_count = watcher->sample_count;
    memcpy(old, watcher->sample, sizeof old);
    watcher->sample_count = 0;

    size_t wanted = states < SPREAD_RANKS ? states : SPREAD_RANKS;
    size_t seen = 0;
    for (size_t w = 0; w < watcher->listing.worlds.count; w++) {
        const struct world_input *world = &watcher->listing.worlds.items[w];
        for (size_t i = 0; i < world->ranks.count && watcher->sample_count < wanted; i++) {
            const struct rank_input *rank = &world->ranks.items[i];
            if (rank->state.path && seen++ == watcher->sample_count * states / wanted)
                add_sampled(watcher, w, rank, find_sampled(old, old_count, rank));
        }
    }
}

/* Listing a large folder is what a shared file system likes least. So it is repeated only for a
 * new world, or at growing intervals while some ranks have no file yet and the sample has room. */
static void follow_job(struct watcher *watcher, const struct catalog *catalog,
                       const struct catalog_world *root)
{
    uint64_t family = 0;
    size_t expected = 0;
    bool sizes_known = true;
    for (size_t i = 0; i < catalog->worlds.count; i++) {
        const struct catalog_world *world = catalog->worlds.items[i];
        if (world->root == root) {
            family += hash_mix(world->key, world->parts.count);
            expected += (size_t)world->origin.size;
            sizes_known &= world->origin.size > 0;
        }
    }
    watcher->size = root->origin.size ? root->origin.size : watcher->size;
    if (family != watcher->family)
        watcher->listing_pause = 0;
    else if (watcher->listing_is_whole || ++watcher->calls_since_listing < watcher->listing_pause)
        return;

    job_input_free(&watcher->listing);
    listing_sample(&watcher->listing, root, (SPREAD_RANKS - 1) / root->family.count + 1);
    size_t states = count_states(&watcher->listing);
    spread_sample(watcher, states);
    watcher->family = family;
    watcher->listing_is_whole = watcher->listing.is_sample || (sizes_known && states >= expected);
    watcher->calls_since_listing = 0;
    if (states > CHEAP_LISTING_RANKS && watcher->listing_pause < LISTING_PAUSE_MAX)
        watcher->listing_pause = 2 * watcher->listing_pause + 1;
}

static bool find_job(struct watcher *watcher, struct strbuf *error)
{
    struct catalog catalog = { 0 };
    catalog_scan(&catalog, &watcher->request);
    const struct catalog_world *root = catalog_pick(&catalog, &watcher->request, error);
    bool found = root != NULL;
    if (found && !watcher->request.job)
        watcher->request.job = arena_strdup(&watcher->arena, root->origin.job);
    if (found)
        follow_job(watcher, &catalog, root);
    catalog_free(&catalog);
    return found;
}

/* A copy is renewed at once when its rank goes quiet or falls silent, and else only now and then.
 */
static bool is_renewed_in_time(const struct sampled *rank, double now)
{
    return rank->pulse.copy != COPY_LAST && now - rank->beat_at < 1.5 * rank->pulse.period_seconds;
}

static void compare_pulse(struct sampled *rank, struct pulse pulse, double now,
                          struct watcher_sample *result)
{
    bool moved = rank->read && pulse.progress != rank->pulse.progress;
    bool beat = moved || (rank->read && pulse.heartbeat != rank->pulse.heartbeat);
    if (beat || !rank->read)
        rank->beat_at = now;
    result->progressed += moved || !rank->read;
    rank->read = true;
    rank->pulse = pulse;

    result->sampled++;
    result->alive += !pulse.ended && !pulse.silent && (beat || is_renewed_in_time(rank, now));
    result->quiet += pulse.quiet && !pulse.starting && !pulse.ended;
    result->nan_loops += pulse.in_nan_loop && !pulse.ended;
    result->ended += pulse.ended;
}

static double idle_seconds(const struct sampled *rank, double now)
{
    if (!rank->pulse.quiet && is_renewed_in_time(rank, now))
        return 0;
    return rank->pulse.idle_seconds + now - rank->beat_at;
}

struct watcher_sample watcher_sample(struct watcher *watcher)
{
    struct strbuf ignored = { 0 };
    struct watcher_sample result = { .found = find_job(watcher, &ignored) };
    strbuf_free(&ignored);
    if (!result.found)
        return result;

    result.size = watcher->size;
    double now = clock_seconds();
    for (size_t i = 0; i < watcher->sample_count; i++) {
        struct sampled *rank = &watcher->sample[i];
        if (!state_file_open(watcher->file, &rank->input.state, rank->input.number))
            continue;
        struct pulse pulse = state_file_pulse(watcher->file);
        compare_pulse(rank, pulse, now, &result);
        if (pulse.ended)
            continue;
        double idle = idle_seconds(rank, now);
        if (result.sampled - result.ended == 1 || idle < result.stalled_seconds)
            result.stalled_seconds = idle;
        if (idle > result.longest_wait_seconds)
            result.longest_wait_seconds = idle;
    }
    state_file_close(watcher->file);
    return result;
}

static void sample_latest_mover(struct watcher *watcher, const struct job *job)
{
    const struct rank *latest = NULL;
    JOB_FOR_EACH_RANK (rank, job)
        if (rank->life == RANK_ALIVE &&
            (size_t)rank->world->index < watcher->listing.worlds.count &&
            (!latest || rank_sure_idle_seconds(rank) < rank_sure_idle_seconds(latest)))
            latest = rank;
    if (!latest)
        return;
    struct rank_input input = { latest->number, .state = *latest->details->state };
    input.log = latest->details->log ? *latest->details->log : input.log;
    if (find_sampled(watcher->sample, watcher->sample_count, &input))
        return;
    if (watcher->sample_count == WATCHER_SAMPLE_RANKS)
        watcher->sample_count--;
    add_sampled(watcher, (size_t)latest->world->index, &input, NULL);
}

struct job *watcher_load(struct watcher *watcher, enum job_presence presence, struct strbuf *error)
{
    struct job_input input = { 0 };
    if (!find_job(watcher, error) || !listing_find(&input, &watcher->request, error))
        return NULL;
    struct job *job = assemble_job(&input, presence, watcher->symbols, &watcher->request, error);
    if (job)
        sample_latest_mover(watcher, job);
    return job;
}

struct job *watcher_load_sample(struct watcher *watcher, struct strbuf *error)
{
    if (!find_job(watcher, error))
        return NULL;
    struct job_input input = { .id = watcher->listing.id };
    for (size_t w = 0; w < watcher->listing.worlds.count; w++) {
        struct world_input world = watcher->listing.worlds.items[w];
        memset(&world.ranks, 0, sizeof world.ranks);
        ARRAY_PUSH(&input.worlds, world);
    }
    for (size_t i = 0; i < watcher->sample_count; i++)
        ARRAY_PUSH(&input.worlds.items[watcher->sample[i].world].ranks, watcher->sample[i].input);
    for (size_t w = 0; w < input.worlds.count; w++)
        ARRAY_SORT(&input.worlds.items[w].ranks, rank_input_compare);
    return assemble_job(&input, JOB_FOLLOWED, watcher->symbols, NULL, error);
}
