if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(access_stats.c advice.c advice_pad.c advice_layout.c analyzer.c archive.c bit_tree.c
                    collect.c count.c declaration.c hottest.c index.c joins.c lifetime.c load_type.c locate.c
                    mapper.c method.c origin_column.c place.c report.c sharing.c sort.c source.c type.c waiting.c
                    weights.c working_set.c)
endif()
