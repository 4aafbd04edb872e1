/** @file
 * All of perfscope for C++17: a thin layer of ownership, exceptions and ranges.
 *
 * The C headers say what each call does. Options are the C structs, passed by value; their `size` is filled
 * in here. `get()` gives the C handle.
 */
#ifndef PERFSCOPE_PERFSCOPE_HPP
#define PERFSCOPE_PERFSCOPE_HPP

#include <perfscope/perfscope.h>

#include <perfscope/catalog.hpp>
#include <perfscope/common.hpp>
#include <perfscope/compare.hpp>
#include <perfscope/counter.hpp>
#include <perfscope/memory.hpp>
#include <perfscope/output.hpp>
#include <perfscope/profile.hpp>
#include <perfscope/recording.hpp>
#include <perfscope/region.hpp>
#include <perfscope/sampler.hpp>

#endif
