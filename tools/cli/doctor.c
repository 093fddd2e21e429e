#include "doctor/doctor.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/say.h"

static const char HELP[] =
    "Usage: mpiwhy doctor                             check the MPI installation\n"
    "       mpiwhy doctor PROGRAM...                  would these programs be caught?\n"
    "       mpiwhy doctor [OPTION...] -- LAUNCHER...  try every pair of hosts with a probe\n\n"
    "  --dir=DIR            where the probe and its logs go; all hosts must see it\n"
    "  --timeout=DURATION   how long the probe may go without progress (10s)\n\n"
    "MPICC, MPICXX, MPIFC and MPIRUN name other commands than mpicc, mpicxx, mpif90 and mpirun.\n"
    "Exits 1 if there is an error finding.\n"
    "Example: mpiwhy doctor -- mpirun -H node1,node2\n";

static int check_hosts(const struct flags *flags, char **launcher)
{
    struct plan plan;
    plan_init(&plan, launcher);
    options_set(&plan.options, OPTION_TIMEOUT, "10s");
    flags_apply(flags, &plan.options);
    struct doctor doctor;
    int status = EXIT_USAGE;
    if (doctor_open(&doctor, plan.options.dir)) {
        bool well = doctor_check_hosts(&doctor, &plan);
        status = !doctor_close(&doctor) && well ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    plan_free(&plan);
    return status;
}

static int check_this_host(char **programs, size_t count)
{
    const char *temporary = getenv("TMPDIR");
    struct doctor doctor;
    if (!doctor_open(&doctor, temporary && *temporary ? temporary : "/tmp"))
        return EXIT_USAGE;
    for (size_t i = 0; i < count; i++)
        doctor_check_program(&doctor, programs[i]);
    if (count == 0)
        doctor_check_installation(&doctor);
    return doctor_close(&doctor) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_doctor(int argc, char **argv)
{
    struct flags flags;
    int status =
        flags_parse(&flags, argc, argv,
                    (struct syntax){ HELP, 1U << OPTION_DIR | 1U << OPTION_TIMEOUT, OPERANDS_ANY });
    if (status != FLAGS_GO_ON)
        return status;
    if (flags.after_dashes && flags.operands[0])
        return check_hosts(&flags, flags.operands);

    size_t count = 0;
    for (; flags.operands[count]; count++) {
        if (flags.operands[count][0] == '-') {
            say("doctor takes programs, or a launcher as in `mpiwhy doctor -- mpirun -H a,b`");
            return EXIT_USAGE;
        }
    }
    return check_this_host(flags.operands, count);
}
