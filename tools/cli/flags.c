#include "cli/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "launch/say.h"
#include "options/value.h"

static const struct {
    const char *name;
    bool needs_value;
} FLAGS[FLAG_COUNT] = {
    [OPTION_DIR] = { "--dir", true },
    [OPTION_TIMEOUT] = { "--timeout", true },
    [OPTION_STATE] = { "--state", true },
    [OPTION_VERIFY_IO] = { "--verify-io", false },
    [OPTION_STRICT] = { "--strict", false },
    [FLAG_KILL] = { "--kill", true },
    [FLAG_FAIL_ON_ERROR] = { "--fail-on-error", false },
    [FLAG_HELP] = { "--help", false },
};

/* Whole names only: getopt_long's abbreviations would let "--time=1:00:00", meant for srun, pass.
 */
static int find_flag(const char *word)
{
    size_t length = strcspn(word, "=");
    for (int id = 0; id < FLAG_COUNT; id++)
        if (strlen(FLAGS[id].name) == length && strncmp(word, FLAGS[id].name, length) == 0)
            return id;
    return strcmp(word, "-h") == 0 ? FLAG_HELP : -1;
}

/* Returns what was expected if the value is bad. */
static const char *take_value(struct flags *flags, int id, const char *value)
{
    static const char *const policies[] = {
        [KILL_NEVER] = "never", [KILL_TIMEOUT] = "timeout", [KILL_CERTAIN] = "certain", NULL
    };
    struct options scratch;
    flags->given[id] = value;
    if (id == FLAG_KILL) {
        int policy = word_parse(value, policies);
        flags->kill = policy < 0 ? KILL_NEVER : (enum kill_policy)policy;
        return policy < 0 ? "never, timeout or certain" : NULL;
    }
    if (id == FLAG_FAIL_ON_ERROR)
        return boolean_parse(value, &flags->fail_on_error) ? NULL : "yes or no";
    if (id == FLAG_HELP || options_set(&scratch, (enum option_id)id, value))
        return NULL;
    return option_expects((enum option_id)id);
}

/* Returns how many words it took, or 0. */
static int take_flag(struct flags *flags, const char *command, char **words, unsigned allowed)
{
    int id = find_flag(words[0]);
    if (id < 0 || !((allowed | 1U << FLAG_HELP) & 1U << id)) {
        say("%s has no option %.*s; see `mpiwhy %s --help`", command, (int)strcspn(words[0], "="),
            words[0], command);
        return 0;
    }
    const char *equals = strchr(words[0], '=');
    bool takes_next = !equals && FLAGS[id].needs_value;
    if (takes_next && (!words[1] || strncmp(words[1], "--", 2) == 0)) {
        say("%s needs a value", FLAGS[id].name);
        return 0;
    }
    const char *value = takes_next ? words[1] : equals ? equals + 1 : "yes";
    const char *expected = take_value(flags, id, value);
    if (expected) {
        say("%s: \"%.80s\" is not %s", FLAGS[id].name, value, expected);
        return 0;
    }
    return takes_next ? 2 : 1;
}

int flags_parse(struct flags *flags, int argc, char **argv, struct syntax syntax)
{
    *flags = (struct flags){ 0 };
    int at = 1;
    while (at < argc && argv[at][0] == '-' && !flags->after_dashes) {
        flags->after_dashes = strcmp(argv[at], "--") == 0;
        int taken = flags->after_dashes ? 1 : take_flag(flags, argv[0], argv + at, syntax.allowed);
        if (taken == 0)
            return EXIT_USAGE;
        at += taken;
    }
    flags->operands = argv + at;
    if (flags->given[FLAG_HELP]) {
        fputs(syntax.help, stdout);
        return EXIT_SUCCESS;
    }
    if (syntax.operands == (at < argc ? OPERANDS_NONE : OPERANDS_COMMAND)) {
        say("%s %s; see `mpiwhy %s --help`", argv[0],
            at < argc ? "takes no arguments" : "needs a command after --", argv[0]);
        return EXIT_USAGE;
    }
    return FLAGS_GO_ON;
}

void flags_apply(const struct flags *flags, struct options *options)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (flags->given[id])
            options_set(options, id, flags->given[id]);
}
