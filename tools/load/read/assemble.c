#include "load/read/assemble.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "format/textbuf.h"
#include "load/read/reader.h"
#include "model/events.h"
#include "model/status.h"

#include <limits.h>
#include <malloc.h>
#include <string.h>

enum { PROBLEMS_KEPT = 100, READINGS_MAX = 3, PROGRESS_RANKS = 64 };

struct step {
    const struct rank_input *input;
    /* If not NULL, its log is there under the usual name, and `input` has no path for it. */
    const char *log_folder;
    uint32_t world;
    uint32_t index; /* in the row of ranks */
};

/* The ranks of all worlds in one row, in the order of their inputs. */
struct reading {
    struct job_input *input;
    const struct load_request *request;
    size_t count;
    ARRAY(struct step) steps;
    struct rank *ranks;
    struct reader *readers;
    struct arena arena, notes;
};

void job_input_free(struct job_input *input)
{
    for (size_t i = 0; i < input->worlds.count; i++)
        ARRAY_FREE(&input->worlds.items[i].ranks);
    ARRAY_FREE(&input->worlds);
    ARRAY_FREE(&input->problems);
    arena_free(&input->arena);
    arena_free(&input->log_paths);
}

/* The ranks of a file are read one after another, so that it is opened once. */
static int compare_files(const void *a, const void *b)
{
    const struct step *first = a, *second = b;
    int order = COMPARE((uintptr_t)first->input->state.path, (uintptr_t)second->input->state.path);
    return order ? order : COMPARE(first->index, second->index);
}

static void report_progress(const struct reading *reading, size_t done)
{
    if (reading->request && reading->request->progress)
        reading->request->progress(done, reading->count, reading->request->context);
}

static const char *usual_log(char *path, const char *folder, int rank)
{
    struct textbuf text = textbuf_on(path, PATH_MAX);
    textbuf_add(&text, folder);
    textbuf_add(&text, "/rank-");
    textbuf_add_int(&text, rank);
    textbuf_add(&text, ".log");
    return path;
}

/* A million paths would take a twentieth of the memory. */
static struct step make_step(struct reading *reading, uint32_t world, struct rank_input *rank)
{
    struct job_input *input = reading->input;
    const char *folder = input->worlds.items[world].folder, *path = rank->log.path;
    char usual[PATH_MAX];
    bool is_usual = path && strcmp(path, usual_log(usual, folder, rank->number)) == 0;
    rank->log.path = path && !is_usual ? arena_strdup(&input->arena, path) : NULL;
    return (struct step){ rank, is_usual ? folder : NULL, world, (uint32_t)reading->count++ };
}

static void read_rank(size_t index, size_t worker, void *context)
{
    struct reading *reading = context;
    const struct step *step = &reading->steps.items[index];
    if (worker == 0 && index % PROGRESS_RANKS == 0)
        report_progress(reading, index);
    struct rank_input input = *step->input;
    char log[PATH_MAX];
    if (step->log_folder)
        input.log.path = usual_log(log, step->log_folder, input.number);
    reader_read(&reading->readers[worker], &input, reading->input->worlds.items[step->world].key,
                &reading->ranks[step->index]);
}

static void read_all(struct reading *reading, struct symbols *symbols)
{
    size_t workers = parallel_workers(reading->count);
    reading->readers = xcalloc(workers, sizeof *reading->readers);
    for (size_t i = 0; i < workers; i++) {
        reader_init(&reading->readers[i], symbols);
        reading->readers[i].file->host.reads_ahead = true;
    }
    parallel_run(reading->count, workers, read_rank, reading);
    for (size_t i = 0; i < workers; i++)
        reader_finish(&reading->readers[i], &reading->arena, &reading->notes);
    free(reading->readers);
    report_progress(reading, reading->count);
}

