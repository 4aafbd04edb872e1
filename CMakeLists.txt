cmake_minimum_required(VERSION 3.22)

file(STRINGS include/perfscope/common.h version REGEX "^#define PSC_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(perfscope VERSION ${version} LANGUAGES C
        DESCRIPTION "Count and sample CPU events for a region of a program")

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "perfscope needs 64-bit Linux")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(PERFSCOPE_MINIMAL "Need only libc and libpfm4: no event files, zstd, symbols or DWARF" OFF)
option(PERFSCOPE_DEVELOPER "Also build the tests, examples and benchmarks, with warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
if(PERFSCOPE_DEVELOPER)
  include(cmake/Developer.cmake)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  # A program that embeds perfscope builds only the library that it links.
  add_subdirectory(src EXCLUDE_FROM_ALL)
  add_subdirectory(cli EXCLUDE_FROM_ALL)
  include(cmake/Fortran.cmake)
  perfscope_add_fortran_module(include/perfscope/perfscope.f90)
  return()
endif()

add_subdirectory(src)
add_subdirectory(cli)
add_subdirectory(examples EXCLUDE_FROM_ALL)
include(cmake/Install.cmake)
if(PERFSCOPE_DEVELOPER)
  enable_testing()
  add_custom_target(all_examples ALL)
  add_dependencies(all_examples examples)
  add_custom_target(docs COMMAND ${CMAKE_COMMAND} -E env PERFSCOPE_VERSION=${PROJECT_VERSION}
                                 PERFSCOPE_DOCS=${PROJECT_BINARY_DIR}/docs doxygen docs/Doxyfile
                    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
