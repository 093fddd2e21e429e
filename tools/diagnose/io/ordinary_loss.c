/* The wording of losses in ordinary files. Each event is all that one rank lost in one file. */
#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"

#include <string.h>

enum { FILES_SHOWN = 6 };

static size_t count_files(const io_events *events)
{
    struct map paths = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < events->count; i++) {
        void **slot = map_slot(&paths, hash_text(1, events->items[i]->fault.path));
        count += !*slot;
        *slot = &paths;
    }
    map_free(&paths);
    return count;
}

/* After a failure, stdio and many programs do not even try the rest. */
static void summarise(struct finding *finding, const io_events *events, const char *cause)
{
    struct arena *arena = &finding->owner->arena;
    const char *name = text_basename(events->items[0]->fault.path), *amount = "data";
    size_t files = count_files(events);
    int64_t lost = 0;

    for (size_t i = 0; i < events->count; i++)
        if (events->items[i]->fault.asked > events->items[i]->fault.done)
            lost = io_add_bytes(lost, events->items[i]->fault.asked - events->items[i]->fault.done);
    if (lost > 0)
        amount = arena_printf(arena, "at least %s", human_bytes((uint64_t)lost).text);
    if (files > 1)
        name = arena_printf(arena, "%s and %s more file%s", name, human_count(files - 1).text,
                            human_plural(files - 1));
    finding_summary(finding, "%s lost %s written to %s%s%s", rankset_phrase(&finding->ranks).text,
                    amount, name, cause ? ": " : "", cause ? cause : "");
}

static void add_row(struct finding *finding, const struct io_event *event, size_t folder_length)
{
    const struct io_fault *fault = &event->fault;
    const char *amount = "failed";

    if (fault->asked >= 0 && fault->done >= 0)
        amount = arena_printf(&finding->owner->arena, "%s of %s bytes stored",
                              human_count((uint64_t)fault->done).text,
                              human_count((uint64_t)fault->asked).text);
    else if (io_fault_cause(fault) == IO_CAUSE_LIMIT && fault->size >= 0)
        amount = arena_printf(&finding->owner->arena, "%s bytes stored",
                              human_count((uint64_t)fault->size).text);
    finding_evidence(finding, "rank %d\t%s\t%s\t%s", event->caller.rank->number,
                     fault->path + folder_length, io_caller_text(finding, &event->caller), amount);
}

static void say_if_it_went_on(struct finding *finding, const io_events *events)
{
    bool exited = true;

    for (size_t i = 0; i < events->count; i++) {
        const struct state_end *end = events->items[i]->caller.rank->end;
        bool is_well = end->how == STATE_END_FINALIZED && end->code == 0;
        if (!is_well && io_stopped_its_rank(events->items[i]))
            return;
        exited &= is_well && !(end->flags & STATE_END_NOT_EXITED);
    }
    finding_evidence(finding, "the program went on%s", exited ? ", and exited with status 0" : "");
}

static size_t shared_folder_length(const io_events *events)
{
    const char *path = events->items[0]->fault.path;
    size_t length = strlen(path);

    for (size_t i = 0; i < events->count; i++)
        while (length && (path[length - 1] != '/' ||
                          strncmp(path, events->items[i]->fault.path, length) != 0))
            length--;
    return length;
}

void io_describe_ordinary_loss(struct finding *finding, const io_events *events, const char *cause)
{
    size_t folder_length = shared_folder_length(events);

    summarise(finding, events, cause);
    finding_evidence(finding, "writes in %.*s:", (int)folder_length, events->items[0]->fault.path);
    for (size_t i = 0; i < events->count && i < FILES_SHOWN; i++)
        add_row(finding, events->items[i], folder_length);
    if (events->count > FILES_SHOWN)
        finding_evidence(finding, "and %s more", human_count(events->count - FILES_SHOWN).text);
    say_if_it_went_on(finding, events);
}
