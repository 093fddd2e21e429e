#include "load/read/host_file.h"

#include "base/alloc.h"

#include <string.h>

enum { FILE_BYTES = 245440, BUFFERED_PERIOD_MS = 60000 };

void version_1_update_header(struct state_header *header)
{
    size_t kept = offsetof(struct state_header, directory_offset);

    memset((char *)header + kept, 0, sizeof *header - kept);
    header->bytes = FILE_BYTES;
    header->period_ms = BUFFERED_PERIOD_MS;
}

/* A table's count stood at `count_at`. That of files and extents is only a bound. */
static const struct {
    enum state_section_index section;
    uint32_t offset, entry_bytes, room, count_at;
} SECTIONS[] = {
    { SECTION_summary, 320, 128, 1, 0 },
    { SECTION_watch, 448, 152, 1, 0 },
    { SECTION_end, 600, 448, 1, 0 },
    { SECTION_threads, 1088, 64, 32, 344 },
    { SECTION_rings, 3136, 64, 624, 0 },
    { SECTION_teams, 43072, 128, 128, 356 },
    { SECTION_checkpoints, 59456, 128, 128, 356 },
    { SECTION_collectives, 75840, 64, 256, 0 },
    { SECTION_requests, 92224, 80, 512, 348 },
    { SECTION_peers, 133184, 40, 1024, 352 },
    { SECTION_sites, 174144, 56, 384, 360 },
    { SECTION_epochs, 195648, 40, 96, 364 },
    { SECTION_stacks, 199488, 744, 24, 508 },
    { SECTION_io, 217344, 8, 1, 0 },
    { SECTION_files, 217352, 304, 24, 217344 },
    { SECTION_extents, 224648, 96, 216, 217344 },
};

size_t version_1_directory(struct open_input *input, struct state_section *directory)
{
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        uint32_t count = UINT32_MAX;

        if (SECTIONS[i].count_at)
            input_read(input, &count, sizeof count, SECTIONS[i].count_at);
        directory[i] = STATE_LAYOUT[SECTIONS[i].section].empty;
        directory[i].version = 1;
        directory[i].entry_bytes = SECTIONS[i].entry_bytes;
        directory[i].count = count < SECTIONS[i].room ? count : SECTIONS[i].room;
        directory[i].offset = SECTIONS[i].offset;
    }
    return COUNT_OF(SECTIONS);
}

void version_1_update_summary(struct state_summary *summary)
{
    enum { THREADS_SPILLED = 6, REQUESTS_SPILLED = 7 };

    summary->gaps |= (summary->retired[THREADS_SPILLED] ? STATE_GAP_THREADS : 0) |
                     (summary->retired[REQUESTS_SPILLED] ? STATE_GAP_REQUESTS : 0);
}
