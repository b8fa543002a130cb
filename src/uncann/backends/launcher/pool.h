/* A persistent thread pool that knows nothing of Python. */
#ifndef UNCANN_POOL_H
#define UNCANN_POOL_H

#include <stdint.h>

#define MAX_THREADS 256

typedef struct Job {
    void (*run_tile)(const struct Job *job, int64_t tile, int thread); /* the threads of a job count from 0 */
    int64_t tiles;
} Job;

/* Runs each tile once, on up to `threads` threads with the caller among them, and returns when all are
   done. If another caller has the pool, this one does its tiles alone rather than wait. */
void pool_run(const Job *job, int threads);

/* Returns 0, or an error number. */
int pool_initialise(void);

#endif
