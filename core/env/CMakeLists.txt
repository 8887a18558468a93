target_sources(cordon_core PRIVATE
  environment.c git_variables.c proxy_variables.c tool_folders.c variables.c)
