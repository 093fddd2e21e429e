#include "host/variables.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "format/ascii.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { NAME_BYTES = 80, VALUE_MAX = 200, FURTHER_MAX = 34, FOUND_MAX = 512, ROOM_FOR_MORE = 32 };

static const enum field LISTED[] = { FIELDS_OF_variables };

static const char *const FAMILIES[] = {
    "OMPI_MCA_",
    "PMIX_MCA_",
    "UCX_",
    "UCC_",
    "FI_",
    "PSM2_",
    "PSM3_",
    "HCOLL_",
    "I_MPI_",
    "MPIR_CVAR_",
    "MPICH_",
    "MV2_",
    "MVP_",
    "ROMIO_",
    "HDF5_USE_FILE_LOCKING",
    "SLURM_MPI_TYPE",
    "OMP_",
    "GOMP_",
    "KMP_",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
};

static const char *const LEFT_OUT[] = {
    /* What may hold a secret, or a command or other variables that do. */
    "*KEY*",
    "*TOKEN*",
    "*SECRET*",
    "*PASS*",
    "*PWD*",
    "*AUTH*",
    "*CRED*",
    "*UUID*",
    "*LICEN*",
    "*COOKIE*",
    "*_env_list*",
    "*_plm*",
    "I_MPI_HYDRA_*",
    /* What a launcher tells each rank, which is no setting and differs from run to run. */
    "OMPI_MCA_orte_*",
    "OMPI_MCA_ess*",
    "OMPI_MCA_pmix",
    "OMPI_MCA_routed",
    "OMPI_MCA_initial_wdir",
    "OMPI_MCA_num_procs",
    "OMPI_MCA_cpu_type",
    "*_RUNTIME_QUERY_hint",
    "*_show_load_errors",
    "*_HOSTNAME",
    "*_COMM_WORLD_*",
    "I_MPI_INFO_*",
    "I_MPI_PIN_INFO",
    "I_MPI_PIN_MAPPING",
    "*_MPIRUN*",
    "I_MPI_ROOT",
};

static bool is_setting(const char *variable)
{
    size_t family = 0, length = strspn(variable, NAME_CHARACTERS);
    while (family < LENGTH(FAMILIES) && !text_starts_with(variable, FAMILIES[family]))
        family++;
    if (family == LENGTH(FAMILIES) || variable[length] != '=' || length >= NAME_BYTES)
        return false;

    char name[NAME_BYTES] = "";
    memcpy(name, variable, length);
    for (size_t i = 0; i < LENGTH(LEFT_OUT); i++)
        if (fnmatch(LEFT_OUT[i], name, FNM_CASEFOLD) == 0)
            return false;
    for (size_t i = 0; i < LENGTH(LISTED); i++)
        if (strcmp(name, field_name(LISTED[i])) == 0)
            return false;
    return true;
}

/* A setting is a number, a path or a list of names. A command or a URL may hold a password. */
static const char *unless_odd(const char *value)
{
    bool is_plain = !value[strspn(value, NAME_CHARACTERS ",.:;^~+-*/(){}[]")];
    return is_plain && !strstr(value, "://") ? value : "...";
}

static const char *value_of(const char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void variables_describe(const char *const *environment, struct event *event)
{
    const char *found[FOUND_MAX];
    size_t count = 0, added = 0;

    event_begin(event, EVENT_variables);
    for (size_t i = 0; environment && i < LENGTH(LISTED); i++)
        event_add_text_n(event, LISTED[i], value_of(environment, field_name(LISTED[i])), VALUE_MAX);
    for (; environment && *environment && count < FOUND_MAX; environment++)
        if (is_setting(*environment))
            found[count++] = *environment;
    /* So that ranks with the same settings have the same line. */
    qsort(found, count, sizeof *found, by_text);
    for (; added < count && added < FURTHER_MAX &&
           event->length + NAME_BYTES + VALUE_MAX + ROOM_FOR_MORE < EVENT_TEXT_MAX;
         added++) {
        char name[NAME_BYTES] = "";
        size_t length = strcspn(found[added], "=");
        memcpy(name, found[added], length);
        event_add_named(event, name, unless_odd(found[added] + length + 1), VALUE_MAX);
    }
    if (added < count)
        event_add_int(event, FIELD_more, (int64_t)(count - added));
}
