target_sources(cordon_system PRIVATE
  daemon.c expiry.c journal.c locks.c placeholder.c programs.c)
target_sources(cordon_core PRIVATE
  acquire.c private_folders.c release.c revoke.c watch.c)
