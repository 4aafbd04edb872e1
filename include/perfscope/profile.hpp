/** @file
 * From C++: the names of addresses, and where the samples fell. Not in the minimal build.
 */
#ifndef PERFSCOPE_PROFILE_HPP
#define PERFSCOPE_PROFILE_HPP

#include <perfscope/annotation.h>
#include <perfscope/profile.h>
#include <perfscope/recording.hpp>

namespace perfscope {

class symbols : public detail::handle<psc_symbols, psc_symbols_free> {
public:
    explicit symbols(const recording &samples, psc_symbols_options options = {})
        : handle(psc_symbols_new(samples.get(), sized(options)))
    {
    }

    /** The stack lasts until the next call, as does that of stack(). */
    const psc_stack &resolve(const psc_sample &sample, uint64_t address)
    {
        return *check(psc_symbols_resolve(get(), &sample, address));
    }

    const psc_stack &stack(const psc_sample &sample) { return *check(psc_symbols_stack(get(), &sample)); }

    std::vector<std::string> warnings() const { return detail::strings(psc_symbols_warning, get()); }
};

/** The innermost first. */
inline range<psc_frame> frames(const psc_stack &stack)
{
    return {{std::shared_ptr<void>(), &stack}, [](const void *of, size_t index) {
                const auto *all = static_cast<const psc_stack *>(of);
                return index < all->count ? all->frames[index] : nullptr;
            }};
}

class profile : public detail::document<psc_profile, psc_profile_free, psc_profile_write> {
public:
    explicit profile(const recording &samples, psc_profile_options options = {})
        : document(psc_profile_new(samples.get(), sized(options)))
    {
    }

    range<psc_profile_event> events() const { return detail::range_of<psc_profile_event_at>(shared()); }

    /** Of one of the events, the heaviest first. */
    range<psc_function> functions(size_t event = 0) const
    {
        using ranking = std::pair<std::shared_ptr<psc_profile>, size_t>;
        return {std::make_shared<ranking>(shared(), event), [](const void *of, size_t rank) {
                    const auto *rows = static_cast<const ranking *>(of);
                    return psc_profile_function(rows->first.get(), rows->second, rank);
                }};
    }

    std::vector<std::string> warnings() const { return detail::strings(psc_profile_warning, get()); }
};

/** The samples by source line and instruction. */
class annotation : public detail::document<psc_annotation, psc_annotation_free, psc_annotation_write> {
public:
    explicit annotation(const recording &samples, psc_annotation_options options = {})
        : document(psc_annotation_new(samples.get(), sized(options)))
    {
    }

    std::vector<std::string> warnings() const { return detail::strings(psc_annotation_warning, get()); }
};

} // namespace perfscope

#endif
