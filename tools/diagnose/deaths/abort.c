#include "diagnose/deaths/death.h"

struct finding *abort_explain(const struct death *death, struct findings *findings)
{
    const struct rank *rank = death->rank;
    struct finding *finding = death_finding(death, findings, KIND_ABORT, LAYER_APPLICATION);

    finding_summary(finding, "%s called MPI_Abort with code %d%s", finding_who(finding),
                    rank->end->code, death_where(finding, death_place(rank)));
    death_add_prior_error(finding, rank);
    finding_hint(
        finding, "the program gave up on purpose: look at the condition that leads to this call.%s",
        rankset_has(&finding->ranks, 0) ? " If it printed no reason, flush its output first."
                                        : " If it printed no reason, it may print only on rank 0.");
    return finding;
}
