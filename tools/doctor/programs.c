#include <string.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "launch/launcher.h"
#include "launch/path.h"

void doctor_add_obstacle(struct doctor *doctor, const char *name, const struct program *program)
{
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    finding_summary(finding, "%s %s", name, program->obstacle);
    finding_hint(finding, "%s.", program->remedy);
}

static bool has_back_end(const char *family)
{
    const char *library = path_installed(PRELOAD_FILE);
    return library &&
           !access(lasting_printf("%s/mpiwhy/backend-%s.so", path_directory(library), family),
                   R_OK);
}

static void check_launcher_family(struct doctor *doctor, const char *name, const char *library,
                                  const char *family)
{
    struct words command = words_split(doctor_launcher(), " \t");
    enum launcher_kind kind = launcher_find(&command).kind;
    /* The standard ABI does not tell whose launcher it needs. */
    if (strcmp(family, "abi") == 0 ||
        kind != (strcmp(family, "openmpi") == 0 ? LAUNCHER_HYDRA : LAUNCHER_OPEN_MPI))
        return;
    struct finding *finding = doctor_add(doctor, SEVERITY_WARNING);
    finding_summary(finding, "%s and %s belong to different MPIs", doctor_launcher(), name);
    finding_evidence(finding, "%s links %s", name, library);
    finding_hint(finding, "start it with the mpirun that was installed with that library; under "
                          "this one, every process would be rank 0 of 1.");
}

static bool check_libraries(struct doctor *doctor, const char *name, const struct words *libraries)
{
    const char *family = mpi_library_family(libraries->items[0]);
    if (libraries->count == 1 && family && has_back_end(family)) {
        check_launcher_family(doctor, name, libraries->items[0], family);
        return true;
    }
    struct finding *finding = doctor_add(doctor, SEVERITY_ERROR);
    for (size_t i = 0; i < libraries->count; i++)
        finding_evidence(finding, "it links %s", libraries->items[i]);
    if (libraries->count > 1) {
        finding_summary(finding, "%s loads more than one MPI library", name);
        finding_hint(finding, "build the program and all its libraries with the same MPI.");
    } else {
        finding_summary(finding, "%s uses an MPI for which this mpiwhy has no back end", name);
        finding_hint(finding, "%s",
                     family ? "build mpiwhy with `make MPICC=` and the path of that MPI's mpicc."
                            : "only Open MPI, the MPICH family and the standard ABI are recorded.");
    }
    return false;
}

void doctor_check_program(struct doctor *doctor, const char *name)
{
    struct program program = program_inspect(name);
    if (program.obstacle) {
        doctor_print("FAIL", "%s would not be caught", name);
        doctor_add_obstacle(doctor, name, &program);
    } else if (program.kind != PROGRAM_LINKS_MPI) {
        doctor_print("maybe", "%s %s; it is caught if it loads a shared MPI, as Python and R do",
                     name, program.kind == PROGRAM_SCRIPT ? "is a script" : "links no MPI");
    } else if (program.has_recorder) {
        doctor_print("ok", "%s would be caught: it has the recorder linked in", name);
    } else if (check_libraries(doctor, name, &program.mpi_libraries)) {
        doctor_print("ok", "%s would be caught: it links %s", name, program.mpi_libraries.items[0]);
    } else {
        doctor_print("FAIL", "%s would not be caught", name);
    }
}
