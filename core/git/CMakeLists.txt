target_sources(cordon_core PRIVATE
  config.c repository.c)
