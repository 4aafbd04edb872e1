/** @file
 * Saying what a thread is working on, so that its samples can be told apart.
 */
#ifndef PERFSCOPE_LABEL_H
#define PERFSCOPE_LABEL_H

#include <perfscope/common.h>

PSC_BEGIN_API

/** The most bytes in a label, without its NUL. */
enum { PSC_LABEL_MAX = 55 };

/**
 * Give the calling thread's samples this label from now on, in every sampler of the process that
 * has the value #PSC_LABEL. The text is copied. NULL or "" removes the label.
 *
 * A thread's first call allocates its history of 4,096 changes. Later calls read the clock and
 * copy the text: no system call, lock or allocation. A label that is too long fails with
 * ENAMETOOLONG, and leaves the thread without one.
 */
int psc_label_set(const char *label);

/** The environment variable by which a program finds the recorder that started it. */
#define PSC_RECORDER_VARIABLE "PERFSCOPE_RECORDER"

/**
 * For a program that starts others and samples them, as `perfscope record` does. Returns the value to give
 * #PSC_RECORDER_VARIABLE in their environment, which lasts as long as the process. Their named regions and
 * labels then label their samples, in every sampler and tracer of this process that uses the monotonic clock.
 * Nested regions and a label are joined as in "solve > assemble".
 */
const char *psc_label_follow_children(void);

PSC_END_API

#endif
