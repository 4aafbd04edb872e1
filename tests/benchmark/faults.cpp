/* Benchmarks whose every iteration has 8 page faults that count. */
#include <perfscope/benchmark.hpp>

#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace {

const char *const names = "page-faults,task-clock,cpus-utilized,instructions";

void fault(size_t pages)
{
    const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    void *memory =
        mmap(nullptr, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < pages; i++)
        static_cast<volatile char *>(memory)[i * page_size] = 1;
    munmap(memory, pages * page_size);
}

void plain(benchmark::State &state)
{
    fault(100);
    for (auto _ : perfscope::counted(state, names))
        fault(8);
    fault(100);
}

void paused(benchmark::State &state)
{
    for (auto _ : perfscope::counted(state, names)) {
        state.PauseTiming();
        fault(30);
        state.ResumeTiming();
        fault(8);
    }
}

void paused_by_scope(benchmark::State &state)
{
    for (auto _ : perfscope::counted(state, names)) {
        fault(8);
        const benchmark::ScopedPauseTiming pause(state);
        fault(30);
    }
}

void with_a_worker(benchmark::State &state)
{
    for (auto _ : perfscope::counted(state, names))
        std::thread(fault, 8).join();
}

void mistyped(benchmark::State &state)
{
    for (auto _ : perfscope::counted(state, "page-fualts"))
        fault(8);
}

} // namespace

BENCHMARK(plain)->Iterations(300)->Threads(1)->Threads(3);
BENCHMARK(paused)->Iterations(300)->Threads(1)->Threads(3);
BENCHMARK(paused_by_scope)->Iterations(300);
BENCHMARK(with_a_worker)->Iterations(300);
BENCHMARK(mistyped)->Iterations(1)->Threads(2);
BENCHMARK_MAIN();
