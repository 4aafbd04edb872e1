# The sources are compiled once, for both the shared and the static library.
add_library(perfscope_objects OBJECT)
set_target_properties(perfscope_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11
                      C_VISIBILITY_PRESET hidden)
target_compile_definitions(perfscope_objects PRIVATE _GNU_SOURCE)
target_compile_options(perfscope_objects PRIVATE -fno-semantic-interposition ${PERFSCOPE_STRICT_WARNINGS})
target_include_directories(perfscope_objects PRIVATE . ../include)

function(perfscope_sources)
  target_sources(perfscope_objects PRIVATE ${ARGN})
endfunction()

# Each folder includes only the folders before it.
set(folders base kernel host event metric target inspect count region recording perfdata symbol cache sample ptrace pass profile insn access annotate memory compare export doctor)
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()

add_library(perfscope_shared SHARED $<TARGET_OBJECTS:perfscope_objects>)
add_library(perfscope_static STATIC $<TARGET_OBJECTS:perfscope_objects>)
foreach(library ${PERFSCOPE_LIBRARIES})
  target_include_directories(perfscope_objects SYSTEM PRIVATE ${PERFSCOPE_${library}_INCLUDE_DIR})
  list(APPEND library_files ${PERFSCOPE_${library}_LIBRARY})
endforeach()
foreach(target perfscope_shared perfscope_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME perfscope
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE ${library_files} m pthread)
endforeach()
set_target_properties(perfscope_static PROPERTIES EXPORT_NAME static)

# Thread and exit handlers point into the library, so it must never be unloaded.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/perfscope.map)
set_target_properties(perfscope_shared PROPERTIES EXPORT_NAME perfscope VERSION ${PROJECT_VERSION} SOVERSION 1
                      LINK_DEPENDS ${version_script})
target_link_options(perfscope_shared PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)

add_library(perfscope::static ALIAS perfscope_static)
if(BUILD_SHARED_LIBS)
  add_library(perfscope::perfscope ALIAS perfscope_shared)
else()
  add_library(perfscope::perfscope ALIAS perfscope_static)
endif()
