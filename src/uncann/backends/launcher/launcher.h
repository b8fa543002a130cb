/* What the launcher's Python-facing files share. */
#ifndef UNCANN_LAUNCHER_H
#define UNCANN_LAUNCHER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL uncann_numpy_api
#ifndef DEFINES_MODULE
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_OPERANDS 80 /* for the gradient of a fused function with the most parameters and results */

#define TILES_PER_THREAD 16 /* enough for a thread to end with the others */

#define TRANSPOSED_BYTES 65536 /* of stack, for one tile of all the inputs that are transposed or repeated first */

static inline int64_t smaller(int64_t first, int64_t second) { return first < second ? first : second; }
static inline int64_t pieces(int64_t length, int64_t piece) { return (length - 1) / piece + 1; }

/* See cpu/loops.py for the meaning of the arguments. */
typedef void (*Kernel)(char *const *pointers, const int64_t *strides, int64_t columns, int64_t rows,
                       int64_t stream);

/* launch.c: a kernel and the loops around it. */

typedef struct Launch Launch;
extern PyTypeObject LaunchType;
extern int thread_limit; /* 0 until Python has chosen it */

/* `length` replaces the length of a launch that has one axis; -1 keeps the planned shape. */
void launch_run(const Launch *launch, char *const *pointers, int64_t length);
int launch_operands(const Launch *launch);
int launch_rank(const Launch *launch);

/* rows.c: several kernels over tiles of rows. */

typedef struct RowLaunch RowLaunch;
extern PyTypeObject RowLaunchType;

/* Returns 0, or -1 with an exception set. */
int row_launch_run(const RowLaunch *launch, char *const *pointers);
int row_launch_operands(const RowLaunch *launch);
PyObject *row_movers(PyObject *module, PyObject *unused);

/* shortcuts.c: a C program's calls that come again. */

extern PyTypeObject ShortcutType;
PyObject *shortcut_functions(PyObject *module, PyObject *unused);

/* gpu.c: a launch on a GPU. */

#define GPU_ALIGNMENT 16

typedef struct GpuLaunch GpuLaunch;
extern PyTypeObject GpuLaunchType;

/* On PyTorch's current stream. Returns false if nothing was launched; Python then tries, and names any cause. */
bool gpu_launch_run(const GpuLaunch *launch, char *const *pointers);
int gpu_launch_operands(const GpuLaunch *launch);

/* views.c: what the fast path reads from an argument. */

#define MAX_VIEW_RANK 8

typedef enum { VIEW_OTHER, VIEW_ARRAY, VIEW_TENSOR, VIEW_NUMPY_SCALAR, VIEW_INTEGER, VIEW_FLOAT } ViewKind;

typedef struct {
    ViewKind kind;
    int rank;
    bool contiguous, writable;
    int gpu; /* one more than its ordinal; 0 for the host */
    uint32_t dtype;
    int64_t item_size;
    char *data;
    union { int64_t integer; double real; } cell; /* where a scalar's `data` points */
    int64_t shape[MAX_VIEW_RANK];
    int64_t strides[MAX_VIEW_RANK]; /* bytes */
} View;

/* Never fails: whatever the fast path cannot read is VIEW_OTHER. */
void view_read(PyObject *object, View *view);
/* Whether it is a Python integer or a 0-d NumPy one, and then its value. A uint64 wraps. */
bool view_integer(const View *view, int64_t *integer);
bool view_overlaps(const View *input, const View *output, bool may_be_in_place);
int view_note_write(PyObject *object, const View *view);
bool current_stream(int ordinal, void **stream);
/* Whether one of these is a tensor, and PyTorch is in a mode that may have to see the call. */
bool is_under_tensor_mode(PyObject *const *objects, int count);
PyObject *register_tensor_modes(PyObject *module, PyObject *arguments);
PyObject *register_tensor_types(PyObject *module, PyObject *arguments);

/* result_pool.c: NumPy arrays for results. The strides are dense in some order, or NULL. */

PyObject *new_result(PyArray_Descr *dtype, int rank, const npy_intp *shape, const npy_intp *strides);
void ask_for_huge_pages(const View *view); /* for a new, dense result of another library's */
PyObject *empty(PyObject *module, PyObject *arguments);

/* guards.c: whether what a fused function reads is unchanged. A guard is (kind, holder, key, expected). */

enum { GUARD_ENTRY, GUARD_ABSENT, GUARD_ATTRIBUTE, GUARD_CONTENTS };

bool all_hold(PyObject *guards); /* of a tuple; never fails */
PyObject *guards_hold(PyObject *module, PyObject *guards);

/* function.c: the callable that users hold. */

extern PyTypeObject ArrayFunctionType;
PyObject *publish_call(PyObject *module, PyObject *function);

/* faults.c: memory that the host may not touch. */

PyObject *watch_faults(PyObject *module, PyObject *function);
PyObject *fault_claimer(PyObject *module, PyObject *unused);
PyObject *watch_range(PyObject *module, PyObject *arguments);
PyObject *set_access(PyObject *module, PyObject *arguments);

/* module.c */

/* Copies a tuple of exactly `count` integers. Returns 0, or -1 with an exception set. */
int read_integers(PyObject *tuple, int64_t *integers, Py_ssize_t count);
int read_pointers(PyObject *tuple, char **pointers, int count);

#endif
