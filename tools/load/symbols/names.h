/* Turns linker symbols into the names that programmers wrote. */
#ifndef MPIWHY_LOAD_SYMBOLS_NAMES_H
#define MPIWHY_LOAD_SYMBOLS_NAMES_H

#include "model/place.h"

/* Appends the readable form of `symbol`, and returns the language that its spelling gives away.
 * C++ names lose their return type, parameters and long template arguments; they stay mangled on
 * a machine with no C++ runtime. Fortran's become "module::name". */
enum place_language name_make_readable(const char *symbol, struct strbuf *out);

/* The same for the name in a C++ std::type_info. */
void name_make_type_readable(const char *name, struct strbuf *out);

#endif
