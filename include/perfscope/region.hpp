/** @file
 * Named regions and labels from C++, and their report.
 */
#ifndef PERFSCOPE_REGION_HPP
#define PERFSCOPE_REGION_HPP

#include <perfscope/label.h>
#include <perfscope/output.hpp>
#include <perfscope/region.h>

#include <array>
#include <string_view>

namespace perfscope {

/**
 * A call of a named region, from here to the end of the scope. It never throws: the report at exit tells of a
 * failure.
 */
class region {
public:
    /** `name` must last as long as the region. */
    [[nodiscard]] explicit region(const char *name) noexcept : name_(begin(name)) {}
    [[nodiscard]] explicit region(std::string name) noexcept
        : kept_(std::move(name)), name_(begin(kept_.c_str()))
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
    static const char *begin(const char *name) noexcept
    {
        return psc_region_begin(name) == 0 ? name : nullptr;
    }

    std::string kept_;
    const char *name_;
};

/**
 * The label of this thread's samples, from here to the end of the scope. Then the `label` around it holds
 * again. It never throws: a text of more than #PSC_LABEL_MAX bytes is cut.
 */
class label {
public:
    [[nodiscard]] explicit label(std::string_view text) noexcept : outer_(current())
    {
        size_t size = text.size() < PSC_LABEL_MAX ? text.size() : size_t{PSC_LABEL_MAX};
        while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) /* inside a UTF-8 character */
            size--;
        current()[text.copy(current().data(), size)] = '\0';
        psc_label_set(current().data());
    }

    ~label() { psc_label_set((current() = outer_).data()); }

    label(const label &) = delete;
    label &operator=(const label &) = delete;

private:
    using buffer = std::array<char, PSC_LABEL_MAX + 1>;

    static buffer &current() noexcept
    {
        static thread_local buffer text;
        return text;
    }

    buffer outer_;
};

/** Write the report now. It may be called in a signal handler, so it returns false instead of throwing. */
inline bool flush_regions() noexcept
{
    return psc_region_flush() == 0;
}

/** For a recorder: the value of #PSC_RECORDER_VARIABLE for the programs that it starts. */
inline std::string follow_children()
{
    return check(psc_label_follow_children());
}

/** A range of psc_region. */
class region_report
    : public detail::document<psc_region_report, psc_region_report_free, psc_region_report_write> {
public:
    /** The calls that have ended in this process so far. */
    region_report() : document(psc_region_report_new()) {}

    /** Combine JSON reports. */
    static region_report read(const std::vector<std::string> &paths)
    {
        std::vector<const char *> names;
        names.reserve(paths.size());
        for (const std::string &path : paths)
            names.push_back(path.c_str());
        return region_report(psc_region_report_read(names.data(), names.size()));
    }

    explicit region_report(psc_region_report *made) : document(made) {}

    range<psc_region> regions() const { return detail::range_of<psc_region_report_at>(shared()); }
    auto begin() const { return regions().begin(); }
    auto end() const { return regions().end(); }

    const psc_region &operator[](const std::string &name) const
    {
        return *check(psc_region_report_find(get(), name.c_str()));
    }

    std::vector<std::string> warnings() const { return detail::strings(psc_region_report_warning, get()); }
};

inline range<psc_region_value> values(const psc_region &of)
{
    return detail::range_in<psc_region_value_at>(of);
}

inline const psc_region_value &find(const psc_region &in, const std::string &value)
{
    return *check(psc_region_value_find(&in, value.c_str()));
}

inline range<psc_region_thread> threads(const psc_region &of)
{
    return detail::range_in<psc_region_thread_at>(of);
}

inline const psc_value &find(const psc_region_thread &in, const std::string &value)
{
    return *check(psc_region_thread_value(&in, value.c_str()));
}

} // namespace perfscope

#endif
