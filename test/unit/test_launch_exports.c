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
    unsetenv("SRUN_EXPORT_ENV");
    unsetenv("OMPI_MCA_mca_base_env_list");
}

/* Returns whether the launcher itself gets the preload. */
static bool assert_rewritten(const char *before, const char *after)
{
    struct words command = words_split(before, " ");
    struct words names = words_split("LD_PRELOAD MPIWHY_DIR", " ");
    struct launcher launcher = launcher_find(&command);
    setenv("LD_PRELOAD", LIB, 1);
    setenv("MPIWHY_DIR", "/d", 1);
    exports_add(&command, launcher, &names);
    bool is_preloaded = getenv("LD_PRELOAD");
    unsetenv("LD_PRELOAD");

    struct strbuf line = { 0 };
    for (size_t i = 0; i < command.count; i++)
        strbuf_printf(&line, "%s%s", i ? " " : "", command.items[i]);
    ck_assert_str_eq(strbuf_text(&line), after);
    strbuf_free(&line);
    return is_preloaded;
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
    { "srun --qos time --export=NONE app", "srun --qos time --export=" NAMES " app" },
    { "srun -lq time -n2 --exp NONE app", "srun -lq time -n2 --exp " NAMES " app" },
    { "srun -qtime -Kq app --export=csv", "srun -qtime -Kq app --export=csv" },
    { "srun --bcast app --export=csv", "srun --bcast app --export=csv" },
    { "srun -D sub ./there --export=csv", "srun -D sub ./there --export=csv" },
    { "srun -l -- ./there --export=csv", "srun -l -- ./there --export=csv" },
    { "srun --comment --export=csv app", "srun --comment --export=csv app" },
    { "srun --plugin a.img --plugin-flag --export=A app",
      "srun --plugin a.img --plugin-flag --export=" NAMES ",A app" },
    { "srun --plugin-flag app --export=csv", "srun --plugin-flag app --export=csv" },
    { "srun -n1 : -J env --export=NONE app", "srun -n1 : -J env --export=" NAMES " app" },
    { "srun -x LD_PRELOAD=host app", "srun -x LD_PRELOAD=host app" },
    { "srun --export", "srun --export" },
    { "time env SRUN_EXPORT_ENV=NONE srun app", "time env SRUN_EXPORT_ENV=" NAMES " srun app" },
    { "mpirun --wdir env -x LD_PRELOAD=a.so app",
      "mpirun -x MPIWHY_DIR=/d --wdir env -x LD_PRELOAD=a.so:" LIB " app" },
    { "mpirun --mca mca_base_env_list A=1 --mca mca_base_env_list_delimiter + app",
      "mpirun --mca mca_base_env_list LD_PRELOAD+MPIWHY_DIR+A=1 --mca mca_base_env_list_delimiter "
      "+ app" },
    { "mpiexec -iface env -env=LD_PRELOAD a.so app",
      "mpiexec " GENV " -iface env -env=LD_PRELOAD a.so:" LIB " app" },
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

static const char *const LISTS[][4] = {
    { "srun app", "SLURM_EXPORT_ENV", "NONE", NAMES },
    { "srun app", "SRUN_EXPORT_ENV", "A,LD_PRELOAD=a.so", NAMES ",A,LD_PRELOAD=a.so:" LIB },
    { "srun app", "SRUN_EXPORT_ENV", "A=1,all", "A=1,all" },
    { "app", "SRUN_EXPORT_ENV", "NONE", NAMES },
    { "mpirun app", "OMPI_MCA_mca_base_env_list", "LD_PRELOAD=a.so",
      "LD_PRELOAD;MPIWHY_DIR;LD_PRELOAD=a.so:" LIB },
};

START_TEST(list_in_a_variable_is_extended)
{
    make_commands();
    setenv(LISTS[_i][1], LISTS[_i][2], 1);
    assert_rewritten(LISTS[_i][0], LISTS[_i][0]);
    ck_assert_str_eq(getenv(LISTS[_i][1]), LISTS[_i][3]);
}

START_TEST(preload_beside_all_is_not_pushed_out)
{
    make_commands();
    ck_assert(assert_rewritten("srun --export=ALL app", "srun --export=ALL app"));
    ck_assert(!assert_rewritten("srun --export=ALL,LD_PRELOAD=a.so app",
                                "srun --export=ALL,LD_PRELOAD=a.so:" LIB " app"));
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
    tcase_add_loop_test(tests, list_in_a_variable_is_extended, 0, UNIT_COUNT(LISTS));
    tcase_add_test(tests, preload_beside_all_is_not_pushed_out);
    tcase_add_test(tests, settings_in_the_launcher_s_options_are_adopted);
    tcase_add_test(tests, library_is_preloaded_once_and_last);
}
