#include "base/log_directory.h"

#include "base/strbuf.h"
#include "base/text.h"
#include "options/directory.h"

#include <endian.h>
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

enum { OTHER_NAMES_MAX = 10000, OTHERS_WRITE = S_IWGRP | S_IWOTH };

/* The longest that one host of a job may start after another. */
enum { LAUNCH_SECONDS = 3600 };

bool sharing_find(struct sharing *sharing, const char *group)
{
    const struct group *entry = *group ? getgrnam(group) : NULL;
    bool is_number = *group && !group[strspn(group, "0123456789")];
    *sharing = (struct sharing){ .has_group = entry || is_number,
                                 .group = entry ? entry->gr_gid : (gid_t)strtoul(group, NULL, 10) };
    return sharing->has_group || !*group;
}

static struct posix_acl_xattr_entry acl_entry(uint16_t tag, uint16_t permissions, uint32_t id)
{
    return (struct posix_acl_xattr_entry){ htole16(tag), htole16(permissions), htole32(id) };
}

/* The default list is for the files that will be made in the folder. */
static bool share_by_list(const char *path, gid_t group)
{
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } list = { { htole32(POSIX_ACL_XATTR_VERSION) },
               { acl_entry(ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE, ACL_UNDEFINED_ID),
                 acl_entry(ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID),
                 acl_entry(ACL_GROUP, ACL_READ | ACL_EXECUTE, group),
                 acl_entry(ACL_MASK, ACL_READ | ACL_EXECUTE, ACL_UNDEFINED_ID),
                 acl_entry(ACL_OTHER, 0, ACL_UNDEFINED_ID) } };
    return lsetxattr(path, "system.posix_acl_default", &list, sizeof list, 0) == 0 &&
           lsetxattr(path, "system.posix_acl_access", &list, sizeof list, 0) == 0;
}

static bool hands_down_group(const char *path, const struct sharing *sharing)
{
    struct stat status;
    return sharing->has_group && stat(path, &status) == 0 && status.st_gid == sharing->group &&
           (status.st_mode & S_ISGID);
}

/* Only a member may give a folder to a group, but anyone may name it in an access list. */
static void share(const char *path, struct sharing *sharing)
{
    if (sharing->has_group && !hands_down_group(path, sharing) &&
        (lchown(path, (uid_t)-1, sharing->group) != 0 || chmod(path, S_ISGID | 0750) != 0) &&
        !share_by_list(path, sharing->group))
        sharing->error = errno;
}

static char *parent_of(const char *path)
{
    return xasprintf("%.*s.", (int)(text_basename(path) - path), path);
}

/* With its final mode at once: another host may be about to use it, and a later chmod by a user
 * outside the support group would take away the set-group-id bit. */
static int make_with_mode(const char *path, mode_t mode)
{
    mode_t mask = umask(0);
    int error = mkdir(path, mode) == 0 ? 0 : errno;
    umask(mask);
    return error;
}

static int make_private(const char *path, struct sharing *sharing)
{
    char *parent = parent_of(path);
    int error = make_with_mode(path, hands_down_group(parent, sharing) ? 0750 : 0700);
    free(parent);
    if (!error)
        share(path, sharing);
    return error;
}

/* A folder of the fixed part is as open as the umask says, since colleagues may start jobs in one
 * directory. The sticky bit keeps them from replacing each other's logs there. */
static int make_fixed(const char *path, struct sharing *sharing)
{
    mode_t mask = umask(0), mode = (0777 & ~mask) | S_IRWXU;
    umask(mask);
    if (sharing->has_group && (mode & 0005) != 0005)
        return make_private(path, sharing);
    return make_with_mode(path, mode | (mode & OTHERS_WRITE ? S_ISVTX : 0));
}

/* Some file systems show one owner and mode for all files, and NFS gives root's to nobody. */
static bool looks_as_ours_do(const char *path, const struct stat *status)
{
    struct stat ours;
    char *parent = parent_of(path), *trial = xasprintf("%smpiwhy-XXXXXX", parent);
    bool is_alike = mkdtemp(trial) && lstat(trial, &ours) == 0 && ours.st_uid == status->st_uid &&
                    !(status->st_mode & OTHERS_WRITE & ~ours.st_mode);
    rmdir(trial);
    free(trial);
    free(parent);
    return is_alike;
}

