target_sources(cordon_core PRIVATE
  console.c create_process.c desktop.c diagnose.c escaped.c guarantees.c host.c job.c
  lookup.c quoting.c spawn.c token.c unconfined.c)
