/* A launch over rows: several kernels that take their turns at one tile, while it is in the caches.

   Python plans all of it, and writes the plan as 64-bit words in the order of these structs. See cpu/sweeps.py. */
#include "launcher.h"
#include "pool.h"
#include "processor.h"
#include "transpose.h"

typedef struct {
    int64_t shared_bytes, local_bytes; /* of scratch memory, for all threads and for each */
    int64_t sweeps, rows, columns, rank;
    int64_t planes[]; /* the lengths of the axes outside the rows; then the sweeps */
} Header;

/* One trip over all tiles. The next begins when it has ended. */
typedef struct {
    int64_t size; /* in words */
    int64_t tile_rows, tile_columns, most_threads, places, steps;
    int64_t rest[]; /* the places, and then the steps */
} Sweep;

/* Where a tile's part of an array begins. */
typedef struct {
    int64_t memory; /* an operand's position; after the last, one of those below */
    int64_t offset, tile_down, tile_across;
    int64_t plane_strides[];
} Place;

enum { SHARED, LOCAL, ABSOLUTE, OTHER_MEMORIES };

typedef struct {
    int64_t size, kernel, operands;
    int64_t length;      /* along the row; -1 for the tile's own */
    int64_t is_transposed;/* the kernel's columns are the tile's rows */
    int64_t condition;   /* a place with a bool for each row, of which one must be true; or -1 */
    int64_t wants_first; /* its last argument is the tile's first column, and not whether to stream */
    int64_t streams_at;  /* what its last operand's address must be a multiple of, to stream; or 0 */
    int64_t rest[];      /* the place of each operand, and then the kernel's strides */
} Step;

struct RowLaunch {
    PyObject_VAR_HEAD
    PyObject *owner; /* keeps the kernels' code and the constants */
    int inputs, operands, is_quick;
    int64_t words[];
};

typedef struct {
    Job job;
    const Header *header;
    const Sweep *sweep;
    int operands;
    bool may_stream;
    int64_t tiles_across, tiles_down, tiles, batch;
    char *memories[MAX_OPERANDS + OTHER_MEMORIES];
} Run;

int row_launch_operands(const RowLaunch *launch) { return launch->operands; }

/* Copies between an operand whose row has several axes and a dense tile. These two are kernels too. Their operands are
   the array and the tile, and in place of strides they take this. */
typedef struct {
    int64_t item_size, row_stride, tile_row_stride, rank;
    struct { int64_t length, stride; } axes[]; /* the innermost first */
} Shape;

#define COPY_ITEMS(size) \
    for (int64_t at = 0; at < count; at++) memcpy(to + at * to_step, from + at * from_step, size)

static void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, int64_t size) {
    if (to_step == size && from_step == size) memcpy(to, from, count * size);
    else if (size == 1) COPY_ITEMS(1);
    else if (size == 2) COPY_ITEMS(2);
    else if (size == 4) COPY_ITEMS(4);
    else COPY_ITEMS(8);
}

static void repeat_item(char *to, const char *from, int64_t count, int64_t size) {
    memcpy(to, from, size);
    for (int64_t done = size; done < count * size; done *= 2) memcpy(to + done, to, smaller(done, count * size - done));
}

static void move_row(char *array, char *tile, const Shape *shape, int64_t first, int64_t count, bool gathers) {
    int64_t size = shape->item_size, inner = shape->axes[0].length, step = shape->axes[0].stride, positions[shape->rank];
    for (int axis = 0; axis < shape->rank; first /= shape->axes[axis++].length)
        array += (positions[axis] = first % shape->axes[axis].length) * shape->axes[axis].stride;
    while (count > 0) {
        int64_t run = smaller(count, inner - positions[0]), runs = 1;
        if (gathers && run == inner && shape->axes[1].stride == size && step != 0)
            runs = smaller(count / inner, shape->axes[1].length - positions[1]);
        if (runs > 1) transpose(tile, array, size, step, runs, inner);
        else if (!gathers) copy_run(array, step, tile, size, run, size);
        else if (step == 0 && run > 16) repeat_item(tile, array, run, size);
        else copy_run(tile, size, array, step, run, size);
        tile += runs * run * size;
        count -= runs * run;
        array += runs * shape->axes[1].stride - positions[0] * step;
        positions[0] = 0;
        positions[1] += runs;
        for (int axis = 1; axis + 1 < shape->rank && positions[axis] == shape->axes[axis].length; axis++) {
            array += shape->axes[axis + 1].stride - positions[axis] * shape->axes[axis].stride;
            positions[axis] = 0;
            positions[axis + 1]++;
        }
    }
}

