target_sources(cordon_system PRIVATE
  socket.c)
target_sources(cordon_core PRIVATE
  forward.c host.c http.c lookup.c proxy.c relay.c serve.c upstream.c)
