/* A program to annotate. The tests find its lines by the words in their comments. */
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace shop {

struct Order {
    Order *next;
    char customer[112];
    long amount;
};

template <typename Sum> __attribute__((noinline)) Sum total(const Order *order)
{
    Sum sum = 0;
    for (; order; order = order->next) /* follows */
        sum += order->amount;          /* adds <b> "all" */
    return sum;
}

static inline void charge(Order *order)
{
    *static_cast<volatile long *>(&order->amount) = 1; /* charges */
}

/* Each store is the first to touch its page. */
__attribute__((noinline)) void open_books(char *pages, long page_size, std::vector<long> &ledger)
{
    for (long i = 0; i < 300; i++)
        charge(reinterpret_cast<Order *>(pages + i * page_size));
    for (long i = 300; i < 400; i++) {
        auto *order = reinterpret_cast<volatile Order *>(pages + i * page_size);
        order->next = nullptr; /* unlinks */
    }
    ledger.clear(); /* clears */
}

} // namespace shop

int main(int count, char **)
{
    const long page_size = sysconf(_SC_PAGESIZE), orders = 1 << 16;
    const size_t size = 400 * page_size;
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    std::vector<long> ledger(count);
    shop::open_books(static_cast<char *>(pages), page_size, ledger);

    std::vector<shop::Order> all(count > 1 ? orders : 1);
    for (long i = 1; i < static_cast<long>(all.size()); i++)
        all[(i - 1) * 40503 % orders].next = &all[i * 40503 % orders];
    long sum = 0;
    for (const clock_t start = clock(); count > 1 && clock() - start < CLOCKS_PER_SEC / 5; all[0].amount++)
        sum += shop::total<long>(all.data());
    printf("%ld\n", sum);
}
