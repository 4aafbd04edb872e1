// Libraries' containers, as a program that knows nothing of perfscope uses them. Usage: containers NAME
#include "running.h"

#include <cstring>
#include <deque>
#include <list>
#include <readerwriterqueue/readerwriterqueue.h>

struct Row {
    uint64_t id, value;
};

static std::list<Row> rows(256);
static std::deque<std::list<Row>::iterator> handles;
static moodycamel::ReaderWriterQueue<uint64_t> queue(500);
static volatile uint64_t sink;

// The loop never follows a link of the list, although the links hold the same values as the deque.
APART static std::list<Row>::iterator handle_at(size_t index)
{
    return handles[index % (1 << 21)];
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "queue") == 0) {
        run_together([](uint64_t turn) { queue.try_enqueue(turn); },
                     [](uint64_t item) { queue.try_dequeue(item); });
        return 0;
    }
    handles.resize(1 << 21, rows.begin());
    run_alone([](uint64_t turn) { sink = handle_at(mix(turn + sink))->value; });
    return 0;
}
