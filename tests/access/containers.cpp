/* Fills containers with rows, prints where each row and key is, and then only reads them. */
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <cstdio>
#include <ctime>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

struct Row {
    long id;
    char name[48];
    double price;
    int quantity;
};

std::optional<Row> spare;
std::shared_ptr<Row> shared = std::make_shared<Row>();

namespace {

constexpr long count = 8000;
volatile double result;

long key_of(long i)
{
    return i * 7919 % count;
}

template <typename Work> void repeat(Work work)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        result = work();
}

template <typename Map> struct Keyed {
    Map rows;

    Keyed()
    {
        for (long i = 0; i < count; i++)
            rows[key_of(i)].id = i;
        for (const auto &[key, row] : rows)
            printf("key %p\nrow %p\n", static_cast<const void *>(&key), static_cast<const void *>(&row));
    }

    __attribute__((noinline)) double read() const
    {
        double sum = 0;
        for (long i = 0; i < count; i++)
            sum += rows.find(key_of(i))->second.price;
        for (const auto &entry : rows)
            sum += entry.second.quantity;
        return sum;
    }
};

const Row &row_of(const Row &row)
{
    return row;
}

const Row &row_of(const std::unique_ptr<Row> &row)
{
    return *row;
}

template <typename Sequence> struct Listed {
    Sequence rows = Sequence(count);

    Listed()
    {
        for (auto &row : rows) {
            if constexpr (!std::is_same_v<decltype(row), Row &>)
                row = std::make_unique<Row>();
            printf("row %p\n", static_cast<const void *>(&row_of(row)));
        }
    }

    __attribute__((noinline)) double read() const
    {
        double sum = 0;
        for (const auto &row : rows)
            sum += row_of(row).price * row_of(row).quantity;
        return sum;
    }
};

/* Its samples divide the recording: before them, an address may have held something else. */
__attribute__((noinline)) void all_is_built()
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        for (int i = 0; i < 100000; i++)
            result = result + 1;
}

template <typename... Containers> void read_all()
{
    const std::tuple<Containers...> all;
    fflush(stdout);
    all_is_built();
    (repeat([&] { return std::get<Containers>(all).read(); }), ...);
    _Exit(0);
}

} // namespace

int main()
{
    read_all<Keyed<std::map<long, Row>>, Keyed<std::unordered_map<long, Row>>,
             Keyed<absl::flat_hash_map<long, Row>>, Keyed<absl::node_hash_map<long, Row>>,
             Keyed<absl::btree_map<long, Row>>, Listed<std::list<Row>>, Listed<std::deque<Row>>,
             Listed<std::vector<Row>>, Listed<std::vector<std::unique_ptr<Row>>>,
             Listed<absl::InlinedVector<Row, 2>>>();
}
