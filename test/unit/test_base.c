#include <math.h>
#include <stdalign.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/human.h"
#include "base/map.h"
#include "base/rankset.h"
#include "base/text.h"
#include "support/random.h"
#include "unit.h"

START_TEST(arena_memory_is_zeroed_aligned_and_outlives_adoption)
{
    struct arena first = { 0 };
    struct arena second = { 0 };
    const char *kept = arena_printf(&second, "%s-%d", "rank", 7);
    for (size_t size = 0; size < 20000; size += 333) {
        unsigned char *memory = arena_alloc(&second, 1, size);
        ck_assert_uint_eq((uintptr_t)memory % (size % alignof(max_align_t) ? 8 : 16), 0);
        ck_assert(size == 0 || (memory[0] == 0 && memory[size - 1] == 0));
        memset(memory, 0xff, size);
    }
    arena_adopt(&first, &second);
    arena_free(&second);
    ck_assert_str_eq(kept, "rank-7");
    ck_assert_str_eq(arena_printf(&first, "%.3s", "abcdef"), "abc");
    arena_free(&first);
}

START_TEST(an_impossible_allocation_ends_the_tool)
{
    struct arena arena = { 0 };
    arena_alloc(&arena, SIZE_MAX / 2, 4);
}

START_TEST(arrays_and_strings_grow)
{
    ARRAY(int) squares = { 0 };
    struct strbuf text = { 0 };
    for (int i = 0; i < 1000; i++) {
        ARRAY_PUSH(&squares, i * i);
        strbuf_printf(&text, "%03d", i);
    }
    ck_assert_int_eq(squares.items[999], 998001);
    ck_assert_uint_eq(text.length, 3000);
    strbuf_truncate(&text, 6);
    ck_assert_str_eq(strbuf_text(&text), "000001");
    strbuf_free(&text);
    ck_assert_str_eq(strbuf_text(&text), "");
    ARRAY_FREE(&squares);
}

START_TEST(a_map_keeps_any_key_in_the_order_of_insertion)
{
    struct map map = { 0 };
    size_t index = 0;
    ck_assert(!map_get_index(&map, 0, &index));
    for (size_t i = 0; i < 5000; i++)
        map_put_index(&map, (uint64_t)i << 40, i);
    map_put_index(&map, 0, 77);
    ck_assert_uint_eq(map.count, 5000);
    ck_assert_uint_eq(map.entries[4999].key, UINT64_C(4999) << 40);
    ck_assert(map_get_index(&map, UINT64_C(1234) << 40, &index) && index == 1234);
    ck_assert(map_get_index(&map, 0, &index) && index == 77);
    ck_assert_ptr_null(map_get(&map, 1));
    map_free(&map);
}

static const struct {
    const char *typed, *phrase;
} RANKSETS[] = {
    { "3", "rank 3" },
    { "318-511,0-316", "ranks 0-316,318-511" },
    { " 1 , 2 3 - 4,", "ranks 1-4" },
    { "0,2,4,6,8,10,12-13", "ranks 0,2,4,6,...,12-13 (8 ranks)" },
    { "", NULL },
    { "4-2", NULL },
    { "1,,2", NULL },
    { "-1", NULL },
    { "1,x", NULL },
    { "99999999999999999999", NULL },
};

START_TEST(rank_sets_are_read_and_shown)
{
    struct rankset set = { 0 };
    ck_assert_int_eq(rankset_parse(&set, RANKSETS[_i].typed), RANKSETS[_i].phrase != NULL);
    const char *expected = RANKSETS[_i].phrase ? RANKSETS[_i].phrase : "no rank";
    struct rankset_text phrase = rankset_phrase(&set);
    ck_assert_str_eq(phrase.text, expected);
    rankset_free(&set);
}

static uint64_t bits_of(const struct rankset *set)
{
    uint64_t bits = 0;
    RANKSET_FOR_EACH (rank, set) {
        ck_assert(rankset_has(set, rank));
        bits |= UINT64_C(1) << rank;
    }
    ck_assert_uint_eq(set->count, __builtin_popcountll(bits));
    ck_assert_uint_eq(set->range_count, __builtin_popcountll(bits & ~(bits << 1)));
    return bits;
}

