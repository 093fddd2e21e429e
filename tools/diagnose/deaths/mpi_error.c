#include "base/human.h"
#include "base/map.h"
#include "base/text.h"
#include "diagnose/causes/causes.h"
#include "diagnose/deaths/death.h"
#include "diagnose/network/network.h"
#include "model/describe.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <string.h>

enum { RETURNED_ERRORS_MAX = 5 };

/* The newest send to `receiver` that is too long for `receive`. */
static const struct state_call *find_long_send(const struct rank *sender,
                                               const struct rank *receiver,
                                               const struct state_call *receive)
{
    const struct call_list *calls = &rank_history(sender)->threads[0];
    for (size_t i = calls->count; i-- > 0;) {
        const struct state_call *send = &calls->calls[i];
        if (call_kind(send->call) == CALL_KIND_SEND && send->team == receive->team &&
            send->peer == receiver->number && send->bytes > receive->bytes &&
            (receive->tag == TAG_ANY || send->tag == receive->tag))
            return send;
    }
    return NULL;
}

static void add_call(struct finding *finding, const struct rank *rank, const char *verb,
                     const struct state_call *call)
{
    const struct place *place = rank_user_place(rank, call->site);
    finding_evidence(finding, "rank %d %s %s: %s%s", rank->number, verb,
                     human_bytes(call->bytes).text, describe_call(rank, call),
                     death_where(finding, place));
    finding_site_in(finding, rank, call_name(call->call), place);
}

static bool add_both_ends(struct finding *finding, const struct rank *rank,
                          const struct state_call *receive)
{
    if (call_kind(receive->call) != CALL_KIND_RECEIVE)
        return false;
    const struct rank *sender = rank_peer(rank, receive->team, receive->peer);
    const struct state_call *send = sender ? find_long_send(sender, rank, receive) : NULL;
    if (!send)
        return false;
    add_call(finding, rank, "had room for", receive);
    add_call(finding, sender, "sent", send);
    return true;
}

static bool explain_truncation(struct finding *finding, const struct rank *rank)
{
    const struct rank_thread *thread = death_thread(rank);
    if (!thread || call_kind(thread->call.call) != CALL_KIND_WAIT)
        return thread && add_both_ends(finding, rank, &thread->call);
    for (size_t i = 0; i < rank->request_count; i++) {
        const struct state_request_entry *request = &rank->requests[i];
        if (request->set == thread->call.wait.set && add_both_ends(finding, rank, &request->call))
            return true;
    }
    return false;
}

/* MPICH goes on with ", error stack:" and several lines. */
static size_t headline_length(const char *text)
{
    return strcspn(text, ",\\");
}

/* MPICH's stack of errors has a line for each function. */
static void quote_error(struct finding *finding, const char *text)
{
    static const char LINE_END[] = "\\n";
    struct strbuf line = { 0 };
    for (const char *end; (end = strstr(text, LINE_END)); text = end + strlen(LINE_END))
        strbuf_printf(&line, "%.*s%s", (int)(end - text), text,
                      end > text && end[-1] == ':' ? " " : "; ");
    finding_evidence(finding, "in MPI's words: %s%s", strbuf_text(&line), text);
    strbuf_free(&line);
}

static const char *current_call(const struct rank *rank)
{
    return death_is_in_call(rank) ? call_name(death_thread(rank)->call.call) : "an MPI call";
}

struct finding *mpi_error_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    struct finding *finding = death_finding(death, findings, KIND_MPI_ERROR, LAYER_UNKNOWN);
    const char *text = rank_fact(rank, EVENT_fatal_error, FIELD_text);
    const char *call = rank_fact(rank, EVENT_fatal_error, FIELD_call);
    bool in_spawn = text_starts_with(call, "MPI_Comm_spawn");

    size_t headline = headline_length(text);
    finding_summary(finding, "%s failed on %s%s%s%.*s", current_call(rank), finding_who(finding),
                    death_where(finding, death_place(rank)), headline ? ": " : "", (int)headline,
                    text);
    if (text[headline])
        quote_error(finding, text);
    if (in_spawn)
        death_add_spawn_request(finding, rank);
    /* By the text, since the numbers of the classes differ from one MPI to the next. */
    bool known = causes_recognise(finding, rank, in_spawn ? call : text);
    bool shown =
        known && strcmp(finding->cause, "truncated") == 0 && explain_truncation(finding, rank);
    if (*call && !shown)
        finding_evidence(finding, "the call was %s", call);
    if (!known) {
        finding_hint(finding, "the job's standard error may have more from the MPI library.");
        network_blame_setup(rank->world->job, finding);
    }
    return finding;
}

