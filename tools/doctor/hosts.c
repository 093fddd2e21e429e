#include <string.h>
#include <unistd.h>

#include "base/human.h"
#include "base/text.h"
#include "doctor/doctor.h"
#include "launch/path.h"
#include "launch/supervisor.h"

/* A launcher that cannot reach a host leaves no logs in which to see a stall. */
enum { TIMEOUTS_IN_ALL = 4, START_SECONDS = 5 };

/* The wrapper that was installed with the launcher: /x/mpicc.mpich for /x/mpirun.mpich. */
static const char *wrapper_for(const struct plan *plan)
{
    const char *launcher = path_of_command(plan->command.items[plan->launcher.at]);
    const char *name = launcher ? text_basename(launcher) : "";
    if (getenv("MPICC") || !text_starts_with(name, "mpi"))
        return doctor_wrapper(DOCTOR_C);
    const char *suffix = name + strcspn(name, ".-");
    const char *sibling = lasting_printf("%.*smpicc%s", (int)(name - launcher), launcher,
                                         strcmp(suffix, ".hydra") ? suffix : ".mpich");
    return access(sibling, X_OK) == 0 ? sibling : doctor_wrapper(DOCTOR_C);
}

static void explain_failed_launch(struct doctor *doctor, const struct plan *plan, int status)
{
    struct finding *finding =
        findings_add(&doctor->findings, KIND_STARTUP, SEVERITY_ERROR, LAYER_UNKNOWN);
    if (status == STATUS_ENDED)
        finding_summary(finding, "the probe did not finish in %s",
                        human_duration(plan->time_limit).text);
    else
        finding_summary(finding, "the launcher ended with status %d", status);
    finding_hint(finding,
                 "see the launcher's messages above. Every host must be reachable without a "
                 "password, have this MPI at the same path, and see %s.",
                 plan->options.dir);
}

bool doctor_check_hosts(struct doctor *doctor, struct plan *plan)
{
    const char *probe = doctor_build(doctor, DOCTOR_C, wrapper_for(plan));
    if (!probe)
        return false;
    words_add(&plan->command, probe);
    plan->options.kill = KILL_TIMEOUT;
    plan->show_notes = true;
    plan->time_limit = START_SECONDS + TIMEOUTS_IN_ALL * (plan->options.timeout_ms / 1000.0);
    if (!plan_prepare(plan))
        return false;

    /* The report is this command's result, not a remark beside a job's own output. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    struct outcome outcome = supervise(plan);
    if (outcome.status != 0 && outcome.verdict != MONITOR_ERRORS)
        explain_failed_launch(doctor, plan, outcome.status);
    if (outcome.verdict != MONITOR_ERRORS)
        doctor_check_causes(doctor, plan->options.dir, plan->job, outcome.status != 0);
    return outcome.status == 0 && outcome.verdict == MONITOR_CLEAN;
}
