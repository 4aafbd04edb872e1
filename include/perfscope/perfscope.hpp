/** @file
 * A thin C++17 layer: ownership, exceptions and ranges. The C headers say what each call does.
 *
 * Options are the C structs, passed by value; their `size` is filled in here. `get()` gives the C
 * handle, for the calls that have no method.
 */
#ifndef PERFSCOPE_PERFSCOPE_HPP
#define PERFSCOPE_PERFSCOPE_HPP

#include <perfscope/path.h>
#include <perfscope/perfscope.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace perfscope {

/** What every failing call throws. `what()` is the library's message. */
class error : public std::runtime_error {
public:
    error(int code, const char *message) : std::runtime_error(message), code_(code) {}

    /** Compares with `std::errc`. */
    std::error_code code() const noexcept { return {code_, std::generic_category()}; }

private:
    int code_;
};

/** Throw if a C call failed. */
inline void check(int status)
{
    if (status < 0)
        throw error(-status, psc_last_error());
}

template <class T> T *check(T *pointer)
{
    check(pointer ? 0 : -errno);
    return pointer;
}

namespace detail {

template <class T, void (*Free)(T *)> class handle {
public:
    /** Takes over what a C call returned, and throws if that failed. */
    explicit handle(T *pointer) : pointer_(check(pointer)) {}
    T *get() const noexcept { return pointer_.get(); }

private:
    struct deleter {
        void operator()(T *pointer) const noexcept { Free(pointer); }
    };
    std::unique_ptr<T, deleter> pointer_;
};

template <class Options> const Options *sized(Options &options)
{
    options.size = sizeof options;
    return &options;
}

/** Walks anything whose `next()` gives a pointer, and null at the end. */
template <class T, class Source> class iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = const T *;
    using reference = const T &;

    iterator() = default;
    explicit iterator(Source source) : source_(std::move(source)), item_(source_.next()) {}

    reference operator*() const { return *item_; }
    pointer operator->() const { return item_; }
    bool operator==(const iterator &other) const { return item_ == other.item_; }
    bool operator!=(const iterator &other) const { return item_ != other.item_; }

    iterator &operator++()
    {
        item_ = source_.next();
        return *this;
    }
    void operator++(int) { ++*this; }

private:
    Source source_{};
    const T *item_ = nullptr;
};

template <class Owner, class T, const T *(*At)(const Owner *, size_t)> struct by_index {
    const Owner *owner;
    size_t index;
    const T *next() { return At(owner, index++); }
};

template <class Owner, class T, const T *(*At)(const Owner *, size_t)> class range {
public:
    using iterator = detail::iterator<T, by_index<Owner, T, At>>;
    explicit range(const Owner *owner) : owner_(owner) {}
    iterator begin() const { return iterator({owner_, 0}); }
    iterator end() const { return {}; }

private:
    const Owner *owner_;
};

struct by_cursor {
    std::shared_ptr<psc_cursor> cursor;
    const psc_sample *next()
    {
        const psc_sample *sample = psc_cursor_next(cursor.get());
        if (!sample)
            check(psc_cursor_error(cursor.get()));
        return sample;
    }
};

/** A handle that has a writer. */
template <class T, void (*Free)(T *), int (*Write)(const T *, FILE *, const psc_output *)>
class document : public handle<T, Free> {
public:
    using handle<T, Free>::handle;

    void write(std::FILE *out, psc_output options = {}) const
    {
        check(Write(this->get(), out, sized(options)));
    }

    /** The file appears whole or not at all. Without a format in `options`, its extension picks one. */
    void write(const std::string &path, psc_output options = {}) const
    {
        if (options.format == PSC_FORMAT_DEFAULT)
            options.format = psc_format_of_path(path.c_str());
        const mode_t mode = options.format == PSC_FORMAT_PERF_DATA ? 0600 : 0666;
        const handle<psc_file, psc_file_free> file(psc_file_new(path.c_str(), mode));
        write(psc_file_stream(file.get()), options);
        check(psc_file_commit(file.get()));
    }

