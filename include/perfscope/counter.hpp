/** @file
 * Counting from C++.
 */
#ifndef PERFSCOPE_COUNTER_HPP
#define PERFSCOPE_COUNTER_HPP

#include <perfscope/counter.h>
#include <perfscope/output.hpp>

#include <optional>
#include <string_view>
#include <tuple>

namespace perfscope {

/** A config under which an event that this machine cannot count is unavailable, and the others count. */
inline psc_config keep_going(psc_config config = {})
{
    config.keep_going = true;
    return config;
}

inline bool is_known(const psc_value &value)
{
    return value.status == PSC_VALUE_EXACT || value.status == PSC_VALUE_SCALED;
}

inline std::string_view name_of(psc_status status)
{
    return psc_status_name(status);
}

inline std::string_view name_of(psc_value_source source)
{
    return psc_value_source_name(source);
}

/** A value that `auto [name, value]` takes apart, into a string_view and a double that is NaN if unknown. */
struct named_value : psc_value {
    template <size_t Index> auto get() const
    {
        if constexpr (Index == 0)
            return std::string_view(name);
        else
            return value;
    }
};

/** A range of named_value. */
class result : public detail::document<psc_result, psc_result_free, psc_result_write> {
public:
    explicit result(psc_result *made) : document(made) { copy_values(); }

    auto begin() const { return values_.begin(); }
    auto end() const { return values_.end(); }
    size_t size() const { return values_.size(); }

    /** Throws for a name that was not added. */
    const psc_value &operator[](const std::string &name) const
    {
        return *check(psc_result_find(get(), name.c_str()));
    }

    /** Empty where the value is not known. */
    std::optional<double> value(const std::string &name) const
    {
        const psc_value &found = (*this)[name];
        return is_known(found) ? std::optional(found.value) : std::nullopt;
    }

    /** The same values for each slot, thread, process or CPU. */
    std::vector<result> parts() const
    {
        std::vector<result> all;
        for (size_t i = 0; i < psc_result_part_count(get()); i++)
            all.push_back(
                result({shared(), const_cast<psc_result *>(psc_result_part(get(), i))}, part_tag{}));
        return all;
    }

    /** Which of those a part is. */
    const psc_result_scope &scope() const { return *psc_result_describe(get()); }

    std::vector<std::string> warnings() const { return detail::strings(psc_result_warning, get()); }

    /** Copies of this result get it too. */
    void add_warning(const std::string &warning)
    {
        check(psc_result_add_warning(get(), warning.c_str()));
        copy_values();
    }

private:
    struct part_tag {};
    result(std::shared_ptr<psc_result> part, part_tag) : document(std::move(part)) { copy_values(); }

    void copy_values()
    {
        values_.resize(psc_result_count(get()));
        for (size_t i = 0; i < values_.size(); i++)
            values_[i] = {*psc_result_at(get(), i)};
    }

    std::vector<named_value> values_;
};

/** Of several runs, with each value's standard error as its `spread`. */
inline result mean(const std::vector<result> &runs)
{
    std::vector<psc_result *> handles;
    handles.reserve(runs.size());
    for (const result &run : runs)
        handles.push_back(run.get());
    return result(psc_result_mean(handles.data(), handles.size()));
}

class counter : public detail::handle<psc_counter, psc_counter_free> {
public:
    explicit counter(psc_config config = {}) : handle(psc_counter_new(sized(config))) {}

    void add(const std::string &names, psc_schedule schedule = PSC_SCHEDULE_APPEND)
    {
        check(psc_counter_add(get(), names.c_str(), schedule));
    }

    void add(std::initializer_list<std::string> names, psc_schedule schedule = PSC_SCHEDULE_APPEND)
    {
        add(detail::comma_list(names), schedule);
    }

    void open() { check(psc_counter_open(get())); }
    void start() { check(psc_counter_start(get())); }
    void stop() { check(psc_counter_stop(get())); }
    void start(size_t slot) { check(psc_counter_start_slot(get(), slot)); }
    void stop(size_t slot) { check(psc_counter_stop_slot(get(), slot)); }
    void pause() { check(psc_counter_pause(get())); }
    void reset() { check(psc_counter_reset(get())); }
    void close() noexcept { psc_counter_close(get()); }

    /** The number of values. */
    size_t size() const { return psc_counter_value_count(get()); }

    /** The first `count` values as they are now. It allocates nothing. */
    void read(double *values, size_t count) { check(psc_counter_read(get(), values, count)); }

    perfscope::result result(double per = 1) { return perfscope::result(psc_counter_result(get(), per)); }
    perfscope::result lap(double per = 1) { return perfscope::result(psc_counter_lap(get(), per)); }
};

} // namespace perfscope

/** @cond */
template <> struct std::tuple_size<perfscope::named_value> : std::integral_constant<size_t, 2> {
};

template <size_t Index>
struct std::tuple_element<Index, perfscope::named_value>
    : std::tuple_element<Index, std::pair<std::string_view, double>> {
};
/** @endcond */

#endif