int log_directory_make_folder(const char *path, struct sharing *sharing, uid_t *owner)
{
    struct stat status;
    int error = make_private(path, sharing);
    if ((error && error != EEXIST) || lstat(path, &status) != 0)
        return error && error != EEXIST ? error : errno;
    bool is_private = status.st_uid == geteuid() && !(status.st_mode & OTHERS_WRITE);
    if (!S_ISDIR(status.st_mode) || !(is_private || looks_as_ours_do(path, &status)))
        return EEXIST;
    /* The host that made it may not have shared it yet. */
    if (error)
        share(path, sharing);
    *owner = status.st_uid;
    return 0;
}

/* Root and the parent's owner could replace the folder anyway. Their links are followed. */
static bool has_trusted_owner(const char *path, struct stat *status)
{
    struct stat above;
    char *parent = parent_of(path);
    bool is_known = lstat(path, status) == 0 && stat(parent, &above) == 0;
    free(parent);
    return is_known &&
           (status->st_uid == geteuid() || status->st_uid == 0 || status->st_uid == above.st_uid);
}

/* One that root has made for itself, by running a job, is of no use to others. */
static bool is_usable(const char *path)
{
    struct stat status = { 0 };
    if (!has_trusted_owner(path, &status))
        return S_ISDIR(status.st_mode) && looks_as_ours_do(path, &status);
    return access(path, X_OK) == 0 &&
           (status.st_uid == geteuid() || !S_ISDIR(status.st_mode) ||
            (status.st_mode & (S_IXOTH | S_IWGRP)) || looks_as_ours_do(path, &status));
}

static int make_below_fixed(struct strbuf *path, struct sharing *sharing)
{
    size_t length = path->length;
    for (int other = 0; other < OTHER_NAMES_MAX; other++) {
        int error = access(path->text, F_OK) == 0 ? EEXIST : make_private(path->text, sharing);
        if (error != EEXIST || is_usable(path->text))
            return error == EEXIST ? 0 : error;
        strbuf_truncate(path, length);
        strbuf_printf(path, ".%u", geteuid());
        if (other)
            strbuf_printf(path, ".%d", other);
    }
    return EEXIST;
}

/* A host that does not know the user's name goes by the number. */
static const char *user_name(struct arena *arena)
{
    const struct passwd *entry = getpwuid(geteuid());
    return entry && !strchr(entry->pw_name, '/') ? arena_strdup(arena, entry->pw_name)
                                                 : arena_printf(arena, "%u", geteuid());
}

/* False if the name is too long. */
static bool name_at(time_t when, const char *pattern, const char *user, const char *job,
                    char path[PATH_MAX])
{
    char date[32] = "";
    struct tm calendar;
    if (localtime_r(&when, &calendar))
        strftime(date, sizeof date, "%Y-%m-%d", &calendar);
    struct textbuf whole = textbuf_on(path, PATH_MAX);
    directory_expand(&whole, pattern, (const char *[]){ user, job, date });
    return !whole.cut;
}

static bool choose_name(const char *pattern, const char *job, const char *folder,
                        char path[PATH_MAX])
{
    struct arena arena = { 0 };
    const char *user = pattern[directory_fixed_length(pattern)] ? user_name(&arena) : "";
    char earlier[PATH_MAX];
    time_t now = time(NULL);
    bool fits = name_at(now, pattern, user, job, path);
    if (folder && name_at(now - LAUNCH_SECONDS, pattern, user, job, earlier) &&
        strcmp(earlier, path) != 0 &&
        access(arena_printf(&arena, "%s/%s", earlier, folder), F_OK) == 0)
        memcpy(path, earlier, strlen(earlier) + 1);
    arena_free(&arena);
    return fits;
}

