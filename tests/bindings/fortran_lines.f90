! Leaks arrays from the program and from a library, for check mode to name their lines.
! fortran_test.sh finds each line by its label.
program fortran_lines
  use, intrinsic :: iso_fortran_env, only: real32
  use cistern
  use fortran_library, only: allocate_in_library
  implicit none
  type(cistern_queue) :: queue
  real(real32), pointer :: a(:, :)
  integer :: i

  call cistern_queue_create(queue)
  do i = 1, 2
    call cistern_allocate(queue, a, [i, 5], label="in the program")
  end do
  call allocate_in_library(queue)
end program fortran_lines
