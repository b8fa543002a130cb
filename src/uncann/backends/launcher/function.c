/* The callable that users hold, and the fast path for a call like one that Python has planned before.

   No rule of promotion or broadcasting is known here. A call is reduced to a key, which holds everything
   that a plan may depend on, and the launch that Python remembered under an equal key is run again. */
#include <math.h>
#include <stddef.h>

#include "launcher.h"

#define MAX_PARAMETERS (MAX_OPERANDS - 1)
#define MAX_SPECIAL_VALUES 16
#define MAX_ENTRIES 1024
#define KEY_WORDS (2 + MAX_OPERANDS * (2 + 2 * MAX_VIEW_RANK))

typedef struct {
    int rank;
    int64_t shape[MAX_VIEW_RANK], steps[MAX_VIEW_RANK]; /* in elements */
} Layout;

typedef struct {
    PyObject_VAR_HEAD
    PyObject *key;       /* bytes */
    PyObject *modes;     /* a list of the objects whose addresses are in the key, so that they stay there */
    PyObject *launch;    /* a Launch, a RowLaunch, a GpuLaunch, or any object with `run(addresses)` */
    PyObject *allocators; /* a tuple, for a call without `out`: a NumPy dtype, or allocator(shape, steps) */
    PyObject *guards;    /* a tuple; the entry counts only while they hold */
    PyObject *constants; /* a tuple of 0-d arrays, which are read as parameters after the last one */
    int inputs, outputs, is_single;
    int64_t positions[MAX_OPERANDS]; /* the parameter behind each of the kernel's inputs */
    bool is_rearranged[MAX_OPERANDS]; /* by parameter: the kernel does not read it by its own strides */
    Layout layouts[];                 /* of the outputs */
} Entry;

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *dictionary, *weak_references;
    PyObject *dispatcher; /* the Python side, which does every call that the fast path cannot */
    PyObject *names;      /* of the parameters, interned */
    PyObject *defaults[MAX_PARAMETERS];
    int parameters, positional_only, positional;
    unsigned int modes; /* a bit for each parameter whose integers select the code */
    bool keeps_shapes;  /* no call is flat, since what it computes depends on its shapes */
    int special_value_count;
    double special_values[MAX_SPECIAL_VALUES];
    PyObject *entries; /* a dict from key to Entry */
    Entry *latest;
} Function;

typedef struct {
    int count, total; /* of the parameters; and with `out`, or its items, which follow them */
    PyObject *out;
    PyObject *objects[MAX_OPERANDS];
    View views[MAX_OPERANDS];
    /* If every array is contiguous and of one shape, the first of them. The key then leaves the shape out. */
    const View *flat;
    Py_ssize_t key_size;
    int64_t key[KEY_WORDS];
} Call;

static PyObject *out_name;

/* A guard may hold the object that holds the function. */
static int entry_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Entry *)self)->guards);
    return 0;
}

static void entry_dealloc(PyObject *self) {
    Entry *entry = (Entry *)self;
    PyObject_GC_UnTrack(self);
    Py_XDECREF(entry->guards);
    Py_XDECREF(entry->constants);
    Py_XDECREF(entry->key);
    Py_XDECREF(entry->modes);
    Py_XDECREF(entry->launch);
    Py_XDECREF(entry->allocators);
    Py_TYPE(self)->tp_free(self);
}

static PyTypeObject EntryType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "uncann.backends._launcher.Entry",
    .tp_basicsize = sizeof(Entry),
    .tp_itemsize = sizeof(Layout),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = entry_traverse,
    .tp_dealloc = entry_dealloc,
};

static void spread_out(Call *call, PyObject *out) {
    Py_ssize_t items = PyTuple_CheckExact(out) ? PyTuple_GET_SIZE(out) : 0;
    if (call->count + items > MAX_OPERANDS) items = 0;
    call->out = call->objects[call->count] = out;
    for (int at = 0; at < items; at++) call->objects[call->count + at] = PyTuple_GET_ITEM(out, at);
    call->total = call->count + (items ? (int)items : 1);
}

