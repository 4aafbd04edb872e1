/** @file
 * From C++: what a machine is, which names it knows, and what works on it.
 */
#ifndef PERFSCOPE_CATALOG_HPP
#define PERFSCOPE_CATALOG_HPP

#include <perfscope/checkup.h>
#include <perfscope/event.h>
#include <perfscope/output.hpp>

#include <limits>

namespace perfscope {

/** This machine, or the one that `options` name. */
class host : public detail::shared_handle<psc_host, psc_host_free> {
public:
    explicit host(psc_host_options options = {}) : shared_handle(psc_host_new(sized(options))) {}

    const psc_host_facts &facts() const { return *psc_host_describe(get()); }
};

/** The facts of this machine, as they were at the first call. */
inline const psc_host_facts &this_host()
{
    static const host machine;
    return machine.facts();
}

/** A range of psc_entry. */
class listing : public detail::document<psc_listing, psc_listing_free, psc_listing_write> {
public:
    using document::document;

    range<psc_entry> entries() const { return detail::range_of<psc_listing_at>(shared()); }
    auto begin() const { return entries().begin(); }
    auto end() const { return entries().end(); }
    size_t size() const { return psc_listing_count(get()); }
};

/** The built-in names, and your own. To count those, put `get()` into psc_config::catalog. */
class catalog : public detail::handle<psc_catalog, psc_catalog_free> {
public:
    /** Given the values of a metric's inputs. It outlives the catalog, so it can capture nothing. */
    using metric_function = double (*)(const double *inputs);

    catalog() : handle(psc_catalog_new(nullptr)) {}
    explicit catalog(const perfscope::host &machine) : handle(psc_catalog_new(machine.get())) {}

    const psc_host_facts &host() const { return *psc_host_describe(psc_catalog_host(get())); }

    void load(const std::string &path) { check(psc_catalog_load(get(), path.c_str())); }

    void define(const std::string &name, psc_event_definition event)
    {
        check(psc_catalog_define_event(get(), name.c_str(), sized(event)));
    }

    void define_metric(const std::string &name, psc_metric_definition metric)
    {
        check(psc_catalog_define_metric(get(), name.c_str(), sized(metric)));
    }

    void define(const std::string &name, const std::string &formula)
    {
        psc_metric_definition metric{};
        metric.formula = formula.c_str();
        define_metric(name, metric);
    }

    /** Where `compute` throws, the metric has no value. */
    void define(const std::string &name, const std::string &inputs, metric_function compute)
    {
        psc_metric_definition metric{};
        metric.inputs = inputs.c_str();
        metric.context = reinterpret_cast<void *>(compute);
        metric.compute = [](void *function, const double *values, size_t) noexcept {
            try {
                return reinterpret_cast<metric_function>(function)(values);
            } catch (...) {
                return std::numeric_limits<double>::quiet_NaN();
            }
        };
        define_metric(name, metric);
    }

    /** Whether it is an event, time or metric. If not, psc_last_error() says why; so it does for the next. */
    bool knows(const std::string &name) const { return psc_catalog_check(get(), name.c_str()) == 0; }

    /** Whether this user can count it here and now. */
    bool can_count(const std::string &name) const { return psc_catalog_probe(get(), name.c_str()) == 0; }

    listing list(psc_list_options options = {}) const
    {
        return listing(psc_catalog_list(get(), sized(options)));
    }

    listing encode(const std::string &names) const
    {
        return listing(psc_catalog_encode(get(), names.c_str()));
    }
    listing explain(const std::string &names) const
    {
        return listing(psc_catalog_explain(get(), names.c_str()));
    }
};

/** What `perfscope doctor` finds: a range of psc_finding. */
class checkup : public detail::document<psc_checkup, psc_checkup_free, psc_checkup_write> {
public:
    explicit checkup(psc_checkup_options options = {}) : document(psc_checkup_new(sized(options))) {}

    range<psc_finding> findings() const { return detail::range_of<psc_checkup_at>(shared()); }
    auto begin() const { return findings().begin(); }
    auto end() const { return findings().end(); }
};

} // namespace perfscope

#endif
