#include "diagnose/deaths/death.h"
#include "model/describe.h"
#include "model/events.h"
#include "model/rank_facts.h"

static const char *advice(const struct rank *rank, const struct place *place)
{
    if (rank_runs_r(rank))
        return "loading Rmpi calls MPI_Init, so end the script with mpi.quit(), or call "
               "mpi.finalize() before quit(). With options(error = quote(mpi.abort(0))) an R error "
               "ends the whole job.";
    switch (place ? place->language : LANGUAGE_UNKNOWN) {
    case LANGUAGE_PYTHON:
        return "mpi4py finalizes when the interpreter exits, which os._exit() and "
               "mpi4py.rc.finalize = False prevent. Use sys.exit(), or comm.Abort() on an error.";
    case LANGUAGE_FORTRAN:
        return "STOP, ERROR STOP and a run-time error end only the rank that meets them. Call "
               "MPI_Finalize on every rank before the end, or MPI_Abort on an error.";
    default:
        return "call MPI_Finalize on every rank before exit() or the return from main, or "
               "MPI_Abort on an error.";
    }
}

static void note_sessions(struct finding *finding, const struct rank *rank)
{
    const struct place *begun = rank_user_place(rank, rank->summary->session_site);
    uint32_t others = rank->summary->sessions - 1;

    finding_evidence(finding, "the session from MPI_Session_init%s was still open%s",
                     place_at(begun),
                     others ? job_words(rank->world->job, ", and %u more", others) : "");
    if (begun)
        finding_site_in(finding, rank, "MPI_Session_init", begun);
}

struct finding *early_exit_explain(const struct death *death, struct findings *findings)
{
    struct finding *finding = death_finding(death, findings, KIND_STARTUP, LAYER_APPLICATION);

    finding_summary(finding, "%s exited with status %d%s, before MPI_Init", finding_who(finding),
                    death->rank->end->code & 0xff, death_where(finding, death_place(death->rank)));
    finding_rule(finding, "early-exit");
    return finding;
}

struct finding *no_finalize_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    const struct place *place = death_place(rank);
    const struct place *exit_place = stack_user_place(rank_end_stack(rank));
    bool at_exit = place && place == exit_place && place->line;
    struct finding *finding = death_finding(death, findings, KIND_NO_FINALIZE, LAYER_APPLICATION);

    finding_summary(finding, "%s exited with status %d%s without calling %s", finding_who(finding),
                    rank->end->code & 0xff, at_exit ? death_where(finding, place) : "",
                    rank_finalize_name(rank));
    finding_evidence(finding, "the exit came %s", death_last_call(finding, rank));
    death_add_prior_error(finding, rank);
    const struct job_event *fault = rank_last_event(rank, EVENT_fault);
    if (fault)
        finding_evidence(finding, "a handler had caught %s%s",
                         death_signal(finding, (int)job_event_int(fault, FIELD_signal, 0)),
                         death_where(finding, event_place(fault)));
    if (rank->end->code == 0)
        finding_evidence(finding, "the launcher may report success all the same");
    if (rank->summary->sessions)
        note_sessions(finding, rank);
    if (rank->summary->finalize_call == CALL_Session_finalize)
        finding_rule(finding, "session");
    else
        finding_hint(finding, "%s", advice(rank, place));
    return finding;
}
