/* A process that a rank started, and that starts MPI again under the rank's identity. */
#include "base/text.h"
#include "diagnose/deaths/death.h"
#include "diagnose/setup/startup.h"
#include "model/events.h"

static const struct rank *find_parent(const struct rank *child)
{
    const struct world *world = child->world->parent;
    int64_t pid = rank_fact_number(child, EVENT_child_of, FIELD_pid);
    for (int number = 0; world && pid && number < world->size; number++)
        if (world->ranks[number].pid == pid && world->ranks[number].host == child->host)
            return &world->ranks[number];
    return NULL;
}

/* Where it waits for the child. */
static void add_parent_site(struct finding *finding, const struct rank *parent)
{
    if (parent->stack_count)
        finding_site_from(finding, parent, NULL, parent->stacks[0].stack);
}

static void add_child_site(struct finding *finding, const struct rank *parent,
                           const struct rank *child)
{
    const struct place *place =
        child->stack_count ? stack_user_place(child->stacks[0].stack) : NULL;
    place = place ? place : death_place(child);
    finding_evidence(finding, "the child, %s with pid %d, called MPI_Init%s",
                     text_basename(rank_fact(child, EVENT_program, FIELD_path)), child->pid,
                     death_where(finding, place));
    finding_site(finding, parent->number, "MPI_Init", place);
}

void child_check(const struct job *job, struct findings *findings)
{
    struct finding *finding = NULL;
    size_t children = 0;
    bool any_failed = false;
    JOB_FOR_EACH_RANK (child, job) {
        const struct rank *parent = child->world->size == 1 ? find_parent(child) : NULL;
        if (!parent)
            continue;
        if (!finding) {
            finding = findings_add(findings, KIND_STARTUP, SEVERITY_WARNING, LAYER_APPLICATION);
            finding->world = parent->world->index;
            finding_rule(finding, "child-inits-mpi");
            add_parent_site(finding, parent);
            add_child_site(finding, parent, child);
        }
        finding_blame(finding, parent);
        children++;
        any_failed |= child->end->how != STATE_END_FINALIZED;
    }
    if (!finding)
        return;
    finding_summary(finding,
                    "%s started a child process that called MPI_Init again, as the same rank",
                    finding_who(finding));
    if (children > 1)
        finding_evidence(finding, "%zu child processes did so", children);
    /* A child that is on its way through MPI_Init may yet get there. */
    if (any_failed && (job_has_failed(findings) || job->quiet || !job->running)) {
        finding->hang = !job->finished;
        startup_takes_blame(finding);
    }
}
