/* Repeats for a C program what Python has answered once. sdk/bridge/shortcuts.py says how each call is read.
 * Whatever is new, unusual or wrong is a miss, and goes to Python. */
#include "launcher.h"

#define MAX_KEY 2048
#define MAX_KNOWN 8192
#define MAX_WORDS 8

enum { CALLS, REMOVES, MAKES };
/* The parts of a key. `at` and `other` are positions among the arguments. */
enum {
    WORD,     /* at */
    KEPT,     /* at: no part of the key, but the new object's second field */
    ITEMS,    /* at, other: the length, bytes of an item */
    SIZED,    /* at, other: an index, a tuple of sizes */
    TEXT,     /* at */
    VALUE,    /* at, _, a table: the object, by identity */
    MEMBER,   /* at, _, a table, a field: that field by identity. The objects become the new one's second field. */
    MEMBERS,  /* at, _, a table, a field, a table of tuples of handles */
    VARIABLE, /* _, _, the name of an environment variable */
    CONTEXT,  /* _, _, a ContextVar */
    ENTRY,    /* _, _, a dict, a key */
};

typedef struct {
    int kind, at, other;
    PyObject *first, *second, *third; /* `described` keeps them */
} Part;

/* As in include/uncann/bridge.h. */
typedef struct {
    const void *caller;
    const uint64_t *words;
    uint64_t result;
    PyObject *lesson;
} Attempt;

typedef struct {
    PyObject_HEAD
    PyObject *described, *known;
    int kind, count; /* of words, or of parts */
    PyObject *function, *live, *origins, *ends, *name, *numbers, *type, *fields, *defaults;
    int results; /* where the pointers to a number and to the handle are, or -1 if the handle is returned */
    Part *parts;
} Shortcut;

typedef struct {
    size_t size;
    char bytes[MAX_KEY];
    uint64_t kept;
    PyObject *found, *held; /* lists, or null */
} Key;

static bool add(Key *key, const void *bytes, size_t size) {
    if (size > MAX_KEY - key->size) return false;
    memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
    return true;
}

static bool add_word(Key *key, uint64_t word) { return add(key, &word, sizeof word); }

static bool add_text(Key *key, const char *text) {
    return add_word(key, text != NULL) && (text == NULL || add(key, text, strlen(text) + 1));
}

/* A remembered key holds the object, so that no other gets its address. */
static bool add_object(Key *key, PyObject *object) {
    return object != NULL && add_word(key, (uintptr_t)object) && (!key->held || PyList_Append(key->held, object) == 0);
}

static PyObject *look_up(PyObject *table, uint64_t handle) {
    PyObject *number = PyLong_FromUnsignedLongLong(handle);
    PyObject *found = number == NULL ? NULL : PyDict_GetItemWithError(table, number);
    Py_XDECREF(number);
    return found;
}

static PyObject *field_of(PyObject *object, PyObject *field) { return Py_TYPE(field)->tp_descr_get(field, object, NULL); }

static bool set_field(PyObject *object, PyObject *field, PyObject *value) {
    return Py_TYPE(field)->tp_descr_set(field, object, value) == 0;
}

static bool add_member(Key *key, PyObject *member, PyObject *field) {
    PyObject *value = member == NULL ? NULL : field_of(member, field);
    const bool is_added = add_object(key, value) && PyList_Append(key->found, member) == 0;
    Py_XDECREF(value);
    return is_added;
}

