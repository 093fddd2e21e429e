#include <string.h>

#include "diagnose/diagnose.h"
#include "diagnose/setup/inside_mpi.h"
#include "doctor/doctor.h"
#include "load/load.h"
#include "model/job.h"

/* A launcher of another MPI is better told by the wrapper that was tried. */
static bool add_known_cause(struct doctor *doctor, const struct job *job)
{
    struct findings findings = { 0 };
    diagnose(job, &findings);
    const struct finding *first = findings.list.count ? findings.list.items[0] : NULL;
    bool is_known = first && first->severity == SEVERITY_ERROR && first->cause && first->hint &&
                    first->layer != LAYER_UNKNOWN && strcmp(first->cause, "wrong-launcher") != 0;
    if (is_known) {
        struct finding *copy = doctor_add(doctor, SEVERITY_ERROR);
        copy->layer = first->layer;
        finding_rule(copy, first->cause);
        finding_summary(copy, "%s", first->summary);
        for (size_t i = 0; i < first->evidence.count; i++)
            finding_evidence(copy, "%s", first->evidence.items[i]);
        finding_hint(copy, "%s", first->hint);
    }
    findings_free(&findings);
    return is_known;
}

bool doctor_check_causes(struct doctor *doctor, const char *directory, const char *job, bool failed)
{
    struct load_request request = { .paths = &directory, .path_count = 1, .job = job };
    struct strbuf error = { 0 };
    struct job *probe = load_job(&request, &error);
    strbuf_free(&error);
    if (!probe)
        return false;
    bool is_known = failed && add_known_cause(doctor, probe);
    size_t count = doctor->findings.list.count;
    inside_mpi_check_hosts(probe, &doctor->findings);
    if (!failed)
        doctor_print(doctor->findings.list.count == count ? "ok" : "WARN",
                     "the limits, shared memory and transport settings suit MPI");
    job_destroy(probe);
    return is_known;
}
