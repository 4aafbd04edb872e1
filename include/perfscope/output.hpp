/** @file
 * Writing results, recordings and reports from C++.
 */
#ifndef PERFSCOPE_OUTPUT_HPP
#define PERFSCOPE_OUTPUT_HPP

#include <perfscope/common.hpp>
#include <perfscope/path.h>

#include <cstdio>
#include <cstdlib>

namespace perfscope {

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

/** `options` for one type of a memory report, or one event of a profile. `name` is not copied. */
inline psc_output only(const char *name, psc_output options = {})
{
    options.select = name;
    return options;
}

/** With the host, process id and MPI rank in place of `%h`, `%p` and `%r`. */
inline std::string expand_path(const std::string &pattern)
{
    const std::unique_ptr<char, void (*)(void *)> path(check(psc_path_expand(pattern.c_str())), std::free);
    return path.get();
}

/** Safe to print on a terminal. */
inline std::string plain_text(std::string text)
{
    psc_text_make_plain(text.data());
    return text.c_str();
}

/** It replaces its path at `commit()`, and never without that. */
class file : public detail::handle<psc_file, psc_file_free> {
public:
    explicit file(const std::string &path, mode_t mode = 0666) : handle(psc_file_new(path.c_str(), mode)) {}

    std::FILE *stream() const { return psc_file_stream(get()); }
    void commit() { check(psc_file_commit(get())); }
};

namespace detail {

/** Any text fits a `.txt` file, so there the writer's default holds. */
inline psc_output for_path(const std::string &path, psc_output options)
{
    const psc_format named = psc_format_of_path(path.c_str());
    if (options.format == PSC_FORMAT_DEFAULT && named != PSC_FORMAT_TABLE)
        options.format = named;
    return options;
}

/** A handle that has a writer. */
template <class T, void (*Free)(T *), int (*Write)(const T *, FILE *, const psc_output *)>
class document : public shared_handle<T, Free> {
public:
    using shared_handle<T, Free>::shared_handle;

    void write(std::FILE *out, psc_output options = {}) const
    {
        check(Write(this->get(), out, sized(options)));
    }

    /** The file appears whole or not at all. Without a format in `options`, its extension picks one. */
    void write(const std::string &path, psc_output options = {}) const
    {
        file out(path);
        write(out.stream(), for_path(path, options));
        out.commit();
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

} // namespace perfscope

#endif