/* Returns false for arguments that do not fit, or whose keywords are not interned. */
static bool bind(const Function *function, PyObject *const *arguments, Py_ssize_t given, PyObject *keywords,
                 Call *call) {
    int count = call->count = function->parameters;
    if (given > function->positional) return false;
    for (int at = 0; at <= count; at++) call->objects[at] = at < given ? arguments[at] : NULL;
    for (Py_ssize_t keyword = 0; keywords != NULL && keyword < PyTuple_GET_SIZE(keywords); keyword++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, keyword);
        int at = name == out_name ? count : function->positional_only;
        while (at < count && PyTuple_GET_ITEM(function->names, at) != name) at++;
        if ((at == count && name != out_name) || call->objects[at] != NULL) return false;
        call->objects[at] = arguments[given + keyword];
    }
    for (int at = (int)given; at < count; at++) {
        if (call->objects[at] == NULL) call->objects[at] = function->defaults[at];
        if (call->objects[at] == NULL) return false;
    }
    spread_out(call, call->objects[count] == NULL ? Py_None : call->objects[count]);
    return true;
}

/* Where a number lies among the special values: see scalar_class in engine/signatures.py. */
static int64_t place_of(const Function *function, double number) {
    int64_t place = 0;
    if (isnan(number)) return 255;
    for (int at = 0; at < function->special_value_count; at++)
        place += (number > function->special_values[at]) + (number >= function->special_values[at]);
    return place;
}

static bool same_shape(const View *first, const View *second) {
    if (first->rank != second->rank) return false;
    for (int axis = 0; axis < first->rank; axis++)
        if (first->shape[axis] != second->shape[axis]) return false;
    return true;
}

/* An integer, or a short tuple or list of them, by value. Returns how many words that took, or 0. */
static int read_mode(PyObject *object, int64_t *words) {
    bool is_tuple = PyTuple_Check(object) || PyList_CheckExact(object);
    Py_ssize_t count = is_tuple ? PySequence_Fast_GET_SIZE(object) : 1;
    if (count > MAX_VIEW_RANK) return 0;
    for (int at = 0, overflow; at < count; at++) {
        PyObject *item = is_tuple ? PySequence_Fast_GET_ITEM(object, at) : object;
        if (!PyLong_CheckExact(item)) return 0;
        words[1 + at] = PyLong_AsLongLongAndOverflow(item, &overflow);
        if (overflow) return 0;
    }
    words[0] = 15 | is_tuple << 4 | count << 5; /* unlike any view's word */
    return 1 + (int)count;
}

static void make_key(const Function *function, Call *call) {
    int64_t *word = call->key;
    const View *first = NULL;
    bool flat = !function->keeps_shapes;
    *word++ = PyTuple_CheckExact(call->out) ? call->total : 0;
    for (int at = 0; at < call->total; at++) {
        View *view = &call->views[at];
        view_read(call->objects[at], view);
        int taken = at < 32 && function->modes >> at & 1 ? read_mode(call->objects[at], word) : 0;
        word += taken;
        if (taken) continue;
        if (view->kind == VIEW_OTHER) {
            *word++ = (intptr_t)call->objects[at];
            continue;
        }
        int64_t detail = view->rank > 0, integer;
        if (view->kind == VIEW_FLOAT) {
            detail = place_of(function, view->cell.real);
        } else if (at < call->count && view_integer(view, &integer)) {
            int64_t width = 63 - __builtin_clrsbll(integer);
            detail = place_of(function, (double)integer) | width << 8 | (integer < 0) << 16;
        } else if (view->gpu) {
            /* A GPU's launch is made for one shape and one alignment. */
            detail |= (uintptr_t)view->data % GPU_ALIGNMENT << 1 | view->gpu << 8;
            flat = false;
        } else if (view->rank > 0) {
            if (first == NULL && at < call->count) first = view;
            flat = flat && first != NULL && view->contiguous && same_shape(view, first);
        }
        /* Odd, and so unlike any object's address. */
        *word++ = 1 | view->kind << 1 | (int64_t)view->dtype << 4 | detail << 36;
    }
    call->flat = flat ? first : NULL;
    for (int at = 0; call->flat == NULL && at < call->total; at++) {
        const View *view = &call->views[at];
        if (view->kind == VIEW_OTHER) continue;
        *word++ = view->rank;
        for (int axis = 0; axis < view->rank; axis++) {
            *word++ = view->shape[axis];
            *word++ = view->strides[axis];
        }
    }
    call->key_size = (char *)word - (char *)call->key;
}

