/* The job that a command line names: in logs, or in a bundle. */
#include "cli/cli.h"
#include "site/bundle/bundle.h"

#include <string.h>

const char *request_bundle(const struct load_request *request)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (bundle_is_at(request->paths[i]))
            return request->paths[i];
    return NULL;
}

static struct job *load_bundle(const struct load_request *request, const char *path,
                               struct strbuf *error)
{
    if (request->path_count > 1) {
        strbuf_printf(error, "%s is an archive: give a bundle alone, and unpack any other", path);
        return NULL;
    }
    struct job *job = bundle_load(path, error);
    if (!job || !request->job || strcmp(request->job, job->id) == 0)
        return job;
    strbuf_printf(error, "%s holds job %s, not %s", path, job->id, request->job);
    job_destroy(job);
    return NULL;
}

struct job *request_load(struct load_request request)
{
    struct strbuf error = { 0 };
    const char *bundle = request_bundle(&request);
    output_show_progress(&request);
    struct job *job = bundle ? load_bundle(&request, bundle, &error) : load_job(&request, &error);
    if (!job)
        say("%s", strbuf_text(&error));
    strbuf_free(&error);
    return job;
}
