/** @file
 * Events and metrics as the counters of a Google Benchmark, per iteration:
 *
 *     for (auto _ : perfscope::counted(state, "instructions,cache-misses,cycles-per-instruction"))
 *         work();
 *
 * The threads of a benchmark are added up before a metric is worked out. A benchmark with one thread also
 * counts the threads that work for it. An unknown value is NaN, and its reason goes to standard error.
 *
 * Google Benchmark has no hook for paused timing, so this header makes `PauseTiming()`, `ResumeTiming()` and
 * `ScopedPauseTiming` macros that also pause the counting. Include it in every file that uses them.
 */
#ifndef PERFSCOPE_BENCHMARK_HPP
#define PERFSCOPE_BENCHMARK_HPP

#include <perfscope/counter.h>

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace perfscope {

/** The range of a benchmark's loop. It stands where `state` would. */
class counted {
public:
    counted(benchmark::State &state, const char *names, psc_config config = {}) : state_(state)
    {
        const std::lock_guard<std::mutex> lock(shared().mutex);
        if (!(run_ = shared().latest.lock()) || run_->joined == state.threads())
            shared().latest = run_ = open(names, config);
        run_->joined++;
        warm_up();
    }

    counted(const counted &) = delete;
    counted &operator=(const counted &) = delete;

    ~counted()
    {
        stop();
        current() = nullptr;
        const std::lock_guard<std::mutex> lock(shared().mutex);
        run_->iterations += static_cast<double>(state_.iterations());
        if (run_->error.empty())
            run_->error = error_;
        if (++run_->left == state_.threads())
            publish();
    }

    class iterator {
    public:
        iterator(counted *owner, benchmark::State::StateIterator inner)
            : owner_(owner), inner_(inner), left_(owner->state_.max_iterations)
        {
        }

        auto operator*() const { return *inner_; }

        /** The threads wait for each other after the last iteration, which must not be counted. */
        iterator &operator++()
        {
            ++inner_;
            if (__builtin_expect(--left_ == 0, false))
                owner_->stop();
            return *this;
        }

        bool operator!=(const iterator &other) const { return inner_ != other.inner_; }

    private:
        counted *owner_;
        benchmark::State::StateIterator inner_;
        benchmark::IterationCount left_;
    };

    iterator begin() { return {this, state_.begin()}; }

    /** It is here that Google Benchmark waits for all threads and starts its timer. */
    iterator end()
    {
        const iterator last(this, state_.end());
        current() = this;
        start();
        return last;
    }

    /** For the macros. */
    static void pause()
    {
        if (current())
            current()->stop();
    }

    static void resume()
    {
        if (current())
            current()->start();
    }

private:
    struct run {
        std::unique_ptr<psc_counter, void (*)(psc_counter *)> counter{nullptr, psc_counter_free};
        std::string error;
        double iterations = 0;
        int joined = 0, left = 0;
    };

    struct registry {
        std::mutex mutex;
        std::weak_ptr<run> latest; /* benchmarks run one at a time */
        std::set<std::string> told;
    };

    static registry &shared()
    {
        static registry instance;
        return instance;
    }

    static counted *&current()
    {
        static thread_local counted *instance;
        return instance;
    }

    bool has_slots() const { return state_.threads() > 1; }

    std::shared_ptr<run> open(const char *names, psc_config config) const
    {
        config.size = sizeof config;
        config.keep_going = config.accumulate = true;
        config.thread_slots = has_slots() ? static_cast<uint32_t>(state_.threads()) : 0;
        config.existing_threads = config.child_threads = !has_slots() && !config.calling_thread;
        auto opened = std::make_shared<run>();
        opened->counter.reset(psc_counter_new(&config));
        if (!opened->counter || psc_counter_add(opened->counter.get(), names, PSC_SCHEDULE_APPEND) < 0 ||
            psc_counter_open(opened->counter.get()) < 0) {
            opened->error = psc_last_error();
            opened->counter.reset();
        }
        return opened;
    }

    void switch_to(bool on)
    {
        psc_counter *counter = run_->counter.get();
        if (!counter || is_counting_ == on)
            return;
        is_counting_ = on;
        const auto slot = static_cast<size_t>(state_.thread_index());
        const int status = has_slots() ? (on ? psc_counter_start_slot : psc_counter_stop_slot)(counter, slot)
                                       : (on ? psc_counter_start : psc_counter_stop)(counter);
        if (status < 0 && error_.empty())
            error_ = psc_last_error();
    }

    void start() { switch_to(true); }
    void stop() { switch_to(false); }

    /* A thread's first start opens its events, which the benchmark's timer must not see. No thread counts
     * yet. */
    void warm_up()
    {
        start();
        stop();
        if (run_->counter)
            psc_counter_reset(run_->counter.get());
    }

    static void tell_once(const psc_value &value)
    {
        const std::string caveat = *value.note                       ? value.note
                                   : value.status != PSC_VALUE_EXACT ? psc_status_name(value.status)
                                   : value.user_only                 ? "user only"
                                                                     : "";
        if (!caveat.empty() && shared().told.insert(value.name + caveat).second)
            std::fprintf(stderr, "perfscope: %s: %s\n", value.name, caveat.c_str());
    }

    /* By the last thread alone, since Google Benchmark adds up the threads' counters. */
    void publish()
    {
        psc_result *result = run_->error.empty()
                                 ? psc_counter_result(run_->counter.get(), std::fmax(run_->iterations, 1))
                                 : nullptr;
        if (!result) {
            state_.SkipWithError(run_->error.empty() ? psc_last_error() : run_->error.c_str());
            return;
        }
        for (size_t i = 0; const psc_value *value = psc_result_at(result, i); i++) {
            state_.counters[value->name] = value->value;
            tell_once(*value);
        }
        psc_result_free(result);
    }

    benchmark::State &state_;
    std::shared_ptr<run> run_;
    std::string error_;
    bool is_counting_ = false;
};

} // namespace perfscope

#define PauseTiming() PauseTiming(), ::perfscope::counted::pause()
#define ResumeTiming() ResumeTiming(), ::perfscope::counted::resume()

/** @cond */
namespace benchmark {

class perfscope_scoped_pause {
public:
    explicit perfscope_scoped_pause(State &state) : state_(state) { state_.PauseTiming(); }
    ~perfscope_scoped_pause() { state_.ResumeTiming(); }

    perfscope_scoped_pause(const perfscope_scoped_pause &) = delete;
    perfscope_scoped_pause &operator=(const perfscope_scoped_pause &) = delete;

private:
    State &state_;
};

} // namespace benchmark
/** @endcond */

#define ScopedPauseTiming perfscope_scoped_pause

#endif
