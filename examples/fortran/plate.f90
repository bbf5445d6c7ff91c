! Heat spreads through a square plate.
!
!   perch fc -O2 plate.f90 -o plate
!   ./plate 1000

module diffusion
  implicit none
  integer, parameter :: dp = kind(1.0d0)

contains

  ! One step in time, with explicit-shape arrays and loops.
  subroutine diffuse(n, old, new)
    integer, intent(in) :: n
    real(dp), intent(in) :: old(n, n)
    real(dp), intent(inout) :: new(n, n)
    integer :: i, j

    do j = 2, n - 1
      do i = 2, n - 1
        new(i, j) = 0.25_dp*(old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
      end do
    end do
  end subroutine

  ! With assumed-shape arrays and an array expression.
  subroutine relax(plate, next, rate)
    real(dp), intent(inout) :: plate(:, :)
    real(dp), intent(in) :: next(:, :), rate

    plate = plate + rate*(next - plate)
  end subroutine

end module

program heat
  use diffusion
  implicit none
  real(dp), allocatable :: plate(:, :), next(:, :)
  character(len=16) :: word
  integer :: n, i, j, step, status

  n = 1000
  status = 0
  if (command_argument_count() > 0) then
    call get_command_argument(1, word)
    read (word, *, iostat=status) n
  end if
  if (status /= 0 .or. n < 3 .or. n > 20000) error stop "usage: plate [SIZE], with a size from 3 to 20000"
  allocate (plate(n, n), next(n, n))

  do j = 1, n
    do i = 1, n
      plate(i, j) = mod(i*j, 64)
      next(i, j) = plate(i, j)
    end do
  end do
  do step = 1, 20
    call diffuse(n, plate, next)
    call relax(plate, next, 0.5_dp)
  end do
  print "(a, f14.8)", "mean temperature", sum(plate)/size(plate)
end program
