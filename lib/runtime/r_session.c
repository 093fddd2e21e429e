#include "runtime/r_session.h"

#include "record/tables/log.h"
#include "stack/r.h"
#include "stack/stack.h"
#include "system/kernel_file.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t error_frames[STACK_MAX_FRAMES];
static size_t error_depth;

bool r_session_note_error(const void *bytes, size_t length)
{
    if (!r_is_error_message(bytes, length))
        return false;
    error_depth = stack_of_self(error_frames, STACK_MAX_FRAMES);
    return true;
}

size_t r_session_error_stack(uint64_t *frames)
{
    memcpy(frames, error_frames, error_depth * sizeof *frames);
    return error_depth;
}

/* Rmpi's profile is known by the loop in which its workers wait for commands. */
static bool is_rmpi_profile(const char *folder, const char *name)
{
    char text[8192];
    kernel_file_read(folder, name, text, sizeof text);
    return strstr(text, "mpi.bcast.cmd") && strstr(text, "mpi.comm.dup");
}

static bool names_rmpi_profile(const char *path)
{
    return path && is_rmpi_profile(path[0] == '/' ? "" : ".", path);
}

/* Looks where R does. */
static const char *find_rmpi_profile(void)
{
    const char *site = getenv("R_PROFILE");
    const char *user = getenv("R_PROFILE_USER");
    const char *home = getenv("HOME");
    if (names_rmpi_profile(site))
        return site;
    if (user)
        return names_rmpi_profile(user) ? user : NULL;
    if (access(".Rprofile", R_OK) == 0)
        return is_rmpi_profile(".", ".Rprofile") ? "./.Rprofile" : NULL;
    return home && is_rmpi_profile(home, ".Rprofile") ? "~/.Rprofile" : NULL;
}

void r_session_log_profile(void)
{
    if (!r_is_the_program())
        return;
    struct event event;
    event_begin(&event, EVENT_r_session);
    event_add_text(&event, FIELD_rmpi_profile, find_rmpi_profile());
    log_append(&event);
}

/* snow has no compiled code, and a script may come from a pipe: only R knows that it is loaded. */
void r_session_log_packages(void)
{
    if (!r_is_the_program())
        return;
    void **registry = dlsym(RTLD_DEFAULT, "R_NamespaceRegistry");
    void **unbound = dlsym(RTLD_DEFAULT, "R_UnboundValue");
    void *(*symbol)(const char *) = dlsym(RTLD_DEFAULT, "Rf_install");
    void *(*look_up)(void *, void *) = dlsym(RTLD_DEFAULT, "Rf_findVarInFrame");
    if (!unbound || !symbol || !look_up || look_up(*registry, symbol("snow")) == *unbound)
        return;
    struct event event;
    event_begin(&event, EVENT_r_package);
    event_add_text(&event, FIELD_name, "snow");
    log_append(&event);
}
