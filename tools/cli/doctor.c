#include "doctor/doctor.h"
#include "base/log_directory.h"
#include "cli/cli.h"
#include "launch/path.h"
#include "options/off.h"

#include <unistd.h>

/* The checks' own jobs are recorded whatever the settings say, and need not read them again. */
static void check_settings(char *const *programs)
{
    struct options options;
    options_from_environment(&options, say_warning, NULL);
    if (*options.config && access(options.config, R_OK) == 0)
        doctor_print("ok", "the site file is %s", options.config);
    if (options.disable)
        doctor_print("note", "no job is recorded: the setting `disable` is on");
    for (; *programs; programs++)
        if (off_excludes(options.exclude, *programs) ||
            off_excludes(options.exclude, path_resolved(path_of_program(*programs))))
            doctor_print("note", "%s is not recorded: the setting `exclude` names it", *programs);
    setenv(OPTIONS[OPTION_CONFIG].variable, OPTIONS_NONE, 1);
    unsetenv(OPTIONS[OPTION_EXCLUDE].variable);
}

static int check_hosts(const struct flags *flags)
{
    struct plan plan;
    struct doctor doctor;
    plan_init(&plan, flags->operands, flags->given);
    char directory[PATH_MAX];
    int error =
        log_directory_make(plan.options.dir, "doctor", NULL, &(struct sharing){ 0 }, directory);
    if (!doctor_open(&doctor, error ? plan.options.dir : directory))
        return EXIT_USAGE;
    *plan.options.exclude = '\0';
    bool well = doctor_check_hosts(&doctor, &plan);
    return !doctor_close(&doctor) && well ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check(const struct flags *flags)
{
    if (flags->after_dashes && flags->operand_count)
        return check_hosts(flags);
    for (char **word = flags->operands; *word; word++) {
        if (**word == '-') {
            say("doctor takes programs, or a launcher as in `mpiwhy doctor -- mpirun -H a,b`");
            return EXIT_USAGE;
        }
    }
    struct doctor doctor;
    if (!doctor_open(&doctor, variable_or("TMPDIR", "/tmp")))
        return EXIT_USAGE;
    check_settings(flags->operands);
    for (char **program = flags->operands; *program; program++)
        doctor_check_program(&doctor, *program);
    if (!flags->operand_count)
        doctor_check_installation(&doctor);
    return doctor_close(&doctor) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
    "doctor",
    "check an MPI installation, a program or a set of hosts",
    "Usage: mpiwhy doctor                             check the MPI installation\n"
    "       mpiwhy doctor PROGRAM...                  would these programs be caught?\n"
    "       mpiwhy doctor [OPTION...] -- LAUNCHER...  try every pair of hosts with a probe\n",
    "The probe goes under --dir too, so all hosts must see it.\n"
    "MPICC, MPICXX, MPIFC and MPIRUN name other commands than mpicc, mpicxx, mpif90 and mpirun.\n"
    "Exits 1 if there is an error finding.\n"
    "Example: mpiwhy doctor -- mpirun -H node1,node2\n",
    FOR_DOCTOR,
    OPERANDS_ANY,
    { [OPTION_TIMEOUT] = "10s" },
    check,
};
