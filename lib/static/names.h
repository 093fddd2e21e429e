/* The symbols that the recorder asks for by name, as the program's link has bound them. */
#ifndef MPIWHY_STATIC_NAMES_H
#define MPIWHY_STATIC_NAMES_H

struct linked_name {
    const char *name;
    void *real;    /* NULL if it was not linked; `wrapper` if that has taken its name */
    void *wrapper; /* NULL unless the front exports the name */
};

/* NULL for a name that no code of ours holds. Async-signal-safe. */
const struct linked_name *linked_name(const char *name);

#endif
