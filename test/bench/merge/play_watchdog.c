#include "generate.h"

#include "base/alloc.h"
#include "base/map.h"
#include "format/calls.h"
#include "record/tables/log.h"
#include "stack/objects.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TICKS_PER_SECOND = 1000 / STATE_TICK_MS,
    TIMEOUT_SECONDS = 60,
    STALLED_SECONDS = 150,
    THREADS = 3, /* the program's, and two of MPI's */
    RECENT_CALLS = 16,
    INNER_FRAMES = 6,
    MPI_OBJECTS = 12,
    OBJECT_BYTES = 4 << 20,
};

static struct event event;

static void end_line(void)
{
    log_append(&event);
}

struct text_field {
    enum field key;
    const char *value;
};

static void begin_with(enum event_kind kind, const struct text_field *fields)
{
    event_begin(&event, kind);
    for (; fields->value; fields++)
        event_add_text(&event, fields->key, fields->value);
}

#define BEGIN_LINE(kind, ...) begin_with(kind, (const struct text_field[]){ __VA_ARGS__, { 0 } })

struct object {
    uint64_t start, address;
    struct event as_program;
};

static void find_object(struct object *object, void (*function)(void))
{
    void *address = NULL;
    memcpy(&address, &function, sizeof address);
    Dl_info found = { 0 };
    dladdr(address, &found);
    object->start = (uintptr_t)found.dli_fbase;
    object->address = (uintptr_t)address;
    event_begin(&object->as_program, EVENT_program);
    objects_describe(&object->as_program, (uintptr_t)address);
}

static struct object objects[2];

void play_prepare(void)
{
    find_object(&objects[0], (void (*)(void))player_here);
    find_object(&objects[1], (void (*)(void))poll);
}

static void log_objects(const struct player *player)
{
    event = objects[0].as_program;
    end_line();
    for (uint64_t i = 0; i < COUNT_OF(objects) + MPI_OBJECTS; i++) {
        bool is_real = i < COUNT_OF(objects);
        char path[96], build_id[48];
        snprintf(path, sizeof path, "/usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3/mca_part%d.so",
                 (int)i);
        snprintf(build_id, sizeof build_id, "%016" PRIx64 "%016" PRIx64 "%08x", hash_mix(1, i),
                 hash_mix(2, i), (unsigned)hash_mix(3, i));
        uint64_t start =
            player->shift + (is_real ? objects[i].start : objects[1].start - i * OBJECT_BYTES);
        event_begin(&event, EVENT_object);
        event_add_hex(&event, FIELD_start, start);
        event_add_hex(&event, FIELD_end, start + OBJECT_BYTES);
        event_add_hex(&event, FIELD_bias, start);
        if (is_real) {
            objects_describe(&event, objects[i].address);
        } else {
            event_add_text(&event, FIELD_build_id, build_id);
            event_add_text(&event, FIELD_path, path);
        }
        end_line();
    }
}

static void log_facts(const struct player *player)
{
    static const struct {
        enum event_kind kind;
        struct text_field fields[7];
    } facts[] = {
        { EVENT_host,
          { { FIELD_kernel, "6.1.0" },
            { FIELD_machine, "x86_64" },
            { FIELD_cpus, "128" },
            { FIELD_memory, "274877906944" } } },
        { EVENT_limits,
          { { FIELD_stack, "8388608" },
            { FIELD_memory, "unlimited" },
            { FIELD_locked, "unlimited" },
            { FIELD_files, "65536" },
            { FIELD_file_size, "unlimited" },
            { FIELD_cpu_seconds, "unlimited" } } },
        { EVENT_batch, { { FIELD_system, "slurm" }, { FIELD_id, "81223" } } },
        { EVENT_variables, { { FIELD_OMP_NUM_THREADS, "1" } } },
        { EVENT_ib_port,
          { { FIELD_name, "mlx5_0:1" },
            { FIELD_state, "ACTIVE" },
            { FIELD_rate, "200 Gb/sec (4X HDR)" } } },
        { EVENT_mpi_library, { { FIELD_path, "/opt/openmpi/lib/libmpi.so.40" } } },
        { EVENT_mpi,
          { { FIELD_version, "Open MPI v4.1.4" },
            { FIELD_path, "/opt/openmpi/lib/libmpi.so.40" } } },
        { EVENT_log_storage,
          { { FIELD_file_system, "ext4" }, { FIELD_type, "0xef53" }, { FIELD_state, "mapped" } } },
    };
    log_objects(player);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        begin_with(facts[i].kind, facts[i].fields);
        end_line();
    }
    char address[32];
    int host = (int)strtol(player->state->header.host + strlen("node"), NULL, 10);
    snprintf(address, sizeof address, "10.1.%d.%d", host / 250, host % 250 + 1);
    BEGIN_LINE(EVENT_interface, { FIELD_name, "eth0" }, { FIELD_prefix, "16" },
               { FIELD_mtu, "1500" }, { FIELD_carrier, "1" });
    event_add_text(&event, FIELD_address, address);
    if (player->logs_address)
        end_line();
    event_begin(&event, EVENT_binding);
    event_add_int(&event, FIELD_cpus, player->state->end.binding.first);
    end_line();
}

