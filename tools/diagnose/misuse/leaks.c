/* Objects that were made and not freed, by the line that made them. */
#include "base/text.h"
#include "diagnose/misuse/misuse.h"
#include "model/describe.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <string.h>

/* A line that has left fewer may be meant to make what lasts for the whole run. */
enum { LEAK_MIN = 10, LINES_SHOWN = 8, RANKS_MAX = 256 };

enum object { COMMUNICATOR, WINDOW, FILE_HANDLE, REQUEST, DATATYPE, GROUP, OPERATOR, OBJECTS };

static const struct {
    const char *name, *freed_by;
    uint64_t many; /* with fewer, no MPI runs out */
} OBJECT[] = {
    [COMMUNICATOR] = { "communicator", "MPI_Comm_free", 250 },
    [WINDOW] = { "window", "MPI_Win_free", 250 },
    [FILE_HANDLE] = { "file", "MPI_File_close", 250 },
    [REQUEST] = { "request", "MPI_Wait, MPI_Test or MPI_Request_free", 30000 },
    [DATATYPE] = { "datatype", "MPI_Type_free", 30000 },
    [GROUP] = { "group", "MPI_Group_free", 30000 },
    [OPERATOR] = { "operator", "MPI_Op_free", 30000 },
};

struct leak {
    const struct rank *rank;
    enum object object;
    uint64_t count;
    bool is_least; /* there may be more */
    uint16_t call, path;
    uint64_t site;
    const struct job_event *event; /* in place of those three */
};

struct leaks {
    ARRAY(struct leak) list;
    struct map by_line;
};

static struct leak *find_leak(struct leaks *leaks, struct leak like)
{
    uint64_t key = hash_mix(like.event ? (uintptr_t)like.event->site : like.site,
                            (uint64_t)like.object << 16 | like.path);
    size_t index = leaks->list.count;
    if (!map_get_index(&leaks->by_line, key, &index)) {
        map_put_index(&leaks->by_line, key, index);
        ARRAY_PUSH(&leaks->list, like);
    }
    return &leaks->list.items[index];
}

static void add_teams(struct leaks *leaks, const struct rank *rank)
{
    const uint32_t not_owed =
        STATE_TEAM_FREED | STATE_TEAM_WORLD | STATE_TEAM_SELF | STATE_TEAM_PARENT;
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *team = &rank->teams[i];
        if ((team->flags & not_owed) || call_has(team->made_by, CALL_PERSISTENT))
            continue;
        find_leak(leaks, (struct leak){ .rank = rank,
                                        .object = COMMUNICATOR + team->kind - STATE_TEAM_COMM,
                                        .is_least = rank->summary->gaps & STATE_GAP_TEAMS,
                                        .call = team->made_by,
                                        .path = team->path,
                                        .site = team->site })
            ->count++;
    }
}

static void add_requests(struct leaks *leaks, const struct rank *rank, bool pending_too)
{
    for (size_t i = 0; i < rank->request_count; i++) {
        const struct state_call *call = &rank->requests[i].call;
        if (pending_too || call_has(call->call, CALL_PERSISTENT))
            find_leak(leaks, (struct leak){ .rank = rank,
                                            .object = REQUEST,
                                            .is_least = rank->summary->gaps & STATE_GAP_REQUESTS,
                                            .call = call->call,
                                            .site = call->site })
                ->count++;
    }
}

/* The latest count holds. Only one that was logged as it grew has a stack, and is not exact. */
static void add_counted(struct leaks *leaks, const struct rank *rank)
{
    RANK_FOR_EACH_EVENT (event, rank, EVENT_unfreed) {
        enum object object = DATATYPE;
        while (object < OBJECTS && strcmp(OBJECT[object].name, event_text(event, FIELD_what)) != 0)
            object++;
        if (object == OBJECTS)
            continue;
        struct leak *leak =
            find_leak(leaks, (struct leak){ .rank = rank, .object = object, .event = event });
        int64_t count = job_event_int(event, FIELD_count, 0);
        leak->count = count > 0 ? (uint64_t)count : 0;
        leak->is_least = event->stack != NULL;
    }
}

static int most_first(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->site, b->site);
}

static struct leaks list_leaks(const struct rank *rank, bool pending_too)
{
    struct leaks leaks = { 0 };
    add_teams(&leaks, rank);
    add_requests(&leaks, rank, pending_too);
    add_counted(&leaks, rank);
    map_free(&leaks.by_line);
    ARRAY_SORT(&leaks.list, most_first);
    return leaks;
}

static const char *add_site(struct finding *finding, const struct leak *leak)
{
    if (leak->event)
        return misuse_event_site(finding, leak->rank, leak->event);
    return misuse_site(finding, leak->rank, call_name(leak->call), leak->site,
                       rank_path(leak->rank, leak->path));
}

static const char *amount(const struct leak *leak)
{
    return job_words(leak->rank->world->job, "%s%s %s%s", leak->is_least ? "at least " : "",
                     human_count(leak->count).text, OBJECT[leak->object].name,
                     human_plural(leak->count));
}

/* The call in which MPI failed, or last returned an error; "" if there is none, or if the fault
 * was in its arguments. */
static const char *failed_call(const struct rank *rank)
{
    const struct job_event *error = rank_last_event(rank, EVENT_fatal_error);
    error = error ? error : rank_last_event(rank, EVENT_mpi_error);
    if (!error)
        return death_is_in_call(rank) ? call_name(death_thread(rank)->call.call) : "";
    const char *text = event_text(error, FIELD_text), *call = event_text(error, FIELD_call);
    if (strcasestr(text, "invalid") || strcasestr(text, "truncat"))
        return "";
    return *call || !strstr(text, "MPI_") ? call : strstr(text, "MPI_");
}

