/* A launch: a compiled kernel, and the loop nest that is cut into tiles for it. */
#include "launcher.h"
#include "pool.h"
#include "processor.h"
#include "transpose.h"

#define MAX_RANK 64
/* A tile's ends cost time, so tiles grow while each thread keeps enough of them to end with the others. */
#define MOST_GROWTH 16

struct Launch {
    PyObject_VAR_HEAD
    Kernel kernel;
    PyObject *owner; /* keeps the kernel's code loaded */
    int operands;    /* the outputs come last, and only the very last is streamed */
    int rank;
    int64_t tile_rows, tile_columns;
    int64_t grain;       /* the fewest elements that are worth a thread */
    int64_t stream_from; /* the fewest elements for which stores bypass the caches */
    int64_t planes, rows, columns;
    int64_t tile_strides[2 * MAX_OPERANDS];
    int64_t fold; /* this many short rows are run as one; 0 if they are not */
    int transposed_count;
    int64_t transposed[MAX_OPERANDS]; /* the inputs that are contiguous from row to row */
    int64_t axes[]; /* for each axis, its length and then each operand's stride */
};

typedef struct {
    Job job;
    const Launch *launch;
    char *const *pointers;
    int64_t columns, tile_columns, tile_rows, tiles_across, tiles_down, stream;
} Run;

int thread_limit;

int launch_operands(const Launch *launch) { return launch->operands; }
int launch_rank(const Launch *launch) { return launch->rank; }

static __attribute__((noinline)) void run_transposed(const Run *run, char **pointers, int64_t columns, int64_t rows) {
    const Launch *launch = run->launch;
    _Alignas(64) char buffer[TRANSPOSED_BYTES];
    int64_t strides[2 * MAX_OPERANDS];
    memcpy(strides, launch->tile_strides, 2 * launch->operands * sizeof *strides);
    char *free = buffer;
    for (int at = 0; at < launch->transposed_count; at++) {
        int64_t input = launch->transposed[at], size = strides[2 * input + 1];
        transpose(free, pointers[input], size, strides[2 * input], rows, columns);
        pointers[input] = free;
        strides[2 * input] = size;
        strides[2 * input + 1] = size * columns;
        free += size * columns * rows;
    }
    launch->kernel(pointers, strides, columns, rows, run->stream);
}

/* Each operand either goes on from row to row, or has one contiguous row for all, which is then repeated. */
static bool is_repeated(const Launch *launch, int operand) {
    return launch->tile_strides[2 * operand] != 0 && launch->tile_strides[2 * operand + 1] == 0;
}

static __attribute__((noinline)) void run_folded(const Run *run, char **pointers, int64_t columns, int64_t rows) {
    const Launch *launch = run->launch;
    _Alignas(64) char buffer[TRANSPOSED_BYTES];
    int64_t strides[2 * MAX_OPERANDS], fold = smaller(launch->fold, rows);
    char *free = buffer;
    for (int operand = 0; operand < launch->operands; operand++) {
        strides[2 * operand] = launch->tile_strides[2 * operand];
        strides[2 * operand + 1] = launch->tile_strides[2 * operand + 1] * fold;
        if (!is_repeated(launch, operand)) continue;
        int64_t row = strides[2 * operand] * columns, total = row * fold;
        memcpy(free, pointers[operand], row);
        for (int64_t done = row; done < total; done *= 2) memcpy(free + done, free, smaller(done, total - done));
        pointers[operand] = free;
        free += total;
    }
    launch->kernel(pointers, strides, columns * fold, rows / fold, run->stream);
    if (rows % fold == 0) return;
    for (int operand = 0; operand < launch->operands; operand++)
        pointers[operand] += rows / fold * strides[2 * operand + 1];
    launch->kernel(pointers, strides, columns * (rows % fold), 1, run->stream);
}

