#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options/options.h"
#include "options/value.h"
#include "unit.h"

static const struct {
    const char *text;
    uint32_t milliseconds;
} DURATIONS[] = {
    { "90", 90000 },
    { "90s", 90000 },
    { "90S", 90000 },
    { "1.5m", 90000 },
    { "1,5 m", 90000 },
    { "2 min", 120000 },
    { "2 Minutes", 120000 },
    { "01:30:00", 5400000 },
    { "1:30", 90000 },
    { "1h30m", 5400000 },
    { "1 h 30 min", 5400000 },
    { "500ms", 500 },
    { ".3", 300 },
    { " 7s\r\n", 7000 },
    { "\"5 s\"", 5000 },
    { "1-00:00:01", 86401000 },
    { "1-01:00", 90000000 },
    { "24d", DURATION_MAX_MS },
    { "Never", DURATION_MAX_MS },
};

static const char *const NOT_DURATIONS[] = {
    "",      " ",       "s",     "-5",    "5x",  "1e3",  "nan",
    "1,000", "1 2",     "1m30",  "1s1m",  "25d", "1:60", "1:",
    ":30",   "1:1:1:1", "-1:00", "1:30s", ".",   "0x10", "99999999999999999999999999",
};

START_TEST(duration_is_read_as_typed)
{
    uint32_t milliseconds = 0;
    ck_assert_msg(duration_parse(DURATIONS[_i].text, &milliseconds), "%s", DURATIONS[_i].text);
    ck_assert_uint_eq(milliseconds, DURATIONS[_i].milliseconds);
}

START_TEST(bad_duration_is_refused)
{
    uint32_t milliseconds = 7;
    ck_assert_msg(!duration_parse(NOT_DURATIONS[_i], &milliseconds), "%s", NOT_DURATIONS[_i]);
    ck_assert_uint_eq(milliseconds, 7);
}

START_TEST(age_may_be_zero_or_long)
{
    uint64_t milliseconds = 7;
    ck_assert(age_parse("0", &milliseconds) && milliseconds == 0);
    ck_assert(age_parse("90 Days", &milliseconds) && milliseconds == 90 * UINT64_C(86400000));
    ck_assert(age_parse("2w1d", &milliseconds) && milliseconds == 15 * UINT64_C(86400000));
    ck_assert(!age_parse("never", &milliseconds) && !age_parse("101y", &milliseconds));
}

START_TEST(yes_and_no_are_read_as_typed)
{
    bool value = false;
    ck_assert(boolean_parse("YES", &value) && value);
    ck_assert(boolean_parse(" Off\r", &value) && !value);
    ck_assert(boolean_parse("1", &value) && value);
    ck_assert(!boolean_parse("nope", &value) && value);
}

static void keep_warning(const char *message, void *context)
{
    snprintf(context, 256, "%s", message);
}

START_TEST(variables_are_applied)
{
    char warning[256] = "";
    struct options options;
    clearenv();
    setenv("HOME", "/home/user", 1);
    setenv("MPIWHY_DIR", "~/logs", 1);
    setenv("MPIWHY_TIMEOUT", "2 min", 1);
    setenv("MPIWHY_STATE", "Buffered", 1);
    setenv("MPIWHY_STRICT", "on", 1);
    setenv("MPIWHY_VERIFY_IO", "", 1);
    options_from_environment(&options, keep_warning, warning);
    ck_assert_str_eq(warning, "");
    ck_assert_str_eq(options.dir, "/home/user/logs");
    ck_assert_uint_eq(options.timeout_ms, 120000);
    ck_assert_int_eq(options.state, OPTIONS_STATE_BUFFERED);
    ck_assert(options.strict && !options.verify_io);
}

START_TEST(bad_variable_warns_and_keeps_the_default)
{
    char warning[256] = "";
    struct options options;
    clearenv();
    setenv("MPIWHY_STATE", "\033[2Jfast\n", 1);
    options_from_environment(&options, keep_warning, warning);
    ck_assert_str_eq(warning,
                     "MPIWHY_STATE=\"?[2Jfast?\" is not auto, mapped or buffered; using auto");
    ck_assert_int_eq(options.state, OPTIONS_STATE_AUTO);
}

START_TEST(values_past_the_limits_change_nothing)
{
    char long_path[OPTIONS_DIR_SIZE + 1] = "";
    memset(long_path, 'a', OPTIONS_DIR_SIZE);
    struct options options;
    options_init(&options);
    ck_assert(!options_set(&options, OPTION_DIR, long_path));
    ck_assert(!options_set(&options, OPTION_DIR, ""));
    ck_assert(!options_set(&options, OPTION_TIMEOUT, "0"));
    ck_assert_str_eq(options.dir, "mpiwhy-logs");
    ck_assert_uint_eq(options.timeout_ms, 60000);
}

START_TEST(default_of_every_row_is_valid_and_survives_being_passed_on)
{
    struct options sent, received;
    char room[OPTION_ROOM];
    options_init(&sent);
    options_init(&received);
    ck_assert(OPTIONS[_i].fallback || !(OPTIONS[_i].takers & FOR_RANKS));
    if (OPTIONS[_i].fallback) {
        ck_assert(options_set(&sent, _i, OPTIONS[_i].fallback));
        ck_assert(options_set(&received, _i, options_get(&sent, _i, room)));
        ck_assert_mem_eq(&sent, &received, sizeof sent);
    }
}

START_TEST(choices_are_in_the_order_of_their_constants)
{
    struct options options = { .state = OPTIONS_STATE_MAPPED, .kill = KILL_CERTAIN };
    char room[OPTION_ROOM];
    ck_assert_str_eq(options_get(&options, OPTION_STATE, room), "mapped");
    ck_assert_str_eq(options_get(&options, OPTION_KILL, room), "certain");
    ck_assert(options_set(&options, OPTION_KILL, "timeout") && options.kill == KILL_TIMEOUT);
    ck_assert(options_set(&options, OPTION_COLOR, "off") && options.color == WHEN_NEVER);
    ck_assert(options_set(&options, OPTION_COLOR, "always") && options.color == WHEN_ALWAYS);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, duration_is_read_as_typed, 0, UNIT_COUNT(DURATIONS));
    tcase_add_loop_test(tests, bad_duration_is_refused, 0, UNIT_COUNT(NOT_DURATIONS));
    tcase_add_test(tests, age_may_be_zero_or_long);
    tcase_add_test(tests, yes_and_no_are_read_as_typed);
    tcase_add_test(tests, variables_are_applied);
    tcase_add_test(tests, bad_variable_warns_and_keeps_the_default);
    tcase_add_test(tests, values_past_the_limits_change_nothing);
    tcase_add_loop_test(tests, default_of_every_row_is_valid_and_survives_being_passed_on, 0,
                        OPTION_COUNT);
    tcase_add_test(tests, choices_are_in_the_order_of_their_constants);
}
