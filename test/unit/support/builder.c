#include "support/builder_private.h"

#include "base/text.h"
#include "keeper/pack.h"
#include "load/read/assemble.h"
#include "model/status.h"

#include <check.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum { TICKS_PER_SECOND = 1000 / STATE_TICK_MS, SITE_BASE = 0x1000 };

#define LINE_START "2026-01-01T00:00:00.000Z 0.000 "
#define PROGRAM "/nowhere/solver"

/* Not calloc, which would touch all of it: a test may want thousands of ranks. */
static void *reserve(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory();
    return memory;
}

static struct state *new_state(int world, int rank, int size)
{
    struct state *state = reserve(STATE_BYTES);
    state->header = (struct state_header){
        .flags = world ? STATE_SPAWNED : 0,
        .rank = rank,
        .size = size,
        .pid = BUILDER_FIRST_PID + rank,
        .world = (uint64_t)world + 1,
        .job = "test",
        .host = "node0",
    };
    state_describe(state);
    STATE_COUNT(state, threads) = STATE_COUNT(state, sites) = 1;
    STATE_COUNT(state, rings) = STATE_FIRST_RING;
    STATE_COUNT(state, collectives) = STATE_COLLECTIVES;
    state->summary =
        (struct state_summary){ .stage = STATE_RUNNING, .mpi_rank = rank, .mpi_size = size };
    state->threads[0].tid = (uint32_t)state->header.pid;
    state->watch = (struct state_watch){
        .tick = BUILDER_TICK,
        .progress_tick = BUILDER_TICK - BUILDER_IDLE_SECONDS * TICKS_PER_SECOND,
        .heartbeat = BUILDER_TICK,
        .timeout_ticks = BUILDER_TIMEOUT_SECONDS * TICKS_PER_SECOND,
        .flags = STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED,
        .look_tick = BUILDER_TICK,
        .threads = 1,
        .program_threads = 1,
    };
    return state;
}

int builder_spawn(struct builder *builder, int parent, int size, uint64_t parent_comm)
{
    int world = (int)builder->worlds.count;
    int first = (int)builder->ranks.count;
    ARRAY_PUSH(&builder->worlds, (struct built_world){ first, size, parent, parent_comm });
    for (int rank = 0; rank < size; rank++) {
        struct built_rank built = { .state = new_state(world, rank, size), .world = world };
        built.recorder =
            (struct recorder){ .state = built.state, .indexes = reserve(sizeof(struct indexes)) };
        built.number = rank;
        built.state_size = STATE_BYTES;
        ARRAY_PUSH(&builder->ranks, built);
        struct state_team comm = { .id = BUILDER_WORLD + (uint64_t)world, .rank = rank };
        comm.size = size;
        comm.flags = STATE_TEAM_WORLD | STATE_TEAM_LIKE_WORLD;
        builder_team(builder, first + rank, comm);
    }
    return first;
}

struct builder *builder_create(int size)
{
    struct builder *builder = xcalloc(1, sizeof *builder);
    builder_spawn(builder, -1, size, 0);
    return builder;
}

void builder_destroy(struct builder *builder)
{
    job_destroy(builder->job);
    for (size_t i = 0; i < builder->ranks.count; i++) {
        struct built_rank *built = &builder->ranks.items[i];
        munmap(built->state, STATE_BYTES);
        munmap(built->recorder.indexes, sizeof(struct indexes));
        strbuf_free(&built->events);
        for (size_t k = 0; k < built->teams.count; k++)
            free(built->teams.items[k]);
        ARRAY_FREE(&built->teams);
        ARRAY_FREE(&built->threads);
    }
    ARRAY_FREE(&builder->ranks);
    ARRAY_FREE(&builder->worlds);
    ARRAY_FREE(&builder->sites);
    arena_free(&builder->arena);
    free(builder);
}

struct state *builder_state(struct builder *builder, int rank)
{
    return builder->ranks.items[rank].state;
}

uint64_t builder_site(struct builder *builder, const char *function, const char *file, int line)
{
    struct place place = {
        .object = PROGRAM,
        .offset = SITE_BASE + builder->sites.count,
        .function = arena_strdup(&builder->arena, function),
        .file = file ? arena_strdup(&builder->arena, file) : NULL,
        .line = line,
        .language = LANGUAGE_C,
    };
    for (size_t i = 0; i < builder->sites.count; i++) {
        const struct place *old = &builder->sites.items[i];
        if (old->line == line && !strcmp(old->function, function) &&
            hash_text(0, old->file) == hash_text(0, file))
            return old->offset;
    }
    if (file && text_ends_with(file, ".py"))
        place.language = LANGUAGE_PYTHON;
    if (file && text_ends_with(file, ".f90"))
        place.language = LANGUAGE_FORTRAN;
    ARRAY_PUSH(&builder->sites, place);
    return place.offset;
}

void builder_log(struct builder *builder, int rank, const char *format, ...)
{
    struct strbuf *events = &builder->ranks.items[rank].events;
    va_list arguments;
    va_start(arguments, format);
    strbuf_add(events, LINE_START);
    strbuf_vprintf(events, format, arguments);
    strbuf_add_char(events, '\n');
    va_end(arguments);
}

