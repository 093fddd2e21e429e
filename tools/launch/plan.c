#include "launch/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/path.h"

void plan_init(struct plan *plan, char *const *argv, const char *const given[OPTION_COUNT])
{
    *plan = (struct plan){ 0 };
    while (*argv)
        words_add(&plan->command, *argv++);
    plan->launcher = launcher_find(&plan->command);
    exports_adopt(&plan->command, plan->launcher);
    if (given[OPTION_CONFIG])
        setenv(OPTIONS[OPTION_CONFIG].variable, given[OPTION_CONFIG], 1);
    options_from_environment(&plan->options, say_warning, NULL);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (given[id])
            options_set(&plan->options, id, given[id]);
}

/* The time makes folders sort by age; the rest keeps the jobs of an array apart. */
static void make_job_id(struct plan *plan)
{
    uint32_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = (uint32_t)getpid();
    time_t now = time(NULL);
    struct tm local;
    size_t length = strftime(plan->job, sizeof plan->job, "%Y%m%d-%H%M", localtime_r(&now, &local));
    snprintf(plan->job + length, sizeof plan->job - length, "-%08x", random);
}

bool plan_prepare(struct plan *plan)
{
    struct words names = { 0 };
    if (!preload_set(&names))
        return false;

    /* Ranks may start in another directory. */
    options_set(&plan->options, OPTION_DIR, path_absolute(plan->options.dir));

    /* The ranks get every setting, so they need not read the site file or complain of it again. */
    options_set(&plan->options, OPTION_CONFIG, OPTIONS_NONE);
    plan->options.disable = false;

    make_job_id(plan);
    variable_set(&names, OPTIONS_JOB_VARIABLE, plan->job);

    /* Our own monitor reports on the job and ends it, as far as the logs show it. */
    struct options of_ranks = plan->options;
    of_ranks.kill = KILL_NEVER;
    of_ranks.report = of_ranks.report == REPORT_AUTO ? REPORT_UNSTORED : of_ranks.report;
    char room[OPTION_ROOM];
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (OPTIONS[id].takers & FOR_RANKS)
            variable_set(&names, OPTIONS[id].variable, options_get(&of_ranks, id, room));
    exports_add(&plan->command, plan->launcher, &names);
    return true;
}