static bool add_part(Key *key, const Part *part, const uint64_t *words) {
    const uint64_t word = words[part->at], other = words[part->other];
    PyObject *object;
    switch (part->kind) {
    case WORD: return add_word(key, word);
    case KEPT: return (int64_t)(key->kept = word) >= 0;
    case ITEMS:
        if (other > MAX_KEY || !add_word(key, word ? other : ~other)) return false;
        return word == 0 || add(key, (void *)word, other * PyLong_AsSize_t(part->first));
    case SIZED:
        if (word == 0 || other >= (uint64_t)PyTuple_GET_SIZE(part->first)) return false;
        return add_word(key, other) && add(key, (void *)word, PyLong_AsSize_t(PyTuple_GET_ITEM(part->first, other)));
    case TEXT: return add_text(key, (const char *)word);
    case VALUE: return word == 0 ? add_word(key, 0) : add_object(key, look_up(part->first, word));
    case MEMBER:
    case MEMBERS:
        if (word == 0) return add_word(key, 0) && PyList_Append(key->found, Py_None) == 0;
        if (part->kind == MEMBER) return add_member(key, look_up(part->first, word), part->second);
        if ((object = look_up(part->third, word)) == NULL || !add_word(key, PyTuple_GET_SIZE(object) + 1)) return false;
        for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(object); at++) {
            PyObject *member = PyDict_GetItemWithError(part->first, PyTuple_GET_ITEM(object, at));
            if (!add_member(key, member, part->second)) return false;
        }
        return true;
    case VARIABLE: return add_text(key, getenv(PyBytes_AS_STRING(part->first)));
    case CONTEXT: {
        if (PyContextVar_Get(part->first, Py_None, &object) < 0) return false;
        const bool is_added = add_object(key, object);
        Py_DECREF(object);
        return is_added;
    }
    default: return add_object(key, PyDict_GetItemWithError(part->first, part->second));
    }
}

/* The caller releases `found`, whatever the result. */
static PyObject *read_key(const Shortcut *own, const uint64_t *words, Key *key, PyObject *held) {
    key->size = key->kept = 0, key->held = held;
    key->found = own->results < 0 ? NULL : PyList_New(0);
    if (own->results >= 0 && (key->found == NULL || !words[own->results] || !words[own->results + 1])) return NULL;
    for (int at = 0; at < own->count; at++) {
        if (!add_part(key, &own->parts[at], words)) return NULL;
    }
    return PyBytes_FromStringAndSize(key->bytes, key->size);
}

/* `known` has the object's first field, the number, whether the first member comes again last, and what it holds. */
static PyObject *new_object(const Shortcut *own, PyObject *known, const Key *key, PyObject *caller, PyObject *handle) {
    if (own->type == Py_None) return Py_NewRef(PyTuple_GET_ITEM(known, 0));
    if (PyTuple_GET_ITEM(known, 2) == Py_True && PyList_Append(key->found, PyList_GET_ITEM(key->found, 0))) return NULL;
    PyObject *second = key->found ? Py_NewRef(key->found) : PyLong_FromUnsignedLongLong(key->kept);
    PyObject *values[] = {PyTuple_GET_ITEM(known, 0), second, caller, handle};
    PyObject *object = second == NULL ? NULL : PyType_GenericAlloc((PyTypeObject *)own->type, 0);
    const Py_ssize_t count = PyTuple_GET_SIZE(own->fields), given = count - PyTuple_GET_SIZE(own->defaults);
    for (Py_ssize_t at = 0; object != NULL && at < count; at++) {
        PyObject *value = at < given ? values[at] : PyTuple_GET_ITEM(own->defaults, at - given);
        if (!set_field(object, PyTuple_GET_ITEM(own->fields, at), value)) Py_CLEAR(object);
    }
    Py_XDECREF(second);
    return object;
}

