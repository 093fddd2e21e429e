#include "system/ancestors.h"

#include "options/launch.h"
#include "system/kernel_file.h"
#include "system/libc.h"

#include <stdio.h>
#include <string.h>

enum { ANCESTORS_MAX = 16, VARIABLE_BYTES = 256 };

static bool has_variable(const char *folder, const char *name)
{
    char path[64], wanted[VARIABLE_BYTES], bytes[4096];
    size_t matched = 1; /* of a NUL and NAME=value with its own NUL; the file begins without one */

    if (!getenv(name))
        return true;
    wanted[0] = '\0';
    snprintf(wanted + 1, sizeof wanted - 1, "%s=%s", name, getenv(name));
    size_t length = strlen(wanted + 1) + 2;
    snprintf(path, sizeof path, "%s/environ", folder);
    int file = libc.open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    for (ssize_t count; matched < length && (count = libc.read(file, bytes, sizeof bytes)) > 0;)
        for (ssize_t i = 0; i < count && matched < length; i++)
            matched = bytes[i] == wanted[matched] ? matched + 1 : bytes[i] == '\0';
    libc.close(file);
    return matched == length;
}

bool ancestor_has_our_rank(pid_t process)
{
    /* A rank may itself run a launcher, whose ranks then get new values of these. */
    static const char *const others[] = { "PMIX_NAMESPACE", "SLURM_STEP_ID", "PALS_APID" };
    const struct launch_source *launcher = launch_find();
    char folder[32], name[32];

    snprintf(folder, sizeof folder, "/proc/%d", (int)process);
    if (!launcher || !has_variable(folder, launcher->rank))
        return false;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!has_variable(folder, others[i]))
            return false;
    kernel_file_read(folder, "comm", name, sizeof name);
    return !strstr(name, "pmi_proxy"); /* Hydra gives no such value */
}

pid_t ancestor_above(pid_t process)
{
    char folder[32], status[512];

    snprintf(folder, sizeof folder, "/proc/%d", (int)process);
    kernel_file_read(folder, "status", status, sizeof status);
    return (pid_t)kernel_text_number(status, "\nPPid:");
}

static void look_for_back_end(const char *line, void *found)
{
    *(bool *)found |= strstr(line, "/mpiwhy/backend-") != NULL;
}

pid_t ancestor_in_mpi(void)
{
    pid_t outermost = 0, process = getppid();

    for (int depth = 0; depth < ANCESTORS_MAX && ancestor_has_our_rank(process); depth++) {
        char path[64];
        bool found = false;

        snprintf(path, sizeof path, "/proc/%d/maps", (int)process);
        kernel_file_lines(path, look_for_back_end, &found);
        outermost = found ? process : outermost;
        process = ancestor_above(process);
    }
    return outermost;
}
