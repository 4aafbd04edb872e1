/** @file
 * From C++: which fields of which types the samples fell on. Not in the minimal build.
 */
#ifndef PERFSCOPE_MEMORY_HPP
#define PERFSCOPE_MEMORY_HPP

#include <perfscope/memory_report.h>
#include <perfscope/profile.hpp>

namespace perfscope {

/** A range of psc_type_usage. */
class memory_report
    : public detail::document<psc_memory_report, psc_memory_report_free, psc_memory_report_write> {
public:
    using document::document;

    /** With the types that the debug information has. Nothing needs to be registered. */
    explicit memory_report(const recording &samples, psc_memory_options options = {})
        : document(psc_memory_report_new(samples.get(), sized(options)))
    {
    }

    range<psc_type_usage> types() const { return detail::range_of<psc_memory_report_type>(shared()); }
    auto begin() const { return types().begin(); }
    auto end() const { return types().end(); }

    const psc_type_usage &operator[](const std::string &name) const
    {
        return *check(psc_memory_report_find_type(get(), name.c_str()));
    }

    const psc_memory_facts &facts() const { return *psc_memory_report_describe(get()); }
    range<psc_advice> advice() const { return detail::range_of<psc_memory_report_advice>(shared()); }
    range<psc_shared_line> shared_lines() const
    {
        return detail::range_of<psc_memory_report_shared_line>(shared());
    }
    range<psc_source_samples> unplaced() const
    {
        return detail::range_of<psc_memory_report_unplaced>(shared());
    }
    std::vector<std::string> warnings() const { return detail::strings(psc_memory_report_warning, get()); }

    /** One HTML page with this report and `functions`. */
    void write_page(const std::string &path, const profile &functions, psc_output options = {}) const
    {
        file out(path);
        check(psc_memory_report_write_page(get(), functions.get(), out.stream(), sized(options)));
        out.commit();
    }
};

inline range<psc_field> fields(const psc_type_usage &of)
{
    return detail::range_in<psc_type_usage_field>(of);
}

inline const psc_field &find(const psc_type_usage &in, const std::string &field)
{
    return *check(psc_type_usage_find_field(&in, field.c_str()));
}

inline range<psc_hot_instance> instances(const psc_type_usage &of)
{
    return detail::range_in<psc_type_usage_instance>(of);
}

inline range<psc_field_function> functions(const psc_field &of)
{
    return detail::range_in<psc_field_function_at>(of);
}

inline range<psc_source_samples> source_lines(const psc_field &of)
{
    return detail::range_in<psc_field_source>(of);
}

inline range<psc_line_access> accesses(const psc_shared_line &of)
{
    return detail::range_in<psc_shared_line_access>(of);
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

    size_t size() const { return psc_type_size(layout_); }
    range<psc_member> members() const { return detail::range_in<psc_type_member>(*layout_); }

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

    type load_type(const std::string &name, const std::string &binary)
    {
        return type(psc_analyzer_load_type_from(get(), name.c_str(), binary.c_str()));
    }

    /** The type that was added or loaded as `name`. Any other is loaded from the debug information now. */
    type find_type(const char *name)
    {
        psc_type *known = psc_analyzer_find_type(get(), name);
        return type(known ? known : psc_analyzer_load_type(get(), name));
    }

    void annotate(type layout, const void *address, size_t count = 1, const char *tag = nullptr)
    {
        check(psc_analyzer_annotate(get(), layout.get(), address, count, tag));
    }

    void annotate(const char *type_name, const void *address, size_t count = 1, const char *tag = nullptr)
    {
        annotate(find_type(type_name), address, count, tag);
    }

    void annotate(const std::string &type_name, const void *address, size_t count = 1,
                  const char *tag = nullptr)
    {
        annotate(type_name.c_str(), address, count, tag);
    }

    void annotate_at(type layout, uint64_t address, size_t count, psc_instance_options options = {})
    {
        check(psc_analyzer_annotate_at(get(), layout.get(), address, count, sized(options)));
    }

    void retire(const void *address) { check(psc_analyzer_retire(get(), address)); }

    /** Throws if two instances overlap. */
    void check_overlaps() { check(psc_analyzer_check(get())); }

    memory_report map(const recording &samples)
    {
        return memory_report(psc_analyzer_map(get(), samples.get()));
    }
};

} // namespace perfscope

#endif