static bool make(const Shortcut *own, Attempt *attempt, PyObject *caller) {
    Key key;
    PyObject *bytes = read_key(own, attempt->words, &key, NULL);
    PyObject *known = Py_XNewRef(bytes == NULL ? NULL : PyDict_GetItemWithError(own->known, bytes));
    PyObject *handle = known == NULL ? NULL : PyIter_Next(own->numbers);
    PyObject *object = handle == NULL ? NULL : new_object(own, known, &key, caller, handle);
    const bool is_made = object != NULL && PyDict_SetItem(own->live, handle, object) == 0 &&
                         PyDict_SetItem(own->origins, handle, caller) == 0;
    if (is_made && own->results < 0) {
        attempt->result = PyLong_AsUnsignedLongLong(handle);
    } else if (is_made) {
        *(uint64_t *)attempt->words[own->results] = PyLong_AsUnsignedLongLong(PyTuple_GET_ITEM(known, 1));
        *(uint64_t *)attempt->words[own->results + 1] = PyLong_AsUnsignedLongLong(handle);
    } else if (known == NULL) {
        attempt->lesson = Py_XNewRef(bytes);
    }
    Py_XDECREF(object);
    Py_XDECREF(handle);
    Py_XDECREF(known);
    Py_XDECREF(bytes);
    Py_XDECREF(key.found);
    return is_made;
}

/* How many more members Python has found, if they are those that `make` would give; else -1. */
static Py_ssize_t extra_members(const Shortcut *own, PyObject *object, PyObject *found) {
    if (found == NULL) return 0;
    PyObject *members = field_of(object, PyTuple_GET_ITEM(own->fields, 1));
    const Py_ssize_t count = PyList_GET_SIZE(found);
    Py_ssize_t extra = members != NULL && PyList_Check(members) ? PyList_GET_SIZE(members) - count : -1;
    if (extra > 1 || count == 0) extra = -1;
    for (Py_ssize_t at = 0; extra >= 0 && at < count + extra; at++) {
        if (PyList_GET_ITEM(members, at) != PyList_GET_ITEM(found, at % count)) extra = -1;
    }
    Py_XDECREF(members);
    return extra;
}

/* Only from a call that has succeeded, and has left its arguments as they were. */
static void remember(const Shortcut *own, const Attempt *attempt) {
    const uint64_t *words = attempt->words;
    if (own->results >= 0 && attempt->result != 0) return;
    const uint64_t number = own->results < 0 ? 0 : *(uint64_t *)words[own->results];
    PyObject *object = look_up(own->live, own->results < 0 ? attempt->result : *(uint64_t *)words[own->results + 1]);
    PyObject *held = Py_XNewRef(object) == NULL ? NULL : PyList_New(0);
    Key key = {0};
    PyObject *bytes = held == NULL ? NULL : read_key(own, words, &key, held), *known = NULL;
    const bool is_same = bytes != NULL && PyObject_RichCompareBool(bytes, attempt->lesson, Py_EQ) > 0;
    const Py_ssize_t extra = is_same ? extra_members(own, object, key.found) : -1;
    if (extra >= 0) {
        PyObject *value = own->type == Py_None ? Py_NewRef(object) : field_of(object, PyTuple_GET_ITEM(own->fields, 0));
        known = Py_BuildValue("NKOO", value, (unsigned long long)number, extra ? Py_True : Py_False, held);
    }
    if (known != NULL && PyDict_GET_SIZE(own->known) >= MAX_KNOWN) PyDict_Clear(own->known);
    if (known != NULL) PyDict_SetItem(own->known, bytes, known);
    Py_XDECREF(known);
    Py_XDECREF(bytes);
    Py_XDECREF(key.found);
    Py_XDECREF(held);
    Py_XDECREF(object);
}

static bool remove_handle(const Shortcut *own, const Attempt *attempt, PyObject *caller) {
    PyObject *handle = PyLong_FromUnsignedLongLong(attempt->words[0]);
    PyObject *end = handle == NULL ? NULL : PyTuple_Pack(3, handle, own->name, caller);
    const bool is_removed = end != NULL && PyDict_DelItem(own->origins, handle) == 0;
    if (is_removed && PyDict_DelItem(own->live, handle) == 0) Py_XDECREF(PyObject_CallOneArg(own->ends, end));
    Py_XDECREF(end);
    Py_XDECREF(handle);
    return is_removed;
}

