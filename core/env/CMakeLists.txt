target_sources(cordon_core PRIVATE
  environment.c proxy_variables.c)
