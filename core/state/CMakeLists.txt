target_sources(cordon_core PRIVATE
  cache.c folder.c helper_files.c prune.c state.c)