static bool call(const Shortcut *own, Attempt *attempt, PyObject *caller) {
    PyObject *arguments[1 + MAX_WORDS] = {caller};
    int count = 0;
    while (count < own->count && (arguments[1 + count] = PyLong_FromUnsignedLongLong(attempt->words[count]))) count++;
    if (count == own->count) {
        PyObject *status = PyObject_Vectorcall(own->function, arguments, 1 + count, NULL);
        attempt->result = status == NULL ? -1 : PyLong_AsLong(status);
        Py_XDECREF(status);
    }
    for (int at = 1; at <= count; at++) Py_DECREF(arguments[at]);
    return count == own->count;
}

/* True if the call is done. Otherwise, if there is a lesson, `learn` must follow Python's answer. */
static bool attempt_call(const Shortcut *own, Attempt *attempt) {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *caller = PyLong_FromVoidPtr((void *)attempt->caller);
    const bool is_done = caller != NULL && (own->kind == MAKES     ? make(own, attempt, caller)
                                            : own->kind == REMOVES ? remove_handle(own, attempt, caller)
                                                                   : call(own, attempt, caller));
    Py_XDECREF(caller);
    PyErr_Clear();
    PyGILState_Release(state);
    return is_done;
}

static void learn(const Shortcut *own, Attempt *attempt) {
    const PyGILState_STATE state = PyGILState_Ensure();
    remember(own, attempt);
    Py_CLEAR(attempt->lesson);
    PyErr_Clear();
    PyGILState_Release(state);
}

PyObject *shortcut_functions(PyObject *module, PyObject *unused) {
    return Py_BuildValue("NN", PyLong_FromVoidPtr(attempt_call), PyLong_FromVoidPtr(learn));
}

static bool read_maker(Shortcut *own, PyObject *arguments) {
    PyObject *parts;
    if (!PyArg_ParseTuple(arguments, "iO!O!OO!iOO!O!", &own->kind, &PyDict_Type, &own->live, &PyDict_Type,
                          &own->origins, &own->numbers, &PyTuple_Type, &parts, &own->results, &own->type,
                          &PyTuple_Type, &own->fields, &PyTuple_Type, &own->defaults)) {
        return false;
    }
    own->count = (int)PyTuple_GET_SIZE(parts);
    if ((own->parts = PyMem_Calloc(own->count + 1, sizeof(Part))) == NULL) return PyErr_NoMemory() != NULL;
    for (int at = 0; at < own->count; at++) {
        Part *part = &own->parts[at];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(parts, at), "ii|iOOO", &part->kind, &part->at, &part->other,
                              &part->first, &part->second, &part->third)) {
            return false;
        }
    }
    return (own->known = PyDict_New()) != NULL;
}

static PyObject *shortcut_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *kind = PyTuple_GetItem(arguments, 0);
    Shortcut *own = kind == NULL ? NULL : (Shortcut *)type->tp_alloc(type, 0);
    if (own == NULL) return NULL;
    own->described = Py_NewRef(arguments);
    if (PyLong_AsLong(kind) == CALLS) {
        const bool is_read = PyArg_ParseTuple(arguments, "iOi", &own->kind, &own->function, &own->count);
        if (is_read && own->count > MAX_WORDS) PyErr_SetString(PyExc_ValueError, "too many arguments");
    } else if (PyLong_AsLong(kind) == REMOVES) {
        PyArg_ParseTuple(arguments, "iO!O!OU", &own->kind, &PyDict_Type, &own->live, &PyDict_Type, &own->origins,
                         &own->ends, &own->name);
    } else {
        read_maker(own, arguments);
    }
    if (PyErr_Occurred()) Py_CLEAR(own);
    return (PyObject *)own;
}

static void shortcut_free(Shortcut *own) {
    Py_XDECREF(own->described);
    Py_XDECREF(own->known);
    PyMem_Free(own->parts);
    Py_TYPE(own)->tp_free(own);
}

PyTypeObject ShortcutType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "uncann.backends._launcher.Shortcut",
    .tp_basicsize = sizeof(Shortcut),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = shortcut_new,
    .tp_dealloc = (destructor)shortcut_free,
};
