! One loop for each remark that test_irregular.py reads.
module solver
  implicit none
  real(8) :: bins(64)
contains
  subroutine multiply(n, first, column, values, x, y)
    integer, intent(in) :: n, first(n + 1), column(*)
    real(8), intent(in) :: values(*), x(*)
    real(8), intent(out) :: y(n)
    integer :: i, j
    do i = 1, n
      y(i) = 0
      do j = first(i), first(i + 1) - 1
        y(i) = y(i) + values(j) * x(column(j))
      end do
    end do
  end subroutine

  subroutine count_up(n, which)
    integer, intent(in) :: n, which(n)
    integer :: i
    do i = 1, n
      bins(which(i)) = bins(which(i)) + 1
    end do
  end subroutine

  subroutine show(n, x)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    integer :: i
    do i = 1, n
      print *, x(i)
    end do
  end subroutine

  subroutine smooth(n, level)
    integer, intent(in) :: n
    real(8), intent(inout) :: level(n)
    integer :: i
    do i = 2, n
      level(i) = level(i - 1) / 2 + level(i)
    end do
  end subroutine
end module