static void run_tile(const Job *job, int64_t tile, int thread) {
    const Run *run = (const Run *)job;
    const Launch *launch = run->launch;
    int64_t column = tile % run->tiles_across * run->tile_columns;
    tile /= run->tiles_across;
    int64_t row = tile % run->tiles_down * run->tile_rows;
    int64_t plane = tile / run->tiles_down;

    char *pointers[MAX_OPERANDS];
    for (int operand = 0; operand < launch->operands; operand++) {
        const int64_t *strides = &launch->tile_strides[2 * operand];
        pointers[operand] = run->pointers[operand] + column * strides[0] + row * strides[1];
    }
    for (int axis = launch->rank - 3; axis >= 0; axis--) {
        const int64_t *entry = &launch->axes[axis * (launch->operands + 1)];
        int64_t position = plane % entry[0];
        plane /= entry[0];
        for (int operand = 0; operand < launch->operands; operand++)
            pointers[operand] += position * entry[operand + 1];
    }
    int64_t columns = smaller(run->tile_columns, run->columns - column);
    int64_t rows = smaller(run->tile_rows, launch->rows - row);
    if (launch->transposed_count) run_transposed(run, pointers, columns, rows);
    else if (launch->fold) run_folded(run, pointers, columns, rows);
    else launch->kernel(pointers, launch->tile_strides, columns, rows, run->stream);
}

static bool should_stream(const Launch *launch, char *const *pointers, int64_t elements) {
    int output = launch->operands - 1;
    if (elements < launch->stream_from) return false;
    /* Streaming stores must be aligned, and a row of misaligned elements never is. */
    uint64_t offsets = (uintptr_t)pointers[output];
    for (int axis = 0; axis < launch->rank; axis++)
        offsets |= (uint64_t)launch->axes[axis * (launch->operands + 1) + output + 1];
    if (offsets % (uint64_t)launch->tile_strides[2 * output] != 0) return false;
    /* In place, the line was just read, so an ordinary store has nothing to fetch. */
    for (int input = 0; input < output; input++)
        if (pointers[input] == pointers[output]) return false;
    return true;
}

static void cut_into_tiles(Run *run, int threads) {
    const Launch *launch = run->launch;
    /* A tile that is cut both ways, or transposed, has its shape for the caches' sake. */
    bool has_whole_rows = run->columns <= launch->tile_columns;
    int64_t *growing = has_whole_rows ? &run->tile_rows : launch->tile_rows == 1 ? &run->tile_columns : NULL;
    if (launch->transposed_count) growing = NULL;
    for (int growth = 1;; growth *= 2, *growing *= 2) {
        run->tiles_across = pieces(run->columns, run->tile_columns);
        run->tiles_down = pieces(launch->rows, run->tile_rows);
        run->job.tiles = launch->planes * run->tiles_down * run->tiles_across;
        if (growing == NULL || growth == MOST_GROWTH || run->job.tiles <= 2 * TILES_PER_THREAD * threads) return;
    }
}

void launch_run(const Launch *launch, char *const *pointers, int64_t length) {
    int64_t columns = length < 0 ? launch->columns : length;
    int64_t elements = launch->planes * launch->rows * columns;
    if (elements == 0) return;
    if (elements < launch->grain && launch->planes == 1 && !launch->transposed_count && !launch->fold) {
        /* Over sooner than the GIL could be given up and taken back. */
        FloatMode mode = enter_ieee_mode();
        launch->kernel(pointers, launch->tile_strides, columns, launch->rows, 0);
        leave_ieee_mode(mode);
        return;
    }
    Run run = {
        .job.run_tile = run_tile,
        .launch = launch,
        .pointers = pointers,
        .columns = columns,
        .tile_columns = launch->tile_columns,
        .tile_rows = launch->tile_rows,
        .stream = should_stream(launch, pointers, elements),
    };
    int threads = (int)smaller(thread_limit, elements / launch->grain);
    cut_into_tiles(&run, threads);
    threads = (int)smaller(threads, run.job.tiles);
    Py_BEGIN_ALLOW_THREADS
    pool_run(&run.job, threads);
    Py_END_ALLOW_THREADS
}

