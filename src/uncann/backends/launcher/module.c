/* The extension module. Importing it starts no thread. */
#define DEFINES_MODULE
#include "launcher.h"
#include "pool.h"

int read_integers(PyObject *tuple, int64_t *integers, Py_ssize_t count) {
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) != count) {
        PyErr_Format(PyExc_ValueError, "expected a tuple of %zd integers", count);
        return -1;
    }
    for (Py_ssize_t at = 0; at < count; at++) {
        integers[at] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, at));
        if (integers[at] == -1 && PyErr_Occurred()) return -1;
    }
    return 0;
}

int read_pointers(PyObject *tuple, char **pointers, int count) {
    int64_t integers[MAX_OPERANDS];
    if (read_integers(tuple, integers, count) < 0) return -1;
    for (int at = 0; at < count; at++) pointers[at] = (char *)(intptr_t)integers[at];
    return 0;
}

static PyObject *set_threads(PyObject *module, PyObject *argument) {
    long count = PyLong_AsLong(argument);
    if (count == -1 && PyErr_Occurred()) return NULL;
    if (count < 1 || count > MAX_THREADS) return PyErr_Format(PyExc_ValueError, "thread count out of range");
    thread_limit = (int)count;
    Py_RETURN_NONE;
}

static PyObject *get_threads(PyObject *module, PyObject *unused) { return PyLong_FromLong(thread_limit); }

static PyObject *address_of(PyObject *module, PyObject *array) {
    if (!PyArray_Check(array)) return PyErr_Format(PyExc_TypeError, "expected a NumPy array");
    return PyLong_FromVoidPtr(PyArray_DATA((PyArrayObject *)array));
}

static PyMethodDef functions[] = {
    {"set_threads", set_threads, METH_O, "Set the most threads that a launch may use."},
    {"get_threads", get_threads, METH_NOARGS, "The most threads that a launch may use; 0 if not yet set."},
    {"watch_faults", watch_faults, METH_O, "Call a function with the address and the backtrace of a watched fault."},
    {"fault_claimer", fault_claimer, METH_NOARGS, "The C function by which another handler offers a fault."},
    {"watch_range", watch_range, METH_VARARGS, "Watch so many bytes from an address; 0 ends the watch."},
    {"set_access", set_access, METH_VARARGS, "Open or close the pages of so many bytes from an address."},
    {"row_movers", row_movers, METH_NOARGS, "The addresses of the kernels that gather and scatter a tile."},
    {"shortcut_functions", shortcut_functions, METH_NOARGS, "The C functions that try a shortcut, and teach it."},
    {"address_of", address_of, METH_O, "The address of an array's first element."},
    {"empty", empty, METH_VARARGS, "An array of a dtype, a shape and dense strides, perhaps in spare memory."},
    {"register_tensor_modes", register_tensor_modes, METH_VARARGS, "Before the types: when tensors need Python."},
    {"register_tensor_types", register_tensor_types, METH_VARARGS, "Let the fast path read PyTorch tensors."},
    {"guards_hold", guards_hold, METH_O, "Whether each of a tuple of guards holds."},
    {"publish_call", publish_call, METH_O, "Show a Python function as ArrayFunction.__call__."},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_launcher", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__launcher(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    if (pool_initialise() != 0) return PyErr_NoMemory();
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL &&
        (PyModule_AddType(module, &LaunchType) < 0 || PyModule_AddType(module, &ArrayFunctionType) < 0 ||
         PyModule_AddType(module, &RowLaunchType) < 0 || PyModule_AddIntMacro(module, MAX_VIEW_RANK) < 0 ||
         PyModule_AddType(module, &GpuLaunchType) < 0 || PyModule_AddIntMacro(module, GPU_ALIGNMENT) < 0 ||
         PyModule_AddIntMacro(module, MAX_OPERANDS) < 0 || PyModule_AddIntMacro(module, MAX_THREADS) < 0 ||
         PyModule_AddIntMacro(module, TRANSPOSED_BYTES) < 0 || PyModule_AddIntMacro(module, GUARD_ENTRY) < 0 ||
         PyModule_AddIntMacro(module, GUARD_ABSENT) < 0 || PyModule_AddIntMacro(module, GUARD_ATTRIBUTE) < 0 ||
         PyModule_AddIntMacro(module, GUARD_CONTENTS) < 0 || PyModule_AddType(module, &ShortcutType) < 0))
        Py_CLEAR(module);
    return module;
}
