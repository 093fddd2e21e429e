#include "record/store/identity.h"

#include "format/fnv.h"
#include "options/launch.h"
#include "options/options.h"
#include "system/ancestors.h"
#include "system/kernel_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    ANCESTORS_MAX = 16,
    COMMAND_BYTES = 4096,
    JOB_GIVEN_MAX = IDENTITY_JOB_MAX - 16, /* leaves room for a clash's suffix */
};

static const char NO_LAUNCHER[] = "none";

/* Hashes of what a launch's ranks share, and of what tells its worlds apart. */
struct keys {
    uint64_t launch;
    uint64_t world;
};

static void add_bytes(uint64_t *key, const void *bytes, size_t length)
{
    *key = fnv_add(*key, bytes, length);
}

static void add_text(uint64_t *key, const char *text)
{
    if (text)
        add_bytes(key, text, strlen(text) + 1);
}

/* `arguments` is a command line from /proc, followed by zeros. */
static const char *option_value(const char arguments[COMMAND_BYTES], const char *option)
{
    for (const char *word = arguments, *next;
         (next = word + strlen(word) + 1) < arguments + COMMAND_BYTES; word = next) {
        if (strcmp(word, option) == 0 && *next)
            return next;
    }
    return NULL;
}

/* The last resort. Launches that it cannot tell apart are kept apart as clashes. */
static void batch_keys(struct keys *keys)
{
    static const char *const LAUNCH_IDS[] = { "PMI_JOBID", "PMI_KVSNAME", "FLUX_JOB_ID",
                                              "ALPS_APP_ID", "MPIRUN_ID" };
    for (size_t i = 0; i < sizeof LAUNCH_IDS / sizeof *LAUNCH_IDS; i++)
        add_text(&keys->launch, getenv(LAUNCH_IDS[i]));
    for (const struct batch_system *system = batch_systems(); system->name; system++)
        add_text(&keys->launch, getenv(system->id));
}

/* MPICH's Hydra tells a rank no job id, but its proxy's arguments name mpiexec's port and the
 * world. Intel's proxy has neither, and sets variables. Only the nearest proxy is this rank's. */
static void hydra_keys(struct keys *keys)
{
    long pid = getppid();
    for (int depth = 0; depth < ANCESTORS_MAX && pid > 0; depth++) {
        char folder[32], text[COMMAND_BYTES] = "";
        snprintf(folder, sizeof folder, "/proc/%ld", pid);
        kernel_file_read(folder, "cmdline", text, sizeof text);
        const char *port = option_value(text, "--control-port");
        const char *group = option_value(text, "--pgid");
        if (port && group) {
            add_text(&keys->launch, port);
            add_text(&keys->world, group);
            return;
        }
        if (strcmp(basename(text), "hydra_pmi_proxy") == 0)
            break;
        kernel_file_read(folder, "status", text, sizeof text);
        pid = kernel_text_number(text, "\nPPid:");
    }
    add_text(&keys->launch, getenv("I_MPI_HYDRA_UUID"));
    add_text(&keys->world, getenv("HYDRA_BSTRAP_PGID"));
    batch_keys(keys);
}

/* Open MPI 4's namespace is a number that repeats; version 5's is "prterun-HOST-PID@WORLD". */
static void pmix_keys(struct keys *keys)
{
    const char *uri = getenv("OMPI_MCA_orte_hnp_uri");
    const char *name = getenv("PMIX_NAMESPACE");
    if (uri)
        add_text(&keys->launch, uri);
    else if (name)
        add_bytes(&keys->launch, name, strcspn(name, "@"));
    add_text(&keys->world, name);
}

static void pals_keys(struct keys *keys)
{
    add_text(&keys->launch, getenv("PALS_APID"));
}

static void slurm_keys(struct keys *keys)
{
    add_text(&keys->launch, getenv("SLURM_JOB_ID"));
    add_text(&keys->launch, getenv("SLURM_STEP_ID"));
    add_text(&keys->launch, getenv("SLURM_RESTART_COUNT")); /* a requeued job keeps its id */
}

static void own_keys(struct keys *keys, const struct identity *identity)
{
    struct timespec now = { 0 };
    clock_gettime(CLOCK_REALTIME, &now);
    add_text(&keys->launch, identity->host);
    add_bytes(&keys->launch, &identity->pid, sizeof identity->pid);
    add_bytes(&keys->launch, &now, sizeof now);
}

