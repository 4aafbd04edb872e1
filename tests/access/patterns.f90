! As patterns.c, for Fortran.
module patterns
    implicit none

    type particle
        real(8) :: place(3), mass
    end type

    real(8), allocatable :: grid(:, :)
contains
    ! of_explicit_shape: patterns::particle/mass
    real(8) function of_explicit_shape(particles, i)
        integer, value :: i
        type(particle) :: particles(*)
        of_explicit_shape = particles(i)%mass
    end function

    ! of_assumed_shape: bounds(weights) weights[]
    real(8) function of_assumed_shape(weights, i)
        integer, value :: i
        real(8), contiguous :: weights(:)
        of_assumed_shape = weights(i)
    end function

    ! in_a_module: bounds(grid) grid[]
    real(8) function in_a_module(i, j)
        integer, value :: i, j
        in_a_module = grid(i, j)
    end function
end module
