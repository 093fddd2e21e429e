#include "diagnose/setup/inside_mpi.h"

#include "base/text.h"
#include "diagnose/causes/causes.h"
#include "diagnose/causes/values.h"
#include "diagnose/network/hosts.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <string.h>

enum {
    WITNESSES_MAX = 8,
    HOSTS_CHECKED_MAX = 256,
    QUOTED_BYTES = 200,
    SHORT_LINE_BYTES = 30,
    WRAPPED_BYTES = 80
};

static const char SEPARATOR[] = " | ";

/* Words from an earlier call were got over. At an abort or a fatal error, after which a rank may
 * run on for a moment, it has taken those back itself. */
static const char *mpi_wrote(const struct rank *rank)
{
    const struct job_event *wrote = rank_last_event(rank, EVENT_mpi_wrote);
    uint64_t progress = rank->thread_count ? rank->threads[0].progress : 0;
    bool gave_up = rank->end->how == STATE_END_MPI_ERROR || rank->end->how == STATE_END_ABORT;
    return wrote && (rank_is_starting(rank) || gave_up ||
                     progress <= (uint64_t)job_event_int(wrote, FIELD_progress, 0))
               ? event_text(wrote, FIELD_text)
               : "";
}

static bool failed_in_mpi(const struct rank *rank)
{
    return rank->end->how == STATE_END_MPI_ERROR ||
           (rank->end->how != STATE_END_FINALIZED && death_is_in_call(rank) &&
            rank->end->how != STATE_END_SIGNAL &&
            (death_thread(rank)->call.call != CALL_Abort || rank_is_starting(rank)));
}

static bool is_about_file(const struct finding *finding)
{
    return finding->kind >= KIND_SHORT_WRITE && finding->kind <= KIND_DATA_LOSS;
}

static size_t find_witnesses(const struct job *job, struct finding *finding,
                             struct witness *witnesses)
{
    size_t count = 0;
    /* The ranks that are blamed first; but the one that met the fault may have been ended later. */
    for (int blamed = 1; blamed >= 0; blamed--) {
        size_t limit = count + WITNESSES_MAX / 2;
        JOB_FOR_EACH_RANK (rank, job) {
            if (count == limit || finding_blames(finding, rank) != blamed)
                continue;
            const char *wrote = mpi_wrote(rank);
            const char *error = rank_fact(rank, EVENT_fatal_error, FIELD_text);
            /* A rank goes on after a failed file call, so only its facts can tell. */
            bool met_it = is_about_file(finding) ? rank_event(rank, EVENT_mpi_wrote, NULL) != NULL
                                                 : failed_in_mpi(rank) || rank_is_starting(rank);
            if (!*wrote && !(blamed && met_it))
                continue;
            const char *said = arena_printf(&finding->owner->arena, "%s%s%s", wrote,
                                            *wrote && *error ? SEPARATOR : "", error);
            witnesses[count++] = (struct witness){ rank, said, NULL };
        }
    }
    return count;
}

static size_t line_length(const char *line)
{
    const char *stop = strstr(line, SEPARATOR);
    return stop ? (size_t)(stop - line) : strlen(line);
}

/* Open MPI wraps its sentences, and gives the details of one in short lines of their own. */
static bool goes_on(const char *line, size_t length, const char *next)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t word = strspn(next, letters);
    if (!word || strchr(".)", line[length - 1]))
        return false;
    return length < SHORT_LINE_BYTES ? next[word] == ':' && line_length(next) < SHORT_LINE_BYTES
                                     : length <= WRAPPED_BYTES && strchr(" ,", next[word]);
}

static const char *statement_at(struct arena *arena, const char *wrote, const char *at)
{
    struct strbuf text = { 0 };
    const char *line = wrote;
    while (line + line_length(line) < at)
        line += line_length(line) + strlen(SEPARATOR);
    for (size_t length; (length = line_length(line)); line += length + strlen(SEPARATOR)) {
        strbuf_printf(&text, "%s%.*s", text.length ? " " : "", (int)length, line);
        if (!line[length] || text.length > QUOTED_BYTES ||
            !goes_on(line, length, line + length + strlen(SEPARATOR)))
            break;
    }
    return strbuf_finish(&text, arena);
}

static void quote_match(struct finding *finding, const struct witness *witness)
{
    const char *wrote = mpi_wrote(witness->rank);
    size_t at = (size_t)(witness->match - witness->said);
    if (at < strlen(wrote)) /* else it is in the text of an error, which the finding has */
        finding_evidence(finding, "on rank %d, MPI said: %s", witness->rank->number,
                         statement_at(&finding->owner->arena, wrote, wrote + at));
}

