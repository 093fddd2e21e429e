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
    bool strided;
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
        if (other->run->rank != write->run->rank && !writes_could_be_ordered(other, write)) {
            note_write(overlaps, other, &reaching->items[i].noted);
            note_write(overlaps, write, &noted);
            end = other->end > end ? other->end : end;
        }
        reaching->items[kept++] = reaching->items[i];
    }
    ranges_add(&overlaps->bytes, write->first, end < write->end ? end : write->end);
    if (kept == REACHING_MAX) {
        whole = reaching->items[0].noted;
        memmove(reaching->items, reaching->items + 1, --kept * sizeof reaching->items[0]);
    }
    reaching->items[kept].write = write;
    reaching->items[kept].noted = noted;
    reaching->count = kept + 1;
    return whole;
}

static void search_open(struct overlaps *overlaps, struct io_open *open, size_t *budget)
{
    struct reaching reaching = { .count = 0 };
    io_writes writes = { 0 };

    writes_list(open, budget, &writes);
    for (size_t i = 0; i < writes.count; i++)
        open->abridged |= !compare_next(overlaps, &reaching, &writes.items[i]);
    ARRAY_FREE(&writes);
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

static void describe(struct finding *finding, const struct io_file *file, struct overlaps *overlaps)
{
    const char *name = text_basename(file->path);

    ranges_join(&overlaps->bytes);
    if (overlaps->strided)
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
                     overlaps->strided ? "at least " : "", ranges_text(&overlaps->bytes).text);
    finding_hint(finding, "the file keeps whichever write came last. Check how each rank works out "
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
    const struct io_verdict verdict = { KIND_IO_OVERLAP, SEVERITY_WARNING, LAYER_APPLICATION };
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
    struct overlaps overlaps = { 0 };

    for (size_t i = 0; i < file->opens.count; i++)
        if (file->opens.items[i]->recorded > 1)
            search_open(&overlaps, file->opens.items[i], &report->write_budget);
    if (overlaps.writes.count > 0)
        report_overlaps(report, file, &overlaps);
    ARRAY_FREE(&overlaps.writes);
    ARRAY_FREE(&overlaps.bytes);
}
