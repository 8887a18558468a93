target_sources(cordon_system PRIVATE
  files.c handles.c remove.c system.c walk.c win.c)