/* The first error is the likeliest cause, but MPICH's stack of errors has its own at the end. */
static void quote_unknown(struct finding *finding, const struct rank *rank)
{
    const char *wrote = mpi_wrote(rank);
    const char *at = pattern_find("error|fail", wrote), *stack = strstr(wrote, "error stack:");
    if (stack && !pattern_find("UCX +ERROR", wrote))
        for (const char *next = stack; (next = strstr(next + 1, ".: "));)
            at = strchr(SEPARATOR, next[3]) ? at : next;
    const char *said = statement_at(&finding->owner->arena, wrote, at ? at : wrote);
    if (at && rank->end->how != STATE_END_MPI_ERROR)
        finding_summary(finding, "%s, after MPI reported \"%s\"", finding->summary, said);
    else
        finding_evidence(finding, "on rank %d, MPI said: %s", rank->number, said);
}

/* Where MPI itself fails, ranks that are not set up alike are the likely cause. */
static bool blame_difference(struct findings *findings)
{
    struct finding **list = findings->list.items, *failure = list[0];
    for (size_t i = 1; i < findings->list.count; i++) {
        struct finding *cause = list[i];
        if (!cause->cause || (strcmp(cause->cause, "different-mpis") != 0 &&
                              strcmp(cause->cause, "different-settings") != 0))
            continue;
        cause->severity = failure->severity;
        failure->follows = true;
        for (; i > 0; i--)
            list[i] = list[i - 1];
        list[0] = cause;
        return true;
    }
    return false;
}

static const char *find_address(const char *text, const char *address)
{
    for (const char *at = text; *address && (at = strstr(at, address)); at++)
        if ((at == text || !is_digit(at[-1])) && !is_digit(at[strlen(address)]))
            return at;
    return NULL;
}

/* An address that several hosts have is the cause if MPI's own words name it. */
static bool blame_named_address(const struct job *job, struct finding *finding,
                                struct witness *witnesses, size_t count)
{
    struct hosts hosts;
    struct shared_address shared;
    struct arena *arena = &finding->owner->arena;
    hosts_gather(&hosts, job);
    bool is_shared = shared_address_find(&hosts, arena, &shared);
    hosts_free(&hosts);
    for (struct witness *each = witnesses; is_shared && each < witnesses + count; each++) {
        each->match = find_address(each->said, event_text(shared.interface, FIELD_address));
        if (!each->match)
            continue;
        finding->layer = LAYER_NETWORK;
        finding_summary(finding, "%s, and MPI tried to reach another host there: %s",
                        shared_address_text(&shared, arena), finding->summary);
        shared_address_hint(&shared, each->said, finding);
        quote_match(finding, each);
        return true;
    }
    return false;
}

static bool may_come_from_mpi(const struct finding *finding)
{
    switch (finding->kind) {
    case KIND_STARTUP:
        return !finding->cause;
    case KIND_KILLED:
    case KIND_TRANSPORT:
    case KIND_UNEXPLAINED:
    case KIND_CRASH:
    case KIND_ABORT:
    case KIND_MPI_ERROR:
        return finding->severity != SEVERITY_NOTE;
    default:
        return is_about_file(finding);
    }
}

bool inside_mpi_explain(const struct job *job, struct findings *findings)
{
    struct finding *finding = findings->list.count ? findings->list.items[0] : NULL;
    struct witness witnesses[WITNESSES_MAX];
    if (!finding || !may_come_from_mpi(finding))
        return false;
    size_t count = find_witnesses(job, finding, witnesses);
    /* A rank that failed outside MPI is not explained by what MPI then told the others. */
    if (!finding->hang && !(count && finding_blames(finding, witnesses[0].rank)))
        return false;

    const struct witness *known = causes_recognise_in_mpi(finding, witnesses, count);
    if (known && known->match)
        quote_match(finding, known);
    if (known && strcmp(finding->cause, "unreachable") == 0)
        blame_difference(findings);
    if (known || finding->layer != LAYER_UNKNOWN || (!count && finding->kind != KIND_TRANSPORT))
        return known;

    if (blame_named_address(job, finding, witnesses, count))
        return true;
    /* The last words of a crash are better chosen, and lead it anyway. */
    for (size_t i = 0; i < count && !known && finding->kind != KIND_CRASH; i++)
        if (*mpi_wrote(witnesses[i].rank))
            quote_unknown(finding, (known = &witnesses[i])->rank);
    if (!blame_difference(findings))
        inside_mpi_check_hosts(job, findings);
    return known;
}

void inside_mpi_check_hosts(const struct job *job, struct findings *findings)
{
    struct hosts hosts;
    hosts_gather(&hosts, job);
    for (size_t i = 0; i < hosts.list.count && i < HOSTS_CHECKED_MAX; i++)
        causes_check_host(hosts.list.items[i].rank, findings);
    hosts_free(&hosts);
}

bool inside_mpi_explain_output(struct finding *finding, const char *output)
{
    static struct job no_job;
    static const struct world no_world = { .job = &no_job };
    static const struct state_end no_end;
    const struct rank unrecorded = { .world = &no_world, .host = "", .end = &no_end };
    struct strbuf lines = { 0 };
    for (; *output; output++)
        *output == '\n' ? strbuf_add(&lines, SEPARATOR) : strbuf_add_char(&lines, *output);
    struct witness launcher = { &unrecorded, strbuf_finish(&lines, &finding->owner->arena), NULL };
    return causes_recognise_in_mpi(finding, &launcher, 1);
}
