target_sources(cordon_core PRIVATE config.c index.c layout.c repository.c search.c workspace.c)
