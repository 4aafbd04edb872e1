/* A 32-bit x86 program that needs no 32-bit C library. */
__attribute__((noinline)) static void inner(void)
{
    for (volatile int turn = 0; turn < 20000000; turn = turn + 1) {
    }
}

__attribute__((noinline)) void outer(void)
{
    inner();
}

__asm__(".globl _start\n.type _start,@function\n_start: xor %ebp,%ebp\n call outer\n"
        " mov $1,%eax\n xor %ebx,%ebx\n int $0x80\n.size _start,.-_start\n");