static void move(char *const *pointers, const Shape *shape, int64_t columns, int64_t rows, int64_t first, bool gathers) {
    for (int64_t row = 0; row < rows; row++)
        move_row(pointers[0] + row * shape->row_stride, pointers[1] + row * shape->tile_row_stride, shape, first,
                 columns, gathers);
}

static void gather(char *const *pointers, const int64_t *shape, int64_t columns, int64_t rows, int64_t first) {
    move(pointers, (const Shape *)shape, columns, rows, first, true);
}

static void scatter(char *const *pointers, const int64_t *shape, int64_t columns, int64_t rows, int64_t first) {
    move(pointers, (const Shape *)shape, columns, rows, first, false);
}

PyObject *row_movers(PyObject *module, PyObject *unused) {
    return Py_BuildValue("NN", PyLong_FromVoidPtr((void *)gather), PyLong_FromVoidPtr((void *)scatter));
}

static void run_tile(const Run *run, int64_t tile, int thread) {
    const Header *header = run->header;
    const Sweep *sweep = run->sweep;
    int64_t across = tile % run->tiles_across, down = tile / run->tiles_across, positions[header->rank + 1];
    int64_t plane = down / run->tiles_down;
    down %= run->tiles_down;
    for (int64_t axis = header->rank - 1; axis >= 0; plane /= header->planes[axis--])
        positions[axis] = plane % header->planes[axis];

    char *places[sweep->places];
    const int64_t *word = sweep->rest;
    for (int64_t at = 0; at < sweep->places; at++) {
        const Place *place = (const Place *)word;
        int64_t offset = place->offset + down * place->tile_down + across * place->tile_across;
        for (int64_t axis = 0; axis < header->rank; axis++) offset += positions[axis] * place->plane_strides[axis];
        if (place->memory == run->operands + LOCAL) offset += thread * header->local_bytes;
        places[at] = (char *)((uintptr_t)run->memories[place->memory] + offset);
        word = place->plane_strides + header->rank;
    }

    int64_t first = across * sweep->tile_columns, rows = smaller(sweep->tile_rows, header->rows - down * sweep->tile_rows);
    for (int64_t left = sweep->steps; left > 0; left--, word += ((const Step *)word)->size) {
        const Step *step = (const Step *)word;
        if (step->condition >= 0 && memchr(places[step->condition], 1, rows) == NULL) continue;
        char *pointers[step->operands];
        for (int64_t at = 0; at < step->operands; at++) pointers[at] = places[step->rest[at]];
        int64_t columns = step->length < 0 ? smaller(sweep->tile_columns, header->columns - first) : step->length;
        bool streams =
            run->may_stream && step->streams_at && ((uintptr_t)pointers[step->operands - 1] & (step->streams_at - 1)) == 0;
        ((Kernel)step->kernel)(pointers, step->rest + step->operands, step->is_transposed ? rows : columns,
                               step->is_transposed ? columns : rows, step->wants_first ? first : streams);
    }
}

/* Taking work is an atomic step, which waits for every store in flight. So a thread takes several tiles at once. */
static void run_batch(const Job *job, int64_t batch, int thread) {
    const Run *run = (const Run *)job;
    for (int64_t tile = batch * run->batch; tile < smaller(run->tiles, (batch + 1) * run->batch); tile++)
        run_tile(run, tile, thread);
}

