#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"
#include "diagnose/io/writes.h"

#include <string.h>

/* Each write is compared with at most this many that reach it, which keeps the time linear. */
enum { REACHING_MAX = 64, WRITES_SHOWN = 4 };

struct overlaps {
    io_writes writes; /* those that take part */
    byte_ranges bytes;
    bool strided, ordinary;
    bool harmless; /* which of the two sorts are looked for */
};

/* The earlier writes that reach the present offset, oldest first. */
struct reaching {
    struct {
        const struct io_write *write;
        bool noted;
    } items[REACHING_MAX];
    size_t count;
};

static void note_write(struct overlaps *overlaps, const struct io_write *write, bool *noted)
{
    if (!*noted)
        ARRAY_PUSH(&overlaps->writes, *write);
    overlaps->strided |= write->run->extent.flags & STATE_IO_EXTENT_SPARSE;
    *noted = true;
}

static bool is_atomic(const struct io_write *write)
{
    return write->run->extent.flags & STATE_IO_EXTENT_ATOMIC;
}

static bool conflict(const struct io_write *a, const struct io_write *b)
{
    return a->run->rank != b->run->rank && !(is_atomic(a) && is_atomic(b)) &&
           !writes_could_be_ordered(a, b);
}

static bool lies_within(const struct io_write *inner, const struct io_write *outer)
{
    return outer->first <= inner->first && inner->end <= outer->end;
}

/* Whether both seem to be copies of the same data. Runs that keep in step are judged by their
 * first writes. Without a checksum, bytes that every rank writes alike are taken for a copy. */
static bool is_replicated(const struct io_write *a, const struct io_write *b)
{
    const struct state_io_extent *x = &a->run->extent, *y = &b->run->extent;

    if (x->checksum && y->checksum && x->first == y->first && a->first == b->first &&
        a->index == b->index)
        return x->checksum == y->checksum;
    return (a->by_all && lies_within(a, b)) || (b->by_all && lies_within(b, a));
}

/* How far each rank's writes reach, of those seen so far. */
struct reach {
    struct map by_rank;
    ARRAY(int64_t *) ends;
    struct arena arena;
};

static void extend_reach(struct reach *reach, const struct io_write *write)
{
    void **slot = map_slot(&reach->by_rank, hash_mix(1, (uint64_t)write->run->rank->number));

    if (!*slot) {
        *slot = ARENA_NEW(&reach->arena, int64_t);
        ARRAY_PUSH(&reach->ends, *slot);
    }
    int64_t *end = *slot;
    *end = write->end > *end ? write->end : *end;
}

static int64_t least_reach(const struct reach *reach)
{
    int64_t least = INT64_MAX;

    for (size_t i = 0; i < reach->ends.count; i++)
        least = *reach->ends.items[i] < least ? *reach->ends.items[i] : least;
    return least;
}

/* A rank's copy may be on record as the end of a longer write, which it carried on from. */
static void mark_written_by_all(io_writes *writes, uint32_t members)
{
    struct io_write *items = writes->items;
    struct reach reach = { 0 };

    for (size_t start = 0, end; members > 2 && start < writes->count; start = end) {
        for (end = start; end < writes->count && items[end].first == items[start].first; end++)
            extend_reach(&reach, &items[end]);
        if (reach.ends.count < members || 2 * (end - start) <= members)
            continue;
        int64_t least = least_reach(&reach);
        for (size_t i = start; i < end; i++)
            items[i].by_all = items[i].end <= least;
    }
    map_free(&reach.by_rank);
    ARRAY_FREE(&reach.ends);
    arena_free(&reach.arena);
}

/* Returns false if it had to let go of a write that later ones might have overlapped unseen. */
static bool compare_next(struct overlaps *overlaps, struct reaching *reaching,
                         const struct io_write *write)
{
    int64_t end = 0;
    size_t kept = 0;
    bool noted = false, whole = true;

    for (size_t i = 0; i < reaching->count; i++) {
        const struct io_write *other = reaching->items[i].write;
        if (other->end <= write->first)
            continue;
        if (conflict(other, write) && is_replicated(other, write) == overlaps->harmless) {
            note_write(overlaps, other, &reaching->items[i].noted);
            note_write(overlaps, write, &noted);
            end = other->end > end ? other->end : end;
        }
        reaching->items[kept++] = reaching->items[i];
    }
    ranges_add(&overlaps->bytes, write->first, end < write->end ? end : write->end);
    if (kept == REACHING_MAX) {
        whole = reaching->items[0].noted || is_replicated(reaching->items[0].write, write);
        memmove(reaching->items, reaching->items + 1, --kept * sizeof reaching->items[0]);
    }
    reaching->items[kept].write = write;
    reaching->items[kept].noted = noted;
    reaching->count = kept + 1;
    return whole;
}

static void search(struct overlaps *overlaps, struct io_open *open, const io_writes *writes)
{
    struct reaching reaching = { .count = 0 };
    bool whole = true;

    for (size_t i = 0; i < writes->count; i++)
        whole &= compare_next(overlaps, &reaching, &writes->items[i]);
    open->abridged |= !whole && !overlaps->harmless;
}

static int compare_by_rank(const void *left, const void *right)
{
    const struct io_write *a = left, *b = right;
    int order = COMPARE(a->run->rank->number, b->run->rank->number);

    return order ? order : COMPARE(a->first, b->first);
}

