/* What patterns.c only declares. */
void *volatile escaped;

__attribute__((noinline)) struct node *node_of(long key)
{
    escaped = (char *)escaped + key;
    return escaped;
}

__attribute__((noinline)) void opaque(void *pointer)
{
    escaped = pointer;
    __asm__ volatile("" ::: "memory");
}

__attribute__((noinline)) void *untyped_memory(void)
{
    return escaped;
}

int main(void)
{
    return 0;
}
