! With the argument "unchecked", it fails without stat=, which must stop it.
program fortran_test
  use, intrinsic :: iso_fortran_env, only: int8, int64, real32, real64
  use cistern
  implicit none
  type(cistern_queue) :: queue
  character(len=300) :: message
  integer :: stat

  call cistern_queue_create(queue)
  if (command_argument_count() > 0) call cistern_queue_create(queue, "no such device")
  call every_kind_keeps_its_bounds_and_data()
  call the_highest_rank_and_the_narrowest_type_work()
  call an_empty_array_is_an_array()
  call a_section_is_taken_exactly_if_it_is_contiguous()
  call a_failure_names_its_cause_and_changes_nothing()
  call a_queue_can_be_made_over_the_stream_of_another()
  call a_file_holds_what_fortran_itself_reads()
  call a_scope_measures_its_own_part()
  call cistern_queue_release(queue)
  call cistern_wait(queue, stat)
  call expect(stat == cistern_invalid_argument, "a released queue is refused")

contains

  subroutine expect(condition, behaviour)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: behaviour

    if (condition) return
    print *, "FAILED: ", behaviour
    error stop 2
  end subroutine expect

  subroutine a_scope_measures_its_own_part()
    type(cistern_scope) :: solve
    type(cistern_scope_statistics) :: figures
    type(cistern_statistics) :: whole
    real(real64), pointer :: work(:)
    real(real64) :: values(10) = 0

    call cistern_scope_begin(solve, "solve")
    call cistern_allocate(queue, work, [10], cistern_shared)
    call cistern_copy(queue, values, work)
    call cistern_deallocate(queue, work)
    call cistern_reset_peaks(queue)
    call cistern_get_statistics(queue, whole, cistern_shared)
    call expect(whole%peak_live_bytes == whole%live_bytes, "a peak can be reset")
    call cistern_get_scope_statistics(solve, figures, cistern_shared)
    call expect(figures%peak_live_bytes == figures%live_bytes_at_start + 80 .and. figures%allocations == 1 .and. &
      figures%bytes_copied == 80, "a scope has its own figures")
    call cistern_scope_begin(solve, "again", stat)
    call expect(stat == cistern_invalid_argument, "an open scope cannot begin")
    call cistern_scope_end(solve)
    call cistern_scope_end(solve, stat)
    call expect(stat == cistern_invalid_argument, "a scope ends only once")
  end subroutine a_scope_measures_its_own_part

  subroutine a_queue_can_be_made_over_the_stream_of_another()
    use, intrinsic :: iso_c_binding, only: c_intptr_t
    type(cistern_queue) :: owner, adopted
    integer(c_intptr_t) :: stream, again

    call cistern_queue_create(owner)  ! never released, since its stream must last
    call cistern_queue_stream(owner, stream, stat)
    if (stat == cistern_unsupported) return  ! AdaptiveCpp and Level Zero give out no streams
    call cistern_queue_adopt_stream(adopted, stream)
    call cistern_queue_stream(adopted, again)
    call expect(stream /= 0 .and. again == stream, "an adopted stream is the queue's")
    call cistern_queue_release(adopted)
  end subroutine a_queue_can_be_made_over_the_stream_of_another

  subroutine a_file_holds_what_fortran_itself_reads()
    real(real64), pointer :: field(:, :)
    real(real64) :: sent(3, 4), back(3, 4)
    type(cistern_background) :: checkpoint
    character(len=64) :: path
    integer(int64) :: now
    integer :: unit, i

    call system_clock(now)
    write (path, "(a, i0)") "fortran-field-", now
    sent = reshape([(i, i=1, 12)], [3, 4])
    call cistern_allocate(queue, field, [3, 4])
    call cistern_copy(queue, sent, field)
    call cistern_write_file(queue, field(:, :2), path)
    call cistern_wait(checkpoint)
    call cistern_write_file(queue, field(:, 3:), path, offset=48, background=checkpoint)
    call cistern_write_file(queue, field, path, background=checkpoint, stat=stat, errmsg=message)
    call expect_failure(cistern_invalid_argument, "in use")
    call cistern_wait(checkpoint)

    call cistern_read_file(queue, path, field(:, 1), offset=72_int64)
    call cistern_copy(queue, field, back)
    call expect(all(nint(back(:, 1)) == [10, 11, 12]), "a column is read from its offset")
    call cistern_read_file(queue, path, field, offset=1, background=checkpoint)
    call cistern_wait(checkpoint, stat, message)
    call expect_failure(cistern_file_error, "only 96 bytes")
    call cistern_read_file(queue, path, field(1, :), stat=stat, errmsg=message)
    call expect_failure(cistern_invalid_argument, "not contiguous")
    call cistern_read_file(queue, path, field, offset=-8, stat=stat, errmsg=message)
    call expect_failure(cistern_out_of_range, "-8")

    open (newunit=unit, file=path, access="stream", status="old")
    read (unit) back
    close (unit, status="delete")
    call expect(all(nint(back) == nint(sent)), "the file has both parts")
    call cistern_deallocate(queue, field)
  end subroutine a_file_holds_what_fortran_itself_reads

  subroutine every_kind_keeps_its_bounds_and_data()
    integer(int64), pointer :: field(:, :)
    integer(int64) :: sent(3, 4), back(3, 4)
    type(cistern_statistics) :: statistics
    integer :: kind, i

    sent = reshape([(i, i=1, 12)], [3, 4])
    do kind = cistern_device, cistern_host
      call cistern_allocate(queue, field, [3, 4], kind=kind, lbounds=[-1_int64, 0_int64], label="field")
      call expect(all(lbound(field) == [-1, 0] .and. ubound(field) == [1, 3]), "the bounds are as asked")
      call cistern_get_statistics(queue, statistics, kind)
      call expect(statistics%live_bytes == 96 .and. statistics%live_blocks == 1, "the array is counted")

      call cistern_copy(queue, sent, field)
      call cistern_fill(queue, field(:, 2), -7_int64)
      call cistern_copy(queue, field, back)
      call expect(all(back(:, 3) == -7) .and. all(back(:, [1, 2, 4]) == sent(:, [1, 2, 4])), "one column is filled")
      if (kind /= cistern_device) call expect(field(1, 3) == 12, "the host sees the elements")

      call cistern_deallocate(queue, field)
      call cistern_get_statistics(queue, statistics, kind)
      call expect(.not. associated(field) .and. statistics%live_bytes == 0, "the array is gone")
    end do
  end subroutine every_kind_keeps_its_bounds_and_data

  subroutine the_highest_rank_and_the_narrowest_type_work()
    complex(real64), pointer :: lattice(:, :, :, :, :, :, :)
    integer(int8), pointer :: flags(:)

    call cistern_allocate(queue, lattice, [2, 1, 2, 1, 2, 1, 3], kind=cistern_shared)
    call cistern_allocate(queue, flags, [1001_int64], kind=cistern_pinned)
    call cistern_fill(queue, lattice, (1.0_real64, -2.0_real64))
    call cistern_fill(queue, flags, 3_int8)
    call cistern_wait(queue)
    call expect(nint(real(sum(lattice))) == 24 .and. nint(aimag(sum(lattice))) == -48, "rank 7 is filled")
    call expect(count(flags == 3) == 1001, "bytes are filled")
    call cistern_deallocate(queue, lattice)
    call cistern_deallocate(queue, flags)
  end subroutine the_highest_rank_and_the_narrowest_type_work

  subroutine an_empty_array_is_an_array()
    real(real32), pointer :: none(:, :)

    call cistern_allocate(queue, none, [5, -1])
    call expect(associated(none) .and. all(shape(none) == [5, 0]), "a negative extent is zero")
    call cistern_fill(queue, none, 1.0_real32)
    call cistern_deallocate(queue, none)
    call expect(.not. associated(none), "it can be freed")
  end subroutine an_empty_array_is_an_array

  subroutine a_section_is_taken_exactly_if_it_is_contiguous()
    integer(int64), pointer :: a(:, :, :)
    integer(int64) :: expected(4, 3, 2), back(4, 3, 2)

    call cistern_allocate(queue, a, shape(back))
    call cistern_fill(queue, a, 0_int64)
    expected = 0
    expected(1:3, 2, 1) = [1, 2, 3]
    call cistern_copy(queue, expected(1:3, 2:2, 1), a(1:3, 2:2, 1))
    expected(:, 1:2, 2) = 4
    call cistern_fill(queue, a(:, 1:2, 2:2), 4_int64)
    expected(2, 3, 1) = 5
    call cistern_fill(queue, a(2:2:2, 3:3:-1, 1), 5_int64)
    call cistern_copy(queue, a, back)
    call expect(all(back == expected), "only the sections are written")

    call cistern_fill(queue, a(1:1, 1:2, 1), 6_int64, stat)
    call expect(stat == cistern_invalid_argument, "a row is refused")
    call cistern_fill(queue, a(4:1:-1, 1:1, 1), 6_int64, stat)
    call expect(stat == cistern_invalid_argument, "a reversed column is refused")
    call cistern_copy(queue, a(:, 1:2, 1), back(:, 1:3:2, 1), stat)
    call expect(stat == cistern_invalid_argument, "a gap between columns is refused")
    call cistern_deallocate(queue, a)
  end subroutine a_section_is_taken_exactly_if_it_is_contiguous

  subroutine expect_failure(code, cause)
    integer, intent(in) :: code
    character(len=*), intent(in) :: cause

    call expect(stat == code .and. index(message, cause) > 0, cause // " is not in: " // trim(message))
  end subroutine expect_failure

  subroutine a_failure_names_its_cause_and_changes_nothing()
    real(real32), pointer :: plane(:, :), part(:, :)
    real(real32) :: other(2, 8)

    nullify (plane)
    call cistern_deallocate(queue, plane, stat, message)
    call expect_failure(cistern_invalid_pointer, "not associated")
    call cistern_allocate(queue, plane, [4], stat=stat, errmsg=message)
    call expect_failure(cistern_invalid_argument, "each of the array's dimensions")
    call cistern_allocate(queue, plane, [4.0, 4.0], stat=stat, errmsg=message)
    call expect_failure(cistern_invalid_argument, "one integer")
    call cistern_allocate(queue, plane, [huge(1_int64), 4_int64], stat=stat, errmsg=message)
    call expect_failure(cistern_out_of_range, "too large")
    call cistern_allocate(queue, plane, [2**22, 2**22], stat=stat, errmsg=message)
    call expect_failure(cistern_out_of_memory, "64 TiB")
    call expect(.not. associated(plane), "a failed allocation leaves the pointer alone")

    message = "as it was"
    call cistern_allocate(queue, plane, [4, 4], stat=stat, errmsg=message)
    call expect_failure(cistern_success, "as it was")
    call cistern_copy(queue, plane, other, stat, message)
    call expect_failure(cistern_out_of_range, "different shapes")
    call cistern_fill(queue, plane(1:2, :), 0.0_real32, stat, message)
    call expect_failure(cistern_invalid_argument, "not contiguous")
    part => plane(:, 2:)
    call cistern_deallocate(queue, part, stat, message)
    call expect(stat == cistern_invalid_pointer .and. associated(part), "the middle of an array cannot be freed")
    call cistern_deallocate(queue, plane)
  end subroutine a_failure_names_its_cause_and_changes_nothing
end program fortran_test