struct finding *library_exit_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    bool starting = rank_is_starting(rank);
    struct finding *finding =
        death_finding(death, findings, starting ? KIND_STARTUP : KIND_MPI_ERROR, LAYER_UNKNOWN);

    finding_summary(finding, "the MPI library ended %s with status %d, inside %s",
                    finding_who(finding), rank->end->code & 0xff,
                    starting ? "MPI_Init" : current_call(rank));
    if (death_is_in_call(rank))
        finding_evidence(finding, "it was %s", death_last_call(finding, rank));
    finding_hint(finding, "%s",
                 starting ? "the job's standard error should have the library's reason. `mpiwhy "
                            "doctor` checks the installation, and with `-- mpirun ...` the hosts."
                          : "the job's standard error should have the library's reason.");
    network_blame_setup(rank->world->job, finding);
    return finding;
}

struct finding *late_call_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    struct finding *finding = death_finding(death, findings, KIND_MPI_ERROR, LAYER_APPLICATION);

    finding_rule(finding, "after-finalize");
    finding_summary(finding, "%s called MPI after MPI_Finalize%s", finding_who(finding),
                    death_where(finding, death_place(rank)));
    finding_evidence(finding, "the MPI library then ended it with status %d",
                     rank->end->code & 0xff);
    return finding;
}

static bool is_reported_elsewhere(const struct job_event *error)
{
    const char *call = event_text(error, FIELD_call);
    return text_starts_with(call, "MPI_File_") || text_starts_with(call, "MPI_Comm_spawn");
}

/* The kind of handle for which MPI left the program's work undone, or "". To free a null handle
 * loses nothing. */
static const char *refused_handle(const struct job_event *error)
{
    return strstr(event_text(error, FIELD_call), "_free") ? "" : event_text(error, FIELD_refused);
}

static struct finding *start_returned(const struct rank *rank, const struct job_event *error,
                                      struct findings *findings)
{
    struct finding *finding = findings_add(findings, KIND_MPI_ERROR, SEVERITY_NOTE, LAYER_UNKNOWN);
    finding->world = rank->world->index;
    finding->certain = true;
    const char *text = event_text(error, FIELD_text);
    if (*refused_handle(error)) {
        finding->severity = SEVERITY_WARNING;
        finding_summary(finding, "%s%s failed on a null or invalid %s, and the program went on",
                        event_text(error, FIELD_call), death_where(finding, event_place(error)),
                        refused_handle(error));
        quote_error(finding, text);
    } else {
        finding_summary(finding, "%s%s returned an error to the program: %.*s",
                        event_text(error, FIELD_call), death_where(finding, event_place(error)),
                        (int)headline_length(text), text);
    }
    causes_recognise(finding, rank, text);
    return finding;
}

/* A program may expect an error and deal with it. One that then exits with a failure did not. */
static void note_returned(const struct rank *rank, const struct job_event *error, struct map *seen,
                          struct findings *findings)
{
    const struct place *place = event_place(error);
    uint64_t key = hash_mix(hash_mix(rank->world->index, (uintptr_t)place_source(place)),
                            job_event_int(error, FIELD_class, 0));
    struct finding *finding = map_get(seen, key);
    /* Notes must not use up the room of a warning. */
    if (!finding && seen->count >= (size_t)RETURNED_ERRORS_MAX * (*refused_handle(error) ? 2 : 1))
        return;
    if (!finding)
        map_put(seen, key, finding = start_returned(rank, error, findings));
    rankset_add(&finding->ranks, rank->number);
    finding_site(finding, rank->number, NULL, place);
    if (rank->end->how == STATE_END_FINALIZED && rank->end->code != 0 &&
        finding->severity != SEVERITY_ERROR) {
        finding->severity = SEVERITY_ERROR;
        finding_evidence(finding, "rank %d went on to exit with status %d", rank->number,
                         rank->end->code & 0xff);
    }
}

void mpi_error_note_returned(const struct job *job, struct findings *findings)
{
    struct map seen = { 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        RANK_FOR_EACH_EVENT (error, rank, EVENT_mpi_error) {
            if (!is_reported_elsewhere(error))
                note_returned(rank, error, &seen, findings);
        }
    }
    map_free(&seen);
}
