if(NOT PERFSCOPE_MINIMAL)
  perfscope_sources(collect.c combine.c context.c fold.c keys.c lines.c naming.c profile.c ranking.c
                    stack_tree.c trie.c)
  perfscope_sources(history.c history_fold.c history_tracks.c)
endif()
