#include "diagnose/diagnose.h"
#include "support/deaths.h"
#include "unit.h"

#include <string.h>

static struct findings findings;

static const struct finding *first_finding(struct builder *builder)
{
    diagnose(builder_job(builder), &findings);
    ck_assert_uint_gt(findings.list.count, 0);
    return findings.list.items[0];
}

static void finish(struct builder *builder)
{
    findings_free(&findings);
    cluster_destroy(builder);
}

static struct builder *all_abort(int size)
{
    struct builder *builder = cluster_create(size);
    for (int rank = 0; rank < size; rank++)
        cluster_end(builder, rank, STATE_END_ABORT, 5)->code = 1;
    return builder;
}

START_TEST(ranks_that_differ_only_in_numbers_speak_once)
{
    struct builder *builder = all_abort(4);
    for (int rank = 0; rank < 3; rank++)
        builder_log(builder, rank, "last-words source=output text=\"ERROR: dt=-%d.5\"", rank);
    builder_log(builder, 3, "last-words source=output text=\"ERROR: no mesh\"");
    const struct finding *finding = first_finding(builder);
    ck_assert_str_eq(finding->summary, "ranks 0-2 reported \"ERROR: dt=-0.5\"; then ranks 0-3 "
                                       "called MPI_Abort with code 1");
    expect_words(finding, "rank 3 reported \"ERROR: no mesh\"");
    finish(builder);
}

START_TEST(words_that_were_taken_back_are_not_shown)
{
    struct builder *builder = all_abort(1);
    builder_log(builder, 0, "last-words source=c++ stage=unwinding type=3Bad text=slow");
    builder_log(builder, 0, "last-words source=none");
    ck_assert_str_eq(first_finding(builder)->summary, "rank 0 called MPI_Abort with code 1");
    finish(builder);
}

START_TEST(a_message_of_many_lines_becomes_one_safe_line)
{
    struct builder *builder = all_abort(1);
    builder_log(builder, 0,
                "last-words source=python stage=uncaught type=Bad "
                "text=\"\\x0a-------\\x0a  no \\x1b cells\\x0a\"");
    ck_assert_ptr_nonnull(
        strstr(first_finding(builder)->summary, "rank 0 raised Bad \"no \\x1b cells\", and"));
    finish(builder);
}

START_TEST(output_that_is_no_reason_is_only_evidence)
{
    struct builder *builder = all_abort(1);
    builder_log(builder, 0, "last-words source=none descriptor=1 wrote=\"step 7\"");
    const struct finding *finding = first_finding(builder);
    ck_assert_str_eq(finding->summary, "rank 0 called MPI_Abort with code 1");
    expect_words(finding, "rank 0 last wrote, to standard output: \"step 7\"");
    finish(builder);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, ranks_that_differ_only_in_numbers_speak_once);
    tcase_add_test(tests, words_that_were_taken_back_are_not_shown);
    tcase_add_test(tests, a_message_of_many_lines_becomes_one_safe_line);
    tcase_add_test(tests, output_that_is_no_reason_is_only_evidence);
}