int log_directory_make(const char *pattern, const char *job, const char *folder,
                       struct sharing *sharing, char path[PATH_MAX])
{
    size_t fixed = directory_fixed_length(pattern);
    int error = choose_name(pattern, job, folder, path) ? 0 : ENAMETOOLONG;
    struct strbuf made = { 0 };
    for (size_t at = 0, length; !error && path[at]; at += length) {
        size_t slashes = strspn(path + at, "/");
        length = slashes + strcspn(path + at + slashes, "/");
        strbuf_add_bytes(&made, path + at, length);
        if (length > slashes && at + length > fixed)
            error = make_below_fixed(&made, sharing);
        else if (access(made.text, F_OK) != 0 && (error = make_fixed(made.text, sharing)) == EEXIST)
            error = 0;
    }
    if (!error && snprintf(path, PATH_MAX, "%s", strbuf_text(&made)) >= PATH_MAX)
        error = ENAMETOOLONG;
    strbuf_free(&made);
    return error;
}

static const char *without_wildcards(struct arena *arena, const char *text, size_t length)
{
    struct strbuf plain = { 0 };
    for (size_t i = 0; i < length; i++)
        strbuf_printf(&plain, "%s%c", strchr("*?[\\", text[i]) ? "\\" : "", text[i]);
    return strbuf_finish(&plain, arena);
}

struct search {
    const char *values[PLACEHOLDER_COUNT]; /* as patterns of glob(7) */
    bool every_user;
    struct arena *arena;
    log_directories *found;
};

/* `parent` is empty or ends with a slash. */
static void search_below(const struct search *search, const char *parent, const char *rest)
{
    struct arena *arena = search->arena;
    rest += strspn(rest, "/");
    size_t length = strcspn(rest, "/");
    char name[PATH_MAX];
    struct textbuf text = textbuf_on(name, sizeof name);
    textbuf_add(&text, without_wildcards(arena, parent, strlen(parent)));
    directory_expand(&text, without_wildcards(arena, rest, length), search->values);
    rest += length + strspn(rest + length, "/");

    glob_t matches = { 0 };
    glob(name, 0, NULL, &matches);
    if (!text_ends_with(name, "*")) {
        if (!search->every_user)
            glob(arena_printf(arena, "%s.%u", name, geteuid()), GLOB_APPEND, NULL, &matches);
        glob(search->every_user ? arena_printf(arena, "%s.[0-9]*", name)
                                : arena_printf(arena, "%s.%u.*", name, geteuid()),
             GLOB_APPEND, NULL, &matches);
    }
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct stat status = { 0 };
        if (!has_trusted_owner(path, &status) && !(search->every_user && S_ISDIR(status.st_mode)))
            continue;
        if (*rest)
            search_below(search, arena_printf(arena, "%s/", path), rest);
        else if (access(arena_printf(arena, "%s/", path), R_OK) == 0)
            ARRAY_PUSH(search->found, arena_strdup(arena, path));
    }
    globfree(&matches);
}

void log_directory_find(const char *pattern, const char *job, bool every_user, struct arena *arena,
                        log_directories *found)
{
    size_t fixed = directory_fixed_length(pattern), before = found->count;
    const char *root = arena_printf(arena, "%.*s", (int)fixed, pattern), *name = user_name(arena);
    const char *users[] = { every_user ? "*" : NULL, without_wildcards(arena, name, strlen(name)),
                            arena_printf(arena, "%u", geteuid()) };
    /* The job may be named with its world, or with the number of a clash. */
    const char *start = without_wildcards(arena, job, job ? strcspn(job, ".") : 0);
    struct search search = { { NULL, arena_printf(arena, "%s*", start), "[0-9]*-[0-9][0-9]" },
                             .arena = arena,
                             .found = found };
    bool names_user = strcasestr(pattern, "{user}");

    /* A tree that cannot be listed still has the user's own folder. */
    for (size_t i = 0; i < COUNT_OF(users) && !(every_user && found->count > before); i++) {
        search.values[PLACEHOLDER_USER] = users[i];
        search.every_user = i == 0;
        if (users[i] && (i < 2 || (names_user && strcmp(users[1], users[2]) != 0)))
            search_below(&search, root, pattern + fixed);
    }
}
