#include "host/variables.h"
#include "unit.h"

#include <stdio.h>

static const char *described(const char *const *environment)
{
    static struct event event;
    variables_describe(environment, &event);
    ck_assert(!event.cut);
    event.text[event.length] = '\0';
    return event.text;
}

START_TEST(settings_are_in_one_order)
{
    const char *environment[] = { "UCX_RNDV_THRESH=8k",       "HOME=/home/a",
                                  "I_MPI_FABRICS=shm:ofi",    "UCX_TLS=rc",
                                  "OMPI_MCA_orte_hnp_uri=12", NULL };
    ck_assert_str_eq(described(environment),
                     "variables UCX_TLS=rc I_MPI_FABRICS=shm:ofi UCX_RNDV_THRESH=8k");
}

START_TEST(secrets_are_left_out)
{
    const char *environment[] = { "FI_API_key=hush",
                                  "OMPI_MCA_orte_precondition_transports=hush",
                                  "OMPI_MCA_mca_base_env_list=A=hush",
                                  "OMPI_MCA_plm_rsh_agent=hush",
                                  "FI_PSM2_UUID=hush",
                                  "MPICH_URL=https://host/hush",
                                  "UCX_A B=hush",
                                  "I_MPI_COMMAND=login -p hush",
                                  "DATABASE=hush",
                                  NULL };
    ck_assert_str_eq(described(environment), "variables I_MPI_COMMAND=... MPICH_URL=...");
}

START_TEST(too_many_are_counted)
{
    enum { COUNT = 100 };
    static char texts[COUNT][400];
    const char *environment[COUNT + 1] = { NULL };
    for (int i = 0; i < COUNT; i++) {
        snprintf(texts[i], sizeof *texts, "UCX_%03d=%0*d", i, _i ? 300 : 1, 0);
        environment[i] = texts[i];
    }
    ck_assert_ptr_nonnull(strstr(described(environment), _i ? " more=82" : " more=66"));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, settings_are_in_one_order);
    tcase_add_test(tests, secrets_are_left_out);
    tcase_add_loop_test(tests, too_many_are_counted, 0, 2);
}
