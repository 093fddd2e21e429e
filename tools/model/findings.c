#include "model/findings.h"

#include "base/text.h"
#include "model/describe.h"
#include "model/status.h"

#include <string.h>

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[KIND_COUNT] = {
        [KIND_COLLECTIVE_MISMATCH] = "collective-mismatch",
        [KIND_MESSAGE_MISMATCH] = "message-mismatch",
        [KIND_FINISHED_PEER] = "finished-peer",
        [KIND_DEADLOCK] = "deadlock",
        [KIND_STALLED_RANK] = "stalled-rank",
        [KIND_TRANSPORT] = "transport",
        [KIND_STARTUP] = "startup",
        [KIND_CRASH] = "crash",
        [KIND_KILLED] = "killed",
        [KIND_ABORT] = "abort",
        [KIND_MPI_ERROR] = "mpi-error",
        [KIND_NO_FINALIZE] = "no-finalize",
        [KIND_FAILED_EXIT] = "failed-exit",
        [KIND_SHORT_WRITE] = "short-write",
        [KIND_SHORT_READ] = "short-read",
        [KIND_IO_ERROR] = "io-error",
        [KIND_IO_OVERLAP] = "io-overlap",
        [KIND_DATA_LOSS] = "data-loss",
        [KIND_MISUSE] = "misuse",
        [KIND_LIVELOCK] = "livelock",
        [KIND_ENVIRONMENT] = "environment",
        [KIND_IMBALANCE] = "imbalance",
        [KIND_LONG_WAIT] = "long-wait",
        [KIND_UNEXPLAINED] = "unexplained",
    };
    return names[kind];
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_ERROR] = "error",
        [SEVERITY_WARNING] = "warning",
        [SEVERITY_NOTE] = "note",
    };
    return names[severity];
}

const char *layer_name(enum layer layer)
{
    static const char *const names[] = {
        [LAYER_APPLICATION] = "application", [LAYER_MPI] = "mpi",       [LAYER_NETWORK] = "network",
        [LAYER_STORAGE] = "storage",         [LAYER_SYSTEM] = "system", [LAYER_UNKNOWN] = "unknown",
    };
    return names[layer];
}

struct finding *findings_add(struct findings *findings, enum finding_kind kind,
                             enum severity severity, enum layer layer)
{
    struct finding *finding = ARENA_NEW(&findings->arena, struct finding);
    *finding = (struct finding){
        .kind = kind, .severity = severity, .layer = layer, .summary = "", .owner = findings
    };
    ARRAY_PUSH(&findings->list, finding);
    return finding;
}

void finding_rule(struct finding *finding, const char *cause)
{
    finding->cause = cause;
}

const char *finding_rule_id(const struct finding *finding)
{
    const char *kind = finding_kind_name(finding->kind);
    return finding->cause ? arena_printf(&finding->owner->arena, "%s.%s", kind, finding->cause)
                          : kind;
}

PRINTF_LIKE(2, 0)
static const char *safe_text(struct finding *finding, const char *format, va_list arguments)
{
    struct arena *arena = &finding->owner->arena;
    return text_safe(arena, arena_vprintf(arena, format, arguments));
}

static const char *safe_cells(const char *line, struct arena *arena)
{
    struct strbuf safe = { 0 };
    for (;; line++) {
        size_t length = strcspn(line, "\t");
        text_add_safe(&safe, line, length);
        line += length;
        if (*line == '\0')
            return strbuf_finish(&safe, arena);
        strbuf_add_char(&safe, '\t');
    }
}

void finding_summary(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding->summary = safe_text(finding, format, arguments);
    va_end(arguments);
}

void finding_evidence(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct arena *arena = &finding->owner->arena;
    const char *line = safe_cells(arena_vprintf(arena, format, arguments), arena);
    ARRAY_PUSH(&finding->evidence, line);
    va_end(arguments);
}

void finding_hint(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding->hint = safe_text(finding, format, arguments);
    va_end(arguments);
}