/* Returns a new reference, or NULL. */
static Entry *look_up(Function *function, const Call *call) {
    Entry *entry = function->latest;
    if (entry != NULL && PyBytes_GET_SIZE(entry->key) == call->key_size &&
        memcmp(PyBytes_AS_STRING(entry->key), call->key, call->key_size) == 0)
        return (Entry *)Py_NewRef(entry);
    PyObject *key = PyBytes_FromStringAndSize((const char *)call->key, call->key_size);
    if (key == NULL) {
        PyErr_Clear();
        return NULL;
    }
    entry = (Entry *)Py_XNewRef(PyDict_GetItem(function->entries, key));
    Py_DECREF(key);
    if (entry != NULL) Py_XSETREF(function->latest, (Entry *)Py_NewRef(entry));
    return entry;
}

static PyObject *tuple_of(const int64_t *integers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int at = 0; tuple != NULL && at < count; at++) {
        PyObject *integer = PyLong_FromLongLong(integers[at]);
        if (integer == NULL) Py_CLEAR(tuple);
        else PyTuple_SET_ITEM(tuple, at, integer);
    }
    return tuple;
}

static PyObject *allocate(const Entry *entry, int output, const View *flat) {
    PyObject *allocator = PyTuple_GET_ITEM(entry->allocators, output);
    const Layout *layout = &entry->layouts[output];
    int rank = flat ? flat->rank : layout->rank;
    const int64_t *shape = flat ? flat->shape : layout->shape;
    if (!PyArray_DescrCheck(allocator))
        return PyObject_CallFunction(allocator, "NN", tuple_of(shape, rank),
                                     flat ? Py_NewRef(Py_None) : tuple_of(layout->steps, rank));
    npy_intp strides[MAX_VIEW_RANK];
    for (int axis = 0; !flat && axis < rank; axis++)
        strides[axis] = layout->steps[axis] * ((PyArray_Descr *)allocator)->elsize;
    return new_result((PyArray_Descr *)allocator, rank, (const npy_intp *)shape, flat ? NULL : strides);
}

/* These three return the result; or NULL, with no exception set if the call is one for Python after all. */

static PyObject *new_outputs(const Entry *entry, Call *call) {
    PyObject *result = entry->is_single ? NULL : PyTuple_New(entry->outputs);
    if (!entry->is_single && result == NULL) return NULL;
    for (int output = 0; output < entry->outputs; output++) {
        PyObject *made = allocate(entry, output, call->flat);
        View *view = &call->views[call->count + output];
        if (made != NULL) view_read(made, view);
        if (entry->is_single) result = made;
        else PyTuple_SET_ITEM(result, output, made);
        if (made == NULL || view->kind == VIEW_OTHER) {
            Py_XDECREF(result);
            return NULL;
        }
        if (view->kind == VIEW_TENSOR) ask_for_huge_pages(view);
    }
    return result;
}

static PyObject *given_outputs(const Entry *entry, const Call *call) {
    for (int output = call->count; output < call->total; output++) {
        const View *view = &call->views[output];
        if (!view->writable) return NULL;
        for (int at = 0; at < output; at++)
            if (view_overlaps(&call->views[at], view, at < call->count && !entry->is_rearranged[at])) return NULL;
    }
    for (int output = call->count; output < call->total; output++)
        if (view_note_write(call->objects[output], &call->views[output]) < 0) return NULL;
    return Py_NewRef(entry->is_single ? call->objects[call->count] : call->out);
}

