#include "load/read/deferred.h"

#include "base/map.h"
#include "format/calls.h"
#include "format/lists.h"
#include "format/status.h"

void deferred_add_instant_requests(struct state *state)
{
    struct state_summary *summary = &state->summary;
    int64_t most = 0;

    for (uint32_t slot = 0; slot < STATE_COUNT(state, threads); slot++) {
        const struct state_thread *thread = &state->threads[slot];

        summary->instant_requests =
            (int64_t)((uint64_t)summary->instant_requests + (uint64_t)thread->instant_requests);
        if (thread->instant_requests > most) {
            most = thread->instant_requests;
            summary->instant_site = thread->instant_site;
        }
    }
}

static void add_tally(struct state_tally *sum, struct state_tally tally)
{
    sum->count += tally.count;
    sum->hashes += tally.hashes;
    sum->tags += tally.tags;
}

static size_t add_peers(struct state_peer *peers, size_t count, struct map *sums)
{
    static const struct state_peer unused;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        struct state_peer *sum = map_get(sums, (uint32_t)peers[i].peer);

        if (!memcmp(&peers[i], &unused, sizeof unused))
            continue;
        if (sum) {
            add_tally(&sum->sent, peers[i].sent);
            add_tally(&sum->received, peers[i].received);
            sum->samples += peers[i].samples;
        } else {
            peers[kept] = peers[i];
            map_put(sums, (uint32_t)peers[i].peer, &peers[kept++]);
        }
    }
    return kept;
}

static void add_site(struct state_site *sum, const struct state_site *site)
{
    sum->calls += site->calls;
    sum->bytes += site->bytes;
    sum->samples += site->samples;
    if (site->low_tag > site->high_tag)
        return;
    sum->team = site->team;
    sum->peer = site->peer;
    sum->low_tag = site->low_tag < sum->low_tag ? site->low_tag : sum->low_tag;
    sum->high_tag = site->high_tag > sum->high_tag ? site->high_tag : sum->high_tag;
}

static size_t add_sites(struct state_site *sites, size_t count, struct map *sums)
{
    size_t kept = count > 0; /* the first has no site */

    for (size_t i = kept; i < count; i++) {
        if (!sites[i].call)
            continue;
        void **sum = map_slot(sums, hash_mix(sites[i].site, sites[i].call));

        if (*sum) {
            add_site(*sum, &sites[i]);
        } else {
            sites[kept] = sites[i];
            *sum = &sites[kept++];
        }
    }
    return kept;
}

size_t deferred_add_twins(struct state *state, enum state_section_index section, size_t count)
{
    struct map sums = { 0 };

    if (section == SECTION_peers)
        count = add_peers(state->peers, count, &sums);
    else if (section == SECTION_sites)
        count = add_sites(state->sites, count, &sums);
    map_free(&sums);
    return count;
}

struct marking {
    struct state_file *file;
    size_t request_count, handles_read;
    bool has_lists, has_requests;
    struct map by_handle; /* the newest request, or `file` for a handle that stands for none */
    struct map unknown;   /* by set */
};

static void index_requests(struct marking *marking)
{
    struct state *state = marking->file->state;
    struct state_list ignored = state_find_list(state, 0);

    for (uint32_t i = 0; i < ignored.count; i++)
        map_put(&marking->by_handle, state_list_handle(state, ignored, i), marking->file);
    for (size_t i = 0; i < marking->request_count; i++)
        map_put(&marking->by_handle, state->requests[i].handle, &state->requests[i]);
}

/* Returns how many of its handles are not on record. */
static size_t mark_list(struct marking *marking, uint32_t set)
{
    struct state *state = marking->file->state;
    size_t unknown = 0;

    if (!marking->has_lists) {
        state_file_read(marking->file, SECTION_lists);
        state_file_read(marking->file, SECTION_handles);
        marking->has_lists = true;
    }
    if (map_get_index(&marking->unknown, set, &unknown))
        return unknown;

    struct state_list list = state_find_list(state, set);

    /* Only in a damaged record do lists overlap, and so add up to more than the table. */
    if ((marking->handles_read += list.count) > (size_t)2 * STATE_HANDLE_WORDS)
        return list.count;
    if (list.count && !marking->has_requests) {
        index_requests(marking);
        marking->has_requests = true;
    }
    for (uint32_t i = 0; i < list.count; i++) {
        void *found = map_get(&marking->by_handle, state_list_handle(state, list, i));

        if (!found)
            unknown++;
        else if (found != marking->file)
            ((struct state_request_entry *)found)->set = set;
    }
    map_put_index(&marking->unknown, set, unknown);
    return unknown;
}

/* A single request is marked by the rank. */
static void mark_call(struct marking *marking, struct state_call *call)
{
    if (call_kind(call->call) == CALL_KIND_WAIT && call->wait.set && call->count > 1)
        call->wait.unknown += (uint32_t)mark_list(marking, call->wait.set);
}

void deferred_mark_awaited(struct state_file *file, size_t count)
{
    struct state *state = file->state;
    struct marking marking = { .file = file, .request_count = count };

    for (uint32_t slot = 0; slot < STATE_COUNT(state, threads); slot++) {
        const struct state_thread *thread = &state->threads[slot];
        struct state_call *ring = &state->rings[state_ring_start(slot)];
        uint32_t length = state_ring_length(slot);
        bool polls = thread->tid && (ring[thread->current].flags & STATE_CALL_FRUITLESS);

        for (uint64_t back = 1; polls && back <= length && back <= thread->entries; back++) {
            uint32_t at = (uint32_t)((thread->entries - back) % length);

            if (!(ring[at].flags & STATE_CALL_FRUITLESS))
                break;
            if (at != thread->current && state_is_polling(state, slot, &ring[at]))
                mark_call(&marking, &ring[at]);
        }
        if (polls || (thread->tid && thread->phase != STATE_OUTSIDE))
            mark_call(&marking, &ring[thread->current]);
    }
    map_free(&marking.by_handle);
    map_free(&marking.unknown);
}