void finding_blame(struct finding *finding, const struct rank *rank)
{
    if (rank->world->index == finding->world)
        rankset_add(&finding->ranks, rank->number);
}

bool finding_blames(const struct finding *finding, const struct rank *rank)
{
    return rank->world->index == finding->world && rankset_has(&finding->ranks, rank->number);
}

const char *finding_who(const struct finding *finding)
{
    return describe_ranks(&finding->owner->arena, finding->world, &finding->ranks);
}

static bool same_call(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_source(const struct place *a, const struct place *b)
{
    return a == b || (a && b && a->source && a->source == b->source);
}

/* NULL if the site is new and there is no room for it. */
static struct rankset *ranks_at(struct finding *finding, struct finding_site wanted)
{
    for (size_t i = 0; i < finding->sites.count; i++) {
        struct finding_site *site = &finding->sites.items[i];
        if (site->world != wanted.world || !same_source(site->place, wanted.place) ||
            !same_call(site->call, wanted.call))
            continue;
        site->stack = site->stack ? site->stack : wanted.stack;
        if (!wanted.stack || stacks_read_alike(site->stack, wanted.stack))
            return &site->ranks;
    }
    if (finding->sites.count == FINDING_SITES_MAX)
        return NULL;
    wanted.ranks = (struct rankset){ 0 };
    ARRAY_PUSH(&finding->sites, wanted);
    return &finding->sites.items[finding->sites.count - 1].ranks;
}

static void add_rank_at(struct finding *finding, int rank, struct finding_site site)
{
    struct rankset *ranks = ranks_at(finding, site);
    if (ranks)
        rankset_add(ranks, rank);
}

void finding_site_in(struct finding *finding, const struct rank *rank, const char *call,
                     const struct place *place)
{
    add_rank_at(finding, rank->number,
                (struct finding_site){ .world = rank->world->index, .call = call, .place = place });
}

const struct place *finding_site_from(struct finding *finding, const struct rank *rank,
                                      const char *call, const struct stack *stack)
{
    struct finding_site site = {
        .world = rank->world->index, .call = call, .place = stack_user_place(stack), .stack = stack
    };
    add_rank_at(finding, rank->number, site);
    return site.place;
}

void finding_site_of_call(struct finding *finding, const struct rank *rank,
                          const struct state_call *call)
{
    const struct stack *stack = rank_call_stack(rank, call);
    if (stack)
        finding_site_from(finding, rank, call_name(call->call), stack);
    else
        finding_site_in(finding, rank, call_name(call->call), rank_user_place(rank, call->site));
}

void finding_add_site(struct finding *finding, const struct finding_site *site)
{
    struct rankset *ranks = ranks_at(finding, *site);
    if (ranks)
        rankset_add_set(ranks, &site->ranks);
}

void finding_site(struct finding *finding, int rank, const char *call, const struct place *place)
{
    add_rank_at(finding, rank,
                (struct finding_site){ .world = finding->world, .call = call, .place = place });
}

struct finding *findings_find(const struct findings *findings, enum finding_kind kind)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->kind == kind)
            return findings->list.items[i];
    return NULL;
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->list.count; i++)
        count += findings->list.items[i]->severity == severity;
    return count;
}

const struct finding *findings_certain_hang(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->hang && findings->list.items[i]->certain)
            return findings->list.items[i];
    return NULL;
}

static void finding_free(struct finding *finding)
{
    for (size_t i = 0; i < finding->sites.count; i++)
        rankset_free(&finding->sites.items[i].ranks);
    ARRAY_FREE(&finding->sites);
    ARRAY_FREE(&finding->evidence);
    ARRAY_FREE(&finding->file.extents);
    rankset_free(&finding->ranks);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        finding_free(findings->list.items[i]);
    ARRAY_FREE(&findings->list);
    for (size_t i = 0; i < findings->waits.groups.count; i++)
        rankset_free(&findings->waits.groups.items[i].ranks);
    ARRAY_FREE(&findings->waits.groups);
    ARRAY_FREE(&findings->waits.edges);
    arena_free(&findings->arena);
    *findings = (struct findings){ 0 };
}
