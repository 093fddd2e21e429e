#include <stdlib.h>
#include <string.h>

#include "record/store/identity.h"
#include "unit.h"

#define OPEN_MPI_4 "OMPI_COMM_WORLD_SIZE=4 OMPI_MCA_orte_hnp_uri=7.0;tcp://10.0.0.1:"
#define OPEN_MPI_5 "OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=prterun-a-"
#define INTEL "PBS_JOBID=1.a MPI_LOCALNRANKS=2 PMI_SIZE=4 I_MPI_HYDRA_UUID=13000000-7d05-"
#define SLURM "SLURM_JOB_ID=81223 SLURM_STEP_NUM_TASKS=4 "

static struct identity under(const char *variables)
{
    clearenv();
    char *copy = strdup(variables);
    for (char *name = strtok(copy, "="); name; name = strtok(NULL, "="))
        setenv(name, strtok(NULL, " "), 1);
    free(copy);
    struct identity identity;
    identity_find(&identity);
    return identity;
}

/* Ranks 0 and 3 of one world, and rank 0 of the next launch. */
static const struct {
    const char *launcher;
    const char *first, *last, *relaunched;
} LAUNCHES[] = {
    { "openmpi", OPEN_MPI_4 "5000 PMIX_NAMESPACE=8 OMPI_COMM_WORLD_RANK=0",
      OPEN_MPI_4 "5000 PMIX_NAMESPACE=8 OMPI_COMM_WORLD_RANK=3 " SLURM
                 "SLURM_STEP_ID=0 SLURM_PROCID=1",
      OPEN_MPI_4 "5001 PMIX_NAMESPACE=8 OMPI_COMM_WORLD_RANK=0" },
    { "openmpi", OPEN_MPI_5 "10@1 OMPI_COMM_WORLD_RANK=0", OPEN_MPI_5 "10@1 OMPI_COMM_WORLD_RANK=3",
      OPEN_MPI_5 "11@1 OMPI_COMM_WORLD_RANK=0" },
    { "slurm", SLURM "SLURM_STEP_ID=0 SLURM_PROCID=0 PMIX_RANK=0",
      SLURM "SLURM_STEP_ID=0 SLURM_PROCID=3 PMIX_RANK=3", SLURM "SLURM_STEP_ID=1 SLURM_PROCID=0" },
    { "hydra", "PBS_JOBID=1.a MPI_LOCALNRANKS=2 PMI_SIZE=4 PMI_RANK=0",
      "PBS_JOBID=1.a MPI_LOCALNRANKS=2 PMI_SIZE=4 PMI_RANK=3 PMIX_RANK=1",
      "PBS_JOBID=2.a MPI_LOCALNRANKS=2 PMI_SIZE=4 PMI_RANK=0" },
    { "hydra", INTEL "1 PMI_RANK=0", INTEL "1 PMI_RANK=3", INTEL "2 PMI_RANK=0" },
    { "pmi", "FLUX_JOB_ID=a PMI_RANK=0", "FLUX_JOB_ID=a PMI_RANK=3", "FLUX_JOB_ID=b PMI_RANK=0" },
    { "pals", "PALS_APID=a PALS_RANKID=0", "PALS_APID=a PALS_RANKID=3",
      "PALS_APID=b PALS_RANKID=0" },
    { "pmix", "PMIX_NAMESPACE=a PMIX_RANK=0", "PMIX_NAMESPACE=a PMIX_RANK=3",
      "PMIX_NAMESPACE=b PMIX_RANK=0" },
    { "pmi", "PMI_JOBID=1 PMI_RANK=0", "PMI_JOBID=1 PMI_RANK=3", "PMI_JOBID=2 PMI_RANK=0" },
};

START_TEST(ranks_agree_and_launches_differ)
{
    struct identity first = under(LAUNCHES[_i].first);
    struct identity last = under(LAUNCHES[_i].last);
    struct identity relaunched = under(LAUNCHES[_i].relaunched);
    ck_assert_str_eq(last.launcher, LAUNCHES[_i].launcher);
    ck_assert_int_eq(first.rank, 0);
    ck_assert_int_eq(last.rank, 3);
    ck_assert_str_eq(first.job, last.job);
    ck_assert_uint_eq(first.world, last.world);
    ck_assert_str_ne(first.job, relaunched.job);
    ck_assert_uint_ne(first.world, relaunched.world);
    ck_assert(!first.spawned);
    identity_correct(&last, 3, 4);
    ck_assert_int_eq(last.size, 4);
    ck_assert_uint_eq(last.world, first.world);
}
END_TEST

