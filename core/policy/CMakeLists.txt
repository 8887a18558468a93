target_sources(cordon_core PRIVATE
  explain.c plan.c restricted_paths.c settings.c)
