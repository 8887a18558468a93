# The libraries of the launcher and the tests, as imported targets. libcordon needs none.
include(CheckCXXSourceCompiles)

# Says all that is missing at once, by the names that the distributions use.
function(cordon_find_headers)
  set(libraries jansson tomlplusplus seccomp)
  set(headers jansson.h toml++/toml.h seccomp.h)
  foreach(library header IN ZIP_LISTS libraries headers)
    find_path(${library}_INCLUDE_DIR "${header}")
    if(NOT ${library}_INCLUDE_DIR AND NOT (WIN32 AND library STREQUAL seccomp))
      string(APPEND missing "\n  ${library} (${header}; on Debian, lib${library}-dev)")
    endif()
  endforeach()
  if(missing)
    message(FATAL_ERROR "Cordon needs the development files of:${missing}")
  endif()
endfunction()

# Takes the first of the names in ARGN. Debian's CMake packages for these link only dynamically.
function(cordon_import target header library)
  find_path(${library}_INCLUDE_DIR "${header}" REQUIRED)
  find_library(${library}_LIBRARY NAMES ${ARGN} ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${${library}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${library}_INCLUDE_DIR}")
endfunction()

# Not every distribution has the static libraries that this needs.
function(cordon_check_static_pie)
  find_library(jansson_ARCHIVE libjansson.a)
  set(CMAKE_REQUIRED_INCLUDES "${jansson_INCLUDE_DIR}")
  if(jansson_ARCHIVE)
    set(CMAKE_REQUIRED_LIBRARIES "${jansson_ARCHIVE}")
  endif()
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
  check_cxx_source_compiles("#include <jansson.h>
    int main() { try { throw json_dumps(json_object(), 0); } catch (char *) {} }" CORDON_STATIC_PIE)
endfunction()

cordon_find_headers()
if(NOT WIN32 AND NOT CORDON_SANITIZE)
  cordon_check_static_pie()
endif()
if(WIN32 OR CORDON_STATIC_PIE)
  set(archive libjansson.a)
endif()
cordon_import(jansson::jansson jansson.h jansson ${archive})

add_library(tomlplusplus::tomlplusplus INTERFACE IMPORTED)
target_include_directories(tomlplusplus::tomlplusplus INTERFACE "${tomlplusplus_INCLUDE_DIR}")

if(CORDON_TESTS AND MSVC)
  find_package(check CONFIG REQUIRED)
elseif(CORDON_TESTS)
  cordon_import(Check::check check.h check libcheck_pic.a libcheck.a)
  find_library(subunit_LIBRARY subunit)
  target_link_libraries(Check::check INTERFACE
    m pthread $<$<BOOL:${subunit_LIBRARY}>:${subunit_LIBRARY}>)
endif()
