#include <string.h>
#include <unistd.h>

#include "diagnose/setup/inside_mpi.h"
#include "doctor/doctor.h"
#include "launch/path.h"
#include "launch/processes.h"
#include "load/load.h"

enum { LAUNCH_SECONDS = 60 };

const char *doctor_launcher(void)
{
    return variable_or("MPIRUN", "mpirun");
}

static bool is_installed(const char *command)
{
    struct words words = words_split(command, " \t");
    return words.count && path_of_command(words.items[0]);
}

/* The MPI library that the wrapper's programs load, or "" if they load none. */
static const char *library_of(struct doctor *doctor, const char *wrapper, const char *binary)
{
    struct program program = program_inspect(binary);
    if (program.obstacle)
        doctor_add_obstacle(doctor, lasting_printf("a program built by %s", wrapper), &program);
    const char *real =
        program.mpi_libraries.count ? path_resolved(program.mpi_libraries.items[0]) : NULL;
    return real ? real : "";
}

static void check_other_wrapper(struct doctor *doctor, enum doctor_language language,
                                const char *c_library)
{
    const char *wrapper = doctor_wrapper(language);
    if (!is_installed(wrapper)) {
        doctor_print("skip", "%s is not installed", wrapper);
        return;
    }
    const char *binary = doctor_build(doctor, language, wrapper);
    const char *library = binary ? library_of(doctor, wrapper, binary) : "";
    if (!*library || !*c_library || strcmp(library, c_library) == 0)
        return;
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    finding_summary(finding, "%s and %s belong to different MPIs", doctor_wrapper(DOCTOR_C),
                    wrapper);
    finding_evidence(finding, "%s\tlinks %s", doctor_wrapper(DOCTOR_C), c_library);
    finding_evidence(finding, "%s\tlinks %s", wrapper, library);
    finding_hint(finding, "put one MPI's bin directory first in PATH, or load only one module.");
}

static struct captured launch_probe(struct doctor *doctor, const char *probe)
{
    struct words command = words_split(doctor_launcher(), " \t");
    if (launcher_find(&command).kind == LAUNCHER_OPEN_MPI) {
        words_add(&command, "--oversubscribe");
        if (geteuid() == 0)
            words_add(&command, "--allow-run-as-root");
    }
    words_add(&command, "-n");
    words_add(&command, "2");
    words_add(&command, probe);

    struct plan plan;
    plan_init(&plan, command.items, (const char *[OPTION_COUNT]){ [OPTION_DIR] = doctor->scratch });
    plan_prepare(&plan);
    return capture((const char *const *)plan.command.items, LAUNCH_SECONDS);
}

static void check_recording(struct doctor *doctor, const char *output)
{
    struct load_request request = { .paths = &doctor->scratch, .path_count = 1 };
    struct job_summary *jobs;
    bool recorded = load_list_jobs(&request, &doctor->findings.arena, &jobs) > 0;
    doctor_print(recorded ? "ok" : "FAIL", "mpiwhy records its jobs");
    if (recorded)
        return;
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    finding_summary(finding, "a job of this MPI runs, but leaves no logs");
    doctor_quote(finding, output);
    finding_hint(finding, "build mpiwhy for it, with `make MPICC=%s`.", doctor_wrapper(DOCTOR_C));
}

static void explain_launch(struct doctor *doctor, const char *library, const char *output)
{
    const char *wrapper = doctor_wrapper(DOCTOR_C);
    const char *resolved = path_resolved(path_of_command(doctor_launcher()));
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    if (strstr(output, "probe: ranks 1,")) {
        finding_summary(finding, "%s and %s belong to different MPIs", doctor_launcher(), wrapper);
        finding_evidence(finding, "each of two processes was rank 0 of 1");
    } else {
        finding_summary(finding, "%s cannot run a program built by %s", doctor_launcher(), wrapper);
        doctor_quote(finding, output);
    }
    finding_evidence(finding, "%s\tis %s", doctor_launcher(), resolved ? resolved : "a command");
    finding_evidence(finding, "%s\tlinks %s", wrapper, library);
    finding_hint(finding, "use the mpirun that was installed with that library: put its bin "
                          "directory first in PATH, or load only its module.");
    inside_mpi_explain_output(finding, output);
}

static void check_launcher(struct doctor *doctor, const char *probe, const char *library)
{
    struct captured job = launch_probe(doctor, probe);
    bool works = job.succeeded && strstr(job.output, "probe: ranks 2,");
    if (!works && doctor_check_causes(doctor, doctor->scratch, NULL, true)) {
        doctor_print("FAIL", "%s runs a job of two ranks", doctor_launcher());
        return;
    }
    doctor_print(works ? "ok" : "FAIL", "%s and %s belong together", doctor_launcher(),
                 doctor_wrapper(DOCTOR_C));
    if (!works) {
        explain_launch(doctor, library, job.output);
        return;
    }
    check_recording(doctor, job.output);
    doctor_check_causes(doctor, doctor->scratch, NULL, false);
}

static bool require(struct doctor *doctor, const char *command, const char *variable)
{
    if (is_installed(command))
        return true;
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    finding_summary(finding, "%s was not found", command);
    finding_hint(finding, "load your site's MPI module, or name the command in %s.", variable);
    return false;
}

void doctor_check_installation(struct doctor *doctor)
{
    const char *wrapper = doctor_wrapper(DOCTOR_C);
    const char *probe =
        require(doctor, wrapper, "MPICC") ? doctor_build(doctor, DOCTOR_C, wrapper) : NULL;
    const char *library = probe ? library_of(doctor, wrapper, probe) : "";
    check_other_wrapper(doctor, DOCTOR_CXX, library);
    check_other_wrapper(doctor, DOCTOR_FORTRAN, library);
    if (require(doctor, doctor_launcher(), "MPIRUN") && *library)
        check_launcher(doctor, probe, library);
}
