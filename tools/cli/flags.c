/* The one parser of command lines, and --help. Both go by the table in options/options.h. */
#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "options/directory.h"
#include "site/site_causes.h"

enum { FIRST_CODE = 256, NAME_SIZE = 32, HELP_COLUMN = 28 };
enum {
    FOR_THOSE_THAT_DIAGNOSE =
        FOR_RUN | FOR_MERGE | FOR_TOP | FOR_DOCTOR | FOR_JOBS | FOR_BUNDLE | FOR_COMPARE
};

static bool takes(const struct command *command, enum option_id id)
{
    return OPTIONS[id].takers & (command->takes | FOR_ANY);
}

static const char *name_of(enum option_id id)
{
    static char names[OPTION_COUNT][NAME_SIZE];
    const char *word = OPTIONS[id].id;
    for (size_t i = 0; word[i] && !text_starts_with(word + i, "_OF_") && i + 1 < NAME_SIZE; i++)
        names[id][i] = (char)(word[i] == '_' ? '-' : tolower(word[i]));
    return names[id];
}

static void print_option(enum option_id id, const char *preset)
{
    const struct option_row *row = &OPTIONS[id];
    int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
    column += printf("--%s%s%s", name_of(id), row->value ? "=" : "", row->value ? row->value : "");
    for (const char *line = row->help; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        if (column >= HELP_COLUMN) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", HELP_COLUMN - column, "", (int)strcspn(line, "\n"), line);
    }
    if (row->value && row->fallback)
        printf(" (%s)", preset ? preset : row->fallback);
    putchar('\n');
}

static void print_help(const struct command *command)
{
    puts(command->usage);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (takes(command, id))
            print_option(id, command->presets[id]);
    printf("\n%s", command->notes);
}

/* Returns the option for what getopt_long returned, or OPTION_COUNT. */
static enum option_id option_of(const struct command *command, int code)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(code && takes(command, id) &&
                                  (code == FIRST_CODE + (int)id || code == OPTIONS[id].letter)))
        id++;
    return id;
}

static void describe_options(const struct command *command, struct option *longs, char *letters)
{
    letters = stpcpy(letters, command->operands == OPERANDS_PATHS ? ":" : "+:");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_row *row = &OPTIONS[id];
        if (!takes(command, id))
            continue;
        int value = row->value ? required_argument : no_argument;
        if (row->type == OPTION_IS_boolean || row->type == OPTION_IS_when)
            value = optional_argument;
        *longs++ = (struct option){ name_of(id), value, NULL, FIRST_CODE + (int)id };
        if (id == OPTION_COLOR)
            *longs++ = (struct option){ "colour", value, NULL, FIRST_CODE + (int)id };
        if (row->letter)
            letters += sprintf(letters, "%c%s", row->letter, value == required_argument ? ":" : "");
    }
}

static bool take_value(struct flags *flags, const struct command *command, enum option_id id,
                       const char *value)
{
    char room[OPTION_ROOM];
    struct rankset *ranks = &flags->ranks[id];
    flags->given[id] = value;
    if (options_set(&flags->options, id, value) &&
        (OPTIONS[id].type != OPTION_IS_ranks || rankset_parse(ranks, value)))
        return true;
    if (command->operands == OPERANDS_PATHS)
        say("--%s takes %s, not '%s'", name_of(id), option_expects(id, room), value);
    else
        say("--%s: \"%.80s\" is not %s", name_of(id), value, option_expects(id, room));
    return false;
}

/* Before a command, only whole names count: "--time=1:00:00", meant for srun, must not pass. */
static bool take_option(struct flags *flags, const struct command *command, int code,
                        const char *word)
{
    const char *name = command->name;
    bool strict = command->operands != OPERANDS_PATHS;
    bool is_long = text_starts_with(word, "--");
    int length = (int)strcspn(word, "=");
    enum option_id id = option_of(command, code == '?' || code == ':' ? optopt : code);
    if (strict && (id == OPTION_COUNT || (size_t)length != 2 + (is_long ? strlen(name_of(id)) : 0)))
        say("%s has no option %.*s; see `mpiwhy %s --help`", name, length, word, name);
    else if (id == OPTION_COUNT)
        say("unknown option %s; try 'mpiwhy %s --help'",
            optopt ? (char[]){ '-', (char)optopt, 0 } : word, name);
    else if (code == '?')
        say("--%s takes no value", name_of(id));
    else if (code == ':' || (strict && !word[length] && optarg && text_starts_with(optarg, "--")))
        say("--%s needs a value", name_of(id));
    else
        return take_value(flags, command, id, optarg ? optarg : "yes");
    return false;
}

int flags_parse(struct flags *flags, const struct command *command, int argc, char **argv)
{
    struct option longs[OPTION_COUNT + 2] = { 0 };
    char letters[2 * OPTION_COUNT + 3];
    describe_options(command, longs, letters);
    flags->command = command;
    /* A command that starts a job leaves the warnings to that job. */
    bool starts_job = !command->takes || (command->takes & (FOR_RANKS | FOR_DOCTOR | FOR_LIB));
    options_from_environment(&flags->options, starts_job ? NULL : say_warning, NULL);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (command->presets[id])
            take_value(flags, command, id, command->presets[id]);

    /* getopt_long moves paths behind the options, so there the word is known only afterwards. */
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;
         at = optind)
        if (!take_option(flags, command, code,
                         argv[command->operands == OPERANDS_PATHS ? optind - 1 : at]))
            return EXIT_USAGE;
    flags->operands = argv + optind;
    flags->operand_count = (size_t)(argc - optind);
    flags->after_dashes = strcmp(argv[optind - 1], "--") == 0;
    if (flags->options.help) {
        print_help(command);
        return EXIT_SUCCESS;
    }
    if (command->takes & FOR_THOSE_THAT_DIAGNOSE)
        site_causes_add(flags->options.config);
    if (command->operands != (optind < argc ? OPERANDS_NONE : OPERANDS_COMMAND))
        return FLAGS_GO_ON;
    say("%s %s; see `mpiwhy %s --help`", command->name,
        optind < argc ? "takes no arguments" : "needs a command after --", command->name);
    return EXIT_USAGE;
}

struct load_request flags_load_request(const struct flags *flags)
{
    static const char *usual;
    usual = flags->options.dir;
    return (struct load_request){
        .paths = flags->operand_count ? (const char *const *)flags->operands : &usual,
        .path_count = flags->operand_count ? flags->operand_count : 1,
        .job = flags->options.job,
        .every_user = flags->operand_count || flags->options.job ||
                      (flags->command->takes & (FOR_JOBS | FOR_CLEAN)),
    };
}

char *flags_fixed_part(const char *path)
{
    size_t length = directory_fixed_length(path);
    return length ? xasprintf("%.*s", (int)length, path) : xstrdup(".");
}

double flags_moment(option_age age)
{
    struct timespec now = { 0 };
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - (double)age / 1000;
}

struct render_options flags_render_options(const struct flags *flags)
{
    struct render_options options = render_options_for(stdout);
    if (output_path(flags))
        options = (struct render_options){ .unicode = options.unicode };
    if (flags->options.color != WHEN_AUTO)
        options.colour = flags->options.color == WHEN_ALWAYS;
    return options;
}