START_TEST(slurm_step_names_the_job)
{
    struct identity step = under(SLURM "SLURM_STEP_ID=2 SLURM_PROCID=0");
    ck_assert_str_eq(step.job, "81223.2");
    ck_assert_str_eq(under("SLURM_JOB_ID=81223 SLURM_PROCID=0").launcher, "none");
}
END_TEST

START_TEST(spawned_world_is_apart_in_the_same_job)
{
    struct identity parent = under(OPEN_MPI_5 "10@1 OMPI_COMM_WORLD_RANK=0");
    struct identity child = under(OPEN_MPI_5 "10@2 OMPI_COMM_WORLD_RANK=0 OMPI_PARENT_PORT=x");
    ck_assert_str_eq(child.job, parent.job);
    ck_assert_uint_ne(child.world, parent.world);
    ck_assert(child.spawned);
    ck_assert_uint_eq(child.parent_world, 0);

    child = under("PMI_RANK=0 MPIWHY_PARENT=ffffffffffffff01:0x2a");
    ck_assert(child.spawned);
    ck_assert_uint_eq(child.parent_world, 0xffffffffffffff01);
    ck_assert_uint_eq(child.parent_comm, 42);
}
END_TEST

START_TEST(given_job_is_made_a_plain_name)
{
    struct identity identity = under("MPIWHY_JOB=../a\x1b/b-1");
    ck_assert_str_eq(identity.job, "_._a__b-1");
    ck_assert(identity.job_given);
}
END_TEST

START_TEST(lone_processes_are_jobs_of_one)
{
    struct identity one = under("PMI_RANK=junk");
    ck_assert_uint_ne(one.world, under("").world);
    identity_correct(&one, 0, 1);
    ck_assert_int_eq(one.size, 1);
}
END_TEST

START_TEST(lone_rank_of_a_launcher_that_gives_no_size_is_a_job_of_one)
{
    struct identity identity = under("PMIX_NAMESPACE=a PMIX_RANK=0");
    ck_assert_int_eq(identity.size, 0);
    identity_correct(&identity, 0, 1);
    ck_assert_int_eq(identity.size, 1);
}
END_TEST

START_TEST(ranks_of_an_unknown_launcher_come_together)
{
    struct identity first = under("JOB_ID=5");
    struct identity second = under("JOB_ID=5");
    identity_correct(&first, 0, 2);
    identity_correct(&second, 1, 2);
    ck_assert_str_eq(first.job, second.job);
    ck_assert_uint_eq(first.world, second.world);
    ck_assert_int_eq(second.rank, 1);
}
END_TEST

START_TEST(launcher_of_another_mpi_keeps_its_numbers)
{
    struct identity identity = under("PMI_RANK=2 PMI_SIZE=4");
    identity_correct(&identity, 0, 1);
    ck_assert_int_eq(identity.rank, 2);
    ck_assert_int_eq(identity.size, 4);
}
END_TEST

START_TEST(wrong_size_moves_every_rank_and_wrong_rank_only_one)
{
    struct identity launched = under("PMI_RANK=0 PMI_SIZE=2");
    struct identity resized = launched;
    struct identity reordered = launched;
    identity_correct(&resized, 0, 8);
    ck_assert_uint_ne(resized.world, launched.world);
    identity_correct(&reordered, 1, 2);
    ck_assert_uint_eq(reordered.world, launched.world);
    ck_assert_int_eq(reordered.rank, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ranks_agree_and_launches_differ, 0, UNIT_COUNT(LAUNCHES));
    tcase_add_test(tests, slurm_step_names_the_job);
    tcase_add_test(tests, spawned_world_is_apart_in_the_same_job);
    tcase_add_test(tests, given_job_is_made_a_plain_name);
    tcase_add_test(tests, lone_processes_are_jobs_of_one);
    tcase_add_test(tests, lone_rank_of_a_launcher_that_gives_no_size_is_a_job_of_one);
    tcase_add_test(tests, ranks_of_an_unknown_launcher_come_together);
    tcase_add_test(tests, launcher_of_another_mpi_keeps_its_numbers);
    tcase_add_test(tests, wrong_size_moves_every_rank_and_wrong_rank_only_one);
}
