target_sources(cordon_core PRIVATE
  create_process.c desktop.c diagnose.c job.c lookup.c quoting.c selfcheck.c spawn.c token.c)