static void read_job(struct reading *reading, enum job_presence presence, struct symbols *symbols)
{
    for (size_t w = 0; w < reading->input->worlds.count; w++) {
        const struct world_input *world = &reading->input->worlds.items[w];
        for (size_t i = 0; i < world->ranks.count; i++)
            ARRAY_PUSH(&reading->steps, make_step(reading, (uint32_t)w, &world->ranks.items[i]));
    }
    arena_free(&reading->input->log_paths);
    ARRAY_SORT(&reading->steps, compare_files);
    reading->ranks = xcalloc(reading->count, sizeof *reading->ranks);
    for (int attempt = 0; attempt < READINGS_MAX; attempt++) {
        arena_free(&reading->arena);
        arena_free(&reading->notes);
        double started = clock_seconds();
        read_all(reading, symbols);
        if (liveness_check(reading->ranks, reading->count, presence, clock_seconds() - started))
            break;
    }
}

static void add_problem(struct job *job, const char *path, const char *text)
{
    if (text && job->problem_count++ < PROBLEMS_KEPT)
        ARRAY_PUSH(&job->problems, (struct job_problem){ text_safe(&job->arena, path), text });
}

static bool has_files(const struct rank *rank)
{
    return rank->has_log || rank->life != RANK_NO_STATE;
}

/* The size that most ranks claim. If none knows it, all that can be said is the highest rank. */
static int vote_on_size(const struct rank *ranks, size_t count)
{
    struct map votes = { 0 };
    size_t most = 0;
    int size = 0;
    int seen = 0;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        if (has_files(rank) && rank->number >= seen)
            seen = rank->number + 1;
        int claimed = rank->details->notes->size;
        size_t earlier = 0;
        if (!claimed)
            continue;
        map_get_index(&votes, (uint64_t)claimed, &earlier);
        map_put_index(&votes, (uint64_t)claimed, ++earlier);
        if (earlier > most || (earlier == most && claimed < size)) {
            most = earlier;
            size = claimed;
        }
    }
    map_free(&votes);
    return size ? size : seen;
}

/* Returns false for a rank that has no place in a world of this size. */
static bool admit_rank(struct job *job, const struct rank *rank, int size)
{
    const struct rank_notes *notes = rank->details->notes;
    const char *state_path = rank->details->state->path;
    rank->details->notes = NULL;
    /* A rank that runs while it is read is bound to look torn now and then. */
    if (!rank->moved && !(rank->stale && notes->is_whole))
        add_problem(job, state_path, notes->state_problem);
    add_problem(job, notes->log_path, notes->log_problem);
    bool fits = rank->number < size && (!notes->size || notes->size == size);
    if (!fits && has_files(rank))
        add_problem(job, rank->life == RANK_NO_STATE ? notes->log_path : state_path,
                    arena_printf(&job->arena, "does not fit a world of %d; it was left out", size));
    return fits;
}

static struct world *add_world(struct job *job, const struct world_input *input, int size)
{
    struct world *world = ARENA_NEW(&job->arena, struct world);
    *world = (struct world){
        .job = job,
        .index = (int)job->worlds.count,
        .key = input->key,
        .folder = text_safe(&job->arena, input->folder),
        .program = "",
        .size = size,
        .parent = input->parent >= 0 ? job->worlds.items[input->parent] : NULL,
        .parent_comm = input->parent_comm,
    };
    ARRAY_PUSH(&job->worlds, world);
    return world;
}

/* Closes up the row around the ranks that do not fit. Returns how many seats the worlds have. */
static size_t make_worlds(struct job *job, struct reading *reading)
{
    size_t seats = 0;
    const struct rank *next = reading->ranks;
    reading->count = 0;
    for (size_t w = 0; w < reading->input->worlds.count; w++) {
        const struct world_input *input = &reading->input->worlds.items[w];
        int size = vote_on_size(next, input->ranks.count);
        if (seats + (size_t)size > JOB_RANKS_MAX) {
            add_problem(job, input->folder,
                        "takes the job past the limit on ranks; it was left out");
            size = 0;
        }
        size += size == 0 && w > 0; /* a spawned world stays, since others may name it as parent */
        const struct world *world = add_world(job, input, size);
        seats += (size_t)size;
        for (const struct rank *end = next + input->ranks.count; next < end; next++) {
            if (admit_rank(job, next, size)) {
                reading->ranks[reading->count] = *next;
                reading->ranks[reading->count++].world = world;
            }
        }
    }
    return seats;
}

