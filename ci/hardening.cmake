# The launcher and the library read hostile input outside the sandbox, so their own code is compiled
# with the options in `hardening`, whatever the compiler's defaults are. ci/test-packages checks it.
include(CheckCCompilerFlag)
include(CheckPIESupported)

if(MSVC)
  set(hardening /GS /guard:cf)
  add_link_options(/DYNAMICBASE /NXCOMPAT)
  return()
endif()

# glibc falls back to level 2 where the compiler lacks 3, but with a warning.
set(fortify_level 2)
if(NOT WIN32 AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  set(fortify_level 3)
endif()
set(hardening -fstack-protector-strong -D_GLIBCXX_ASSERTIONS
  "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE$<SEMICOLON>-D_FORTIFY_SOURCE=${fortify_level}>")

if(WIN32)
  # Older MinGW keeps the checks in this library, which must not become a DLL to ship.
  set(hardening_libraries -l:libssp.a)
  add_link_options(LINKER:--dynamicbase,--high-entropy-va,--nxcompat)
else()
  check_c_compiler_flag(-fcf-protection has_cf_protection)
  list(APPEND hardening -fstack-clash-protection $<$<BOOL:${has_cf_protection}>:-fcf-protection>)
  check_pie_supported(LANGUAGES C CXX)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
endif()
