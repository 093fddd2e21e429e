#include "unit.h"

#include "render/choice.h"
#include "render/graph.h"
#include "render/html/html.h"
#include "render/text/text.h"
#include "render/words.h"

#include <string.h>
#include <sys/stat.h>

static struct strbuf out;
static struct arena arena;
static struct render_options options;
static const struct page page = { &out, &options };

static void clean_up(void)
{
    strbuf_free(&out);
    arena_free(&arena);
}

static const struct {
    const char *text, *wrapped;
} wraps[] = {
    { "one two three four five six", "one two three four\n  five six\n" },
    { "add `--mca btl tcp,self` now", "add\n  `--mca btl tcp,self`\n  now\n" },
    { "an odd ` quote is just a word", "an odd ` quote is\n  just a word\n" },
    { "a-word-wider-than-the-page x", "a-word-wider-than-the-page\n  x\n" },
    { "äääää ööööö üüüüü ßß é", "äääää ööööö üüüüü ßß\n  é\n" },
};

START_TEST(prose_wraps_between_words)
{
    options.width = 20;
    page_wrap(&page, 2, wraps[_i].text);
    ck_assert_str_eq(strbuf_text(&out), wraps[_i].wrapped);
}
END_TEST

START_TEST(tables_align_and_skip_empty_columns)
{
    struct table table = { .numeric = 1 << 2 };
    table_row(&table, "0-316\t\t5\tMPI_Recv");
    table_row(&table, "a row that spans them all");
    table_row(&table, "é\t\t1000\t");
    page_table(&page, 1, &table);
    ck_assert_str_eq(strbuf_text(&out), " 0-316     5  MPI_Recv\n"
                                        " a row that spans them all\n"
                                        " é      1000\n");
}
END_TEST

START_TEST(a_last_column_without_room_goes_below)
{
    struct table table = { 0 };
    options.width = 40;
    table_row(&table, "0\tin MPI_Recv at main.c:15\twaiting for rank 2");
    page_table(&page, 0, &table);
    ck_assert_str_eq(strbuf_text(&out), "0  in MPI_Recv at main.c:15\n     waiting for rank 2\n");
}
END_TEST

START_TEST(markup_escapes_only_its_arguments)
{
    markup(&out, "<b title='%s'>%d %zu %.2f%%</b>", "<\"&'>%s", -1, (size_t)2, 0.5);
    ck_assert_str_eq(strbuf_text(&out), "<b title='&#60;&#34;&#38;&#39;&#62;%s'>-1 2 0.50%</b>");
}
END_TEST

START_TEST(long_text_loses_its_middle)
{
    ck_assert_str_eq(words_shortened(&arena, "größer<int, int> at ü.c:12", 15), "größer...ü.c:12");
    ck_assert_str_eq(words_shortened(&arena, "größer", 6), "größer");
}
END_TEST

static struct place place_in_new_file(const char *name, const char *text, int line)
{
    const char *path = arena_printf(&arena, "%s/%s", unit_make_directory(), name);
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return (struct place){ .file = path, .line = line };
}

START_TEST(source_is_quoted_as_editors_save_it)
{
    struct place place =
        place_in_new_file("a.F90", "\xef\xbb\xbfone\r\n\tcall\tx \033[2J \r\nend", 2);
    struct source_quote quote;
    ck_assert(source_quote(&place, time(NULL), &arena, &quote));
    ck_assert_ptr_null(quote.lines[0]);
    ck_assert_str_eq(quote.lines[1], "one");
    ck_assert_str_eq(quote.lines[2], "    call    x \\x1b[2J");
    ck_assert_str_eq(quote.lines[3], "end");
    ck_assert_ptr_null(quote.lines[4]);
    ck_assert(!quote.edited);
    ck_assert(source_quote(&place, time(NULL) - 3600, &arena, &quote) && quote.edited);
    place.line = 4;
    ck_assert(!source_quote(&place, 0, &arena, &quote));
}
END_TEST

START_TEST(only_source_files_are_quoted)
{
    struct source_quote quote;
    struct place place = place_in_new_file("notes.txt", "private\n", 1);
    ck_assert(!source_quote(&place, 0, &arena, &quote));
    place.file = arena_printf(&arena, "%s/pipe.c", unit_make_directory());
    ck_assert_int_eq(mkfifo(place.file, 0600), 0);
    ck_assert(!source_quote(&place, 0, &arena, &quote));
}
END_TEST

START_TEST(the_blamed_the_commonest_and_the_rarest_are_chosen)
{
    bool chosen[5];
    struct choice choices[] = {
        { &chosen[0], 20, false, 0 }, { &chosen[1], 900, false, 1 }, { &chosen[2], 50, true, 2 },
        { &chosen[3], 1, false, 3 },  { &chosen[4], 2, false, 4 },
    };
    choice_make(choices, COUNT_OF(choices), 3);
    ck_assert(!chosen[0] && chosen[1] && chosen[2] && chosen[3] && !chosen[4]);
}
END_TEST

START_TEST(a_long_chain_keeps_the_groups_next_to_the_blamed)
{
    enum { GROUPS = 1000 };
    struct findings findings = { 0 };
    for (size_t i = 0; i < GROUPS; i++) {
        struct wait_group group = { .blamed = i == GROUPS - 1 };
        rankset_add(&group.ranks, (int)i);
        ARRAY_PUSH(&findings.waits.groups, group);
        if (i > 0)
            ARRAY_PUSH(&findings.waits.edges, (struct wait_edge){ i - 1, i, .label = "tag 0" });
    }
    struct graph graph;
    graph_build(&graph, &findings.waits, 3);
    ck_assert_uint_eq(graph.nodes.count, 3);
    ck_assert_str_eq(graph.nodes.items[0].caption[0], "rank 999");
    ck_assert_str_eq(graph.nodes.items[1].caption[0], "rank 998");
    ck_assert_str_eq(graph.nodes.items[2].caption[0], "998 other ranks");
    ck_assert_uint_eq(graph.edges.count, 3);
    graph_free(&graph);
    findings_free(&findings);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, clean_up);
    tcase_add_loop_test(tests, prose_wraps_between_words, 0, UNIT_COUNT(wraps));
    tcase_add_test(tests, tables_align_and_skip_empty_columns);
    tcase_add_test(tests, a_last_column_without_room_goes_below);
    tcase_add_test(tests, markup_escapes_only_its_arguments);
    tcase_add_test(tests, long_text_loses_its_middle);
    tcase_add_test(tests, source_is_quoted_as_editors_save_it);
    tcase_add_test(tests, only_source_files_are_quoted);
    tcase_add_test(tests, the_blamed_the_commonest_and_the_rarest_are_chosen);
    tcase_add_test(tests, a_long_chain_keeps_the_groups_next_to_the_blamed);
}
