/* Whose code a place is, judged by names alone. What is not recognised is the user's. */
#ifndef MPIWHY_LOAD_SYMBOLS_OWNER_H
#define MPIWHY_LOAD_SYMBOLS_OWNER_H

#include "model/place.h"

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
