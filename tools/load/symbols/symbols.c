#include "load/symbols/symbols.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "load/symbols/binary.h"
#include "load/symbols/names.h"

#include <pthread.h>
#include <string.h>

/* Bounds on what damaged logs can make us open and search. */
enum { OPEN_BINARIES_MAX = 400, FOLDERS_MAX = 16 };

struct symbols_object {
    const char *path, *build_id;
    bool opened;
    struct binary binary;
    struct map places; /* by offset */
};

struct symbols {
    unsigned holders;
    pthread_mutex_t lock;
    struct arena arena;
    struct places *places;
    struct map objects;
    size_t open_binaries;
    struct binary_search search;
    bool is_sealed;
    struct map quotes; /* by file and line */
};

struct symbols *symbols_create(void)
{
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->places = places_create();
    return symbols_hold(symbols);
}

struct symbols *symbols_create_sealed(void)
{
    struct symbols *symbols = symbols_create();
    symbols->is_sealed = true;
    return symbols;
}

/* The same for a path and its safe form, which is all that a bundle has. */
static uint64_t key_of_path(uint64_t key, const char *path)
{
    struct strbuf safe = { 0 };
    text_add_safe(&safe, path, strlen(path));
    key = hash_text(key, strbuf_text(&safe));
    strbuf_free(&safe);
    return key;
}

struct symbols *symbols_hold(struct symbols *symbols)
{
    symbols->holders++;
    return symbols;
}

