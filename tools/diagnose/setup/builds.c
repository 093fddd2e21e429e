/* Whether the launcher, the programs and the MPI libraries of a job belong together. */
#include "base/text.h"
#include "diagnose/causes/values.h"
#include "diagnose/setup/startup.h"
#include "model/events.h"

#include <string.h>

enum { VARIANTS_MAX = 4 };

/* The ranks of a world, sorted by one fact. */
struct variants {
    size_t count;
    struct {
        const char *value;
        const struct rank *example;
        struct rankset ranks;
    } items[VARIANTS_MAX];
};

/* A rank that has no such value is left out. */
static void add_variant(struct variants *variants, const struct rank *rank, const char *value)
{
    size_t i = 0;
    while (i < variants->count && strcmp(variants->items[i].value, value) != 0)
        i++;
    if (!*value || i == VARIANTS_MAX)
        return;
    if (i == variants->count) {
        variants->items[i].value = value;
        variants->items[variants->count++].example = rank;
    }
    rankset_add(&variants->items[i].ranks, rank->number);
}

static void sort_by_fact(const struct world *world, enum event_kind kind, enum field key,
                         struct variants *variants)
{
    *variants = (struct variants){ 0 };
    for (int number = 0; number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        add_variant(variants, rank, rank_fact(rank, kind, key));
    }
}

static void variants_free(struct variants *variants)
{
    for (size_t i = 0; i < variants->count; i++)
        rankset_free(&variants->items[i].ranks);
}

/* Blames all but the commonest variant. */
static struct finding *add_variants(const struct variants *variants, enum event_kind kind,
                                    bool may_harm, struct findings *findings)
{
    enum severity severity =
        may_harm && job_has_failed(findings) ? SEVERITY_WARNING : SEVERITY_NOTE;
    struct finding *finding = findings_add(findings, KIND_ENVIRONMENT, severity, LAYER_SYSTEM);
    size_t commonest = 0;
    for (size_t i = 0; i < variants->count; i++) {
        const struct rank *rank = variants->items[i].example;
        const char *path = rank_fact(rank, kind, FIELD_path), *value = variants->items[i].value;
        finding_evidence(finding, "%s:\t%s\t%.40s", rankset_phrase(&variants->items[i].ranks).text,
                         *path ? path : rank->host, value == path ? "" : value);
        if (variants->items[i].ranks.count > variants->items[commonest].ranks.count)
            commonest = i;
    }
    for (size_t i = 0; i < variants->count; i++) {
        if (i != commonest)
            rankset_add_set(&finding->ranks, &variants->items[i].ranks);
    }
    finding->world = variants->items[0].example->world->index;
    return finding;
}

static bool share_a_name(const struct variants *variants)
{
    const char *name =
        text_basename(rank_fact(variants->items[0].example, EVENT_program, FIELD_path));
    for (size_t i = 1; i < variants->count; i++) {
        if (!strcmp(name, text_basename(
                              rank_fact(variants->items[i].example, EVENT_program, FIELD_path))))
            return true;
    }
    return false;
}

static void check_variants(const struct world *world, struct findings *findings)
{
    struct variants libraries, programs;
    sort_by_fact(world, EVENT_mpi, FIELD_version, &libraries);
    sort_by_fact(world, EVENT_program, FIELD_build_id, &programs);
    /* MPI tells its version only once it is up. */
    enum event_kind known_by = libraries.count ? EVENT_mpi : EVENT_mpi_library;
    for (int number = 0; known_by == EVENT_mpi_library && number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        const char *id = rank_fact(rank, known_by, FIELD_build_id);
        add_variant(&libraries, rank, *id ? id : rank_fact(rank, known_by, FIELD_path));
    }
    if (libraries.count > 1) {
        struct finding *finding = add_variants(&libraries, known_by, true, findings);
        finding_summary(finding, "the ranks use different MPI libraries");
        finding_rule(finding, "different-mpis");
    }
    if (programs.count > 1 && share_a_name(&programs)) {
        struct finding *finding = add_variants(&programs, EVENT_program, true, findings);
        finding_summary(finding, "the ranks run different builds of the program");
        finding_rule(finding, "different-builds");
    } else if (programs.count > 1) {
        finding_summary(add_variants(&programs, EVENT_program, false, findings),
                        "the ranks run different programs");
    }
    variants_free(&libraries);
    variants_free(&programs);
}

