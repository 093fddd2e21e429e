/* A world's files, copied through the reader: so only what is a record or a log gets into a bundle,
 * a running job is caught at one moment, and the text in deflated sections can be masked. */
#include "site/bundle/bundle.h"

#include "base/text.h"
#include "keeper/pack.h"
#include "load/read/log_file.h"
#include "load/read/reader.h"

#include <string.h>

/* A log repeats the events of its rank's record, for people; nobody reads thousands. */
enum { SPARE_LOGS_MAX = 1024 };

struct copier {
    struct bundle *bundle;
    const char *folder;
    const struct secrets *secrets;
    struct state_file *file;
    struct log_file log;
    struct pack pack;
    struct rankset packed, alive, moved, stale, damaged;
    json_t *files;
};

static json_t *json_ranks(struct rankset *ranks)
{
    struct strbuf text = { 0 };
    rankset_format(ranks, &text);
    json_t *value = json_string(ranks->count ? strbuf_text(&text) : "");
    strbuf_free(&text);
    rankset_free(ranks);
    return value;
}

static void add_file(struct copier *copier, const char *name, const char *path, const char *kind,
                     json_t *ranks, struct input content)
{
    struct arena *arena = &copier->bundle->arena;
    name = arena_printf(arena, "%s/%s", copier->folder, name);
    bundle_add(copier->bundle, name, arena_copy(arena, content.bytes, content.size, 1),
               content.size);
    json_array_append_new(copier->files,
                          json_pack("{s:s, s:s, s:s, s:o}", "name", name, "path",
                                    text_safe(arena, path), "kind", kind, "ranks", ranks));
}

static void resolve(const struct rank *rank, uint64_t address)
{
    if (address && address_map_is_in_binary(&rank->details->addresses, address))
        rank_place(rank, address);
}

/* Any word that points into a binary is taken for an address, so that no field is forgotten. */
static void resolve_table(const struct rank *rank, const char *bytes, size_t length)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= length; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        resolve(rank, word);
    }
}

static void resolve_events(const struct rank *rank, const char *text, size_t length)
{
    for (const char *at = text, *end = text + length; (at = memmem(at, end - at, "0x", 2));) {
        char digits[sizeof "0x0123456789abcdef"] = "";
        memcpy(digits, at, end - at < (int)sizeof digits ? (size_t)(end - at) : sizeof digits - 1);
        resolve(rank, strtoull(digits, NULL, 16));
        at += 2;
    }
}

/* Returns how many bytes of `first_events` are in use. The ring is left unrolled. */
static uint32_t mask_events(struct copier *copier, const struct rank *rank, uint32_t *latest)
{
    struct state *state = copier->file->state;
    struct log_file *log = &copier->log;
    *latest = 0;
    if (!log_file_from_record(log, copier->file, true))
        return 0;
    resolve_events(rank, log->text.items, log->text.count);
    secrets_mask_events(copier->secrets, log->text.items, log->text.count, true);

    char *unrolled = xmalloc(STATE_COUNT(state, latest_events) + 1);
    *latest = (uint32_t)state_events_unroll(state->latest_events, STATE_COUNT(state, latest_events),
                                            state->events.latest_bytes, unrolled);
    free(unrolled);
    size_t first = log->text.count - *latest;
    memcpy(state->latest_events, log->text.items + first, *latest);
    state->events.latest_bytes = *latest;
    first = first < sizeof state->first_events ? first : sizeof state->first_events;
    memcpy(state->first_events, log->text.items, first);
    return (uint32_t)first;
}

/* The copy is a little later than the look that told which ranks live and move. */
static void note_life(struct copier *copier, const struct rank *rank)
{
    const struct state *state = copier->file->state;
    bool has_moved = rank->moved;
    for (size_t i = 0; i < rank->thread_count; i++)
        has_moved |= rank->threads[i].progress != state->threads[rank->threads[i].slot].progress;
    if (has_moved)
        rankset_add(&copier->moved, rank->number);
    if (rank->life == RANK_ALIVE && !state_file_pulse(copier->file).ended)
        rankset_add(&copier->alive, rank->number);
    if (rank->stale)
        rankset_add(&copier->stale, rank->number);
}

static void copy_record(struct copier *copier, const struct rank *rank)
{
    struct state *state = copier->file->state;
    if (!state_file_open(copier->file, rank->details->state, rank->number))
        return;
    note_life(copier, rank);
    uint32_t counts[STATE_SECTIONS] = { 0 };
    for (enum state_section_index i = 0; i < STATE_SECTIONS; i++) {
        if (i == SECTION_first_events || i == SECTION_latest_events || i == SECTION_details)
            continue;
        /* The summary has been read, and that of format 1 brought up to date. */
        counts[i] = i == SECTION_summary ? 1 : (uint32_t)state_file_read(copier->file, i);
        char *table = (char *)state + STATE_LAYOUT[i].empty.offset;
        size_t length = (size_t)counts[i] * STATE_LAYOUT[i].empty.entry_bytes;
        resolve_table(rank, table, length);
        secrets_mask_known(copier->secrets, table, length);
    }
    counts[SECTION_first_events] = mask_events(copier, rank, &counts[SECTION_latest_events]);
    state_describe(state);
    for (size_t i = 0; i < STATE_SECTIONS; i++)
        if (counts[i])
            state->directory[i].count = counts[i];

    /* When and how it was first copied bears on the report. */
    struct state_header *header = pack_add(&copier->pack, state);
    header->flags = state->header.flags;
    header->period_ms = state->header.period_ms;
    header->copied_ms = state->header.copied_ms;
    rankset_add(&copier->packed, rank->number);
}

