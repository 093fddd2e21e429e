#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stack/r_source.h"
#include "unit.h"

static const char SCRIPT[] = "# wait(1)\n"
                             "text <- 'a\\'\n wait(1)'\n"
                             "one <- function(x) {\n"
                             "    wait(1); twice(x)\n"
                             "    twice(x)\n"
                             "    send(x %in% `a b`, tag = 1e3, 0.25, TRUE)\n"
                             "}\n"
                             "two = function() wait(1L)\n"
                             "wait(1, 2)\n"
                             "wait (1)\n"
                             "lapply(all, function(i) inner(i))\n";

/* A word that ends in "(" is called. */
static const struct {
    const char *words, *function, *more;
    int line;
} CALLS[] = {
    { "wait( 1", "one", "", 5 },
    { "wait( 1", "two", "", 9 },
    { "wait( 1", NULL, "", 11 },
    { "wait( 1 2", NULL, "", 10 },
    { "wait( 1", "elsewhere", "", 0 },
    { "twice( x", "one", "", 0 },
    { "send( x ab tag 1000 0.25", "one", "", 7 },
    { "send( x ab tag 1000 0.5", "one", "", 0 },
    { "send( x", "one", "", 0 },
    { "inner( i", "FUN", "", 12 },
    { "inner( i", "two", "", 0 },
    { "inner( i", "FUN", "source('other.R')\n", 0 },
};

START_TEST(a_call_has_a_line_only_if_one_place_fits)
{
    char script[sizeof SCRIPT + 64], words[64];
    struct r_call call = { 0 };

    snprintf(script, sizeof script, "%s%s", SCRIPT, CALLS[_i].more);
    snprintf(words, sizeof words, "%s", CALLS[_i].words);
    for (const char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        call.words[call.count++] = strchr("0123456789", *word)
                                       ? r_word_of_number(strtod(word, NULL))
                                       : r_word_of_text(word, strlen(word), strchr(word, '('));
    ck_assert_int_eq(r_source_line(script, &call, CALLS[_i].function), CALLS[_i].line);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_call_has_a_line_only_if_one_place_fits, 0, UNIT_COUNT(CALLS));
}