/* Ranks that are given other transports may have none in common. Devices may rightly differ. */
static void check_settings(const struct world *world, struct findings *findings)
{
    static const char *const names[] = { "OMPI_MCA_pml",       "OMPI_MCA_btl",
                                         "OMPI_MCA_mtl",       "UCX_TLS",
                                         "FI_PROVIDER",        "I_MPI_FABRICS",
                                         "I_MPI_OFI_PROVIDER", "MPIR_CVAR_CH4_NETMOD",
                                         "MPIR_CVAR_NOLOCAL" };
    bool differ = false;
    for (size_t i = 0; i < COUNT_OF(names) && !differ; i++) {
        struct variants values = { 0 };
        for (const struct rank *rank = world->ranks; rank < world->ranks + world->size; rank++) {
            const char *value = rank_value(rank, "variables", names[i]);
            if (rank_event(rank, EVENT_limits, NULL))
                add_variant(&values, rank, *value ? value : "not set");
        }
        if ((differ = values.count > 1)) {
            struct finding *finding = add_variants(&values, EVENT_variables, true, findings);
            finding_summary(finding, "%s differs between the ranks (%s, and %s)", names[i],
                            values.items[0].value, values.items[1].value);
            finding_rule(finding, "different-settings");
        }
        variants_free(&values);
    }
}

static const struct job_event *second_library(const struct rank *rank)
{
    const struct job_event *first = rank_event(rank, EVENT_mpi_library, NULL);
    return first ? rank_event(rank, EVENT_mpi_library, first) : NULL;
}

static void check_two_libraries(const struct world *world, struct findings *findings)
{
    struct finding *finding = NULL;
    bool failed = job_has_failed(findings);
    for (int number = 0; number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        if (!second_library(rank))
            continue;
        if (!finding) {
            finding = findings_add(findings, KIND_ENVIRONMENT, SEVERITY_WARNING, LAYER_SYSTEM);
            finding->world = world->index;
            finding_summary(finding, "two MPI libraries are loaded in one process");
            finding_evidence(finding, "%s", rank_fact(rank, EVENT_mpi_library, FIELD_path));
            finding_evidence(finding, "%s", event_text(second_library(rank), FIELD_path));
            finding_rule(finding, "two-mpis");
        }
        rankset_add(&finding->ranks, number);
    }
    if (finding && failed)
        startup_takes_blame(finding);
}

static void check_launcher(const struct world *world, struct findings *findings)
{
    struct finding *finding = NULL;
    for (int number = 0; world->size > 1 && number < world->size; number++) {
        const struct rank *rank = &world->ranks[number];
        if (rank->summary->mpi_size != 1)
            continue;
        if (!finding) {
            finding = findings_add(findings, KIND_ENVIRONMENT, SEVERITY_ERROR, LAYER_SYSTEM);
            finding->world = world->index;
            finding->certain = true;
            finding_evidence(finding, "the program uses %s (%s)",
                             rank_fact(rank, EVENT_mpi, FIELD_path),
                             rank_fact(rank, EVENT_mpi, FIELD_version));
            finding_rule(finding, "wrong-launcher");
            startup_takes_blame(finding);
        }
        rankset_add(&finding->ranks, number);
    }
    if (finding)
        finding_summary(finding, "the launcher started %d processes, but %s is rank 0 of 1",
                        world->size,
                        finding->ranks.count == (size_t)world->size ? "each" : "at least one");
}

void builds_check(const struct job *job, struct findings *findings)
{
    for (size_t i = 0; i < job->worlds.count; i++) {
        const struct world *world = job->worlds.items[i];
        check_two_libraries(world, findings);
        check_launcher(world, findings);
        check_variants(world, findings);
        check_settings(world, findings);
    }
}
