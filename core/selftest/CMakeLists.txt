target_sources(cordon_core PRIVATE
  doctor.c selftest.c)
