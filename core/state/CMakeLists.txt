target_sources(cordon_core PRIVATE
  cache.c helper_files.c state.c)
