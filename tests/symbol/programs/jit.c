/*
 * A JIT compiler that puts two functions at one address, one after the other. With "map" it describes them in
 * a perf map, with "dump" in a jitdump file. With "fork" a child makes the second.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__ /* a frame, and a loop that counts its argument down */
static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#else
static const char loop[] =
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x04\x00\xf1\xe1\xff\xff\x54\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
#endif

static FILE *dump;

static void put(const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, dump);
}

static void begin_record(uint32_t kind, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put((uint32_t[]){kind, (uint32_t)size + 16}, 8);
    put((uint64_t[]){(uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec}, 8);
}

static void open_dump(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    put((uint32_t[]){0x4A695444, 1, 40, 62, 0, (uint32_t)getpid(), 0, 0, 0, 0}, 40);
    fflush(dump);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void describe(const char *name, uint64_t address, uint32_t line)
{
    if (dump) {
        begin_record(2, 32 + sizeof "script.x");
        put((uint64_t[]){address, 1, address, line}, 32);
        put("script.x", sizeof "script.x");
        begin_record(0, 40 + strlen(name) + 1 + sizeof loop);
        put((uint64_t[]){0, address, address, sizeof loop, line}, 40);
        put(name, strlen(name) + 1);
        put(loop, sizeof loop);
        fflush(dump);
        return;
    }
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "not a line\n0x%lx  %zx %s\r\n1 1 unfinished", address, sizeof loop, name);
    fclose(map);
    puts(path);
    fflush(stdout);
}

__attribute__((noinline)) void run_generated(char *code, const char *name, uint32_t line)
{
    if (name)
        describe(name, (uintptr_t)code, line);
    ((void (*)(long))(uintptr_t)code)(60000000);
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    if (strcmp(mode, "dump") == 0)
        open_dump();
    run_generated(code, strcmp(mode, "silent") ? "JS:*first a@b.js:1" : NULL, 10);
    if (dump || (strcmp(mode, "fork") == 0 && fork() == 0))
        run_generated(code, "second", 20);
    wait(NULL);
    if (strcmp(mode, "linger") == 0) /* for a recorder to find our /tmp */
        usleep(300000);
    return 0;
}
