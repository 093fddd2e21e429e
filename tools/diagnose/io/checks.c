/* Says how far the checks went, so that silence is not taken for more than it proves. */
#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"
#include "model/events.h"

/* The files that one check fell short for. */
struct shortfall {
    size_t count;
    const char *path, *reason; /* of the first */
};

static void count_file(struct shortfall *shortfall, const struct io_file *file, const char *reason)
{
    if (reason && shortfall->count++ == 0) {
        shortfall->path = text_basename(file->path);
        shortfall->reason = reason;
    }
}

static const char *why_extents_are_partial(const struct io_open *open)
{
    if (open->written == 0)
        return NULL;
    if (open->flags & STATE_IO_STRIDED)
        return "strided view";
    if (open->flags & STATE_IO_UNPLACED)
        return "shared pointer, or offsets not known";
    if (open->flags & STATE_IO_EXTENTS_FULL || open->abridged)
        return "the table of writes is full";
    return open->recorded == open->members ? NULL : "not all ranks are on record";
}

static void add_shortfall(struct strbuf *text, const char *check, const struct shortfall *shortfall)
{
    if (shortfall->count == 0)
        return;
    strbuf_printf(text, "; %s was partial for %s (%s)", check, shortfall->path, shortfall->reason);
    if (shortfall->count > 1)
        strbuf_printf(text, " and %s more", human_count(shortfall->count - 1).text);
}

struct coverage {
    size_t opened, written;
    uint32_t flags;
    struct shortfall extents, size, read_back;
};

static void cover_file(struct coverage *coverage, const struct io_file *file)
{
    const char *extents = NULL, *size = NULL, *read_back = NULL;
    bool opened = false, written = false;

    for (size_t i = 0; i < file->opens.count; i++) {
        const struct io_open *open = file->opens.items[i];
        if (open->flags & STATE_IO_ORDINARY)
            continue;
        opened = true;
        written |= open->written > 0;
        coverage->flags |= open->flags;
        extents = extents ? extents : why_extents_are_partial(open);
        if (open->written > 0 && !io_open_is_over(open))
            size = "not closed";
        else if (open->written > 0 && open->closed_size < 0)
            size = "gone by the close, or no regular file";
        if (open->flags & STATE_IO_VERIFY_UNREAD)
            read_back = "the data written could not be copied, as from a device's memory";
        else if (open->flags & STATE_IO_VERIFY_PARTIAL)
            read_back = open->flags & STATE_IO_UNPLACED ? "offsets not known" : "past its limits";
    }
    coverage->opened += opened;
    coverage->written += written;
    count_file(&coverage->extents, file, extents);
    count_file(&coverage->size, file, size);
    count_file(&coverage->read_back, file, read_back);
}

const char *io_describe_checks(const struct io_files *files, struct arena *arena)
{
    struct coverage coverage = { 0 };
    struct strbuf text = { 0 };

    for (size_t i = 0; i < files->list.count; i++)
        cover_file(&coverage, files->list.items[i]);
    if (coverage.opened == 0)
        return NULL;
    strbuf_printf(&text, "MPI-IO, %s%s file%s: checked codes, counts, errno, sizes",
                  files->forgotten ? "at least " : "", human_count(coverage.opened).text,
                  human_plural(coverage.opened));
    if (coverage.flags & STATE_IO_VERIFIED)
        strbuf_printf(&text, "; read back from %s",
                      coverage.flags & STATE_IO_VERIFY_CACHED ? "storage or its cache" : "storage");
    else if (coverage.written > 0 && coverage.read_back.count == 0)
        strbuf_add(&text, "; not read back (--verify-io)");
    add_shortfall(&text, "reading back", &coverage.read_back);
    add_shortfall(&text, "the check at close", &coverage.size);
    add_shortfall(&text, "the overlap and gap check", &coverage.extents);
    if (files->forgotten)
        strbuf_add(&text, "; the checks across ranks were partial: not every open is on record");
    return strbuf_finish(&text, arena);
}

void io_note_unseen_stdio(const struct job *job, struct findings *findings)
{
    struct finding *note = NULL;

    JOB_FOR_EACH_RANK (rank, job) {
        if (!rank_event(rank, EVENT_stdio_unseen, NULL))
            continue;
        note = note ? note : findings_add(findings, KIND_ENVIRONMENT, SEVERITY_NOTE, LAYER_SYSTEM);
        finding_blame(note, rank);
    }
    if (!note)
        return;
    note->certain = true;
    finding_summary(note, "writes by C's stdio were not checked for lost data");
    finding_evidence(note,
                     "the C library's table of file functions is not as expected, or is locked");
}
