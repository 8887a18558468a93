target_sources(cordon_system PRIVATE daemon.c expiry.c journal.c programs.c)
target_sources(cordon_core PRIVATE
  acquire.c missing_hidden.c placeholder.c private_folders.c release.c revoke.c watch.c)
