module fortran_library
  use, intrinsic :: iso_fortran_env, only: int8
  use cistern
  implicit none
  private
  public :: allocate_in_library

contains

  subroutine allocate_in_library(queue)
    type(cistern_queue), intent(in) :: queue
    integer(int8), pointer :: bytes(:)

    call cistern_allocate(queue, bytes, [7], label="in the library")
  end subroutine allocate_in_library
end module fortran_library
