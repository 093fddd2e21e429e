/* What the names of functions and files tell: what programmers wrote, and whose code a place is. */
#ifndef MPIWHY_LOAD_SYMBOLS_NAMES_H
#define MPIWHY_LOAD_SYMBOLS_NAMES_H

#include "model/place.h"

/* Appends the readable form of `symbol`, and returns the language that its spelling gives away.
 * C++ names lose their return type, parameters and long template arguments; they stay mangled on
 * a machine with no C++ runtime. Fortran's become "module::name". */
enum place_language name_make_readable(const char *symbol, struct strbuf *out);

/* The same for the name in a C++ std::type_info. */
void name_make_type_readable(const char *name, struct strbuf *out);

/* What is not recognised is the user's. */
enum place_owner owner_of_object(const char *path);

/* Also looks at the function and the source file: headers and start-up code are compiled into the
 * user's binary, and scripts have no binary at all. */
enum place_owner owner_of_place(const struct place *place);

/* Appends the name of the installed program, library or package that an OWNER_USER place is in.
 * Nothing for code that the user built or wrote. */
void owner_name_package(const struct place *place, struct strbuf *name);

/* The user's own code is what is in no package, less the wrappers that only abort. In a stack that
 * has none, it is the installed program and the library that holds its work. The site is the
 * innermost such frame that has a line, or else the innermost. */
stack_judge owner_of_frames;

#endif
