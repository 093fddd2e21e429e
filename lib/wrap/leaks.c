#include "wrap/leaks.h"

#include <pthread.h>

#include "record/tables/log.h"
#include "stack/objects.h"
#include "stack/stack.h"

enum { OBJECTS_MAX = 65536, MAKER_BITS = 10, MAKERS_MAX = 1 << MAKER_BITS, FIRST_LOGGED = 1024 };

static struct maker {
    uint64_t site;
    const char *what;
    uint32_t live;
    uint32_t logged;  /* the count that the log has; 0 once it has fallen far below */
    uint32_t highest; /* that it ever had */
} makers[MAKERS_MAX];

/* Past the limit nothing more is counted, so the counts are the least that there are. */
static struct object {
    struct handle_link link;
    struct maker *maker;
} objects[OBJECTS_MAX];

static struct handle_table by_handle;
static struct handle_link *unused;
static uint32_t objects_used;
/* A thread that has left it by longjmp goes on as its holder. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static struct maker *find_maker(uint64_t site, const char *what)
{
    for (size_t probe = 0; probe < MAKERS_MAX; probe++) {
        struct maker *maker = &makers[(hash_index(site, MAKER_BITS) + probe) % MAKERS_MAX];

        if (!maker->what) {
            *maker = (struct maker){ .site = site, .what = what };
            objects_note(site);
        }
        if (maker->site == site && maker->what == what)
            return maker;
    }
    return NULL;
}

static void log_count(const struct maker *maker, bool is_here)
{
    uint64_t frames[STACK_MAX_FRAMES];
    struct event event;

    event_begin(&event, EVENT_unfreed);
    event_add_text(&event, FIELD_what, maker->what);
    event_add_int(&event, FIELD_count, maker->live);
    event_add_hex(&event, FIELD_site, maker->site);
    if (is_here)
        event_add_addresses(&event, FIELD_stack, frames, stack_of_self(frames, STACK_MAX_FRAMES));
    log_append(&event);
}

static struct object *new_object(void)
{
    struct handle_link *link = unused;

    if (!link)
        return objects_used < OBJECTS_MAX ? &objects[objects_used++] : NULL;
    unused = link->next;
    return (struct object *)link;
}

static void count(struct entry_point entry_point, const char *what, uint64_t handle)
{
    if (!__atomic_load_n(&recorder.open, __ATOMIC_ACQUIRE) ||
        (recorder_self && recorder_self->frame) || library_owns(entry_point.return_address))
        return;

    uint64_t site = caller_site(entry_point.return_address, entry_point.cfa);

    pthread_mutex_lock(&lock);

    struct maker *maker = find_maker(site, what);
    struct object *object = maker ? new_object() : NULL;

    if (object) {
        object->maker = maker;
        handle_add(&by_handle, &object->link, handle);
        if (++maker->live >= FIRST_LOGGED && maker->live >= 2 * maker->highest) {
            maker->logged = maker->highest = maker->live;
            log_count(maker, true);
        }
    }
    pthread_mutex_unlock(&lock);
}

void leaks_made_type(struct entry_point entry_point, MPI_Datatype made)
{
    count(entry_point, "datatype", HANDLE_KEY(made));
}

/* The empty group is predefined, and need not be freed. */
void leaks_made_group(struct entry_point entry_point, int result, const MPI_Group *made)
{
    if (result == MPI_SUCCESS && *made != MPI_GROUP_EMPTY && *made != MPI_GROUP_NULL)
        count(entry_point, "group", HANDLE_KEY(*made));
}

void leaks_made_operator(struct entry_point entry_point, int result, const MPI_Op *made)
{
    if (result == MPI_SUCCESS)
        count(entry_point, "operator", HANDLE_KEY(*made));
}

void leaks_forget(uint64_t handle)
{
    pthread_mutex_lock(&lock);

    struct object *object = handle_find(&by_handle, handle);

    if (object) {
        struct maker *maker = object->maker;

        handle_remove(&by_handle, &object->link);
        object->link.next = unused;
        unused = &object->link;
        if (--maker->live < maker->logged / 2) {
            maker->logged = 0;
            log_count(&(struct maker){ .site = maker->site, .what = maker->what }, false);
        }
    }
    pthread_mutex_unlock(&lock);
}

void leaks_log_all(void)
{
    pthread_mutex_lock(&lock);
    for (const struct maker *maker = makers; maker < makers + MAKERS_MAX; maker++)
        if (maker->live > 0)
            log_count(maker, false);
    pthread_mutex_unlock(&lock);
}