static void show_writes(struct finding *finding, const io_writes *writes)
{
    for (size_t i = 0; i < writes->count && i < WRITES_SHOWN; i++) {
        const struct io_write *write = &writes->items[i];
        const struct io_caller caller = write_caller(write);
        bool strided = write->run->extent.flags & STATE_IO_EXTENT_SPARSE;
        finding_evidence(finding, "rank %d\t%s\t%sbytes %s", caller.rank->number,
                         io_caller_text(finding, &caller), strided ? "some of " : "",
                         range_text(write->first, write->first + write->run->extent.length).text);
    }
    if (writes->count > WRITES_SHOWN)
        finding_evidence(finding, "and %s more", human_count(writes->count - WRITES_SHOWN).text);
}

static bool is_by_hdf5(const struct io_write *write)
{
    const struct place *place = rank_place(write->run->rank, write->run->extent.site);
    return place && place->package && strcmp(place->package, "HDF5") == 0;
}

static void describe(struct finding *finding, const struct io_file *file, struct overlaps *overlaps)
{
    const char *name = text_basename(file->path);

    ranges_join(&overlaps->bytes);
    if (overlaps->ordinary)
        finding_summary(finding, "%s overwrote each other's data in %s",
                        rankset_phrase(&finding->ranks).text, name);
    else if (overlaps->strided)
        finding_summary(finding, "%s wrote to the same bytes of %s, in no set order",
                        rankset_phrase(&finding->ranks).text, name);
    else
        finding_summary(finding, "%s wrote to the same %s of %s, in no set order",
                        rankset_phrase(&finding->ranks).text,
                        human_bytes((uint64_t)ranges_total(&overlaps->bytes)).text, name);
    finding_evidence(finding, "writes to %s:", file->path);
    show_writes(finding, &overlaps->writes);
    finding_evidence(finding,
                     "they share %sbytes %s, and no collective or message came between them",
                     overlaps->strided || overlaps->ordinary ? "at least " : "",
                     ranges_text(&overlaps->bytes).text);
    if (overlaps->harmless)
        finding_hint(finding, "they seem to be copies of the same data, which does no harm.");
    else if (overlaps->ordinary)
        finding_hint(finding,
                     "the file keeps whichever write came last. Let one rank write it, put "
                     "the rank's number in its name, or use MPI-IO.");
    else if (is_by_hdf5(&overlaps->writes.items[0]))
        finding_hint(finding, "the file keeps whichever write came last. In HDF5 all ranks must "
                              "create every dataset and attribute together, with the same name and "
                              "shape, and then each write a part of its own.");
    else
        finding_hint(finding,
                     "the file keeps whichever write came last. Check how each rank works out "
                     "its offset or view: it needs an MPI_Offset, as narrower integers wrap.");
    io_picture_begin(finding, file);
    for (size_t i = 0; i < overlaps->bytes.count; i++)
        io_picture_mark(finding, -1, overlaps->bytes.items[i], EXTENT_OVERLAP);
    ARRAY_SORT(&overlaps->writes, compare_by_rank);
    for (size_t i = 0; i < overlaps->writes.count; i++) {
        const struct io_caller caller = write_caller(&overlaps->writes.items[i]);
        io_report_site(finding, &caller);
    }
}

static void report_overlaps(struct io_report *report, const struct io_file *file,
                            struct overlaps *overlaps)
{
    const struct io_verdict verdict = { KIND_IO_OVERLAP,
                                        overlaps->harmless ? SEVERITY_NOTE : SEVERITY_WARNING,
                                        LAYER_APPLICATION };
    int *numbers = xcalloc(overlaps->writes.count, sizeof *numbers);
    struct rankset ranks = { 0 };

    for (size_t i = 0; i < overlaps->writes.count; i++)
        numbers[i] = overlaps->writes.items[i].run->rank->number;
    rankset_add_many(&ranks, numbers, overlaps->writes.count);
    struct finding *finding = io_report_add(report, file, verdict, &ranks);
    if (finding)
        describe(finding, file, overlaps);
    rankset_free(&ranks);
    free(numbers);
}

void io_find_overlaps(struct io_report *report, const struct io_file *file)
{
    struct overlaps sorts[] = { { .harmless = false }, { .harmless = true } };

    for (size_t i = 0; i < file->opens.count; i++) {
        struct io_open *open = file->opens.items[i];
        io_writes writes = { 0 };
        if (open->recorded > 1)
            writes_list(open, &report->write_budget, &writes);
        mark_written_by_all(&writes, open->members);
        bool ordinary = open->flags & STATE_IO_ORDINARY;
        size_t found = sorts[0].writes.count;
        /* That every rank writes the same ordinary file is too common for a note. */
        for (size_t k = 0; k < (ordinary ? 1 : COUNT_OF(sorts)); k++)
            search(&sorts[k], open, &writes);
        sorts[0].ordinary |= ordinary && sorts[0].writes.count > found;
        ARRAY_FREE(&writes);
    }
    for (size_t k = 0; k < COUNT_OF(sorts); k++) {
        if (sorts[k].writes.count > 0)
            report_overlaps(report, file, &sorts[k]);
        ARRAY_FREE(&sorts[k].writes);
        ARRAY_FREE(&sorts[k].bytes);
    }
}