/* Where a progress engine happens to be differs from rank to rank. */
static void take_stack(const struct player *player, uint32_t thread, uint16_t path)
{
    const uint64_t inner[] = { (uintptr_t)poll, (uintptr_t)sched_yield, (uintptr_t)qsort };
    struct state_stack *stack = &player->state->stacks[thread];
    uint64_t chance = hash_mix(thread, (uint64_t)player->rank);
    *stack = (struct state_stack){
        .tid = (uint32_t)player->state->header.pid + 100 * thread,
        .activity = thread ? STATE_ACTIVITY_SYSCALL : STATE_ACTIVITY_RUNNING,
        .flags = thread ? STATE_STACK_MPI_OWN : STATE_STACK_MAIN,
        .looks = 7,
        .cpu_ms = thread ? 0 : 30000,
        .window_ms = 30000,
        .name = "solver",
    };
    for (uint64_t i = 0; i < INNER_FRAMES; i++) {
        uint64_t pick = thread == 0 && i < 3 ? chance >> (8 * i) : i;
        stack->frames[stack->depth++] = inner[pick % COUNT_OF(inner)] + pick % 8 + player->shift;
    }
    for (; thread == 0 && path; path = player->state->paths[path].parent)
        stack->frames[stack->depth++] = player->state->paths[path].address;
    stack->steady = (uint16_t)(stack->depth - (thread ? 0 : 3));
}

static void fill_state(const struct player *player)
{
    struct state *state = player->state;
    uint32_t tick = state->watch.tick + STALLED_SECONDS * TICKS_PER_SECOND;
    state->watch = (struct state_watch){
        .tick = tick,
        .progress_tick = state->watch.tick,
        .heartbeat = tick,
        .progress = state->threads[0].progress,
        .timeout_ticks = TIMEOUT_SECONDS * TICKS_PER_SECOND,
        .flags = STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED,
        .samples = tick,
        .samples_in_mpi = tick - state->watch.tick / 2,
        .look_tick = tick,
        .threads = THREADS,
        .program_threads = 1,
    };
    state->sites[state->threads[0].site].samples += tick - state->watch.progress_tick;
    state->threads[0].tid = (uint32_t)state->header.pid;
    state->end.clock = hash_text(0, state->header.host);
    state->end.ready_ns = 1;
    state->end.alive_ns = (uint64_t)tick * STATE_TICK_MS * 1000 * 1000;
    state->end.binding = (struct state_binding){ 1, (uint32_t)state->header.pid % 128 };
    STATE_COUNT(state, stacks) = THREADS;
    for (uint32_t thread = 0; thread < THREADS; thread++)
        take_stack(player, thread, (uint16_t)(1 + state->threads[0].site));
}

static void end_with_call(const struct state_call *call)
{
    char what[128];
    snprintf(what, sizeof what, "%s(%u x MPI_DOUBLE, peer %d, tag %d, on MPI_COMM_WORLD)",
             call_name(call->call), call->count, call->peer, call->tag);
    event_add_text(&event, FIELD_what, what);
    event_add_text(&event, FIELD_at, "_ZN6solver9CommBrick12forward_commEi+0x1c4");
    event_add_hex(&event, FIELD_site, call->site);
    end_line();
}

static void log_stall(const struct state *state, const struct state_call *stuck)
{
    BEGIN_LINE(EVENT_stall, { FIELD_repeat_key, "0x5a17" }, { FIELD_repeat, "1" },
               { FIELD_waited_ms, "60000" }, { FIELD_state, "inside" });
    event_add_text(&event, FIELD_call, call_name(stuck->call));
    end_with_call(stuck);
    BEGIN_LINE(EVENT_in_call, { FIELD_tid, "4000" }, { FIELD_state, "inside" });
    end_with_call(stuck);
    for (uint64_t age = RECENT_CALLS; age > 0; age--) {
        BEGIN_LINE(EVENT_recent, { FIELD_tid, "4000" }, { FIELD_ago_ms, "60000" });
        end_with_call(&state->rings[(state->threads[0].entries - age) % STATE_FIRST_RING]);
    }
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        BEGIN_LINE(EVENT_thread, { FIELD_name, "solver" }, { FIELD_activity, "running" },
                   { FIELD_names, "poll+0x4f (libc.so.6) < "
                                  "opal_progress+0x2c (libopen-pal.so.40) < "
                                  "ompi_request_default_wait+0x4d (libmpi.so.40) < "
                                  "PMPI_Allreduce+0xe4 (libmpi.so.40) < main+0x1c4 (solver)" });
        event_add_int(&event, FIELD_tid, state->stacks[thread].tid);
        event_add_addresses(&event, FIELD_stack, state->stacks[thread].frames,
                            state->stacks[thread].depth);
        end_line();
    }
    for (int look = 0; look < 2; look++) {
        if (look) {
            BEGIN_LINE(EVENT_still_stalled, { FIELD_waited_ms, "120000" });
            end_line();
        }
        BEGIN_LINE(EVENT_sockets, { FIELD_count, "2" }, { FIELD_troubled, "0" });
        end_line();
        BEGIN_LINE(EVENT_port, { FIELD_name, "eth0" }, { FIELD_carrier, "1" },
                   { FIELD_rx_errors, "0" }, { FIELD_tx_errors, "0" }, { FIELD_rx_dropped, "0" },
                   { FIELD_tx_dropped, "0" });
        end_line();
    }
}

void play_watchdog(const struct player *player)
{
    const struct state_call *stuck = &player->state->rings[player->state->threads[0].current];
    log_start(player->state);
    fill_state(player);
    log_facts(player);
    log_stall(player->state, stuck);
}