static PyObject *run_entry(const Entry *entry, Call *call) {
    PyObject *result = call->out == Py_None ? new_outputs(entry, call) : given_outputs(entry, call);
    if (result == NULL) return NULL;
    char *pointers[MAX_OPERANDS];
    for (int input = 0; input < entry->inputs; input++) {
        int64_t at = entry->positions[input];
        pointers[input] = at < call->count
                              ? call->views[at].data
                              : PyArray_DATA((PyArrayObject *)PyTuple_GET_ITEM(entry->constants, at - call->count));
    }
    for (int output = 0; output < entry->outputs; output++)
        pointers[entry->inputs + output] = call->views[call->count + output].data;

    if (Py_IS_TYPE(entry->launch, &GpuLaunchType)) {
        if (!gpu_launch_run((const GpuLaunch *)entry->launch, pointers)) Py_CLEAR(result);
        return result;
    }
    if (Py_IS_TYPE(entry->launch, &RowLaunchType)) {
        if (row_launch_run((const RowLaunch *)entry->launch, pointers) < 0) Py_CLEAR(result);
        return result;
    }
    if (!Py_IS_TYPE(entry->launch, &LaunchType)) {
        int64_t addresses[MAX_OPERANDS];
        for (int at = 0; at < entry->inputs + entry->outputs; at++) addresses[at] = (intptr_t)pointers[at];
        PyObject *done = PyObject_CallMethod(entry->launch, "run", "(N)", tuple_of(addresses, entry->inputs + entry->outputs));
        if (done == NULL) Py_CLEAR(result);
        Py_XDECREF(done);
        return result;
    }
    int64_t length = call->flat ? 1 : -1;
    for (int axis = 0; call->flat && axis < call->flat->rank; axis++) length *= call->flat->shape[axis];
    launch_run((const Launch *)entry->launch, pointers, length);
    return result;
}

static PyObject *function_call(PyObject *self, PyObject *const *arguments, size_t flagged_count,
                               PyObject *keywords) {
    Function *function = (Function *)self;
    Call call;
    if (!bind(function, arguments, PyVectorcall_NARGS(flagged_count), keywords, &call))
        return PyObject_Vectorcall(function->dispatcher, arguments, flagged_count, keywords);

    Entry *entry = NULL;
    if (!is_under_tensor_mode(call.objects, call.total)) {
        make_key(function, &call);
        entry = look_up(function, &call);
    }
    if (entry != NULL) {
        PyObject *result = all_hold(entry->guards) ? run_entry(entry, &call) : NULL;
        Py_DECREF(entry);
        if (result != NULL || PyErr_Occurred()) return result;
    }
    PyObject *bound = PyTuple_New(call.count);
    if (bound == NULL) return NULL;
    for (int at = 0; at < call.count; at++) PyTuple_SET_ITEM(bound, at, Py_NewRef(call.objects[at]));
    return PyObject_CallMethod(function->dispatcher, "call", "NO", bound, call.out);
}

static bool is_readable(const Call *call, int at) {
    return call->views[at].kind != VIEW_OTHER || PyBool_Check(call->objects[at]);
}

static int fill_entry(Entry *entry, const Call *call, PyObject *positions, PyObject *rearranged, PyObject *layouts) {
    bool is_loop = Py_IS_TYPE(entry->launch, &LaunchType);
    int operands = is_loop                                    ? launch_operands((Launch *)entry->launch)
                   : Py_IS_TYPE(entry->launch, &RowLaunchType) ? row_launch_operands((RowLaunch *)entry->launch)
                   : Py_IS_TYPE(entry->launch, &GpuLaunchType) ? gpu_launch_operands((GpuLaunch *)entry->launch)
                                                               : (int)PyObject_Length(positions) + entry->outputs;
    int inputs = entry->inputs = operands - entry->outputs;
    if (inputs < 0) return PyErr_Occurred() ? -1 : 0;
    if (operands > MAX_OPERANDS || call->count + entry->outputs > MAX_OPERANDS) return 0;
    if (read_integers(positions, entry->positions, inputs) < 0) return -1;
    int64_t flags[MAX_OPERANDS];
    if (read_integers(rearranged, flags, inputs) < 0) return -1;
    for (int input = 0; input < inputs; input++) {
        int64_t at = entry->positions[input];
        if (at < 0 || at >= call->count + PyTuple_GET_SIZE(entry->constants)) return 0;
        if (at < call->count) {
            if (!is_readable(call, (int)at)) return 0;
            entry->is_rearranged[at] |= flags[input];
        } else if (!PyArray_Check(PyTuple_GET_ITEM(entry->constants, at - call->count))) {
            return 0;
        }
    }
    if (call->out != Py_None && call->total != call->count + entry->outputs) return 0;
    for (int output = 0; output < entry->outputs; output++)
        if (call->out == Py_None ? PyTuple_GET_ITEM(entry->allocators, output) == Py_None
                                 : !is_readable(call, call->count + output))
            return 0;
    if (call->flat && (!is_loop || launch_rank((Launch *)entry->launch) != 1)) return 0;
    for (int output = 0; output < entry->outputs; output++) {
        PyObject *shape, *steps;
        Layout *layout = &entry->layouts[output];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(layouts, output), "O!O", &PyTuple_Type, &shape, &steps)) return -1;
        if (PyTuple_GET_SIZE(shape) > MAX_VIEW_RANK) return 0;
        layout->rank = (int)PyTuple_GET_SIZE(shape);
        if (read_integers(shape, layout->shape, layout->rank) < 0) return -1;
        if (read_integers(steps, layout->steps, layout->rank) < 0) return -1;
    }
    if ((entry->modes = PyList_New(0)) == NULL) return -1;
    for (int at = 0; at < call->count; at++)
        if (call->views[at].kind == VIEW_OTHER && PyList_Append(entry->modes, call->objects[at]) < 0) return -1;
    entry->key = PyBytes_FromStringAndSize((const char *)call->key, call->key_size);
    return entry->key == NULL ? -1 : 1;
}

