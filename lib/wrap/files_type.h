/* Works out a datatype's layout from the calls that built it. MPI is not asked for each access:
 * MPI_File_get_byte_offset walks the whole type, and OMPIO's counts in an int. */
#ifndef MPIWHY_WRAP_FILES_TYPE_H
#define MPIWHY_WRAP_FILES_TYPE_H

#include "files/layout.h"
#include "wrap/library.h"

/* For a type that MPI has accepted. The layout may be unknown, and outlives the type. */
struct layout file_type_layout(MPI_Datatype type);

/* The layout of the filetype that was just set; unknown if MPI puts its bytes elsewhere. */
struct layout file_view_layout(MPI_File file, int64_t displacement, int64_t unit,
                               MPI_Datatype filetype);

#endif
