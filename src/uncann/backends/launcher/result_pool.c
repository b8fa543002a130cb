/* Large results that were dropped are kept for the next call. Fresh pages would cost as much again as the operator.

   The arrays are NumPy's own, made while its allocator is ours. The GIL guards all of this. */
#include "launcher.h"

#include <stdlib.h>
#include <sys/mman.h>

#define LEAST_BYTES (4 << 20)   /* the C library keeps smaller blocks itself */
#define ALIGNED_FROM (256 << 10) /* below it, changing the allocator costs more than aligned stores gain */
#define LINE 64
#define DEFAULT_MIB 256
#define SLOTS 16

static struct { void *memory; size_t size; } spares[SLOTS]; /* the oldest first */
static int count;
static size_t kept, limit;
static PyDataMemAllocator *usual;

/* A block begins on a cache line, and the byte before it says how far that is from the usual allocator's. */
static void *aligned(unsigned char *base) {
    if (base == NULL) return NULL;
    unsigned char *memory = base + LINE - (uintptr_t)base % LINE;
    memory[-1] = (unsigned char)(memory - base);
    return memory;
}

static unsigned char *base_of(unsigned char *memory) { return memory == NULL ? NULL : memory - memory[-1]; }
static void *fresh(size_t size) { return aligned(usual->malloc(usual->ctx, size + LINE)); }
static void give_back(void *memory, size_t size) { usual->free(usual->ctx, base_of(memory), size + LINE); }

static void *take(int at) {
    void *memory = spares[at].memory;
    kept -= spares[at].size;
    memmove(&spares[at], &spares[at + 1], (--count - at) * sizeof *spares);
    return memory;
}

static void drop_oldest(void) {
    size_t size = spares[0].size;
    give_back(take(0), size);
}

static void *allocate(void *context, size_t size) {
    for (int at = count - 1; at >= 0; at--)
        if (spares[at].size == size) return take(at);
    /* None fits, so they may be left from a part of the program that is over. */
    while (count > 0 && kept + size > limit) drop_oldest();
    void *memory = fresh(size);
    while (memory == NULL && count > 0) {
        drop_oldest();
        memory = fresh(size);
    }
    return memory;
}

static void release(void *context, void *memory, size_t size) {
    if (memory == NULL || size < LEAST_BYTES || size > limit) return give_back(memory, size);
    while (count == SLOTS || kept + size > limit) drop_oldest();
    spares[count].memory = memory;
    spares[count++].size = size;
    kept += size;
}

static void *allocate_zeros(void *context, size_t items, size_t size) {
    return aligned(usual->calloc(usual->ctx, items * size + LINE, 1));
}

/* The distance from the base stays, so a block that has moved may no longer be aligned. */
static void *resize(void *context, void *memory, size_t size) {
    if (memory == NULL) return fresh(size);
    size_t distance = ((unsigned char *)memory)[-1];
    unsigned char *base = usual->realloc(usual->ctx, base_of(memory), size + LINE);
    return base == NULL ? NULL : base + distance;
}

static PyObject *handler(void) {
    static PyDataMem_Handler ours = {"uncann", 1, {NULL, allocate, allocate_zeros, resize, release}};
    static PyObject *capsule;
    if (capsule != NULL) return capsule;
    PyDataMem_Handler *numpys = PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
    if (numpys == NULL) return NULL;
    const char *setting = getenv("UNCANN_SPARE_MIB");
    char *end = NULL;
    long mebibytes = setting == NULL ? -1 : strtol(setting, &end, 10);
    bool is_valid = mebibytes >= 0 && mebibytes <= 1 << 24 && end != setting && *end == '\0';
    limit = (size_t)(is_valid ? mebibytes : DEFAULT_MIB) << 20;
    usual = &numpys->allocator;
    return capsule = PyCapsule_New(&ours, "mem_handler", NULL);
}

PyObject *new_result(PyArray_Descr *dtype, int rank, const npy_intp *shape, const npy_intp *strides) {
    double bytes = (double)dtype->elsize;
    for (int axis = 0; axis < rank; axis++) bytes *= (double)shape[axis];
    PyObject *earlier = NULL;
    if (bytes >= ALIGNED_FROM) {
        PyObject *current = PyDataMem_GetHandler();
        if (current == NULL) return NULL;
        bool is_usual = current == PyDataMem_DefaultHandler; /* a program's own allocator is left alone */
        Py_DECREF(current);
        if (is_usual && (handler() == NULL || (earlier = PyDataMem_SetHandler(handler())) == NULL)) return NULL;
    }
    Py_INCREF(dtype);
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, dtype, rank, shape, strides, NULL, 0, NULL);
    if (earlier != NULL) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        Py_XDECREF(PyDataMem_SetHandler(earlier));
        Py_DECREF(earlier);
        PyErr_Restore(type, value, traceback);
    }
    return array;
}

/* NumPy asks this for its own large arrays, and PyTorch does not. Small fresh pages cost several times the operator. */
void ask_for_huge_pages(const View *view) {
#ifdef MADV_HUGEPAGE
    uintptr_t start = (uintptr_t)view->data, size = view->item_size, huge = 2 << 20;
    for (int axis = 0; axis < view->rank; axis++) size *= view->shape[axis];
    if (view->gpu || size < LEAST_BYTES) return;
    uintptr_t first = (start + huge - 1) & -huge;
    madvise((void *)first, ((start + size) & -huge) - first, MADV_HUGEPAGE);
#endif
}

PyObject *empty(PyObject *module, PyObject *arguments) {
    PyArray_Descr *dtype;
    PyObject *shape, *strides;
    int64_t lengths[NPY_MAXDIMS], steps[NPY_MAXDIMS];
    if (!PyArg_ParseTuple(arguments, "O!O!O", &PyArrayDescr_Type, &dtype, &PyTuple_Type, &shape, &strides)) return NULL;
    Py_ssize_t rank = PyTuple_GET_SIZE(shape);
    if (rank > NPY_MAXDIMS) return PyErr_Format(PyExc_ValueError, "it has over %d axes", NPY_MAXDIMS);
    if (read_integers(shape, lengths, rank) < 0 || read_integers(strides, steps, rank) < 0) return NULL;
    return new_result(dtype, (int)rank, (const npy_intp *)lengths, (const npy_intp *)steps);
}
