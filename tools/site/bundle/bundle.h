/* One job in one file, from which its report can be made anywhere. mpiwhy(5) gives the format.
 *
 * A bundle has the job's records, and a manifest with all that the report takes from elsewhere:
 * what addresses stand for, the quoted lines of source, and which ranks were alive. */
#ifndef MPIWHY_SITE_BUNDLE_BUNDLE_H
#define MPIWHY_SITE_BUNDLE_BUNDLE_H

#include "format/secrets.h"
#include "load/symbols/symbols.h"
#include "model/job.h"

#include <jansson.h>

#define BUNDLE_MANIFEST "manifest.json"
#define BUNDLE_FORMAT "mpiwhy-bundle"

enum { BUNDLE_VERSION = 1 };

struct bundle_file {
    const char *name; /* below the archive's one folder */
    const char *bytes;
    size_t size;
};

/* A zeroed struct is empty. Its files are only ever in memory. */
struct bundle {
    ARRAY(struct bundle_file) files;
    struct map by_name;
    struct arena arena;
};

/* Each function that can fail leaves the reason in `error`, as one line. */

/* Fills the bundle from a job that load_job gave, and says in `contents` what it holds. */
bool bundle_make(struct bundle *bundle, const struct job *job, struct strbuf *contents,
                 struct strbuf *error);

/* Writes it as a tar.gz with the one folder `top`. Returns the bytes written, or -1. */
int64_t bundle_write(const struct bundle *bundle, const char *top, int descriptor,
                     struct strbuf *error);

/* Whether this is an archive, and no compressed log. */
bool bundle_is_at(const char *path);

/* The job in that file, for job_destroy; or NULL. It opens no other file, and writes none. */
struct job *bundle_load(const char *path, struct strbuf *error);

void bundle_free(struct bundle *bundle);

/* The rest is shared by the parts. */

/* `name` and `bytes` must last as long as the bundle's arena. */
void bundle_add(struct bundle *bundle, const char *name, const void *bytes, size_t size);
const struct bundle_file *bundle_find(const struct bundle *bundle, const char *name);
bool bundle_read(struct bundle *bundle, const char *path, struct strbuf *error);

/* The job points into the bundle's arena. */
struct job *bundle_assemble(const struct bundle *bundle, struct strbuf *error);

/* Adds the files of a world in a folder of that name, and returns its part of the manifest. It also
 * has every address in them resolved. */
json_t *bundle_add_world(struct bundle *bundle, const struct world *world, const char *folder,
                         const struct secrets *secrets);

/* For 64 bits, which JSON's numbers cannot hold. */
json_t *json_hex(uint64_t value);
uint64_t json_hex_value(const json_t *text);

#endif
