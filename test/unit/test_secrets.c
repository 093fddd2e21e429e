#include <stdio.h>
#include <string.h>

#include "format/event.h"
#include "format/secrets.h"
#include "unit.h"

static struct secrets secrets;

static void learn(void)
{
    static const char command[] = "solver\0--db-password\0opensesame\0--api-key=k-12345\0--key\0"
                                  "density\0--passes=100000\0--token\0--verbose";
    char environment[][64] = {
        "PGPASSWORD=hunter22", "AWS_SECRET_ACCESS_KEY=/b64+==x", "ODD_TOKEN=a\"b\\c d",
        "PWD=/home/ann",       "TOKEN_FILE=/etc/token",          "http_proxy=http://ann:s3cr3t@web",
        "MAX_TOKEN=262144",    "SSH_AUTH_SOCK=/tmp/agent",       "MY_SECRET=output",
    };
    char *pointers[UNIT_COUNT(environment) + 1] = { 0 };
    for (int i = 0; i < UNIT_COUNT(environment); i++)
        pointers[i] = environment[i];
    secrets_from_environment(&secrets, pointers);
    secrets_from_command(&secrets, command, sizeof command);
}

/* What the job says, and what is kept of it; NULL if all is. */
static const char *const TEXTS[][2] = {
    { "no login with hunter22.", "no login with XXXXXXXX." },
    { "opensesame k-12345 /b64+==x s3cr3t", "XXXXXXXXXX XXXXXXX XXXXXXXX XXXXXX" },
    { "it is a\"b\\c d", "it is XXXXXXXXX" },
    { "GET https://bob:letmein@host/x?token=abcdef12&n=1",
      "GET https://bob:XXXXXXX@host/x?token=XXXXXXXX&n=1" },
    { "ran ./a --password swordfish -n 4", "ran ./a --password XXXXXXXXX -n 4" },
    { "{\"api_key\": \"swordfish\"}", "{\"api_key\": \"XXXXXXXXX\"}" },
    { "KeyError: 'density' after 100000 or 262144 --verbose", NULL },
    { "cannot open /home/ann/x, /etc/token or /tmp/agent", NULL },
    { "unexpected token: begin_block, token 'begin_block'", NULL },
    { "wrong password entered at ssh://git@host", NULL },
};

START_TEST(message_loses_its_secrets_and_nothing_else)
{
    struct event event;
    struct event_reader reader;
    struct event_line line;
    char text[EVENT_LINE_MAX];
    learn();
    event_begin(&event, EVENT_last_words);
    event_add_text(&event, FIELD_source, "output");
    event_add_text(&event, FIELD_text, TEXTS[_i][0]);
    size_t length = event_format(&event, (struct event_time){ 0 }, text);
    secrets_mask_events(&secrets, text, length, true);
    event_reader_init(&reader, text, length);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
    ck_assert_str_eq(event_get_text(&line, FIELD_text), TEXTS[_i][TEXTS[_i][1] != NULL]);
    ck_assert_str_eq(event_get_text(&line, FIELD_source), "output");
}

START_TEST(names_of_files_are_masked_only_on_request)
{
    char text[] = "0 0 io-fault file=/x/hunter22.dat UCX_TLS=hunter22\n";
    learn();
    secrets_mask_events(&secrets, text, strlen(text), false);
    ck_assert_str_eq(text, "0 0 io-fault file=/x/hunter22.dat UCX_TLS=XXXXXXXX\n");
    secrets_mask_events(&secrets, text, strlen(text), true);
    ck_assert_str_eq(text, "0 0 io-fault file=/x/XXXXXXXX.dat UCX_TLS=XXXXXXXX\n");
}

START_TEST(in_source_only_strings_are_masked)
{
    char line[] = "token=next_token(); char password[] = \"swordfish\"; login(passwd='abcdefg')";
    secrets_mask_source(&secrets, line, strlen(line));
    ck_assert_str_eq(
        line, "token=next_token(); char password[] = \"XXXXXXXXX\"; login(passwd='XXXXXXX')");
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, message_loses_its_secrets_and_nothing_else, 0, UNIT_COUNT(TEXTS));
    tcase_add_test(tests, names_of_files_are_masked_only_on_request);
    tcase_add_test(tests, in_source_only_strings_are_masked);
}
