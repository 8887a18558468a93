target_sources(cordon_system PRIVATE
  arena.c error.c facts.c file_lock.c files.c path.c resolve.c span.c thread.c)
