/** @file
 * All of perfscope.
 */
#ifndef PERFSCOPE_PERFSCOPE_H
#define PERFSCOPE_PERFSCOPE_H

#include <perfscope/analyzer.h>
#include <perfscope/annotation.h>
#include <perfscope/cache.h>
#include <perfscope/catalog.h>
#include <perfscope/checkup.h>
#include <perfscope/columns.h>
#include <perfscope/common.h>
#include <perfscope/compare.h>
#include <perfscope/config.h>
#include <perfscope/counter.h>
#include <perfscope/event.h>
#include <perfscope/for_each.h>
#include <perfscope/host.h>
#include <perfscope/label.h>
#include <perfscope/memory_report.h>
#include <perfscope/output.h>
#include <perfscope/pass.h>
#include <perfscope/path.h>
#include <perfscope/profile.h>
#include <perfscope/recording.h>
#include <perfscope/region.h>
#include <perfscope/result.h>
#include <perfscope/sample.h>
#include <perfscope/sampler.h>
#include <perfscope/script.h>
#include <perfscope/symbols.h>
#include <perfscope/tracer.h>
#include <perfscope/value.h>

#endif