/* Spreads the row out in place, from its end, so that every rank has a seat. */
static void seat_ranks(struct job *job, struct reading *reading, size_t seats)
{
    struct rank *row = xreallocarray(reading->ranks, seats, sizeof *row);
    size_t left = reading->count;
    job->ranks = row;
    job->rank_count = (uint32_t)seats;
    for (size_t w = job->worlds.count; w-- > 0;) {
        struct world *world = job->worlds.items[w];
        seats -= (size_t)world->size;
        world->ranks = row + seats;
        for (int number = world->size - 1; number >= 0; number--) {
            bool read = left && row[left - 1].world == world && row[left - 1].number == number;
            world->ranks[number] = read ? row[--left] : rank_without_files(number);
            world->ranks[number].world = world;
            world->ranks[number].index = (uint32_t)seats + (uint32_t)number;
        }
    }
}

/* Also makes the ranks of a host share one pointer to its name. */
static void sum_up_ranks(struct job *job)
{
    struct map hosts = { 0 };
    for (struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        void **host = map_slot(&hosts, hash_text(0, rank->host));
        if (!*host)
            *host = (void *)rank->host;
        rank->host = *host;
        for (size_t i = 0; i < rank->fact_count + rank->event_count; i++)
            job->has_event[i < rank->fact_count ? rank->facts[i].kind
                                                : rank->events[i - rank->fact_count].kind] = true;
        job->running |= rank->life == RANK_ALIVE;
        struct world *world = job->worlds.items[rank->world->index];
        const struct job_event *program =
            *world->program ? NULL : rank_event(rank, EVENT_program, NULL);
        if (program && job_event_text(program, FIELD_path))
            world->program = job_event_text(program, FIELD_path);
    }
    map_free(&hosts);
}

/* A binary that has moved is often beside the logs, or where the user is. */
static void suggest_folders(struct symbols *symbols, struct arena *arena, const char *world_folder)
{
    symbols_add_folder(symbols, world_folder);
    symbols_add_folder(symbols, arena_printf(arena, "%s/..", world_folder));
    symbols_add_folder(symbols, arena_printf(arena, "%s/../..", world_folder));
    symbols_add_folder(symbols, ".");
}

static void add_lost_binary(const char *path, const char *why, void *job)
{
    add_problem(job, path, why);
}

struct job *assemble_job(struct job_input *input, enum job_presence presence,
                         struct symbols *symbols, const struct load_request *request,
                         struct strbuf *error)
{
    struct job *job = xcalloc(1, sizeof *job);
    symbols = symbols ? symbols_hold(symbols) : symbols_create();
    job->source = on_demand_create(symbols);
    job->words = &job->arena;
    job->id = arena_strdup(&job->arena, input->id);
    suggest_folders(symbols, &job->arena, input->worlds.items[0].folder);
    for (size_t i = 0; i < input->problems.count; i++)
        add_problem(job, input->problems.items[i].path, input->problems.items[i].text);

    struct reading reading = { .input = input, .request = request };
    read_job(&reading, presence, symbols);
    seat_ranks(job, &reading, make_worlds(job, &reading));
    sum_up_ranks(job);
    ARRAY_FREE(&reading.steps);
    arena_free(&reading.notes);
    arena_adopt(&job->arena, &reading.arena);
    arena_adopt(&job->arena, &input->arena);
    job_input_free(input);
    malloc_trim(0);

    if (job->worlds.items[0]->size == 0) {
        if (job->problems.count)
            strbuf_printf(error, "nothing could be read: %s %s", job->problems.items[0].path,
                          job->problems.items[0].text);
        else
            strbuf_printf(error, "no rank has a file in %s", job->worlds.items[0]->folder);
        job_destroy(job);
        return NULL;
    }
    symbols_list_lost(symbols, add_lost_binary, job);
    bridges_join(job, on_demand_renamed(job->source));
    if (!membership_assemble(job))
        add_problem(
            job, job->worlds.items[0]->folder,
            "claims communicators far larger than its files account for; they were left out");
    status_judge(job);
    return job;
}