static int read_axes(Launch *launch, PyObject *shape, PyObject *strides) {
    int rank = launch->rank, width = launch->operands + 1;
    int64_t lengths[MAX_RANK], steps[MAX_RANK];
    if (read_integers(shape, lengths, rank) < 0) return -1;
    launch->columns = lengths[rank - 1];
    launch->rows = rank > 1 ? lengths[rank - 2] : 1;
    launch->planes = 1;
    for (int axis = 0; axis < rank; axis++) {
        launch->axes[axis * width] = lengths[axis];
        if (axis < rank - 2) launch->planes *= lengths[axis];
    }
    for (int operand = 0; operand < launch->operands; operand++) {
        if (read_integers(PyTuple_GET_ITEM(strides, operand), steps, rank) < 0) return -1;
        for (int axis = 0; axis < rank; axis++) launch->axes[axis * width + operand + 1] = steps[axis];
        launch->tile_strides[2 * operand] = steps[rank - 1];
        launch->tile_strides[2 * operand + 1] = rank > 1 ? steps[rank - 2] : 0;
    }
    return 0;
}

static int read_transposed(Launch *launch, PyObject *transposed) {
    launch->transposed_count = (int)smaller(PyTuple_GET_SIZE(transposed), launch->operands);
    if (read_integers(transposed, launch->transposed, launch->transposed_count) < 0) return -1;
    int64_t bytes = 0;
    for (int at = 0; at < launch->transposed_count; at++) {
        int64_t input = launch->transposed[at];
        bytes += 0 <= input && input < launch->operands ? launch->tile_strides[2 * input + 1] : TRANSPOSED_BYTES + 1;
    }
    bytes *= launch->tile_rows;
    for (int operand = 0; launch->fold && operand < launch->operands; operand++)
        bytes += is_repeated(launch, operand) ? launch->fold * launch->tile_strides[2 * operand] : 0;
    if (bytes * launch->tile_columns <= TRANSPOSED_BYTES) return 0;
    PyErr_Format(PyExc_ValueError, "the transposed or repeated inputs do not fit a tile");
    return -1;
}

static PyObject *launch_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"address",      "owner", "shape",       "strides", "tile_rows",
                            "tile_columns", "grain", "stream_from", "transposed", "fold", NULL};
    unsigned long long address;
    PyObject *owner, *shape, *strides, *transposed;
    long long tile_rows, tile_columns, grain, stream_from, fold = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "KOO!O!LLLLO!|L", names, &address, &owner,
                                     &PyTuple_Type, &shape, &PyTuple_Type, &strides, &tile_rows,
                                     &tile_columns, &grain, &stream_from, &PyTuple_Type, &transposed, &fold))
        return NULL;
    Py_ssize_t rank = PyTuple_GET_SIZE(shape), operands = PyTuple_GET_SIZE(strides);
    if (rank < 1 || rank > MAX_RANK || operands < 1 || operands > MAX_OPERANDS || tile_rows < 1 ||
        tile_columns < 1 || grain < 1 || fold < 0)
        return PyErr_Format(PyExc_ValueError, "a launch's rank, operand count or tile is out of range");

    Launch *launch = (Launch *)type->tp_alloc(type, rank * (operands + 1));
    if (launch == NULL) return NULL;
    launch->kernel = (Kernel)(uintptr_t)address;
    launch->owner = Py_NewRef(owner);
    launch->operands = (int)operands;
    launch->rank = (int)rank;
    launch->tile_rows = tile_rows;
    launch->tile_columns = tile_columns;
    launch->grain = grain;
    launch->fold = fold;
    launch->stream_from = stream_from;
    if (read_axes(launch, shape, strides) < 0 || read_transposed(launch, transposed) < 0) Py_CLEAR(launch);
    return (PyObject *)launch;
}

static void launch_dealloc(PyObject *self) {
    Py_XDECREF(((Launch *)self)->owner);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *run_at(PyObject *self, PyObject *arguments) {
    const Launch *launch = (const Launch *)self;
    PyObject *addresses;
    long long length = -1;
    if (!PyArg_ParseTuple(arguments, "O|L", &addresses, &length)) return NULL;
    char *pointers[MAX_OPERANDS];
    if (read_pointers(addresses, pointers, launch->operands) < 0) return NULL;
    launch_run(launch, pointers, length);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"run", run_at, METH_VARARGS, "Run over the operands at these addresses; one axis may take another length."},
    {NULL},
};

PyTypeObject LaunchType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "uncann.backends._launcher.Launch",
    .tp_doc = "A compiled kernel and the loop nest to run it over.",
    .tp_basicsize = sizeof(Launch),
    .tp_itemsize = sizeof(int64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = launch_new,
    .tp_dealloc = launch_dealloc,
    .tp_methods = methods,
};