    std::string to_string(psc_output options = {}) const
    {
        char *text = nullptr;
        size_t size = 0;
        std::FILE *stream = open_memstream(&text, &size);
        if (!stream)
            throw std::bad_alloc();
        const int status = Write(this->get(), stream, sized(options));
        std::fclose(stream);
        const std::unique_ptr<char, void (*)(void *)> owner(text, std::free);
        check(status);
        return text ? std::string(text, size) : throw std::bad_alloc();
    }
};

} // namespace detail

/** Output options, for `write` and `to_string`. */
inline psc_output as(psc_format format)
{
    psc_output options{};
    options.format = format;
    return options;
}

inline psc_output csv(char delimiter = ',', char list_delimiter = 0)
{
    psc_output options = as(PSC_FORMAT_CSV);
    options.delimiter = delimiter;
    options.list_delimiter = list_delimiter;
    return options;
}

inline psc_output json()
{
    return as(PSC_FORMAT_JSON);
}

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

/** Your own events and metrics: put `get()` into psc_config::catalog. */
class catalog : public detail::handle<psc_catalog, psc_catalog_free> {
public:
    catalog() : handle(psc_catalog_new(nullptr)) {}

    void load(const std::string &path) { check(psc_catalog_load(get(), path.c_str())); }

    void define(const std::string &name, psc_event_definition event)
    {
        check(psc_catalog_define_event(get(), name.c_str(), detail::sized(event)));
    }

    void define(const std::string &name, const std::string &formula)
    {
        psc_metric_definition metric{};
        metric.formula = formula.c_str();
        check(psc_catalog_define_metric(get(), name.c_str(), detail::sized(metric)));
    }
};

/** A range of psc_value. */
class result : public detail::document<psc_result, psc_result_free, psc_result_write> {
    using values = detail::range<psc_result, psc_value, psc_result_at>;

public:
    using document::document;

    auto begin() const { return values(get()).begin(); }
    auto end() const { return values(get()).end(); }

    /** Throws for a name that was not added. */
    const psc_value &operator[](const std::string &name) const
    {
        return *check(psc_result_find(get(), name.c_str()));
    }

    /** Empty where the value is not known. */
    std::optional<double> value(const std::string &name) const
    {
        const psc_value &found = (*this)[name];
        return found.status <= PSC_VALUE_SCALED ? std::optional(found.value) : std::nullopt;
    }
};

class counter : public detail::handle<psc_counter, psc_counter_free> {
public:
    explicit counter(psc_config config = {}) : handle(psc_counter_new(detail::sized(config))) {}

    void add(const std::string &names, psc_schedule schedule = PSC_SCHEDULE_APPEND)
    {
        check(psc_counter_add(get(), names.c_str(), schedule));
    }

    void add(std::initializer_list<std::string> names, psc_schedule schedule = PSC_SCHEDULE_APPEND)
    {
        std::string list;
        for (const std::string &name : names)
            list += (list.empty() ? "" : ",") + name;
        add(list, schedule);
    }

    void open() { check(psc_counter_open(get())); }
    void start() { check(psc_counter_start(get())); }
    void stop() { check(psc_counter_stop(get())); }
    void start(size_t slot) { check(psc_counter_start_slot(get(), slot)); }
    void stop(size_t slot) { check(psc_counter_stop_slot(get(), slot)); }
    void pause() { check(psc_counter_pause(get())); }
    void reset() { check(psc_counter_reset(get())); }
    void close() noexcept { psc_counter_close(get()); }

    perfscope::result result(double per = 1) { return perfscope::result(psc_counter_result(get(), per)); }
};

/**
 * A call of a named region, from here to the end of the scope. `name` must last as long. It never
 * throws: the report at exit tells of a failure.
 */
class region {
public:
    [[nodiscard]] explicit region(const char *name) noexcept
        : name_(psc_region_begin(name) == 0 ? name : nullptr)
    {
    }
    ~region()
    {
        if (name_)
            psc_region_end(name_);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

private:
    const char *name_;
};

/** A range of psc_sample, in time order. A sample lasts until the iterator moves on. */
class recording : public detail::document<psc_recording, psc_recording_free, psc_recording_write> {
public:
    using iterator = detail::iterator<psc_sample, detail::by_cursor>;
    using document::document;

