#include "launch/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "launch/exports.h"
#include "launch/path.h"
#include "launch/preload.h"
#include "launch/say.h"

static void warn(const char *message, void *context)
{
    (void)context;
    say("%s", message);
}

void plan_init(struct plan *plan, char *const *argv)
{
    *plan = (struct plan){ .command = words_copy(argv) };
    plan->launcher = launcher_find(&plan->command);
    exports_adopt(&plan->command, plan->launcher);
    options_from_environment(&plan->options, warn, NULL);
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

static void set(struct words *names, const char *name, const char *value)
{
    setenv(name, value, 1);
    words_add(names, name);
}

static void set_options(struct words *names, const struct options *options)
{
    char timeout[16];
    snprintf(timeout, sizeof timeout, "%ums", options->timeout_ms);
    set(names, option_variable(OPTION_DIR), options->dir);
    set(names, option_variable(OPTION_TIMEOUT), timeout);
    set(names, option_variable(OPTION_STATE), options_state_name(options->state));
    set(names, option_variable(OPTION_VERIFY_IO), options->verify_io ? "yes" : "no");
    set(names, option_variable(OPTION_STRICT), options->strict ? "yes" : "no");
}

bool plan_prepare(struct plan *plan)
{
    struct words names = { 0 };
    if (!preload_set(&names))
        return false;

    /* Ranks may start in another directory. */
    char *directory = path_absolute(plan->options.dir);
    options_set(&plan->options, OPTION_DIR, directory);
    free(directory);

    make_job_id(plan);
    set(&names, OPTIONS_JOB_VARIABLE, plan->job);
    set_options(&names, &plan->options);
    exports_add(&plan->command, plan->launcher, &names);
    words_free(&names);
    return true;
}

void plan_free(struct plan *plan)
{
    words_free(&plan->command);
}
