#include "wrap/sessions.h"

#include <string.h>

#include "format/calls.h"
#include "record/tables/recorder.h"

/* Any more are only counted. */
enum { SESSIONS_KEPT = 256 };

static struct {
    MPI_Session handle;
    uint64_t site;
} kept[SESSIONS_KEPT]; /* the oldest first */

static uint32_t kept_count, open_count;
static bool has_world;

static void publish(void)
{
    struct state_summary *summary = &recorder.state->summary;

    summary->sessions = open_count;
    summary->session_site = kept_count ? kept[0].site : 0;
    if (has_world || open_count)
        summary->finalize_call = has_world ? CALL_Finalize : CALL_Session_finalize;
}

bool sessions_have_world(void)
{
    return has_world;
}

void sessions_set_world(bool is_open)
{
    has_world = is_open;
    publish();
}

void sessions_add(MPI_Session session, uint64_t site)
{
    if (kept_count < SESSIONS_KEPT) {
        kept[kept_count].handle = session;
        kept[kept_count++].site = site;
    }
    open_count++;
    publish();
}

bool sessions_remove(MPI_Session session, uint64_t *site)
{
    uint32_t at = 0;

    while (at < kept_count && kept[at].handle != session)
        at++;
    if (at == open_count)
        return false;
    *site = at < kept_count ? kept[at].site : 0;
    if (at < kept_count)
        memmove(&kept[at], &kept[at + 1], (--kept_count - at) * sizeof *kept);
    open_count--;
    publish();
    return true;
}

unsigned sessions_count_uses(void)
{
    return open_count + has_world;
}

MPI_Group sessions_make_world_group(void)
{
    int (*group_of_set)(MPI_Session, const char *, MPI_Group *) =
        (__typeof__(group_of_set))library.next[EXPORT_Group_from_session_pset][PREFIX_PMPI];
    MPI_Group members = 0;

    if (has_world)
        return mpi.Comm_group(MPI_COMM_WORLD, &members) == MPI_SUCCESS ? members : 0;
    if (kept_count && group_of_set(kept[0].handle, "mpi://WORLD", &members) == MPI_SUCCESS)
        return members;
    return 0;
}

void sessions_call_handler(MPI_Errhandler handler, int code)
{
    int (*set)(MPI_Session, MPI_Errhandler);
    int (*call)(MPI_Session, int);

    *(void **)&set = library.find_function("PMPI_Session_set_errhandler");
    *(void **)&call = library.find_function("PMPI_Session_call_errhandler");
    if (kept_count && set(kept[0].handle, handler) == MPI_SUCCESS)
        call(kept[0].handle, code);
}