    /** Open a perf.data file. */
    explicit recording(const std::string &path) : document(psc_recording_open(path.c_str())) {}

    iterator begin() const { return iterator({{check(psc_cursor_new(get())), psc_cursor_free}}); }
    iterator end() const { return {}; }

    const psc_recording_facts &facts() const { return *psc_recording_describe(get()); }
    void save(const std::string &path) const { check(psc_recording_save(get(), path.c_str())); }

    /** The samples for which `keep` is true. What it throws is passed on once the C call has returned. */
    template <class Predicate> recording filter(Predicate keep) const
    {
        std::pair<Predicate &, std::exception_ptr> state(keep, nullptr);
        const auto call = [](void *context, const psc_sample *sample) noexcept -> bool {
            auto &[predicate, thrown] = *static_cast<decltype(state) *>(context);
            try {
                return !thrown && predicate(*sample);
            } catch (...) {
                thrown = std::current_exception();
                return false;
            }
        };
        recording kept(psc_recording_filter(get(), call, &state));
        if (state.second)
            std::rethrow_exception(state.second);
        return kept;
    }
};

class sampler : public detail::handle<psc_sampler, psc_sampler_free> {
public:
    explicit sampler(psc_config config = {}) : handle(psc_sampler_new(detail::sized(config))) {}

    void trigger(const std::string &name, psc_trigger options = {})
    {
        check(psc_sampler_trigger(get(), name.c_str(), detail::sized(options)));
    }

    void values(uint64_t mask) { check(psc_sampler_values(get(), mask)); }
    void configure(psc_sampler_options options)
    {
        check(psc_sampler_configure(get(), detail::sized(options)));
    }
    void open() { check(psc_sampler_open(get())); }
    void join() { check(psc_sampler_join(get())); }
    void start() { check(psc_sampler_start(get())); }
    void stop() { check(psc_sampler_stop(get())); }
    void close() { check(psc_sampler_close(get())); }

    recording result() { return recording(psc_sampler_result(get())); }
};

/** A range of psc_type_usage. */
class memory_report
    : public detail::document<psc_memory_report, psc_memory_report_free, psc_memory_report_write> {
    using types = detail::range<psc_memory_report, psc_type_usage, psc_memory_report_type>;

public:
    using document::document;

    auto begin() const { return types(get()).begin(); }
    auto end() const { return types(get()).end(); }

    const psc_memory_facts &facts() const { return *psc_memory_report_describe(get()); }
    const psc_type_usage &operator[](const std::string &name) const
    {
        return *check(psc_memory_report_find_type(get(), name.c_str()));
    }
};

/** A range of psc_field. */
inline auto fields(const psc_type_usage &type)
{
    return detail::range<psc_type_usage, psc_field, psc_type_usage_field>(&type);
}

/** A layout. It belongs to its analyzer. */
class type {
public:
    explicit type(psc_type *layout) : layout_(check(layout)) {}
    psc_type *get() const noexcept { return layout_; }

    /** A member after the last one. */
    type &add(const std::string &name, size_t size) { return add(name, PSC_NEXT_OFFSET, size); }

    /** Takes `PSC_MEMBER(node, key)` too. */
    type &add(const std::string &name, size_t offset, size_t size)
    {
        check(psc_type_add_member(layout_, name.c_str(), offset, size));
        return *this;
    }

private:
    psc_type *layout_;
};

class analyzer : public detail::handle<psc_analyzer, psc_analyzer_free> {
public:
    analyzer() : handle(psc_analyzer_new()) {}

    type add_type(const std::string &name, size_t size)
    {
        return type(psc_analyzer_add_type(get(), name.c_str(), size));
    }
    type load_type(const std::string &name) { return type(psc_analyzer_load_type(get(), name.c_str())); }

    void annotate(type layout, const void *address, size_t count = 1, const char *tag = nullptr)
    {
        check(psc_analyzer_annotate(get(), layout.get(), address, count, tag));
    }

    void retire(const void *address) { check(psc_analyzer_retire(get(), address)); }
    memory_report map(const recording &samples)
    {
        return memory_report(psc_analyzer_map(get(), samples.get()));
    }
};

} // namespace perfscope

#endif