START_TEST(rank_sets_agree_with_bit_masks)
{
    uint64_t seed = (uint64_t)_i;
    struct rankset set = { 0 };
    uint64_t expected = 0;
    for (int step = 0; step < 200; step++) {
        struct rankset other = { 0 };
        int ranks[] = { (int)random_below(&seed, 64), (int)random_below(&seed, 64) };
        int first = (int)random_below(&seed, 58);
        rankset_add_many(&other, ranks, random_below(&seed, 3));
        rankset_add_range(&other, first, first + (int)random_below(&seed, 6));
        if (random_below(&seed, 12) == 0) {
            rankset_free(&set);
            expected = 0;
        }
        rankset_add_set(&set, &other);
        expected |= bits_of(&other);
        ck_assert_uint_eq(bits_of(&set), expected);
        rankset_free(&other);
    }
    rankset_free(&set);
}

static const char *const TEXTS[][2] = {
    { "caf\xc3\xa9 \xe6\x97\xa5 a\\b", "caf\xc3\xa9 \xe6\x97\xa5 a\\b" },
    { "\x1b[2Jred", "\\x1b[2Jred" },
    { "a\nerror: forged\t\r", "a\\nerror: forged\\t\\x0d" },
    { "\xc2\x9b", "\\u009b" },
    { "\xe2\x80\x8f", "\\u200f" },
    { "\xc0\xaf", "\\xc0\\xaf" },
    { "\xed\xa0\x80", "\\xed\\xa0\\x80" },
    { "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
    { "cut \xe6\x97", "cut \\xe6\\x97" },
};

START_TEST(text_is_made_safe_once)
{
    struct arena arena = { 0 };
    ck_assert_str_eq(text_safe(&arena, TEXTS[_i][0]), TEXTS[_i][1]);
    ck_assert_str_eq(text_safe(&arena, TEXTS[_i][1]), TEXTS[_i][1]);
    ck_assert_int_eq(text_is_safe(TEXTS[_i][0], strlen(TEXTS[_i][0])), _i == 0);
    arena_free(&arena);
}

START_TEST(numbers_read_well)
{
    const struct {
        struct human got;
        const char *expected;
    } cases[] = {
        { human_bytes(1), "1 byte" },          { human_bytes(1023), "1023 bytes" },
        { human_bytes(4 << 20), "4 MiB" },     { human_bytes((1 << 20) - 1), "1 MiB" },
        { human_bytes(1536), "1.5 KiB" },      { human_bytes(UINT64_MAX), "16 EiB" },
        { human_count(9999), "9999" },         { human_count(131072), "131,072" },
        { human_rounded(12500), "12.5k" },     { human_rounded(NAN), "0" },
        { human_duration(0), "0 s" },          { human_duration(0.25), "250 ms" },
        { human_duration(2.5), "2.5 s" },      { human_duration(60.2), "60 s" },
        { human_duration(303), "5 min 3 s" },  { human_duration(7200), "2 h" },
        { human_duration(180000), "2 d 2 h" }, { human_duration(-1), "0 s" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(cases[i].got.text, cases[i].expected);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, arena_memory_is_zeroed_aligned_and_outlives_adoption);
    tcase_add_exit_test(tests, an_impossible_allocation_ends_the_tool, 2);
    tcase_add_test(tests, arrays_and_strings_grow);
    tcase_add_test(tests, a_map_keeps_any_key_in_the_order_of_insertion);
    tcase_add_loop_test(tests, rank_sets_are_read_and_shown, 0, UNIT_COUNT(RANKSETS));
    tcase_add_loop_test(tests, rank_sets_agree_with_bit_masks, 0, 5);
    tcase_add_loop_test(tests, text_is_made_safe_once, 0, UNIT_COUNT(TEXTS));
    tcase_add_test(tests, numbers_read_well);
}
