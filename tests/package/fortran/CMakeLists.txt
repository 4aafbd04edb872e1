# Somebody else's Fortran project.
cmake_minimum_required(VERSION 3.22)
project(solver Fortran)

find_package(perfscope REQUIRED)
add_executable(solver solver.f90)
target_compile_options(solver PRIVATE -fopenmp)
target_link_options(solver PRIVATE -fopenmp)
target_link_libraries(solver PRIVATE perfscope::fortran)

# Its static variables must not reach the module.
target_compile_options(perfscope_fortran PRIVATE -std=f2008 -Wall -Wextra -Werror -fcheck=all -fno-automatic)
