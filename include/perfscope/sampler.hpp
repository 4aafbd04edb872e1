/** @file
 * Sampling from C++.
 */
#ifndef PERFSCOPE_SAMPLER_HPP
#define PERFSCOPE_SAMPLER_HPP

#include <perfscope/recording.hpp>
#include <perfscope/tracer.h>

#include <functional>

namespace perfscope {

/** Trigger options. */
inline psc_trigger period(uint64_t events, psc_precision precision = PSC_PRECISION_DEFAULT)
{
    psc_trigger trigger{};
    trigger.period = events;
    trigger.precision = precision;
    return trigger;
}

inline psc_trigger frequency(uint64_t hertz, psc_precision precision = PSC_PRECISION_DEFAULT)
{
    psc_trigger trigger = period(0, precision);
    trigger.frequency = hertz;
    return trigger;
}

class sampler {
public:
    using consumer = std::function<void(const psc_sample &)>;

    explicit sampler(psc_config config = {}) : state_(new state{{}, owner(psc_sampler_new(sized(config)))}) {}

    psc_sampler *get() const noexcept { return state_ ? state_->handle.get() : nullptr; }

    void trigger(const std::string &name, psc_trigger options = {})
    {
        check(psc_sampler_trigger(get(), name.c_str(), sized(options)));
    }

    /** Each sample holds these values, in place of the default or of those chosen before. */
    void values(uint64_t mask)
    {
        check(psc_sampler_values(get(), mask));
        values_ = mask;
    }

    /** Each sample holds these as well. */
    void add_values(uint64_t mask) { values(values_ | mask); }

    /** `consume` is given each sample on the background thread. What it throws ends that, and `stop()` passes
     * it on. */
    void configure(psc_sampler_options options, consumer consume = nullptr)
    {
        auto given = consume ? std::make_unique<callback>(std::move(consume)) : nullptr;
        if (given) {
            options.callback_context = given.get();
            options.callback = [](void *context, const psc_sample *sample) noexcept {
                callback::call(context, [&](const consumer &function) { function(*sample); });
            };
        }
        check(psc_sampler_configure(get(), sized(options)));
        state_->consume = std::move(given);
    }

    void open() { check(psc_sampler_open(get())); }
    void join() { check(psc_sampler_join(get())); }
    void start() { check(psc_sampler_start(get())); }
    void stop() { end_run(psc_sampler_stop(get())); }
    void cancel() { end_run(psc_sampler_cancel(get())); }
    void close() { end_run(psc_sampler_close(get())); }

    recording result() { return recording(psc_sampler_result(get())); }

    /** It lasts as long as the sampler, and until the next open. */
    range<psc_source> sources() const { return detail::range_in<psc_sampler_source>(*check(get())); }

    psc_sampler_totals status() { return *check(psc_sampler_status(get())); }
    std::vector<std::string> warnings() { return detail::strings(psc_sampler_warning, get()); }

private:
    using callback = detail::callback<consumer>;
    using owner = detail::handle<psc_sampler, psc_sampler_free>;

    /* The sampler goes first, since it calls the consumer until then. */
    struct state {
        std::unique_ptr<callback> consume;
        owner handle;
    };

    void end_run(int status)
    {
        check(status);
        if (state_->consume)
            state_->consume->rethrow();
    }

    std::unique_ptr<state> state_;
    uint64_t values_ = PSC_TIMESTAMP | PSC_PERIOD | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER;
};

/** Samples other processes where perf_event_open is forbidden. tracer.h has the rules. */
class tracer : public detail::handle<psc_tracer, psc_tracer_free> {
public:
    tracer(psc_config config, psc_trigger rate, uint64_t values, psc_sampler_options options = {})
        : handle(psc_tracer_new(sized(config), sized(rate), values, sized(options)))
    {
    }

    void run(uint32_t milliseconds) { check(psc_tracer_run(get(), milliseconds)); }
    void stop() { check(psc_tracer_stop(get())); }

    recording result() { return recording(psc_tracer_result(get())); }
    psc_sampler_totals status() { return *check(psc_tracer_status(get())); }
    std::vector<std::string> warnings() const { return detail::strings(psc_tracer_warning, get()); }
};

} // namespace perfscope

#endif
