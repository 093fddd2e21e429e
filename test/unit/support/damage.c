#include "support/damage.h"

#include "load/read/assemble.h"
#include "load/read/host_file.h"
#include "support/contract.h"
#include "support/samples.h"

enum { CHANGE_HEAD = 4, LENGTH_MAX = 16 };

/* One format for each input, since rendering takes longer than all the rest. */
static void check(struct builder *b, const uint8_t *data, size_t size)
{
    const struct job *job = builder_spoilt_job(b);
    contract_check_model(job);
    contract_check_report(job, hash_bytes(0, data, size));
}

struct stretch {
    size_t offset, bytes;
};

/* The header and the directory count as a section. */
static struct stretch pick_section(uint8_t number)
{
    number %= STATE_SECTIONS + 1;
    if (number == STATE_SECTIONS)
        return (struct stretch){ 0, offsetof(struct state, summary) };
    const struct state_layout *layout = &STATE_LAYOUT[number];
    return (struct stretch){ layout->empty.offset,
                             (size_t)layout->reserved * layout->empty.entry_bytes };
}

void damage_host(const uint8_t *data, size_t size)
{
    enum { RANKS_MAX = 64 }; /* so that each run keeps its speed */
    struct input bytes = { "fuzzed.record", size ? data : (const uint8_t *)"", size };
    struct job_input input = { .id = "test" };
    struct world_input world = { .folder = "logs/test", .parent = -1 };
    struct host_file file = { 0 };
    struct strbuf error = { 0 };
    bool is_small = true;

    host_file_open(&file, &bytes, &(struct complaint){ "" });
    for (size_t i = 0; i < file.records.count; i++) {
        const struct state_header *header = &file.records.items[i].header;
        is_small &= header->rank < RANKS_MAX && header->size <= RANKS_MAX;
        if (host_file_find(&file, header->rank) == i)
            ARRAY_PUSH(&world.ranks, (struct rank_input){ header->rank, .state = bytes });
    }
    host_file_free(&file);
    world.ranks.count *= is_small;
    ARRAY_PUSH(&input.worlds, world);

    struct job *job = assemble_job(&input, JOB_AT_REST, NULL, NULL, &error);
    if (job) {
        contract_check_model(job);
        contract_check_report(job, hash_bytes(0, data, size));
    }
    job_destroy(job);
    strbuf_free(&error);
}

void damage_state(const uint8_t *data, size_t size)
{
    if (size == 0)
        return;
    struct builder *b = sample_build(data[0] % SAMPLES);
    for (size_t at = 1; at + CHANGE_HEAD <= size;) {
        /* A minority of the ranks, so that the world keeps its size and each run its speed. */
        int rank = data[at] & 1;
        size_t length = (size_t)(data[at] >> 1) % (LENGTH_MAX + 1);
        struct stretch section = pick_section(data[at + 1]);
        size_t offset = section.offset + (data[at + 2] + 256U * data[at + 3]) % section.bytes;
        if (length == 0)
            builder_cut(b, rank, offset);
        at += CHANGE_HEAD;
        for (; length && at < size && offset < sizeof(struct state); length--)
            ((uint8_t *)builder_state(b, rank))[offset++] = data[at++];
    }
    check(b, data, size);
    builder_destroy(b);
}

void damage_log(const uint8_t *data, size_t size)
{
    struct builder *b = sample_build(size % SAMPLES);
    builder_replace_log(b, 1, data, size);
    check(b, data, size);
    builder_cut(b, 1, 0);
    check(b, data, size);
    builder_destroy(b);
}