static int compare_files(const void *a, const void *b)
{
    const struct rank *first = *(const struct rank *const *)a,
                      *second = *(const struct rank *const *)b;
    int order = strcmp(first->details->state->path, second->details->state->path);
    return order ? order : COMPARE(first->number, second->number);
}

static void finish_host_file(struct copier *copier, const struct rank *last)
{
    struct pack *pack = &copier->pack;
    char name[32];
    snprintf(name, sizeof name, "host-%zu.record", json_array_size(copier->files));
    if (pack->starts.count) {
        pack_seal(pack, pack->bytes.count, 0);
        add_file(copier, name, last->details->state->path, "records", json_ranks(&copier->packed),
                 (struct input){ .bytes = pack->bytes.items, .size = pack->bytes.count });
    }
    pack_free(pack);
    *pack = (struct pack){ 0 };
}

static void copy_records(struct copier *copier, const struct world *world)
{
    ARRAY(const struct rank *) ranks = { 0 };
    for (const struct rank *rank = world->ranks; rank < world->ranks + world->size; rank++)
        if (rank->life != RANK_NO_STATE)
            ARRAY_PUSH(&ranks, rank);
    ARRAY_SORT(&ranks, compare_files);
    for (size_t i = 0; i < ranks.count; i++) {
        copy_record(copier, ranks.items[i]);
        if (i + 1 == ranks.count || strcmp(ranks.items[i]->details->state->path,
                                           ranks.items[i + 1]->details->state->path) != 0)
            finish_host_file(copier, ranks.items[i]);
    }
    ARRAY_FREE(&ranks);
}

/* Lines that are no events stay out: they could be anything. */
static bool copy_log(struct copier *copier, const struct rank *rank, const struct input *input)
{
    struct log_file *log = &copier->log;
    struct complaint complaint = { "" };
    if (!log_file_open(log, input, LOG_FILE_BYTES_MAX, &complaint) ||
        !origin_is(&log->origin, rank->world->key, rank->number, &complaint))
        return false;

    /* Reading decodes a line in place, so the text is fetched once more. */
    struct open_input opened;
    char *text = xmalloc(log->text.count);
    input_open(input, &opened);
    input_read(&opened, text, log->text.count, 0);
    input_close(&opened);
    size_t length = (size_t)(log->lines.next - log->text.items);
    for (struct event_line line; log_file_has_more(log);) {
        size_t start = (size_t)(log->lines.next - log->text.items);
        size_t end =
            log_file_read_one(log, &line) ? (size_t)(log->lines.next - log->text.items) : start;
        memmove(text + length, text + start, end - start);
        length += end - start;
    }
    resolve_events(rank, text, length);
    secrets_mask_events(copier->secrets, text, length, true);

    char name[32];
    snprintf(name, sizeof name, "rank-%d.log", rank->number);
    rankset_add(&copier->packed, rank->number);
    add_file(copier, name, input->path, "log", json_ranks(&copier->packed),
             (struct input){ .bytes = text, .size = length });
    free(text);
    return true;
}

static bool copy_spare_log(struct copier *copier, const struct rank *rank)
{
    const char *beside = rank->details->state->path;
    char *path =
        xasprintf("%.*srank-%d.log", (int)(text_basename(beside) - beside), beside, rank->number);
    bool is_copied =
        !rank->details->state->bytes && copy_log(copier, rank, &(struct input){ .path = path });
    free(path);
    return is_copied;
}

json_t *bundle_add_world(struct bundle *bundle, const struct world *world, const char *folder,
                         const struct secrets *secrets)
{
    struct copier copier = { bundle, folder, secrets, state_file_create(), .files = json_array() };
    copy_records(&copier, world);
    size_t spare_logs = 0;
    for (const struct rank *rank = world->ranks; rank < world->ranks + world->size; rank++) {
        if (rank->damaged)
            rankset_add(&copier.damaged, rank->number);
        if (rank->has_log && rank->details->log)
            copy_log(&copier, rank, rank->details->log);
        else if (rank->life != RANK_NO_STATE && spare_logs < SPARE_LOGS_MAX)
            spare_logs += copy_spare_log(&copier, rank);
    }
    state_file_destroy(copier.file);
    ARRAY_FREE(&copier.log.text);
    return json_pack("{s:s, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "folder", world->folder,
                     "key", json_hex(world->key), "parent",
                     world->parent ? world->parent->index : -1, "parent_comm",
                     json_hex(world->parent_comm), "alive", json_ranks(&copier.alive), "moved",
                     json_ranks(&copier.moved), "stale", json_ranks(&copier.stale), "damaged",
                     json_ranks(&copier.damaged), "files", copier.files);
}