void symbols_release(struct symbols *symbols)
{
    if (--symbols->holders)
        return;
    for (size_t i = 0; i < symbols->objects.count; i++) {
        struct symbols_object *object = symbols->objects.entries[i].value;
        dwfl_end(object->binary.session);
        map_free(&object->places);
    }
    places_destroy(symbols->places);
    map_free(&symbols->objects);
    map_free(&symbols->quotes);
    ARRAY_FREE(&symbols->search.folders);
    ARRAY_FREE(&symbols->search.images);
    arena_free(&symbols->arena);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

static void add_once(struct symbols *symbols, binary_paths *paths, const char *path)
{
    pthread_mutex_lock(&symbols->lock);
    bool wanted = paths->count < FOLDERS_MAX;
    for (size_t i = 0; wanted && i < paths->count; i++)
        wanted = strcmp(paths->items[i], path) != 0;
    if (wanted)
        ARRAY_PUSH(paths, arena_strdup(&symbols->arena, path));
    pthread_mutex_unlock(&symbols->lock);
}

void symbols_add_folder(struct symbols *symbols, const char *folder)
{
    add_once(symbols, &symbols->search.folders, folder);
}

void symbols_add_image(struct symbols *symbols, const char *image)
{
    add_once(symbols, &symbols->search.images, image);
}

struct symbols_object *symbols_object(struct symbols *symbols, const char *path,
                                      const char *build_id)
{
    uint64_t key = key_of_path(hash_text(0, build_id), path);
    pthread_mutex_lock(&symbols->lock);
    struct symbols_object *object =
        map_record(&symbols->objects, key, &symbols->arena, sizeof *object);
    if (!object->path) {
        object->path = arena_strdup(&symbols->arena, path);
        object->build_id = arena_strdup(&symbols->arena, build_id);
    }
    pthread_mutex_unlock(&symbols->lock);
    return object;
}

static void open_object(struct symbols *symbols, struct symbols_object *object)
{
    object->opened = true;
    object->binary.status = BINARY_MISSING;
    if (!symbols->is_sealed && symbols->open_binaries < OPEN_BINARIES_MAX)
        object->binary = binary_open(object->path, object->build_id, &symbols->search);
    symbols->open_binaries += object->binary.module != NULL;
}

static const char *why_lost(const struct binary *binary)
{
    if (binary->lacks_unsquashfs)
        return "cannot be read without unsquashfs; for its lines, install squashfs-tools";
    return binary->status == BINARY_REBUILT
               ? "has been rebuilt since the run; for its lines, put the old one beside the logs"
               : "is not on this machine; for its lines, put a copy beside the logs";
}

void symbols_list_lost(struct symbols *symbols,
                       void (*tell)(const char *path, const char *why, void *context),
                       void *context)
{
    const char *told = NULL;
    pthread_mutex_lock(&symbols->lock);
    for (size_t i = 0; !symbols->is_sealed && i < symbols->objects.count; i++) {
        struct symbols_object *object = symbols->objects.entries[i].value;
        if (owner_of_object(object->path) != OWNER_USER)
            continue;
        if (!object->opened)
            open_object(symbols, object);
        enum place_binary status = object->binary.status;
        const char *lost = object->binary.image ? object->binary.image : object->path;
        if (lost != told &&
            (status == BINARY_REBUILT || (status == BINARY_MISSING && object->places.count)))
            tell(told = lost, why_lost(&object->binary), context);
    }
    pthread_mutex_unlock(&symbols->lock);
}

/* In a stripped library the nearest symbol is often another function's, so the size must fit. */
static const char *find_symbol(Dwfl_Module *module, uint64_t address, uint64_t *offset)
{
    GElf_Sym symbol;
    GElf_Off from_start = 0;
    const char *name =
        dwfl_module_addrinfo(module, address, &from_start, &symbol, NULL, NULL, NULL);
    if (!name || from_start >= symbol.st_size)
        return NULL;
    *offset = from_start;
    return name;
}

/* A mangled name has the namespace or module, which DWARF's plain one lacks. */
static enum place_language name_function(const struct source_frame *frame, const char *symbol,
                                         struct strbuf *name)
{
    const char *mangled = frame->linkage_name ? frame->linkage_name : symbol;
    enum place_language language = mangled ? name_make_readable(mangled, name) : LANGUAGE_UNKNOWN;
    if (frame->name && !strstr(strbuf_text(name), "::")) {
        strbuf_truncate(name, 0);
        if (strchr(frame->name, '.') || strcmp(frame->name, "MAIN__") == 0)
            name_make_readable(frame->name, name);
        else
            strbuf_add(name, frame->name);
    }
    return language;
}

static const struct place *intern(struct symbols *symbols, struct place place)
{
    static const struct source_quote none;
    if (symbols->is_sealed && place.file) {
        place.quote = map_get(&symbols->quotes, key_of_path((uint64_t)place.line, place.file));
        place.quote = place.quote ? place.quote : &none;
    }
    return places_intern(symbols->places, &place);
}

static const struct place *intern_owned(struct symbols *symbols, struct place place)
{
    struct strbuf package = { 0 };
    owner_name_package(&place, &package);
    place.package = package.text;
    const struct place *interned = intern(symbols, place);
    strbuf_free(&package);
    return interned;
}

static const struct place *intern_frame(struct symbols *symbols, struct place place,
                                        const struct source_lines *lines, size_t index,
                                        const char *symbol)
{
    const struct source_frame *frame = &lines->frames[index];
    struct strbuf name = { 0 };
    struct strbuf file = { 0 };
    enum place_language spelled = name_function(frame, symbol, &name);
    if (frame->file && frame->file[0] != '/' && lines->directory && lines->directory[0] == '/')
        strbuf_printf(&file, "%s/", lines->directory);
    strbuf_add(&file, frame->file ? frame->file : "");

    place.function = name.text;
    place.file = frame->file ? file.text : NULL;
    place.line = frame->file ? frame->line : 0;
    place.language = lines->language != LANGUAGE_UNKNOWN ? lines->language : spelled;
    place.owner = owner_of_place(&place);
    /* The compiler's own main(), which only calls the Fortran program. */
    if (place.language == LANGUAGE_FORTRAN && symbol && strcmp(symbol, "main") == 0)
        place.owner = OWNER_SYSTEM;

    const struct place *interned = intern_owned(symbols, place);
    strbuf_free(&name);
    strbuf_free(&file);
    return interned;
}

static const struct place *look_up(struct symbols *symbols, struct symbols_object *object,
                                   uint64_t offset)
{
    if (!object->opened)
        open_object(symbols, object);
    Dwfl_Module *module = object->binary.module;
    struct place place = { .object = object->path, .offset = offset };
    place.binary = object->binary.status;
    const char *symbol = module ? find_symbol(module, offset, &place.function_offset) : NULL;
    if (module && !symbol && binary_has_stub_at(module, offset))
        symbol = "<plt>";

    /* The lines of libc and of interpreters are slow to unpack, and tell the user nothing. */
    struct source_lines lines = { 0 };
    if (module && owner_of_object(object->path) != OWNER_SYSTEM)
        source_lines_find(module, offset, &lines);
    for (size_t i = 0; i == 0 || i < lines.count; i++)
        place.inlined_into = intern_frame(symbols, place, &lines, i, i == 0 ? symbol : NULL);
    return place.inlined_into;
}

const struct place *symbols_intern(struct symbols *symbols, struct place place)
{
    place.owner = owner_of_place(&place);
    pthread_mutex_lock(&symbols->lock);
    const struct place *interned = intern_owned(symbols, place);
    pthread_mutex_unlock(&symbols->lock);
    return interned;
}

const struct place *symbols_resolve(struct symbols *symbols, struct symbols_object *object,
                                    uint64_t offset)
{
    if (!object)
        return symbols_intern(symbols, (struct place){ .offset = offset });
    pthread_mutex_lock(&symbols->lock);
    const struct place *place = map_get(&object->places, offset);
    if (!place) {
        place = look_up(symbols, object, offset);
        map_put(&object->places, offset, (void *)place);
    }
    pthread_mutex_unlock(&symbols->lock);
    return place;
}

void symbols_define(struct symbols *symbols, struct symbols_object *object, struct place place)
{
    const struct place *interned = symbols_intern(symbols, place);
    pthread_mutex_lock(&symbols->lock);
    object->opened = true;
    map_put(&object->places, place.offset, (void *)interned);
    pthread_mutex_unlock(&symbols->lock);
}

void symbols_list_places(struct symbols *symbols,
                         void (*tell)(const char *path, const char *build_id,
                                      const struct place *place, void *context),
                         void *context)
{
    pthread_mutex_lock(&symbols->lock);
    for (size_t i = 0; i < symbols->objects.count; i++) {
        const struct symbols_object *object = symbols->objects.entries[i].value;
        const char *path = text_safe(&symbols->arena, object->path);
        for (size_t k = 0; k < object->places.count; k++)
            tell(path, object->build_id, object->places.entries[k].value, context);
    }
    pthread_mutex_unlock(&symbols->lock);
}

void symbols_restore_quote(struct symbols *symbols, const char *file, int line,
                           const struct source_quote *quote)
{
    struct source_quote *copy = arena_copy(&symbols->arena, quote, 1, sizeof *quote);
    for (size_t i = 0; i < SOURCE_LINES; i++)
        copy->lines[i] = quote->lines[i] ? text_safe(&symbols->arena, quote->lines[i]) : NULL;
    map_put(&symbols->quotes, key_of_path((uint64_t)line, file), copy);
}

void symbols_restore(struct symbols *symbols, struct symbols_object *object,
                     const struct place *frames, size_t count)
{
    const struct place *inner = NULL;
    for (size_t i = 0; i < count; i++) {
        struct place place = frames[i];
        place.object = object->path;
        place.inlined_into = inner;
        inner = intern(symbols, place);
    }
    map_put(&object->places, frames->offset, (void *)inner);
}

const struct stack *symbols_stack(struct symbols *symbols, const struct place *const *frames,
                                  size_t count)
{
    pthread_mutex_lock(&symbols->lock);
    const struct stack *stack =
        places_intern_stack(symbols->places, frames, count, owner_of_frames);
    pthread_mutex_unlock(&symbols->lock);
    return stack;
}