static enum call_id call_named(const char *text)
{
    size_t length = strcspn(text, "( ");
    for (uint32_t call = 1; call <= CALL_Op_free; call++)
        if (strlen(call_name(call)) == length && !strncmp(call_name(call), text, length))
            return call;
    return 0;
}

/* Windows and files each take a communicator of MPI's own. */
static bool needs(enum call_id call, enum object object)
{
    enum call_kind kind = call_kind(call);
    switch (object) {
    case REQUEST:
        return call_has(call, CALL_NONBLOCKING | CALL_PERSISTENT) || kind == CALL_KIND_SEND ||
               kind == CALL_KIND_RECEIVE || kind == CALL_KIND_SENDRECV;
    case DATATYPE:
        return call >= CALL_Type_contiguous && call <= CALL_Type_dup;
    case GROUP:
        return call >= CALL_Comm_group && call < CALL_Group_free;
    case OPERATOR:
        return call == CALL_Op_create;
    default:
        return (kind == CALL_KIND_COMM && call != CALL_Comm_free) || call == CALL_File_open ||
               call == CALL_Intercomm_create ||
               (call >= CALL_Win_create && call <= CALL_Win_create_dynamic);
    }
}

static void lead_with(struct finding *finding, const struct leak *leak, bool is_certain)
{
    struct finding before = *finding;
    finding->sites = (__typeof__(finding->sites)){ 0 };
    const char *maker = add_site(finding, leak);
    RANKSET_FOR_EACH (number, &finding->ranks)
        rankset_add(&finding->sites.items[0].ranks, number);
    for (size_t i = 0; i < before.sites.count; i++) {
        finding_add_site(finding, &before.sites.items[i]);
        rankset_free(&before.sites.items[i].ranks);
    }
    ARRAY_FREE(&before.sites);

    finding_evidence(finding, "then %s", before.summary);
    finding_summary(finding, "%s ran out of %ss: %s made %s%s that were never freed",
                    finding_who(finding), OBJECT[leak->object].name, maker,
                    leak->is_least ? "at least " : "", human_count(leak->count).text);
    finding_hint(finding, "release each with %s when it is done with, or make it once and keep it.",
                 OBJECT[leak->object].freed_by);
    finding_rule(finding, "leak");
    finding->layer = LAYER_APPLICATION;
    finding->certain &= is_certain;
}

/* True if a leak now leads the finding. */
static bool explain_failure(struct finding *finding, const struct rank *rank)
{
    enum call_id call = call_named(failed_call(rank));
    struct leaks leaks = list_leaks(rank, true);
    uint64_t totals[OBJECTS] = { 0 };
    bool leads = false;
    for (size_t i = 0; i < leaks.list.count; i++)
        totals[leaks.list.items[i].object] += leaks.list.items[i].count;
    for (size_t i = 0; i < leaks.list.count; i++) {
        const struct leak *leak = &leaks.list.items[i];
        if (totals[leak->object] < OBJECT[leak->object].many || leak->count < LEAK_MIN)
            continue;
        leads = call && needs(call, leak->object);
        if (leads) {
            lead_with(finding, leak, finding->kind == KIND_MPI_ERROR);
            break;
        }
        /* It may be what used up the memory. */
        if (finding->layer == LAYER_SYSTEM && leak->count >= OBJECT[leak->object].many) {
            finding_evidence(finding, "%s had made %s that were never freed",
                             add_site(finding, leak), amount(leak));
            break;
        }
    }
    ARRAY_FREE(&leaks.list);
    return leads;
}

/* Pending requests have a finding of their own, also without strict mode. */
static void report_left(const struct job *job, struct findings *findings)
{
    struct finding *finding = NULL;
    struct map shown = { 0 };
    uint64_t most = 0;
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        if (!rank->summary->strict || rank->summary->stage != STATE_FINALIZED || rank->damaged ||
            rank->index >= RANKS_MAX)
            continue;
        struct leaks leaks = list_leaks(rank, false);
        for (size_t i = 0; i < leaks.list.count && leaks.list.items[i].count; i++) {
            const struct leak *leak = &leaks.list.items[i];
            finding = finding ? finding : misuse_add(findings, rank, "not-freed", SEVERITY_NOTE);
            finding_blame(finding, rank);
            const char *maker = add_site(finding, leak);
            uint64_t key = hash_text(leak->object, maker);
            if (!map_get(&shown, key) && shown.count < LINES_SHOWN) {
                map_put(&shown, key, finding);
                finding_evidence(
                    finding, "%s\t%s\t%s\tneeds %s", describe_rank(rank), amount(leak), maker,
                    leak->object == REQUEST ? "MPI_Request_free" : OBJECT[leak->object].freed_by);
            }
            if (leak->count > most) {
                most = leak->count;
                finding_summary(finding, "%s made %s on %s that %s never freed", maker,
                                amount(leak), describe_rank(rank), most == 1 ? "was" : "were");
            }
        }
        ARRAY_FREE(&leaks.list);
    }
    if (most >= LEAK_MIN)
        finding->severity = SEVERITY_WARNING;
    map_free(&shown);
}

void leaks_report(const struct job *job, struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        struct finding *finding = findings->list.items[i];
        const struct world *world = job->worlds.items[finding->world];
        int number = rankset_first(&finding->ranks);
        if (finding->kind >= KIND_CRASH && finding->kind <= KIND_FAILED_EXIT && number >= 0 &&
            number < world->size && explain_failure(finding, &world->ranks[number]))
            break;
    }
    report_left(job, findings);
}
