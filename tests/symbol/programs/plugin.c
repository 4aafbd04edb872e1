/* Calls back into the program, so that hardly a sample is in the library itself. */
void plugin_entry(void (*callback)(void))
{
    callback();
}
