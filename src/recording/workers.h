/* Threads that help to read a recording, and end before the call that started them. */
#ifndef PSC_RECORDING_WORKERS_H
#define PSC_RECORDING_WORKERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* With the calling thread, for psc_pass_options::max_threads and so many pieces of work. At least 1. */
size_t psc_worker_count(uint32_t max_threads, uint64_t piece_count);

/* False if no thread can be had: the others then do its work. */
bool psc_worker_start(pthread_t *thread, void *(*work)(void *), void *argument);

#endif
