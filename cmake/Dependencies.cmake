# Sets PERFSCOPE_LIBRARIES to what the library links, and checks that each is installed.

set(PERFSCOPE_LIBRARIES "")
set(PERFSCOPE_DEBIAN_PACKAGES "")

function(perfscope_require library header package)
  find_library(PERFSCOPE_${library}_LIBRARY ${library})
  find_path(PERFSCOPE_${library}_INCLUDE_DIR ${header})
  if(NOT PERFSCOPE_${library}_LIBRARY OR NOT PERFSCOPE_${library}_INCLUDE_DIR)
    message(FATAL_ERROR "perfscope needs lib${library} (Debian and Ubuntu: ${package}). "
                        "With -DPERFSCOPE_MINIMAL=ON it needs only libpfm4.")
  endif()
  set(PERFSCOPE_LIBRARIES ${PERFSCOPE_LIBRARIES} ${library} PARENT_SCOPE)
  set(PERFSCOPE_DEBIAN_PACKAGES ${PERFSCOPE_DEBIAN_PACKAGES} ${package} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(PERFSCOPE_X86 ON)
elseif(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  message(FATAL_ERROR "perfscope runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

perfscope_require(pfm perfmon/pfmlib.h libpfm4-dev)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_require(dw elfutils/libdw.h libdw-dev)
  perfscope_require(elf libelf.h libelf-dev)
  perfscope_require(iberty libiberty/demangle.h libiberty-dev)
  perfscope_require(z zlib.h zlib1g-dev)
  perfscope_require(lzma lzma.h liblzma-dev)
  perfscope_require(zstd zstd.h libzstd-dev)
  perfscope_require(jansson jansson.h libjansson-dev)
  perfscope_require(csv csv.h libcsv-dev)
  perfscope_require(traceevent traceevent/event-parse.h libtraceevent-dev)
  if(PERFSCOPE_X86)
    perfscope_require(Zydis Zydis/Zydis.h libzydis-dev)
    if(NOT EXISTS ${PERFSCOPE_Zydis_INCLUDE_DIR}/Zydis/Disassembler.h) # new in version 4
      message(FATAL_ERROR "perfscope needs Zydis 4 (Debian 12, Ubuntu 24.04), and this one is older. "
                          "With -DPERFSCOPE_MINIMAL=ON it needs only libpfm4.")
    endif()
  else()
    perfscope_require(capstone capstone/capstone.h libcapstone-dev)
  endif()
endif()
