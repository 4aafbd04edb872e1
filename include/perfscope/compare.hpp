/** @file
 * From C++: whether a change helped. Not in the minimal build.
 */
#ifndef PERFSCOPE_COMPARE_HPP
#define PERFSCOPE_COMPARE_HPP

#include <perfscope/compare.h>
#include <perfscope/counter.hpp>

namespace perfscope {

inline std::string_view name_of(psc_change_verdict verdict)
{
    return psc_change_verdict_name(verdict);
}

/** A range of psc_change. */
class comparison : public detail::document<psc_comparison, psc_comparison_free, psc_comparison_write> {
public:
    using document::document;

    range<psc_change> rows() const { return detail::range_of<psc_comparison_row>(shared()); }
    auto begin() const { return rows().begin(); }
    auto end() const { return rows().end(); }

    std::vector<std::string> warnings() const { return detail::strings(psc_comparison_warning, get()); }
};

inline comparison compare_commands(const std::string &before, const std::string &after,
                                   psc_compare_options options = {})
{
    return comparison(psc_compare_commands(before.c_str(), after.c_str(), sized(options)));
}

inline comparison compare_files(const std::string &before, const std::string &after,
                                psc_compare_options options = {})
{
    return comparison(psc_compare_files(before.c_str(), after.c_str(), sized(options)));
}

/** `before` and `after` each do one run, and return its result. What they throw is passed on. */
template <class Before, class After>
comparison compare_runs(Before before, After after, psc_compare_options options = {})
{
    auto run = [&](bool is_after, psc_comparison *into) {
        for (const psc_value &value : is_after ? after() : before())
            check(psc_comparison_add(into, &value));
    };
    using callback = detail::callback<decltype(run)>;
    callback state(run);
    const auto call = [](void *context, bool is_after, psc_comparison *into) noexcept {
        return callback::call(context, [&](auto &function) { function(is_after, into); }) ? 0 : -ECANCELED;
    };
    psc_comparison *made = psc_compare_runs(call, &state, sized(options));
    if (!made)
        state.rethrow();
    return comparison(made);
}

} // namespace perfscope

#endif