static PyObject *remember(PyObject *self, PyObject *arguments) {
    Function *function = (Function *)self;
    PyObject *bound, *out, *launch, *positions, *rearranged, *allocators, *layouts, *guards, *constants;
    int is_single, needs_shapes;
    if (!PyArg_ParseTuple(arguments, "O!OOOOO!O!ppO!O!", &PyTuple_Type, &bound, &out, &launch, &positions, &rearranged,
                          &PyTuple_Type, &allocators, &PyTuple_Type, &layouts, &is_single, &needs_shapes,
                          &PyTuple_Type, &guards, &PyTuple_Type, &constants))
        return NULL;
    Call call;
    call.count = function->parameters;
    if (PyTuple_GET_SIZE(bound) != call.count || PyTuple_GET_SIZE(layouts) != PyTuple_GET_SIZE(allocators))
        return PyErr_Format(PyExc_ValueError, "unbound arguments");
    for (int at = 0; at < call.count; at++) call.objects[at] = PyTuple_GET_ITEM(bound, at);
    spread_out(&call, out);
    function->keeps_shapes |= needs_shapes;
    make_key(function, &call);

    Entry *entry = (Entry *)PyType_GenericAlloc(&EntryType, PyTuple_GET_SIZE(layouts));
    if (entry == NULL) return NULL;
    entry->launch = Py_NewRef(launch);
    entry->guards = Py_NewRef(guards);
    entry->constants = Py_NewRef(constants);
    entry->allocators = Py_NewRef(allocators);
    entry->outputs = (int)PyTuple_GET_SIZE(allocators);
    entry->is_single = is_single;
    int outcome = fill_entry(entry, &call, positions, rearranged, layouts);
    if (outcome > 0) {
        if (PyDict_GET_SIZE(function->entries) >= MAX_ENTRIES) PyDict_Clear(function->entries);
        outcome = PyDict_SetItem(function->entries, entry->key, (PyObject *)entry);
        Py_CLEAR(function->latest); /* it may be the entry that this one replaces */
    }
    Py_DECREF(entry);
    return outcome < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *function_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *keyword_names[] = {"dispatcher", "names",     "defaults", "positional_only",
                                    "positional", "special_values", "modes", NULL};
    PyObject *dispatcher, *names, *defaults, *special_values;
    int positional_only, positional;
    unsigned int modes = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!O!iiO!|I", keyword_names, &dispatcher,
                                     &PyTuple_Type, &names, &PyDict_Type, &defaults, &positional_only,
                                     &positional, &PyTuple_Type, &special_values, &modes))
        return NULL;
    if (PyTuple_GET_SIZE(names) > MAX_PARAMETERS || PyTuple_GET_SIZE(special_values) > MAX_SPECIAL_VALUES ||
        positional_only < 0 || positional_only > positional || positional > PyTuple_GET_SIZE(names))
        return PyErr_Format(PyExc_ValueError, "too many parameters or special values");
    if (out_name == NULL && (out_name = PyUnicode_InternFromString("out")) == NULL) return NULL;
    if (PyType_Ready(&EntryType) < 0) return NULL;

    Function *function = (Function *)type->tp_alloc(type, 0);
    if (function == NULL) return NULL;
    function->vectorcall = function_call;
    function->dispatcher = Py_NewRef(dispatcher);
    function->names = Py_NewRef(names);
    function->parameters = (int)PyTuple_GET_SIZE(names);
    function->positional_only = positional_only;
    function->positional = positional;
    function->modes = modes;
    for (int at = 0; at < function->parameters; at++)
        function->defaults[at] = Py_XNewRef(PyDict_GetItem(defaults, PyTuple_GET_ITEM(names, at)));
    function->special_value_count = (int)PyTuple_GET_SIZE(special_values);
    for (int at = 0; at < function->special_value_count; at++)
        function->special_values[at] = PyFloat_AsDouble(PyTuple_GET_ITEM(special_values, at));
    function->entries = PyDict_New();
    if (PyErr_Occurred()) Py_CLEAR(function);
    return (PyObject *)function;
}

