/* What differed between two runs, whether or not it mattered. */
#include "site/compare/comparison.h"

#include "model/events.h"

#include <string.h>

enum { VALUES_SHOWN = 4, BUILD_ID_SHOWN = 12 };

/* Each gives NULL or "" for what is not recorded, which differs from nothing. */
typedef const char *rank_value(const struct rank *rank, const char *name);

struct values {
    ARRAY(const char *) list;
    uint64_t hash; /* of the set */
};

static int compare_values(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static struct values values_of(const struct run *run, rank_value *value, const char *name)
{
    struct values values = { 0 };
    struct map seen = { 0 };
    for (size_t i = 0; i < run->ranks.count; i++) {
        const char *text = value(run->ranks.items[i].rank, name);
        if (text && *text && map_number(&seen, hash_text(0, text)) == values.list.count) {
            ARRAY_PUSH(&values.list, text);
            values.hash += hash_text(0, text);
        }
    }
    map_free(&seen);
    ARRAY_SORT(&values.list, compare_values);
    return values;
}

/* Empties the values. */
static const char *words_of(struct values *values, struct arena *arena)
{
    struct strbuf words = { 0 };
    for (size_t i = 0; i < values->list.count && i < VALUES_SHOWN; i++)
        strbuf_printf(&words, "%s%s", i ? "; " : "", values->list.items[i]);
    if (values->list.count > VALUES_SHOWN)
        strbuf_printf(&words, "; and %zu more", values->list.count - VALUES_SHOWN);
    ARRAY_FREE(&values->list);
    return strbuf_finish(&words, arena);
}

static void compare_ranks(struct comparison *comparison, struct difference row, rank_value *value)
{
    struct values a = values_of(&comparison->runs[0], value, row.name);
    struct values b = values_of(&comparison->runs[1], value, row.name);
    bool differ = a.list.count && b.list.count && a.hash != b.hash;
    row.values[0] = words_of(&a, comparison->words);
    row.values[1] = words_of(&b, comparison->words);
    if (differ)
        ARRAY_PUSH(&comparison->differences, row);
}

static void compare_runs(struct comparison *comparison, const char *name,
                         const char *(*value)(const struct run *run))
{
    const char *a = value(&comparison->runs[0]), *b = value(&comparison->runs[1]);
    if (a && b && strcmp(a, b) != 0)
        ARRAY_PUSH(&comparison->differences, (struct difference){ name, { a, b }, OF_LAYOUT });
}

static const char *ranks_of(const struct run *run)
{
    return job_words(run->job, "%u on %zu host%s", run->job->rank_count, run->overview.hosts,
                     human_plural(run->overview.hosts));
}

static const char *crowding_of(const struct run *run)
{
    double crowding = run_crowding(run);
    if (crowding <= 1)
        return crowding > 0 ? "1" : NULL;
    return job_words(run->job, "up to %.3g", crowding);
}

static const char *transport_within(const struct run *run)
{
    if (!run->traffic.is_known || run->ranks.count <= run->overview.hosts)
        return NULL;
    return run->traffic.tcp_within ? "TCP" : "little or no TCP";
}

static const char *transport_between(const struct run *run)
{
    if (run->overview.hosts == 1)
        return "none";
    if (run->traffic.tcp_between)
        return "TCP";
    if (!run->traffic.is_known)
        return NULL;
    return run->traffic.has_fabric ? "a fabric, such as InfiniBand" : "little or no TCP";
}

static const char *host_of(const struct rank *rank, const char *name)
{
    (void)name;
    return rank->host;
}

static const char *interface_of(const struct rank *rank, const char *name)
{
    (void)name;
    return rank_interface(rank);
}

static const char *mtu_of(const struct rank *rank, const char *name)
{
    const char *used = interface_of(rank, name);
    RANK_FOR_EACH_EVENT (interface, rank, EVENT_interface)
        if (used && strcmp(used, event_text(interface, FIELD_name)) == 0)
            return event_text(interface, FIELD_mtu);
    return NULL;
}

static const char *build_of(const struct rank *rank, const char *name)
{
    (void)name;
    return job_words(rank->world->job, "%.*s", BUILD_ID_SHOWN,
                     rank_fact(rank, EVENT_program, FIELD_build_id));
}

/* The name is that of a row below. */
static rank_value fact_of;

static const struct fact {
    struct difference row;
    rank_value *value;
    enum event_kind kind;
    enum field key;
} FACTS[] = {
    { { "hosts", .subject = OF_LAYOUT }, .value = host_of },
    { { "interface", .subject = OF_LAYOUT }, .value = interface_of },
    { { "MTU", .subject = OF_MPI }, .value = mtu_of },
    { { "bound to cores", .subject = OF_LAYOUT }, fact_of, EVENT_binding, FIELD_cpus },
    { { "threads after MPI_Init", .subject = OF_LAYOUT }, fact_of, EVENT_binding, FIELD_threads },
    { { "program", .subject = OF_LAYOUT }, fact_of, EVENT_program, FIELD_path },
    { { "build", .subject = OF_PROGRAM }, .value = build_of },
    { { "MPI", .subject = OF_MPI }, fact_of, EVENT_mpi, FIELD_version },
    { { "MPI library", .subject = OF_MPI }, fact_of, EVENT_mpi, FIELD_path },
    { { "file system", .subject = OF_SYSTEM }, fact_of, EVENT_usage, FIELD_fs },
    { { "cores of a host", .subject = OF_SYSTEM }, fact_of, EVENT_host, FIELD_cpus },
    { { "processor", .subject = OF_SYSTEM }, fact_of, EVENT_host, FIELD_machine },
    { { "kernel", .subject = OF_SYSTEM }, fact_of, EVENT_host, FIELD_kernel },
    { { "locked memory", .subject = OF_MPI }, fact_of, EVENT_limits, FIELD_locked },
};

static const char *fact_of(const struct rank *rank, const char *name)
{
    const struct fact *fact = FACTS;
    while (strcmp(fact->row.name, name) != 0)
        fact++;
    return rank_fact(rank, fact->kind, fact->key);
}

static const char *strictness_of(const struct rank *rank, const char *name)
{
    (void)name;
    return rank->summary->strict ? "on" : "off";
}

static const char *variable_of(const struct rank *rank, const char *name)
{
    const struct job_event *event = rank_event(rank, EVENT_variables, NULL);
    for (size_t i = 0; event && i < event->field_count; i++)
        if (strcmp(event->fields[i].key, name) == 0)
            return event->fields[i].value;
    /* It may be among those that found no room. */
    return event && job_event_text(event, FIELD_more) ? NULL : "not set";
}

static bool is_about_threads(const char *variable)
{
    return strstr(variable, "NUM_THREADS") || strncmp(variable, "OMP_", 4) == 0 ||
           strncmp(variable, "GOMP_", 5) == 0 || strncmp(variable, "KMP_", 4) == 0;
}

static void compare_variables(struct comparison *comparison)
{
    struct map names = { 0 };
    for (const struct run *run = comparison->runs; run < comparison->runs + 2; run++) {
        for (size_t r = 0; r < run->ranks.count; r++) {
            const struct job_event *event =
                rank_event(run->ranks.items[r].rank, EVENT_variables, NULL);
            for (size_t i = 0; event && i < event->field_count; i++)
                map_put(&names, hash_text(0, event->fields[i].key), (void *)event->fields[i].key);
        }
    }
    for (size_t i = 0; i < names.count && i < (size_t)4 * EVENT_FIELDS_MAX; i++) {
        struct difference row = { .name = names.entries[i].value };
        row.subject = is_about_threads(row.name) ? OF_THREADS : OF_MPI;
        if (strcmp(row.name, field_name(FIELD_more)) != 0)
            compare_ranks(comparison, row, variable_of);
    }
    map_free(&names);
}

void differences_find(struct comparison *comparison)
{
    compare_runs(comparison, "ranks", ranks_of);
    compare_runs(comparison, "ranks or threads to a core", crowding_of);
    compare_runs(comparison, "transport within a host", transport_within);
    compare_runs(comparison, "transport between hosts", transport_between);
    for (size_t i = 0; i < COUNT_OF(FACTS); i++)
        compare_ranks(comparison, FACTS[i].row, FACTS[i].value);
    compare_ranks(comparison, (struct difference){ "mpiwhy's strict mode", .subject = OF_MPI },
                  strictness_of);
    compare_variables(comparison);
}

const struct difference *difference_named(const struct comparison *comparison, const char *name)
{
    for (size_t i = 0; i < comparison->differences.count; i++)
        if (strcmp(comparison->differences.items[i].name, name) == 0)
            return &comparison->differences.items[i];
    return NULL;
}
