! Fortran owns the arrays, and a SYCL kernel computes on them: a hot spot spreads over a plate.
program smooth
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_loc, c_ptr
  use cistern, only: cistern_allocate, cistern_deallocate, cistern_fill, cistern_queue, cistern_queue_create, &
    cistern_queue_release, cistern_shared, cistern_wait
  implicit none

  interface
    integer(c_int) function submit_smoothing(queue, nx, ny, old, new) bind(c)
      import :: c_int, c_ptr
      implicit none
      type(c_ptr), value :: queue, old, new
      integer(c_int), value :: nx, ny
    end function submit_smoothing
  end interface

  integer(c_int), parameter :: nx = 200, ny = 100
  type(cistern_queue) :: queue
  real(c_double), pointer :: plate(:, :), next(:, :)
  integer :: step

  call cistern_queue_create(queue)
  call cistern_allocate(queue, plate, [nx + 2, ny + 2], kind=cistern_shared, lbounds=[0, 0], label="plate")
  plate = 0
  plate(nx / 2, ny / 2) = 1

  do step = 1, 40
    call cistern_allocate(queue, next, [nx + 2, ny + 2], kind=cistern_shared, lbounds=[0, 0])
    call cistern_fill(queue, next, 0.0_c_double)
    if (submit_smoothing(queue%handle, nx, ny, c_loc(plate(0, 0)), c_loc(next(0, 0))) /= 0) error stop 1
    call cistern_deallocate(queue, plate)  ! in queue order; nobody waits
    plate => next
  end do

  call cistern_wait(queue)
  print "(a, f8.6, a, f8.6)", "heat ", sum(plate), ", hottest ", maxval(plate)
  if (abs(sum(plate) - 1) > 1e-12_c_double .or. maxval(plate) > 0.1_c_double) error stop 2
  call cistern_deallocate(queue, plate)
  call cistern_queue_release(queue)
end program smooth
