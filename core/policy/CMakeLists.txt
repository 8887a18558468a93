target_sources(cordon_core PRIVATE
  asked_paths.c denials.c explain.c hidden_tracked.c patterns.c plan.c repositories.c
  restricted_paths.c roots.c secrets.c settings.c)
