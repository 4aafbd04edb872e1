/** @file
 * What the C++ headers share: errors, ownership and lists.
 */
#ifndef PERFSCOPE_COMMON_HPP
#define PERFSCOPE_COMMON_HPP

#include <perfscope/common.h>

#include <cerrno>
#include <cstddef>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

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
    if (!pointer)
        check(errno ? -errno : -EINVAL);
    return pointer;
}

inline std::string version()
{
    return psc_version();
}

/** Fills in the `size` of options that other options point to: `options.pass = sized(filters)`. */
template <class Options> const Options *sized(Options &options)
{
    options.size = sizeof options;
    return &options;
}

/** A list that the library hands out. One that a method returns keeps its object alive. */
template <class T> class range {
public:
    using at_function = const T *(*)(const void *owner, size_t index);

    class iterator {
    public:
        using iterator_category = std::forward_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = const T *;
        using reference = const T &;

        iterator() = default;
        iterator(const void *owner, at_function at) : owner_(owner), at_(at), item_(at(owner, 0)) {}

        reference operator*() const { return *item_; }
        pointer operator->() const { return item_; }
        bool operator==(const iterator &other) const { return item_ == other.item_; }
        bool operator!=(const iterator &other) const { return item_ != other.item_; }

        iterator &operator++()
        {
            item_ = at_(owner_, ++index_);
            return *this;
        }

        iterator operator++(int)
        {
            const iterator before = *this;
            ++*this;
            return before;
        }

    private:
        const void *owner_ = nullptr;
        at_function at_ = nullptr;
        const T *item_ = nullptr;
        size_t index_ = 0;
    };

    range(std::shared_ptr<const void> owner, at_function at) : owner_(std::move(owner)), at_(at) {}

    iterator begin() const { return {owner_.get(), at_}; }
    iterator end() const { return {}; }
    bool empty() const { return !at_(owner_.get(), 0); }
    size_t size() const { return static_cast<size_t>(std::distance(begin(), end())); }

    /** Throws past the end. */
    const T &operator[](size_t index) const
    {
        const T *item = at_(owner_.get(), index);
        return item ? *item : throw error(ERANGE, "the index is past the end of the list");
    }

private:
    std::shared_ptr<const void> owner_;
    at_function at_;
};

namespace detail {

/** Owns something that changes, so it can only be moved. */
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

/** Owns something that its copies, and the lists that it hands out, can share. */
template <class T, void (*Free)(T *)> class shared_handle {
public:
    explicit shared_handle(T *pointer) : pointer_(check(pointer), Free) {}
    explicit shared_handle(std::shared_ptr<T> pointer) : pointer_(std::move(pointer)) {}
    T *get() const noexcept { return pointer_.get(); }

protected:
    const std::shared_ptr<T> &shared() const noexcept { return pointer_; }

private:
    std::shared_ptr<T> pointer_;
};

/** The items that the C call `At` gives for `owner` and an index. */
template <auto At, class Owner> auto range_of(const std::shared_ptr<Owner> &owner)
{
    using item = std::remove_const_t<std::remove_pointer_t<decltype(At(owner.get(), 0))>>;
    return range<item>(
        owner, [](const void *of, size_t index) { return At(static_cast<const Owner *>(of), index); });
}

/** The same for a part of something, which this does not keep alive. */
template <auto At, class Owner> auto range_in(const Owner &part)
{
    return range_of<At>(std::shared_ptr<const Owner>(std::shared_ptr<void>(), &part));
}

template <class At, class Owner> std::vector<std::string> strings(At at, Owner *owner)
{
    std::vector<std::string> all;
    while (const char *text = at(owner, all.size()))
        all.emplace_back(text);
    return all;
}

inline std::string comma_list(std::initializer_list<std::string> names)
{
    std::string joined;
    for (const std::string &name : names)
        joined += (joined.empty() ? "" : ",") + name;
    return joined;
}

/** A function of the user's that C calls. An exception must not cross C, so it waits here. */
template <class Function> class callback {
public:
    explicit callback(Function function) : function_(std::move(function)) {}

    /** False if the function has thrown, now or before. `use` is given the function. */
    template <class Use> static bool call(void *context, Use use) noexcept
    {
        callback &self = *static_cast<callback *>(context);
        try {
            if (!self.thrown_)
                use(self.function_);
        } catch (...) {
            self.thrown_ = std::current_exception();
        }
        return !self.thrown_;
    }

    void rethrow()
    {
        if (thrown_)
            std::rethrow_exception(std::exchange(thrown_, nullptr));
    }

private:
    Function function_;
    std::exception_ptr thrown_;
};

} // namespace detail

} // namespace perfscope

#endif
