! Uses every Fortran name of release 1.1, and every argument by its keyword. Never edit this file.
program uses_fortran
  use, intrinsic :: iso_c_binding, only: c_associated
  use, intrinsic :: iso_fortran_env, only: real64
  use cistern
  implicit none
  type(cistern_queue) :: q
  type(cistern_statistics) :: s
  real(real64), pointer :: field(:, :)
  real(real64) :: back(2, 3)
  character(len=80) :: message
  integer :: i, stats(8)

  if (any([cistern_device, cistern_pinned, cistern_shared, cistern_host] /= [(i, i=0, 3)])) error stop 1
  if (any([cistern_success, cistern_invalid_argument, cistern_out_of_range, cistern_out_of_memory, &
           cistern_invalid_pointer, cistern_device_not_found, cistern_context_mismatch, cistern_unsupported, &
           cistern_sycl_error, cistern_async_error, cistern_internal_error, cistern_pool_suspended] &
          /= [(i, i=0, 11)])) error stop 2

  call cistern_queue_create(queue=q, device="auto", stat=stats(1), errmsg=message)
  if (.not. c_associated(q%handle)) error stop 3
  call cistern_allocate(queue=q, array=field, extents=[2, 3], kind=cistern_device, lbounds=[0, 0], label="field", &
                        stat=stats(2), errmsg=message)
  call cistern_fill(queue=q, array=field, value=2.0_real64, stat=stats(3), errmsg=message)
  call cistern_copy(queue=q, from=field, to=back, stat=stats(4), errmsg=message)
  call cistern_get_statistics(queue=q, statistics=s, kind=cistern_device, stat=stats(5), errmsg=message)
  call cistern_deallocate(queue=q, array=field, stat=stats(6), errmsg=message)
  call cistern_wait(queue=q, stat=stats(7), errmsg=message)
  call cistern_queue_release(queue=q, stat=stats(8), errmsg=message)

  if (any(stats /= cistern_success) .or. nint(sum(back)) /= 12) error stop 4
  if (s%live_bytes /= 48 .or. s%peak_live_bytes /= 48 .or. s%live_blocks /= 1 .or. s%allocations /= 1) error stop 5
  if (s%reserved_bytes > s%peak_reserved_bytes .or. s%pending_bytes + s%largest_free_bytes > s%reserved_bytes) error stop 6
  if (s%driver_allocations <= s%driver_frees .or. s%queue_calls < 0) error stop 7
end program uses_fortran
