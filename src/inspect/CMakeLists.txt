perfscope_sources(describe.c explain.c list.c listing.c probe.c write.c write_blocks.c write_json.c write_models.c)
