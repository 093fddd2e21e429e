#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/textbuf.h"
#include "options/options.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "system/keep_errno.h"
#include "wrap/collectives.h"
#include "wrap/communicators.h"

/* Open MPI 5 reads no more of an info's value. */
enum { ENVIRONMENT_MAX = 4096 };

/* Only the root's arguments count: elsewhere `command` is NULL. */
struct spawn {
    const char *command;
    int64_t asked;
    MPI_Info *infos; /* ours, in place of the program's */
    int info_count;
};
_Static_assert(sizeof(struct spawn) <= FRAME_SCRATCH, "it is kept in the frame");

static struct spawn *spawn_of(struct frame *frame)
{
    return (struct spawn *)frame->scratch;
}

static void begin_event(struct event *event, enum event_kind kind, struct frame *frame)
{
    event_begin(event, kind);
    event_add_hex(event, FIELD_site, frame->site);
    event_add_int(event, FIELD_asked, spawn_of(frame)->asked);
    event_add_text(event, FIELD_command, spawn_of(frame)->command);
}

/* To wait for the log, the thread stops editing. */
static void append_event(const struct event *event, struct frame *frame)
{
    frame_inside(frame);
    log_append(event);
    frame_returned(frame);
}

/* The program's own value stays. No line straddles the place where Open MPI 4 cuts the text. */
static void add_variable(struct textbuf *text, const char *name, const char *value)
{
    const char *theirs = strstr(text->bytes, name);

    if (!value || (theirs && theirs[strlen(name)] == '='))
        return;
    textbuf_add(text, "\n");
    if (text->length + strlen(name) + strlen(value) + 1 >= MPI_MAX_INFO_VAL)
        while (text->length < MPI_MAX_INFO_VAL)
            textbuf_add(text, "\n");
    textbuf_add(text, name);
    textbuf_add(text, "=");
    textbuf_add(text, value);
}

/* First those that only we can give: Open MPI 4 itself hands on what mpirun was given. */
static void add_our_variables(struct textbuf *text, uint64_t intercommunicator)
{
    char parent[sizeof "0123456789abcdef:0123456789abcdef"];

    snprintf(parent, sizeof parent, "%" PRIx64 ":%" PRIx64, store_identity()->world,
             intercommunicator);
    add_variable(text, IDENTITY_PARENT_VARIABLE, parent);
    add_variable(text, OPTIONS_JOB_VARIABLE, store_identity()->job);
    add_variable(text, OPTIONS[OPTION_DIR].variable, store_directory());
    add_variable(text, "LD_PRELOAD", getenv("LD_PRELOAD"));
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (OPTIONS[id].takers & FOR_RANKS)
            add_variable(text, OPTIONS[id].variable, getenv(OPTIONS[id].variable));
}

/* Open MPI 5, the first with sessions, prints a warning for the older key. */
static const char *key_of_variables(void)
{
    return library.next[EXPORT_Session_init][PREFIX_PMPI] ? "PMIX_ENVAR" : "env";
}

/* A copy of `given` with our variables under Open MPI's key, after the program's own. */
static MPI_Info with_our_variables(MPI_Info given, uint64_t intercommunicator,
                                   int (*set)(MPI_Info, const char *, const char *))
{
    char variables[ENVIRONMENT_MAX], theirs[MPI_MAX_INFO_VAL + 1];
    struct textbuf text = textbuf_on(variables, sizeof variables);
    MPI_Info info = MPI_INFO_NULL;
    int found = 0;

    if ((given == MPI_INFO_NULL ? mpi.Info_create(&info) : mpi.Info_dup(given, &info)) !=
        MPI_SUCCESS)
        return MPI_INFO_NULL;
    mpi.Info_get(info, key_of_variables(), MPI_MAX_INFO_VAL, theirs, &found);
    textbuf_add(&text, found ? theirs : "");
    add_our_variables(&text, intercommunicator);
    if (!text.cut)
        set(info, key_of_variables(), variables);
    return info;
}

static void free_infos(struct spawn *spawn)
{
    for (int i = 0; i < spawn->info_count; i++)
        mpi.Info_free(&spawn->infos[i]);
    free(spawn->infos);
    spawn->infos = NULL;
    spawn->info_count = 0;
}

/* Hydra hands its whole environment on by itself. Open MPI 5 does not, and MPI_Info_set would
 * refuse a value as long as ours, so this takes the function behind it. */
static void replace_infos(struct frame *frame, int count, const MPI_Info **infos)
{
    struct spawn *spawn = spawn_of(frame);
    int (*set)(MPI_Info, const char *, const char *) = NULL;

#ifdef OPEN_MPI
    *(void **)&set = library.find_function("ompi_info_set");
#endif
    spawn->infos = set ? calloc((size_t)count, sizeof(MPI_Info)) : NULL;
    while (spawn->infos && spawn->info_count < count) {
        MPI_Info given = (*infos)[spawn->info_count];
        MPI_Info info = given ? with_our_variables(given, team_child_facts(frame->team).id, set)
                              : MPI_INFO_NULL;

        if (info == MPI_INFO_NULL)
            free_infos(spawn);
        else
            spawn->infos[spawn->info_count++] = info;
    }
    if (spawn->infos)
        *infos = spawn->infos;
}

void spawn_begin_multiple(struct frame *frame, int count, char **commands, const int *processes,
                          const MPI_Info **infos, int root, MPI_Comm comm)
{
    struct spawn *spawn = spawn_of(frame);

    *spawn = (struct spawn){ 0 };
    collective_led(frame, root, comm);
    if (frame->team == &team_unknown || root != frame->team->facts.rank || count <= 0 ||
        !commands || !processes || !*infos)
        return;

    KEEP_ERRNO;
    struct event event;

    spawn->command = commands[0];
    for (int i = 0; i < count; i++)
        spawn->asked += processes[i];
    replace_infos(frame, count, infos);
    /* A spawn that fails may end the job before the call returns. */
    begin_event(&event, EVENT_spawning, frame);
    append_event(&event, frame);
}

void spawn_begin(struct frame *frame, const char *command, int processes, MPI_Info *info, int root,
                 MPI_Comm comm)
{
    const MPI_Info *infos = info;

    spawn_begin_multiple(frame, 1, (char **)&command, &processes, &infos, root, comm);
    *info = *infos;
}

void spawn_end(struct frame *frame, const MPI_Comm *made)
{
    KEEP_ERRNO;
    struct state_team facts = team_child_facts(frame->team);
    struct spawn *spawn = spawn_of(frame);
    struct event event;

    facts.flags = STATE_TEAM_FOREIGN;
    if (frame->result == MPI_SUCCESS && *made != MPI_COMM_NULL && frame->team != &team_unknown)
        comm_register(frame, *made, facts);
    if (spawn->command) {
        begin_event(&event, EVENT_spawn, frame);
        event_add_int(&event, FIELD_result, frame->result);
        event_add_hex(&event, FIELD_id, facts.id);
        append_event(&event, frame);
    }
    free_infos(spawn);
}
