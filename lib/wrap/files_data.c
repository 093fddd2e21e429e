#include "wrap/files_data.h"

#include <stdlib.h>

#include "format/names.h"

enum { PACKED_AT_ONCE = 1 << 20 };

bool file_type_is_dense(MPI_Datatype type)
{
    MPI_Count size = -1, bound = -1, extent = 0, true_bound = -1, true_extent = 0;

    mpi.Type_size_x(type, &size);
    mpi.Type_get_extent_x(type, &bound, &extent);
    mpi.Type_get_true_extent_x(type, &true_bound, &true_extent);
    return bound == 0 && true_bound == 0 && extent == size && true_extent == size;
}

static bool is_predefined(const struct file_buffer *buffer)
{
    return buffer->code >= TYPE_FIRST_NAMED;
}

/* Not MPI_Type_dup, which would run the program's attribute callbacks. */
void file_buffer_hold(struct file_buffer *buffer)
{
    if (is_predefined(buffer))
        return;
    buffer->type_held = mpi.Type_contiguous(1, buffer->type, &buffer->type) == MPI_SUCCESS;
    if (!buffer->type_held || mpi.Type_commit(&buffer->type) != MPI_SUCCESS)
        buffer->count = 0;
}

void file_buffer_release(struct file_buffer *buffer)
{
    if (buffer->type_held)
        mpi.Type_free(&buffer->type);
}

static bool pack_from(struct file_data *data, int64_t from)
{
    const struct file_buffer *buffer = data->buffer;
    int64_t first = from / buffer->size;
    int64_t count = buffer->size < PACKED_AT_ONCE ? PACKED_AT_ONCE / buffer->size : 1;
    MPI_Count bound, extent = 0;
    int length = 0;

    if (count > buffer->count - first)
        count = buffer->count - first;
    if (count <= 0 || buffer->size > FILE_PACKED_MAX)
        return false;
    if (!data->packed)
        data->packed =
            malloc(buffer->size < PACKED_AT_ONCE ? PACKED_AT_ONCE : (size_t)buffer->size);
    mpi.Type_get_extent_x(buffer->type, &bound, &extent);
    /* The start may be MPI_BOTTOM, which is no pointer to add to. */
    const void *start = (const void *)((uintptr_t)buffer->start + (uintptr_t)(first * extent));
    if (!data->packed || mpi.Pack(start, (int)count, buffer->type, data->packed,
                                  (int)(count * buffer->size), &length, MPI_COMM_SELF))
        return false;
    data->first = first * buffer->size;
    data->end = data->first + length;
    return length == count * buffer->size;
}

const char *file_data_get(void *context, int64_t from, int64_t *length)
{
    struct file_data *data = context;
    const struct file_buffer *buffer = data->buffer;

    if (!buffer)
        return NULL;
    /* A derived type may be dense and still put its parts in another order. */
    if (is_predefined(buffer) && file_type_is_dense(buffer->type)) {
        *length = buffer->count * buffer->size - from;
        return buffer->start + from;
    }
    if ((from < data->first || from >= data->end) && !pack_from(data, from))
        return NULL;
    *length = data->end - from;
    return data->packed + (from - data->first);
}
