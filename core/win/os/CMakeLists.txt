target_sources(cordon_system PRIVATE
  files.c handles.c locks.c remove.c security.c system.c walk.c win.c)