/* There is no tp_clear: any cycle also runs through a dictionary or the dispatcher, which have one. */
static int function_traverse(PyObject *self, visitproc visit, void *arg) {
    Function *function = (Function *)self;
    Py_VISIT(function->dictionary);
    Py_VISIT(function->dispatcher);
    Py_VISIT(function->entries);
    Py_VISIT(function->latest);
    for (int at = 0; at < function->parameters; at++) Py_VISIT(function->defaults[at]);
    return 0;
}

static void function_dealloc(PyObject *self) {
    Function *function = (Function *)self;
    PyObject_GC_UnTrack(self);
    if (function->weak_references != NULL) PyObject_ClearWeakRefs(self);
    Py_XDECREF(function->dictionary);
    Py_XDECREF(function->dispatcher);
    Py_XDECREF(function->names);
    Py_XDECREF(function->entries);
    Py_XDECREF(function->latest);
    for (int at = 0; at < function->parameters; at++) Py_XDECREF(function->defaults[at]);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *function_repr(PyObject *self) { return PyObject_Repr(((Function *)self)->dispatcher); }

static PyObject *reduce(PyObject *self, PyObject *unused) {
    return PyObject_CallMethod(((Function *)self)->dispatcher, "reduce", NULL);
}

/* Never binds. Having the slot makes inspect and help() treat the object as a routine. */
static PyObject *function_get(PyObject *self, PyObject *instance, PyObject *owner) { return Py_NewRef(self); }

static PyObject *get_dispatcher(PyObject *self, void *unused) { return Py_NewRef(((Function *)self)->dispatcher); }

/* torch.compile would trace a Python property. This one it asks again before each run of a graph. */
static PyObject *get_reading(PyObject *self, void *unused) {
    return PyObject_CallMethod(((Function *)self)->dispatcher, "reading", NULL);
}

static PyMethodDef methods[] = {
    {"_remember", remember, METH_VARARGS, "Keep a launch for calls like this one, if the fast path can."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {NULL},
};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {"_dispatcher", get_dispatcher},
    {"_reading", get_reading},
    {NULL},
};

PyTypeObject ArrayFunctionType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "uncann.ArrayFunction",
    .tp_doc = "An operator or a fused function, callable on arrays.",
    .tp_basicsize = sizeof(Function),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Function, vectorcall),
    .tp_dictoffset = offsetof(Function, dictionary),
    .tp_weaklistoffset = offsetof(Function, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_new = function_new,
    .tp_traverse = function_traverse,
    .tp_dealloc = function_dealloc,
    .tp_repr = function_repr,
    .tp_descr_get = function_get,
    .tp_methods = methods,
    .tp_getset = properties,
};

/* Tracers such as torch.compile follow `__call__` only if it is Python. Calls themselves keep to the C slots. */
PyObject *publish_call(PyObject *module, PyObject *function) {
    if (PyDict_SetItemString(ArrayFunctionType.tp_dict, "__call__", function) < 0) return NULL;
    PyType_Modified(&ArrayFunctionType);
    Py_RETURN_NONE;
}
