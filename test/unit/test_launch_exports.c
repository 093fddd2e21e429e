#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strbuf.h"
#include "launch/launcher.h"
#include "unit.h"

#define LIB "/p/libmpiwhy.so"
#define X "-x LD_PRELOAD=" LIB " -x MPIWHY_DIR=/d"
#define GENV "-genv LD_PRELOAD " LIB " -genv MPIWHY_DIR /d"
#define NAMES "LD_PRELOAD,MPIWHY_DIR"

static void write_file(const char *path, const char *text)
{
    FILE *stream = fopen(path, "w");
    ck_assert_ptr_nonnull(stream);
    fputs(text, stream);
    fclose(stream);
    chmod(path, 0700);
}

/* Stand-ins that are only ever asked for their version. */
static void make_commands(void)
{
    const char *directory = unit_make_directory();
    ck_assert_int_eq(chdir(directory), 0);
    write_file("mpirun", "#!/bin/sh\necho 'mpirun (Open MPI) 5.0.3'\n");
    write_file("mpiexec", "#!/bin/sh\necho 'HYDRA build details:'\n");
    write_file("mpirun.other", "#!/bin/sh\necho 'Other MPI'\n");
    const char *const silent[] = { "srun", "app", "ssh", "env", "time" };
    for (int i = 0; i < UNIT_COUNT(silent); i++)
        write_file(silent[i], "#!/bin/sh\n");
    setenv("PATH", directory, 1);
    setenv("HOME", directory, 1);
    unsetenv("SLURM_EXPORT_ENV");
    unsetenv("OMPI_MCA_mca_base_env_list");
}

static void assert_rewritten(const char *before, const char *after)
{
    struct words command = words_split(before, " ");
    struct words names = words_split("LD_PRELOAD MPIWHY_DIR", " ");
    struct launcher launcher = launcher_find(&command);
    setenv("LD_PRELOAD", LIB, 1);
    setenv("MPIWHY_DIR", "/d", 1);
    exports_add(&command, launcher, &names);
    unsetenv("LD_PRELOAD");

    struct strbuf line = { 0 };
    for (size_t i = 0; i < command.count; i++)
        strbuf_printf(&line, "%s%s", i ? " " : "", command.items[i]);
    ck_assert_str_eq(strbuf_text(&line), after);
    strbuf_free(&line);
}

static const char *const COMMANDS[][2] = {
    { "mpirun -n 2 app", "mpirun " X " -n 2 app" },
    { "time mpirun app", "time mpirun " X " app" },
    { "mpirun -n 1 app : -n 1 app", "mpirun " X " -n 1 app : " X " -n 1 app" },
    { "mpirun --mca agent ssh -x LD_PRELOAD=a.so app",
      "mpirun -x MPIWHY_DIR=/d --mca agent ssh -x LD_PRELOAD=a.so:" LIB " app" },
    { "mpirun -x MPIWHY_DIR=old app", "mpirun -x LD_PRELOAD=" LIB " -x MPIWHY_DIR=/d app" },
    { "mpirun app -x LD_PRELOAD=mine", "mpirun " X " app -x LD_PRELOAD=mine" },
    { "mpirun env A=1 LD_PRELOAD=a.so app", "mpirun " X " env A=1 LD_PRELOAD=a.so:" LIB " app" },
    { "mpirun --mca mca_base_env_list A=1;LD_PRELOAD=a.so app",
      "mpirun --mca mca_base_env_list LD_PRELOAD;MPIWHY_DIR;A=1;LD_PRELOAD=a.so:" LIB " app" },
    { "mpiexec -genvnone app", "mpiexec " GENV " -genvnone app" },
    { "mpiexec -env LD_PRELOAD a.so app", "mpiexec " GENV " -env LD_PRELOAD a.so:" LIB " app" },
    { "mpiexec -genv LD_PRELOAD=a.so app", "mpiexec " GENV " -genv LD_PRELOAD=a.so:" LIB " app" },
    { "mpiexec -genv", "mpiexec " GENV " -genv" },
    { "srun -n 2 app --export=csv", "srun -n 2 app --export=csv" },
    { "srun --export=ALL,A=1 app", "srun --export=ALL,A=1 app" },
    { "srun -J app --export=NONE app", "srun -J app --export=" NAMES " app" },
    { "srun --export A,LD_PRELOAD=a.so app",
      "srun --export " NAMES ",A,LD_PRELOAD=a.so:" LIB " app" },
    { "mpirun.other -n 2 app", "mpirun.other -n 2 app" },
};

START_TEST(command_passes_the_variables_on)
{
    make_commands();
    assert_rewritten(COMMANDS[_i][0], COMMANDS[_i][1]);
}

START_TEST(list_in_open_mpi_s_file_is_extended_in_place_of_dash_x)
{
    make_commands();
    mkdir(".openmpi", 0700);
    write_file(".openmpi/mca-params.conf", "# mine\r\n mca_base_env_list = A=1 \r\n");
    assert_rewritten("mpirun app", "mpirun app");
    ck_assert_str_eq(getenv("OMPI_MCA_mca_base_env_list"), "LD_PRELOAD;MPIWHY_DIR;A=1");
}

START_TEST(sbatch_s_empty_list_is_extended)
{
    make_commands();
    setenv("SLURM_EXPORT_ENV", "NONE", 1);
    assert_rewritten("srun app", "srun app");
    ck_assert_str_eq(getenv("SLURM_EXPORT_ENV"), NAMES);
}

START_TEST(settings_in_the_launcher_s_options_are_adopted)
{
    make_commands();
    struct words command = words_split("mpirun -x MPIWHY_TIMEOUT=5m -x PATH=/ app", " ");
    exports_adopt(&command, launcher_find(&command));
    ck_assert_str_eq(getenv("MPIWHY_TIMEOUT"), "5m");
    ck_assert_str_ne(getenv("PATH"), "/");
}

START_TEST(library_is_preloaded_once_and_last)
{
    const char *joined = preload_join("/old/libmpiwhy.so libasan.so::b.so", LIB);
    ck_assert_str_eq(joined, "libasan.so:b.so:" LIB);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, command_passes_the_variables_on, 0, UNIT_COUNT(COMMANDS));
    tcase_add_test(tests, list_in_open_mpi_s_file_is_extended_in_place_of_dash_x);
    tcase_add_test(tests, sbatch_s_empty_list_is_extended);
    tcase_add_test(tests, settings_in_the_launcher_s_options_are_adopted);
    tcase_add_test(tests, library_is_preloaded_once_and_last);
}
