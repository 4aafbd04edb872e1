! Each rank has four threads. Those of rank R take 2,000 * (R + 1) page faults in "touch".
program solver
    use mpi
    use perfscope
    implicit none
    integer(1), allocatable, volatile :: bytes(:, :)
    character(32) :: padded = "touch"
    character(8) :: own_name
    character(200) :: message
    integer :: rank, status, i

    call mpi_init(status)
    call mpi_comm_rank(mpi_comm_world, rank, status)
    allocate (bytes(4096, 2000 * (rank + 1)))

    call psc_region_begin(padded)
    !$omp parallel do num_threads(4)
    do i = 1, size(bytes, 2)
        bytes(1, i) = 1
    end do
    call psc_region_end("touch")

    !$omp parallel do num_threads(4) private(own_name)
    do i = 1, 3000
        write (own_name, "(a, i0)") "part ", mod(i, 3)
        call psc_region_begin(own_name)
        call psc_region_end(own_name)
    end do

    if (rank == 0) then
        call psc_label_set("output", status)
        print "(i0)", status
        call psc_label_set(repeat("x", 300), status, message)
        print "(i0, 1x, a)", status, trim(message)
    end if
    call mpi_finalize(status)
end program
