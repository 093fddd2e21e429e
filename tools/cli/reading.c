#include "cli/reading.h"

#include "launch/say.h"
#include "options/options.h"
#include "options/value.h"

#include <string.h>

int reading_next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    char quiet[32];
    snprintf(quiet, sizeof quiet, ":%s", letters);
    int letter = getopt_long(argc, argv, quiet, options, NULL);
    const char *word = argv[optind - 1];
    if (letter == ':')
        say("%s needs a value; try 'mpiwhy %s --help'", word, argv[0]);
    else if (letter == '?' && optopt && strncmp(word, "--", 2) != 0)
        say("unknown option -%c; try 'mpiwhy %s --help'", optopt, argv[0]);
    else if (letter == '?' && optopt)
        say("%.*s takes no value", (int)strcspn(word, "="), word);
    else if (letter == '?')
        say("unknown option %s; try 'mpiwhy %s --help'", word, argv[0]);
    return letter == ':' ? '?' : letter;
}

bool reading_parse_colour(const char *word, enum colour_choice *choice)
{
    bool wanted = true;
    if (!word || boolean_parse(word, &wanted)) {
        *choice = wanted ? COLOUR_ALWAYS : COLOUR_NEVER;
        return true;
    }
    int index = word_parse(word, (const char *const[]){ "auto", "always", "never", NULL });
    if (index < 0)
        say("--color takes auto, always or never, not '%s'", word);
    else
        *choice = index;
    return index >= 0;
}

struct render_options reading_options_for(FILE *stream, enum colour_choice colour)
{
    struct render_options options = render_options_for(stream);
    if (colour != COLOUR_AUTO)
        options.colour = colour == COLOUR_ALWAYS;
    return options;
}

void reading_take_paths(struct load_request *request, int argc, char **argv)
{
    static struct options ranks_options;
    static const char *const usual[] = { ranks_options.dir };
    if (optind < argc) {
        request->paths = (const char *const *)argv + optind;
        request->path_count = (size_t)(argc - optind);
        return;
    }
    options_from_environment(&ranks_options, NULL, NULL);
    request->paths = usual;
    request->path_count = 1;
}