void builder_busy(struct builder *builder, int rank)
{
    struct state_watch *watch = &builder_state(builder, rank)->watch;
    watch->progress_tick = watch->tick;
    watch->flags &= ~(STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED);
}

void builder_alive(struct builder *builder, int rank, bool moved)
{
    builder->ranks.items[rank].alive = true;
    builder->ranks.items[rank].moved = moved;
}

void builder_finalize(struct builder *builder, int rank)
{
    builder_call(builder, rank, (struct state_call){ .call = CALL_Finalize, .peer = PEER_NONE });
    struct state *state = builder_state(builder, rank);
    state->summary.stage = STATE_FINALIZED;
    state->end.how = STATE_END_FINALIZED;
    state->watch.flags |= STATE_WATCH_STOPPED;
    builder_busy(builder, rank);
    builder_log(builder, rank, "finalized");
}

void builder_copy(struct builder *builder, int rank)
{
    struct state_header *header = &builder_state(builder, rank)->header;
    header->flags |= STATE_COPY;
    header->copied_ms = 1;
    header->period_ms = PACK_PERIOD_MS;
}

void builder_lose(struct builder *builder, int rank, bool keep_log)
{
    builder->ranks.items[rank].no_state = true;
    builder->ranks.items[rank].no_log = !keep_log;
}

void builder_cut(struct builder *builder, int rank, size_t size)
{
    builder->ranks.items[rank].state_size = size;
}

void builder_replace_log(struct builder *builder, int rank, const void *bytes, size_t size)
{
    builder->ranks.items[rank].log = (struct input){ "replaced.log", size ? bytes : "", size };
}

static struct rank_input input_of(const struct built_rank *built, struct arena *arena)
{
    const struct state_header *header = &built->state->header;
    struct rank_input input = { .number = built->number };
    if (!built->no_state)
        input.state = (struct input){ "built.state", built->state, built->state_size };
    input.log = built->log;
    if (!built->no_log && !input.log.path) {
        const char *host = arena_printf(arena, "%.*s", STATE_NAME, header->host);
        const char *log = arena_printf(
            arena,
            LINE_START "start version=1 job=test world=0x%" PRIx64 " rank=%d size=%d host=%s "
                       "pid=%d launcher=openmpi\n" LINE_START
                       "object start=0x1 end=0x100000 bias=0x0 path=" PROGRAM "\n%s",
            header->world, header->rank, header->size,
            host[strcspn(host, " \"\\=\n\x1b")] ? "other" : host, header->pid,
            strbuf_text(&built->events));
        input.log = (struct input){ "built.log", log, strlen(log) };
    }
    return input;
}

static struct job_input describe_job(const struct builder *builder)
{
    struct job_input input = { .id = "test" };
    for (size_t w = 0; w < builder->worlds.count; w++) {
        const struct built_world *built = &builder->worlds.items[w];
        struct world_input world = { .folder = "logs/test", .key = w + 1, .parent = built->parent };
        world.parent_comm = built->parent_comm;
        for (int i = built->first_rank; i < built->first_rank + built->size; i++)
            ARRAY_PUSH(&world.ranks, input_of(&builder->ranks.items[i], &input.arena));
        ARRAY_PUSH(&input.worlds, world);
    }
    return input;
}

static void set_life(struct job *job, const struct built_rank *built)
{
    struct world *world = job->worlds.items[built->world];
    struct rank *rank = built->number < world->size ? &world->ranks[built->number] : NULL;
    if (built->alive && rank && rank->life != RANK_NO_STATE) {
        rank->life = RANK_ALIVE;
        rank->moved = built->moved;
        job->running = true;
    }
}

struct job *builder_spoilt_job(struct builder *builder)
{
    job_destroy(builder->job);
    struct symbols *symbols = symbols_create();
    for (size_t i = 0; i < builder->sites.count; i++)
        symbols_define(symbols, symbols_object(symbols, PROGRAM, ""), builder->sites.items[i]);

    struct job_input input = describe_job(builder);
    struct strbuf error = { 0 };
    struct job *job = builder->job = assemble_job(&input, JOB_AT_REST, symbols, NULL, &error);
    symbols_release(symbols);
    strbuf_free(&error);
    for (size_t i = 0; job && i < job->worlds.count; i++)
        if (!*job->worlds.items[i]->program)
            job->worlds.items[i]->program = PROGRAM;
    for (size_t i = 0; job && i < builder->ranks.count; i++)
        set_life(job, &builder->ranks.items[i]);
    if (job)
        status_judge(job);
    return job;
}

struct job *builder_job(struct builder *builder)
{
    struct job *job = builder_spoilt_job(builder);
    if (!job)
        ck_abort_msg("no rank of the launched world has a valid file");
    if (job->problems.count)
        ck_abort_msg("%s %s", job->problems.items[0].path, job->problems.items[0].text);
    return job;
}
