target_sources(cordon_core PRIVATE
  asked_paths.c denials.c
  explain.c patterns.c plan.c repositories.c restricted_paths.c roots.c settings.c)
