/** @file
 * Recordings and their samples, from C++.
 */
#ifndef PERFSCOPE_RECORDING_HPP
#define PERFSCOPE_RECORDING_HPP

#include <perfscope/cache.h>
#include <perfscope/columns.h>
#include <perfscope/output.hpp>
#include <perfscope/recording.h>
#include <perfscope/script.h>

#include <optional>
#include <string_view>

namespace perfscope {

inline bool has(const psc_sample &sample, uint64_t values)
{
    return psc_sample_has(&sample, values);
}

/** The mask of a list such as "timestamp,thread_id". */
inline uint64_t parse_values(const std::string &names)
{
    uint64_t mask = 0;
    check(psc_values_parse(names.c_str(), &mask));
    return mask;
}

/** Empty unless `value` is one of the PSC_* values. */
inline std::string_view value_name(uint64_t value)
{
    const char *name = psc_values_name(value);
    return name ? name : "";
}

/** Empty if there is no such register. */
inline std::string_view register_name(psc_architecture architecture, unsigned number)
{
    const char *name = psc_register_name(architecture, number);
    return name ? name : "";
}

inline std::optional<unsigned> register_number(psc_architecture architecture, const char *name)
{
    const int number = psc_register_number(architecture, name);
    return number < 0 ? std::nullopt : std::optional(static_cast<unsigned>(number));
}

/** Empty if it was not recorded. `registers` may be null. */
inline std::optional<uint64_t> register_value(const psc_registers *registers, const char *name)
{
    uint64_t value = 0;
    return psc_registers_get(registers, name, &value) ? std::optional(value) : std::nullopt;
}

/** The records of a recording in time order, for one pass. A record lasts until the iterator moves on. */
class cursor : public detail::shared_handle<psc_cursor, psc_cursor_free> {
public:
    class iterator {
    public:
        using iterator_category = std::input_iterator_tag;
        using value_type = psc_sample;
        using difference_type = std::ptrdiff_t;
        using pointer = const psc_sample *;
        using reference = const psc_sample &;

        iterator() = default;
        explicit iterator(std::shared_ptr<psc_cursor> source) : source_(std::move(source)) { ++*this; }

        reference operator*() const { return *sample_; }
        pointer operator->() const { return sample_; }
        bool operator==(const iterator &other) const { return sample_ == other.sample_; }
        bool operator!=(const iterator &other) const { return sample_ != other.sample_; }

        iterator &operator++()
        {
            sample_ = psc_cursor_next(source_.get());
            if (!sample_)
                check(psc_cursor_error(source_.get()));
            return *this;
        }
        void operator++(int) { ++*this; }

    private:
        std::shared_ptr<psc_cursor> source_;
        const psc_sample *sample_ = nullptr;
    };

    cursor(const psc_recording *of, unsigned kinds) : shared_handle(psc_cursor_new(of))
    {
        psc_cursor_select(get(), kinds);
    }

    iterator begin() const { return iterator(shared()); }
    iterator end() const { return {}; }
};

namespace detail {

/** A psc_warning_fn for a vector of strings. */
inline void keep_warning(void *warnings, const char *message) noexcept
{
    try {
        static_cast<std::vector<std::string> *>(warnings)->emplace_back(message);
    } catch (const std::bad_alloc &) { /* it must not cross C, and what was written is still whole */
    }
}

} // namespace detail

/** A range of psc_sample, in time order. A sample lasts until the iterator moves on. */
class recording : public detail::document<psc_recording, psc_recording_free, psc_recording_write> {
public:
    using iterator = cursor::iterator;
    using document::document;

    /** Open a perf.data file. */
    explicit recording(const std::string &path) : document(psc_recording_open(path.c_str())) {}

    /** The same for the rest of a stream. */
    explicit recording(std::FILE *in, psc_recording_options options = {})
        : document(psc_recording_read(in, sized(options)))
    {
    }

    iterator begin() const { return records(PSC_RECORD_SAMPLE).begin(); }
    iterator end() const { return {}; }

    /** The records of these kinds: #psc_record_kind bits. */
    cursor records(unsigned kinds) const { return {get(), kinds}; }

    const psc_recording_facts &facts() const { return *psc_recording_describe(get()); }
    const psc_host_facts &host() const { return *psc_host_describe(psc_recording_host(get())); }
    range<psc_recorded_event> events() const { return detail::range_of<psc_recording_event>(shared()); }
    std::vector<std::string> warnings() const { return detail::strings(psc_recording_warning, get()); }
    std::vector<std::string> remarks() const { return detail::strings(psc_recording_remark, get()); }

    /** The samples for which `keep` is true. What it throws is passed on. */
    template <class Predicate> recording filter(Predicate keep) const
    {
        using callback = detail::callback<Predicate>;
        callback state(std::move(keep));
        const auto call = [](void *context, const psc_sample *sample) noexcept {
            bool is_kept = false;
            return callback::call(context,
                                  [&](Predicate &test) { is_kept = static_cast<bool>(test(*sample)); }) &&
                   is_kept;
        };
        recording kept(psc_recording_filter(get(), call, &state));
        state.rethrow();
        return kept;
    }

    recording with_label(const std::string &label) const
    {
        return recording(psc_recording_filter_label(get(), label.c_str()));
    }

    /** Returns the reasons why names are missing, unless `options` has a function for them. */
    std::vector<std::string> write(std::FILE *out, psc_output options = {}) const
    {
        std::vector<std::string> missing;
        if (!options.warn) {
            options.warn = detail::keep_warning;
            options.warn_context = &missing;
        }
        document::write(out, options);
        return missing;
    }

    /**
     * The same into a file, whose extension picks the format unless `options` has one. If it holds registers,
     * stack contents or kernel addresses, it is no more readable than the recording.
     */
    std::vector<std::string> write(const std::string &path, psc_output options = {}) const
    {
        options = detail::for_path(path, options);
        file out(path, options.format == PSC_FORMAT_PERF_DATA
                           ? 0600
                           : psc_recording_export_mode(get(), sized(options)));
        std::vector<std::string> missing = write(out.stream(), options);
        out.commit();
        return missing;
    }

    /** As the text of `perf script`. */
    void write_script(std::FILE *out, psc_script_options options = {}) const
    {
        check(psc_recording_write_script(get(), out, sized(options)));
    }

    /** The CSV's columns as an Arrow C stream, which the caller releases. */
    void columns(ArrowArrayStream &stream, psc_output options = {}) const
    {
        check(psc_recording_columns(get(), sized(options), &stream));
    }

    void save(const std::string &path) const { check(psc_recording_save(get(), path.c_str())); }

    void cache_binaries(psc_cache_options options = {}) const
    {
        check(psc_recording_cache_binaries(get(), sized(options)));
    }

    /** Pack the sampled binaries for another machine. Returns a warning for each that is missing. */
    std::vector<std::string> write_archive(const std::string &path, psc_symbols_options options = {}) const
    {
        std::vector<std::string> missing;
        file out(path, 0600);
        check(
            psc_recording_write_archive(get(), out.stream(), sized(options), detail::keep_warning, &missing));
        out.commit();
        return missing;
    }
};

} // namespace perfscope

#endif
