/* A library for a thread to load. */
void plugin_touch(volatile char *page);

void plugin_touch(volatile char *page)
{
    *page = 1;
}
