perfscope_sources(cgroup.c config.c debug.c open.c own_threads.c refusal.c target.c)
