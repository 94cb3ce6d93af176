! Allocation, copies and fills through the Fortran module, each beside the same through the C interface.
program bench_fortran
  use, intrinsic :: iso_c_binding, only: c_int, c_loc, c_ptr, c_size_t
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use cistern
  implicit none
  interface
    integer(c_int) function c_allocate(queue, kind, bytes, block) bind(c, name="cistern_allocate")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: queue
      integer(c_int), value :: kind
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: block
    end function c_allocate
    integer(c_int) function c_deallocate(queue, block) bind(c, name="cistern_deallocate")
      import :: c_int, c_ptr
      type(c_ptr), value :: queue, block
    end function c_deallocate
    integer(c_int) function c_copy(queue, from, to, bytes) bind(c, name="cistern_copy")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: queue, from, to
      integer(c_size_t), value :: bytes
    end function c_copy
    integer(c_int) function c_fill(queue, to, count, value, value_size) bind(c, name="cistern_fill")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: queue, to, value
      integer(c_size_t), value :: count, value_size
    end function c_fill
  end interface
  integer, parameter :: allocating = 1, filling = 2, copying = 3
  character(len=*), parameter :: names(3) = [character(len=22) :: "allocating and freeing", "filling", "copying"]
  type(cistern_queue) :: queue
  real(real32), pointer :: from(:), to(:)
  real(real32), target :: value = 1.5
  real(real64) :: ours
  integer(c_size_t) :: count
  integer :: power, job

  call cistern_queue_create(queue)
  do power = 8, 24, 16
    count = 2**power
    call cistern_allocate(queue, from, [count])
    call cistern_allocate(queue, to, [count])
    do job = allocating, copying
      ours = nanoseconds(.true.)
      print "(a, 1x, i0, a, f0.1, a, f0.2, a)", trim(names(job)), 4 * count, " bytes: ", ours, " ns, ", &
        ours / nanoseconds(.false.), " times C"
    end do
    call cistern_deallocate(queue, from)
    call cistern_deallocate(queue, to)
  end do

contains

  ! For one call, in the best of five rounds.
  real(real64) function nanoseconds(in_fortran)
    logical, intent(in) :: in_fortran
    integer(int64) :: start, finish, rate
    integer :: round, calls, i

    calls = merge(20000, 10, job == allocating)
    nanoseconds = huge(nanoseconds)
    do round = 1, 5
      call system_clock(start, rate)
      do i = 1, calls
        if (in_fortran) call through_fortran()
        if (.not. in_fortran) call through_c()
      end do
      call cistern_wait(queue)
      call system_clock(finish)
      nanoseconds = min(nanoseconds, 1e9_real64 * real(finish - start, real64) / real(rate * calls, real64))
    end do
  end function nanoseconds

  subroutine through_fortran()
    real(real32), pointer :: array(:)

    if (job == allocating) call cistern_allocate(queue, array, [count])
    if (job == allocating) call cistern_deallocate(queue, array)
    if (job == filling) call cistern_fill(queue, from, value)
    if (job == copying) call cistern_copy(queue, from, to)
  end subroutine through_fortran

  subroutine through_c()
    type(c_ptr) :: block
    integer(c_int) :: status

    status = 0
    if (job == allocating) status = c_allocate(queue%handle, cistern_device, 4 * count, block)
    if (job == allocating) status = status + c_deallocate(queue%handle, block)
    if (job == filling) status = c_fill(queue%handle, c_loc(from(1)), count, c_loc(value), 4_c_size_t)
    if (job == copying) status = c_copy(queue%handle, c_loc(from(1)), c_loc(to(1)), 4 * count)
    if (status /= 0) error stop "a call to the C interface failed"
  end subroutine through_c
end program bench_fortran
