add_library(cordon_toml STATIC toml.cpp)
target_link_libraries(cordon_toml PRIVATE tomlplusplus::tomlplusplus)

add_library(cordon_launcher OBJECT
  command.c config.c help.c narration.c options.c output.c report.c report_file.c text.c)
target_include_directories(cordon_launcher PUBLIC .)
target_link_libraries(cordon_launcher PUBLIC cordon_static cordon_toml jansson::jansson)

add_executable(cordon_command)
set_target_properties(cordon_command PROPERTIES OUTPUT_NAME cordon)

if(WIN32)
  target_sources(cordon_launcher PRIVATE win/platform.c win/signals.c win/wide.c)
  configure_file(win/cordon.rc.in cordon.rc @ONLY)
  configure_file(win/cordon.manifest cordon.manifest COPYONLY)
  set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/cordon.rc" PROPERTIES
    OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/cordon.manifest"
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
  target_sources(cordon_command PRIVATE win/main.c "${CMAKE_CURRENT_BINARY_DIR}/cordon.rc")
  # The manifest is among the resources, so MSVC's linker must not add its own.
  target_link_options(cordon_command PRIVATE $<IF:$<BOOL:${MSVC}>,/MANIFEST:NO,-municode>)
else()
  target_sources(cordon_launcher PRIVATE linux/platform.c linux/signals.c)
  target_compile_definitions(cordon_launcher PUBLIC _GNU_SOURCE)
  target_sources(cordon_command PRIVATE linux/main.c)
endif()
target_link_libraries(cordon_command PRIVATE cordon_launcher)

# Every command that an agent runs pays for our start-up, most of which would be the loader's.
if(NOT MSVC AND NOT CORDON_SANITIZE)
  target_link_options(cordon_command PRIVATE -static)
endif()

if(CORDON_TESTS)
  add_subdirectory(tests)
endif()
