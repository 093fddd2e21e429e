#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strbuf.h"
#include "options/off.h"
#include "options/options.h"
#include "unit.h"

static struct options options;
static struct strbuf warnings;

static void keep_warning(const char *message, void *context)
{
    (void)context;
    strbuf_printf(&warnings, "%s\n", message);
}

static void load(void)
{
    strbuf_truncate(&warnings, 0);
    setenv("MPIWHY_CONFIG", "site.conf", 1);
    options_from_environment(&options, keep_warning, NULL);
}

static void load_text(const char *text)
{
    FILE *file = fopen("site.conf", "w");
    fputs(text, file);
    fclose(file);
    load();
}

static const char *const SAME_FILES[] = {
    "dir = /logs/{user} #1\ntimeout = 5m\nverify_io = yes\n",
    "\ufeff# Ours\r\n\r\nDIR=/logs/{user}\r\n  TimeOut\t=\t5 MIN  \r\nVerify-IO = On",
    "; old\rdir = \"/logs/{user}\" # shared\rtimeout = '300'\rverify_io: true\r",
    "[mpiwhy]\ndir = \u201c/logs/{user}\u201d\ntimeout 00:05:00 ; long\n--verify-io=1\nstrict =\n",
    "export MPIWHY_DIR=/logs/$USER\nMPIWHY_TIMEOUT=1\nMPIWHY_TIMEOUT=5m\nmpiwhy_verify_io=y\n",
    "dir =\u00a0${SITE_LOGS}/${USER}\ntimeout\u00a0= 5m\nverify_io = yes\n",
};

START_TEST(file_is_read_as_typed)
{
    setenv("SITE_LOGS", "/logs", 1);
    load_text(SAME_FILES[_i]);
    ck_assert_str_eq(strbuf_text(&warnings), "");
    ck_assert_str_eq(options.dir, "/logs/{user}");
    ck_assert_uint_eq(options.timeout_ms, 300000);
    ck_assert(options.verify_io && !options.strict);
}

START_TEST(every_variable_is_a_setting)
{
    char line[200];
    if (!(OPTIONS[_i].takers & FOR_RANKS) || _i == OPTION_CONFIG)
        return;
    snprintf(line, sizeof line, "%s = %s\n", OPTIONS[_i].id, OPTIONS[_i].fallback);
    load_text(line);
    ck_assert_str_eq(strbuf_text(&warnings), "");
}

START_TEST(variable_overrides_the_file_unless_it_is_empty_or_bad)
{
    setenv("MPIWHY_DISABLE", "0", 1);
    setenv("MPIWHY_EXCLUDE", "None", 1);
    setenv("MPIWHY_KILL", "", 1);
    setenv("MPIWHY_STATE", "fast", 1);
    load_text("disable = yes\nexclude = a#b\nkill = certain\nstate = buffered\ncolour = never\n");
    ck_assert(!options.disable && !*options.exclude);
    ck_assert(options.kill == KILL_CERTAIN && options.color == WHEN_NEVER);
    ck_assert_str_eq(strbuf_text(&warnings),
                     "MPIWHY_STATE=\"fast\" is not auto, mapped or buffered; using buffered\n");
}

static const char *const BAD_LINES[][2] = {
    { "timout = 5", "there is no setting \"timout\"" },
    { "output = x", "there is no setting \"output\"" },
    { "config = x", "there is no setting \"config\"" },
    { "kill = \033[2J", "kill: \"?[2J\" is not never, timeout or certain" },
    { "disable", "this is not \"name = value\"" },
    { "ask the help desk", "this is not \"name = value\"" },
    { "dir = \"/logs", "the quotes do not enclose the value" },
    { "dir = $NOT_SET_HERE/logs", "$NOT_SET_HERE is not set" },
    { "dir = /logs/{usr}", "{usr} is not {user}, {job} or {date}" },
    { "dir = /logs/%u", "%u is not {user}, {job} or {date}" },
};

START_TEST(bad_line_is_named_and_the_rest_is_used)
{
    char text[200];
    snprintf(text, sizeof text, "strict = yes\r\n\r\n%s\r\ntimeout = 7\r\n", BAD_LINES[_i][0]);
    load_text(text);
    snprintf(text, sizeof text, "site.conf:3: %s; the line is ignored\n", BAD_LINES[_i][1]);
    ck_assert_str_eq(strbuf_text(&warnings), text);
    ck_assert(options.strict && options.timeout_ms == 7000 && !options.disable);
    ck_assert_str_eq(options.dir, "mpiwhy-logs");
}

START_TEST(many_bad_lines_get_their_numbers)
{
    load_text("a\nb\nc\nd\n\ne\n");
    ck_assert_ptr_nonnull(
        strstr(strbuf_text(&warnings), "ignored\nsite.conf: also bad, and ignored: lines 4, 6\n"));
}

static void expect_ignored(const char *why)
{
    char text[200];
    load();
    snprintf(text, sizeof text, "the site file site.conf is ignored: %s\n", why);
    ck_assert_str_eq(strbuf_text(&warnings), text);
    ck_assert(!options.strict);
    remove("site.conf");
}

START_TEST(what_is_no_text_file_is_ignored_at_once)
{
    expect_ignored("No such file or directory");
    mkfifo("site.conf", 0600);
    expect_ignored("it is not a regular file");
    load_text("strict = yes\n");
    ck_assert_int_eq(truncate("site.conf", 100), 0);
    expect_ignored("it is not UTF-8 text");
    load_text("strict = yes\n");
    ck_assert_int_eq(truncate("site.conf", 1 << 30), 0);
    expect_ignored("it is larger than 1 MiB");
}

START_TEST(patterns_match_the_name_or_the_path)
{
    ck_assert(off_excludes("a:vasp*", "/opt/bin/vasp_std"));
    ck_assert(off_excludes("a , vasp_std ,b", "vasp_std"));
    ck_assert(off_excludes("/opt/*", "/opt/bin/vasp_std"));
    ck_assert(off_excludes("x:g[[:digit:]]*", "./g16"));
    ck_assert(!off_excludes("vasp:opt*:: :", "/opt/bin/vasp_std"));
    ck_assert(!off_excludes("", "a") && !off_excludes("*", NULL));
}

static void set_up(void)
{
    ck_assert_int_eq(chdir(unit_make_directory()), 0);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, file_is_read_as_typed, 0, UNIT_COUNT(SAME_FILES));
    tcase_add_loop_test(tests, every_variable_is_a_setting, 0, OPTION_COUNT);
    tcase_add_test(tests, variable_overrides_the_file_unless_it_is_empty_or_bad);
    tcase_add_loop_test(tests, bad_line_is_named_and_the_rest_is_used, 0, UNIT_COUNT(BAD_LINES));
    tcase_add_test(tests, many_bad_lines_get_their_numbers);
    tcase_add_test(tests, what_is_no_text_file_is_ignored_at_once);
    tcase_add_test(tests, patterns_match_the_name_or_the_path);
}
