# The command's C code, compiled again for musl. docs/architecture.md gives the reason.

string(REPLACE "-gnu" "-musl" architecture "${CMAKE_LIBRARY_ARCHITECTURE}")
find_file(CORDON_MUSL_SPECS musl-gcc.specs PATHS /usr/lib/${architecture})
# The unwinder needs the table, and refers to pthread_once only weakly.
set(musl_options -static "-specs=${CORDON_MUSL_SPECS}"
  -Wl,--eh-frame-hdr,--undefined=pthread_once,--gc-sections
  -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
set(musl_support linux/first_heap.c linux/glibc_names.c)

if(CORDON_MUSL_SPECS AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING
    AND NOT DEFINED CORDON_MUSL_TRIAL)
  set(CMAKE_TRY_COMPILE_CONFIGURATION "${CMAKE_BUILD_TYPE}")
  set(sources linux/musl_trial.c ${musl_support} toml.cpp)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  try_run(CORDON_MUSL_TRIAL CORDON_MUSL_LINKS "${CMAKE_CURRENT_BINARY_DIR}/musl" SOURCES ${sources}
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${CMAKE_CURRENT_SOURCE_DIR}"
    COMPILE_DEFINITIONS -D_GNU_SOURCE
    LINK_OPTIONS ${musl_options}
    LINK_LIBRARIES jansson::jansson tomlplusplus::tomlplusplus)
endif()
if(NOT CORDON_MUSL_LINKS OR NOT CORDON_MUSL_TRIAL EQUAL 0)
  message(STATUS "musl is missing or does not work here, so the command will start more slowly")
  return()
endif()

# Of the system's headers, only these may be seen: any other would be glibc's.
set(headers "${CMAKE_CURRENT_BINARY_DIR}/musl/include")
file(MAKE_DIRECTORY "${headers}")
foreach(name IN ITEMS linux/types.h asm/types.h asm-generic/types.h jansson.h jansson_config.h)
  find_path(holder ${name} REQUIRED NO_CACHE)
  string(REGEX REPLACE "/.*" "" name ${name})
  file(CREATE_LINK "${holder}/${name}" "${headers}/${name}" SYMBOLIC)
  unset(holder)
endforeach()

add_library(cordon_musl OBJECT)
foreach(part IN ITEMS cordon_system cordon_core cordon_launcher)
  get_target_property(sources ${part} SOURCES)
  get_target_property(folder ${part} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    target_sources(cordon_musl PRIVATE "${source}")
  endforeach()
endforeach()
target_include_directories(cordon_musl PRIVATE $<TARGET_PROPERTY:cordon_core,INCLUDE_DIRECTORIES> .)
target_compile_definitions(cordon_musl PRIVATE $<TARGET_PROPERTY:cordon_core,COMPILE_DEFINITIONS>)
# musl's ioctl takes an int, which the kernel's request numbers overflow by design.
target_compile_options(cordon_musl PRIVATE
  "-specs=${CORDON_MUSL_SPECS}" "-isystem${headers}" -Wno-overflow)
set_target_properties(cordon_musl PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(cordon_musl cordon_generated)

target_sources(cordon_command PRIVATE ${musl_support})
target_compile_definitions(cordon_command PRIVATE _GNU_SOURCE)
target_include_directories(cordon_command PRIVATE .)
target_link_libraries(cordon_command PRIVATE cordon_musl cordon_toml jansson::jansson)
target_link_options(cordon_command PRIVATE ${musl_options})