static void (*const ADD_KEYS[])(struct keys *keys) = {
    [LAUNCH_PMIX] = pmix_keys,   [LAUNCH_HYDRA] = hydra_keys, [LAUNCH_PALS] = pals_keys,
    [LAUNCH_SLURM] = slurm_keys, [LAUNCH_BATCH] = batch_keys,
};

/* The id becomes part of a folder's name, which must be neither a path nor hidden. */
static bool take_given_job(struct identity *identity)
{
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    const char *given = getenv(OPTIONS_JOB_VARIABLE);
    for (size_t i = 0; given && given[i] && i < JOB_GIVEN_MAX; i++) {
        bool allowed = strchr(ALLOWED, given[i]) && (i > 0 || given[i] != '.');
        identity->job[i] = allowed ? given[i] : '_';
    }
    return identity->job[0] != '\0';
}

static void take_parent(struct identity *identity)
{
    const char *parent = getenv(IDENTITY_PARENT_VARIABLE);
    if (parent) {
        char *rest;
        identity->parent_world = strtoull(parent, &rest, 16);
        identity->parent_comm = *rest == ':' ? strtoull(rest + 1, NULL, 16) : 0;
    }
    identity->spawned =
        identity->parent_world || getenv("OMPI_PARENT_PORT") || launch_count("PMI_SPAWNED") > 0;
}

static void name_job(struct identity *identity, uint64_t launch)
{
    if (identity->job_given)
        return;
    if (strcmp(identity->launcher, "slurm") == 0)
        snprintf(identity->job, sizeof identity->job, "%d.%d", launch_count("SLURM_JOB_ID"),
                 launch_count("SLURM_STEP_ID"));
    else
        snprintf(identity->job, sizeof identity->job, "%08" PRIx32,
                 (uint32_t)(launch ^ launch >> 32));
}

static void name_world(struct identity *identity, uint64_t key)
{
    add_text(&key, identity->job);
    add_bytes(&key, &identity->size, sizeof identity->size);
    identity->world = key ? key : 1;
}

static void name_from_keys(struct identity *identity, struct keys keys)
{
    name_job(identity, keys.launch);
    add_bytes(&keys.world, &keys.launch, sizeof keys.launch);
    name_world(identity, keys.world);
}

/* So that a rank's child, which has the rank's variables, does not pass for a later launch. */
static void become_own_world(struct identity *identity)
{
    struct keys keys = { identity->world, FNV_START };

    identity->spawned = true;
    identity->parent_world = identity->world;
    identity->parent_comm = 0;
    identity->rank = 0;
    identity->size = 1;
    own_keys(&keys, identity);
    name_world(identity, keys.launch);
}

void identity_find(struct identity *identity)
{
    *identity = (struct identity){ .launcher = NO_LAUNCHER, .pid = getpid() };
    gethostname(identity->host, sizeof identity->host - 1);
    identity->job_given = take_given_job(identity);
    take_parent(identity);

    struct keys keys = { FNV_START, FNV_START };
    const struct launch_source *launcher = launch_find();
    if (launcher) {
        int size = launch_count(launcher->size);
        identity->launcher = launcher->name;
        identity->rank = launch_count(launcher->rank);
        identity->size = size > identity->rank ? size : 0;
        ADD_KEYS[launcher->naming](&keys);
    } else {
        own_keys(&keys, identity);
    }
    name_from_keys(identity, keys);
    if ((identity->child_of = ancestor_in_mpi()))
        become_own_world(identity);
}

void identity_correct(struct identity *identity, int rank, int size)
{
    bool launched = strcmp(identity->launcher, NO_LAUNCHER) != 0;
    if (size == 1 || identity->child_of) {
        if (identity->size == 0 && identity->rank == 0)
            identity->size = 1;
        return;
    }
    struct identity before = *identity;
    identity->rank = rank;
    identity->size = size;
    if (!launched) {
        struct keys keys = { FNV_START, FNV_START };
        batch_keys(&keys);
        name_from_keys(identity, keys);
    } else if (before.size != 0 && before.size != size) {
        name_world(identity, before.world);
    }
}
