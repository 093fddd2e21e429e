#include "doctor/doctor.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/path.h"
#include "render/text/text.h"

enum { QUOTED_LINES = 6, QUOTED_COLUMNS = 300, OPEN_DIRECTORIES = 8 };

bool doctor_open(struct doctor *doctor, const char *parent)
{
    *doctor = (struct doctor){ 0 };
    char *scratch = lasting_printf("%s/.mpiwhy-doctor-XXXXXX", path_absolute(parent));
    file_make_directories(parent);
    doctor->scratch = mkdtemp(scratch);
    if (!doctor->scratch)
        say("cannot make a directory in %s: %s", parent, strerror(errno));
    return doctor->scratch != NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

bool doctor_close(struct doctor *doctor)
{
    struct render_options options = render_options_for(stdout);
    struct strbuf text = { 0 };
    options.all = true;
    text_findings(&(struct page){ &text, &options }, &doctor->findings, NULL, 0, 0);
    fputs(strbuf_text(&text), stdout);
    strbuf_free(&text);

    bool errors = findings_count(&doctor->findings, SEVERITY_ERROR) > 0;
    nftw(doctor->scratch, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    findings_free(&doctor->findings);
    return errors;
}

void doctor_print(const char *verdict, const char *format, ...)
{
    struct arena arena = { 0 };
    va_list arguments;
    va_start(arguments, format);
    printf("%-5s %s\n", verdict, text_safe(&arena, arena_vprintf(&arena, format, arguments)));
    va_end(arguments);
    fflush(stdout);
    arena_free(&arena);
}

struct finding *doctor_add(struct doctor *doctor, enum severity severity)
{
    return findings_add(&doctor->findings, KIND_ENVIRONMENT, severity, LAYER_SYSTEM);
}

void doctor_quote(struct finding *finding, const char *output)
{
    for (int quoted = 0; *output && quoted < QUOTED_LINES; output += strspn(output, "\n")) {
        size_t length = strcspn(output, "\n");
        if (strspn(output, "-=* \t") < length) {
            int shown = length < QUOTED_COLUMNS ? (int)length : QUOTED_COLUMNS;
            finding_evidence(finding, "| %.*s", shown, output);
            quoted++;
        }
        output += length;
    }
}
