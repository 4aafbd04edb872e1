# A test that lists this among its libraries gets it in place of src/kernel/syscall.c.
file(GLOB sources CONFIGURE_DEPENDS scripted/*.c)
add_library(scripted_kernel OBJECT ${sources})
target_link_libraries(scripted_kernel PUBLIC test_support)