static void run_sweeps(Run *run, int threads) {
    const Header *header = run->header;
    int64_t planes = 1;
    for (int64_t axis = 0; axis < header->rank; axis++) planes *= header->planes[axis];
    const int64_t *word = header->planes + header->rank;
    for (int64_t left = header->sweeps; left > 0; left--, word += run->sweep->size) {
        run->sweep = (const Sweep *)word;
        run->tiles_across = header->columns ? pieces(header->columns, run->sweep->tile_columns) : 1;
        run->tiles_down = pieces(header->rows, run->sweep->tile_rows);
        run->tiles = planes * run->tiles_down * run->tiles_across;
        run->batch = pieces(run->tiles, TILES_PER_THREAD * threads);
        run->job.tiles = pieces(run->tiles, run->batch);
        pool_run(&run->job, (int)smaller(smaller(threads, run->sweep->most_threads), run->job.tiles));
    }
}

int row_launch_run(const RowLaunch *launch, char *const *pointers) {
    Run run;
    run.job.run_tile = run_batch;
    run.header = (const Header *)launch->words;
    run.operands = launch->operands;
    run.may_stream = true;
    memcpy(run.memories, pointers, launch->operands * sizeof *pointers);
    /* In place, the line was just read, so an ordinary store has nothing to fetch. */
    for (int input = 0; input < launch->inputs; input++)
        for (int output = launch->inputs; output < launch->operands; output++)
            run.may_stream &= pointers[input] != pointers[output];

    int threads = launch->is_quick ? 1 : thread_limit;
    char *scratch = malloc(run.header->shared_bytes + threads * run.header->local_bytes + 64);
    if (scratch == NULL) return PyErr_NoMemory(), -1;
    run.memories[run.operands + SHARED] = scratch + -(uintptr_t)scratch % 64;
    run.memories[run.operands + LOCAL] = run.memories[run.operands + SHARED] + run.header->shared_bytes;
    run.memories[run.operands + ABSOLUTE] = NULL;
    PyThreadState *state = launch->is_quick ? NULL : PyEval_SaveThread();
    run_sweeps(&run, threads);
    if (state != NULL) PyEval_RestoreThread(state);
    free(scratch);
    return 0;
}

static PyObject *row_launch_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"words", "owner", "inputs", "operands", "is_quick", NULL};
    PyObject *words, *owner;
    int inputs, operands, is_quick;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!Oiip", names, &PyTuple_Type, &words, &owner, &inputs,
                                     &operands, &is_quick))
        return NULL;
    if (inputs < 0 || operands <= inputs || operands > MAX_OPERANDS)
        return PyErr_Format(PyExc_ValueError, "a launch's operand count is out of range");
    RowLaunch *launch = (RowLaunch *)type->tp_alloc(type, PyTuple_GET_SIZE(words));
    if (launch == NULL) return NULL;
    launch->owner = Py_NewRef(owner);
    launch->inputs = inputs;
    launch->operands = operands;
    launch->is_quick = is_quick;
    if (read_integers(words, launch->words, PyTuple_GET_SIZE(words)) < 0) Py_CLEAR(launch);
    return (PyObject *)launch;
}

static void row_launch_dealloc(PyObject *self) {
    Py_XDECREF(((RowLaunch *)self)->owner);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *run_at(PyObject *self, PyObject *addresses) {
    char *pointers[MAX_OPERANDS];
    if (read_pointers(addresses, pointers, ((RowLaunch *)self)->operands) < 0) return NULL;
    return row_launch_run((RowLaunch *)self, pointers) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"run", run_at, METH_O, "Run over the operands at these addresses."},
    {NULL},
};

PyTypeObject RowLaunchType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "uncann.backends._launcher.RowLaunch",
    .tp_doc = "Compiled kernels, and the tiles of rows to run them over.",
    .tp_basicsize = sizeof(RowLaunch),
    .tp_itemsize = sizeof(int64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = row_launch_new,
    .tp_dealloc = row_launch_dealloc,
    .tp_methods = methods,
};
