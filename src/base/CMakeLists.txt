perfscope_sources(alloc.c cpu_list.c descriptor.c draft.c error.c file.c guard.c json.c map.c number.c options.c
                  path.c proc_id.c quote.c stream.c strset.c sysfile.c table.c text.c utf8.c value.c version.c)
