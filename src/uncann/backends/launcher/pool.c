#define _GNU_SOURCE
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "processor.h"

/* Long enough to bridge the Python code between two calls, short enough that an idle program is idle. */
#define SPIN_NANOSECONDS 100000
/* After a long job that code is slower, having lost the caches, so a worker waits a quarter of the job, up to this. */
#define LONGEST_SPIN_NANOSECONDS 1000000
/* The least time between two moves of a worker, which on a busy machine would gain nothing. */
#define MOVE_NANOSECONDS 2000000

/* The caller offers a job, and takes the offer back if it finishes before the worker turns up. So a call
   never waits for a thread that is asleep or has no processor. */
enum { IDLE, OFFERED, WORKING };

typedef struct {
    _Alignas(128) atomic_int state;
    atomic_bool asleep;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    /* Each thread starts on a run of tiles of its own, which keeps repeated calls in the same caches. */
    _Alignas(128) _Atomic int64_t next_tile;
    int64_t end_tile;
} Seat;

static struct {
    _Alignas(128) atomic_bool taken;
    int workers; /* in seats 1 and up; seat 0 is the caller's */
    int threads;
    atomic_int caller_processor;
    const Job *job;
    Seat seats[MAX_THREADS];
} pool;

static void work(int own_seat) {
    const Job *job = pool.job;
    int threads = pool.threads;
    FloatMode mode = enter_ieee_mode();
    for (int turn = 0; turn < threads; turn++) {
        Seat *seat = &pool.seats[(own_seat + turn) % threads];
        while (atomic_load_explicit(&seat->next_tile, memory_order_relaxed) < seat->end_tile) {
            int64_t tile = atomic_fetch_add_explicit(&seat->next_tile, 1, memory_order_relaxed);
            if (tile < seat->end_tile) job->run_tile(job, tile, own_seat);
        }
    }
    leave_ieee_mode(mode);
    finish_streaming_stores();
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool spin_until(const atomic_int *state, int wanted, int64_t patience) {
    int64_t deadline = 0;
    for (;;) {
        for (int spin = 0; spin < 64; spin++) {
            if (atomic_load_explicit(state, memory_order_acquire) == wanted) return true;
            relax();
        }
        int64_t now = nanoseconds();
        if (deadline == 0) deadline = now + patience;
        else sched_yield(); /* another program may have work for this processor */
        if (now > deadline) return false;
    }
}

#ifdef __linux__
static int current_processor(void) { return sched_getcpu(); }

/* The scheduler may wake a worker on the caller's own processor and leave it there for many calls while
   another one idles. A narrower affinity, given back at once, moves it. */
static void step_aside(int64_t *last_time) {
    int here = current_processor();
    if (here < 0 || here != atomic_load_explicit(&pool.caller_processor, memory_order_relaxed)) return;
    int64_t now = nanoseconds();
    if (now - *last_time < MOVE_NANOSECONDS) return;
    *last_time = now;
    cpu_set_t allowed, elsewhere;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return;
    elsewhere = allowed;
    CPU_CLR(here, &elsewhere);
    if (sched_setaffinity(0, sizeof elsewhere, &elsewhere) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
static int current_processor(void) { return -1; }
static void step_aside(int64_t *last_time) {}
#endif

static void *serve(void *argument) {
    Seat *seat = argument;
    int64_t last_move = 0, patience = SPIN_NANOSECONDS;
    for (;;) {
        step_aside(&last_move);
        if (spin_until(&seat->state, OFFERED, patience)) {
            int offered = OFFERED;
            if (atomic_compare_exchange_strong(&seat->state, &offered, WORKING)) {
                int64_t start = nanoseconds();
                work((int)(seat - pool.seats));
                atomic_store_explicit(&seat->state, IDLE, memory_order_release);
                patience = (nanoseconds() - start) / 4;
                if (patience < SPIN_NANOSECONDS) patience = SPIN_NANOSECONDS;
                if (patience > LONGEST_SPIN_NANOSECONDS) patience = LONGEST_SPIN_NANOSECONDS;
            }
            continue;
        }
        patience = SPIN_NANOSECONDS;
        pthread_mutex_lock(&seat->mutex);
        atomic_store(&seat->asleep, true);
        if (atomic_load(&seat->state) != OFFERED) pthread_cond_wait(&seat->wake, &seat->mutex);
        atomic_store(&seat->asleep, false);
        pthread_mutex_unlock(&seat->mutex);
    }
    return NULL;
}

/* Starts as many of the wanted workers as the system allows. */
static void hire(int wanted) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous); /* signals belong to the program's own threads */
    while (pool.workers < wanted) {
        Seat *seat = &pool.seats[pool.workers + 1];
        pthread_t thread;
        pthread_mutex_init(&seat->mutex, NULL);
        pthread_cond_init(&seat->wake, NULL);
        if (pthread_create(&thread, NULL, serve, seat) != 0) break;
#ifdef __linux__
        pthread_setname_np(thread, "uncann");
#endif
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void offer(Seat *seat) {
    atomic_store(&seat->state, OFFERED);
    if (atomic_exchange(&seat->asleep, false)) {
        /* The worker holds the mutex from its last look at the state until it waits. */
        pthread_mutex_lock(&seat->mutex);
        pthread_mutex_unlock(&seat->mutex);
        pthread_cond_signal(&seat->wake);
    }
}

static void collect(Seat *seat) {
    int offered = OFFERED;
    if (atomic_compare_exchange_strong(&seat->state, &offered, IDLE)) return;
    while (!spin_until(&seat->state, IDLE, SPIN_NANOSECONDS)) continue;
}

void pool_run(const Job *job, int threads) {
    if (threads <= 1 || atomic_exchange_explicit(&pool.taken, true, memory_order_acquire)) {
        FloatMode mode = enter_ieee_mode();
        for (int64_t tile = 0; tile < job->tiles; tile++) job->run_tile(job, tile, 0);
        leave_ieee_mode(mode);
        finish_streaming_stores();
        return;
    }
    if (pool.workers < threads - 1) hire(threads - 1);
    if (threads > pool.workers + 1) threads = pool.workers + 1;

    atomic_store_explicit(&pool.caller_processor, current_processor(), memory_order_relaxed);
    pool.job = job;
    pool.threads = threads;
    int64_t start = 0;
    for (int seat = 0; seat < threads; seat++) {
        atomic_store_explicit(&pool.seats[seat].next_tile, start, memory_order_relaxed);
        start += job->tiles / threads + (seat < job->tiles % threads);
        pool.seats[seat].end_tile = start;
    }
    for (int seat = 1; seat < threads; seat++) offer(&pool.seats[seat]);
    work(0);
    for (int seat = 1; seat < threads; seat++) collect(&pool.seats[seat]);
    atomic_store_explicit(&pool.taken, false, memory_order_release);
}

/* A forked child has none of the workers, whatever they were doing. It hires its own. */
static void forget_workers(void) { memset(&pool, 0, sizeof pool); }

int pool_initialise(void) { return pthread_atfork(NULL, NULL, forget_workers); }
