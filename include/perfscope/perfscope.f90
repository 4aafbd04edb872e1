! Named regions and labels for Fortran 2008. Compile this file with your program, since a compiled module
! fits only one compiler, and link with -lperfscope. region.h and label.h say what each call does.
!
! Trailing blanks are no part of a name. `stat` gets 0 or a negative errno, and after a failure `errmsg`
! says why. A failure never stops the program. Any thread may call these.
module perfscope
    use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_null_char, c_ptr, c_size_t
    implicit none
    private
    public :: psc_region_begin, psc_region_end, psc_region_flush, psc_label_set

    ! The longest name, a byte by which the library can tell a longer one, and the NUL.
    integer, parameter :: buffer_size = 255 + 2

    interface
        integer(c_int) function c_region_begin(name) bind(c, name="psc_region_begin")
            import :: c_char, c_int
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_region_end(name) bind(c, name="psc_region_end")
            import :: c_char, c_int
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_region_flush() bind(c, name="psc_region_flush")
            import :: c_int
        end function

        integer(c_int) function c_label_set(label) bind(c, name="psc_label_set")
            import :: c_char, c_int
            character(kind=c_char), intent(in) :: label(*)
        end function

        type(c_ptr) function c_last_error() bind(c, name="psc_last_error")
            import :: c_ptr
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import :: c_ptr, c_size_t
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! All are recursive, so that their variables are each thread's own under any compiler flags.

    recursive subroutine psc_region_begin(name, stat, errmsg)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(buffer_size, c_char) :: buffer
        call terminate(name, buffer)
        call give(c_region_begin(buffer), stat, errmsg)
    end subroutine

    recursive subroutine psc_region_end(name, stat, errmsg)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(buffer_size, c_char) :: buffer
        call terminate(name, buffer)
        call give(c_region_end(buffer), stat, errmsg)
    end subroutine

    ! The reason for a failure goes to standard error.
    recursive subroutine psc_region_flush(stat)
        integer, intent(out), optional :: stat
        call give(c_region_flush(), stat)
    end subroutine

    ! A blank label removes the one that the thread has.
    recursive subroutine psc_label_set(label, stat, errmsg)
        character(*), intent(in) :: label
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(buffer_size, c_char) :: buffer
        call terminate(label, buffer)
        call give(c_label_set(buffer), stat, errmsg)
    end subroutine

    ! trim() and // would allocate, and the region would count that.
    recursive subroutine terminate(text, buffer)
        character(*), intent(in) :: text
        character(buffer_size, c_char), intent(out) :: buffer
        integer :: length
        length = min(len_trim(text), buffer_size - 1)
        buffer(:length) = text(:length)
        buffer(length + 1:length + 1) = c_null_char
    end subroutine

    recursive subroutine give(status, stat, errmsg)
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(kind=c_char), pointer :: letters(:)
        integer :: i
        if (present(stat)) stat = status
        if (status == 0 .or. .not. present(errmsg)) return
        call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
        errmsg = ""
        do i = 1, min(size(letters), len(errmsg))
            errmsg(i:i) = letters(i)
        end do
    end subroutine
end module
