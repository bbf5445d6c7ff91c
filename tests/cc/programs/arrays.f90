! Fortran's arrays as people write them. The program prints a checksum after each call.
module kernels
  implicit none
  real(8) :: field(40, 30)
  real(8), allocatable :: grid(:, :)

  type :: mesh
    integer :: nx, ny
    real(8), allocatable :: u(:, :), v(:, :)
  end type

contains

  subroutine explicit_shape(n, m, a, b)
    integer, intent(in) :: n, m
    real(8), intent(in) :: a(n, m)
    real(8), intent(inout) :: b(n, m)
    integer :: i, j
    do j = 2, m - 1
      do i = 2, n - 1
        b(i, j) = a(i - 1, j) + a(i, j + 1)
      end do
    end do
  end subroutine

  subroutine lower_bounds(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(0:n + 1, 0:n + 1, 0:n + 1)
    real(8), intent(inout) :: b(-1:n, -1:n, -1:n)
    integer :: i, j, k
    do k = 1, n
      do j = 1, n
        do i = n, 1, -1
          b(i, j, k) = a(i + 1, j, k) - a(i, j - 1, k) + a(i, j, k + 1)
        end do
      end do
    end do
  end subroutine

  subroutine leading_dimension(n, a, lda, c, ldc)
    integer, intent(in) :: n, lda, ldc
    real(8), intent(in) :: a(lda, *)
    real(8), intent(inout) :: c(ldc, *)
    integer :: i, j, k
    do j = 1, n
      do k = 1, n
        do i = 1, n
          c(i, j) = c(i, j) + a(i, k) * a(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine assumed_shape(a, b)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 2, size(a, 1)
        b(i, j) = b(i, j) + a(i, j) - a(i - 1, j)
      end do
    end do
  end subroutine

  subroutine contiguous_shape(a, b)
    real(8), intent(in), contiguous :: a(:, :)
    real(8), intent(inout), contiguous :: b(:, :)
    integer :: i, j
    do concurrent(j=1:size(a, 2), i=1:size(a, 1))
      b(i, j) = b(i, j) + 2 * a(i, j)
    end do
  end subroutine

  subroutine whole_arrays(a, b)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :)
    b = b + abs(a) / 4
  end subroutine

  subroutine sections(n, m, a, b)
    integer, intent(in) :: n, m
    real(8), intent(in) :: a(n, m)
    real(8), intent(inout) :: b(n, m)
    b(2:n - 1, :) = a(1:n - 2, :) + a(3:n, :)
    b(1:n:2, 2:m) = b(1:n:2, 2:m) + 1
  end subroutine

  subroutine through_temporary(a)
    real(8), intent(inout) :: a(:, :)
    integer :: n
    n = size(a, 1)
    a(2:n - 1, :) = a(1:n - 2, :) - a(3:n, :)
  end subroutine

  subroutine masked(a, b)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :)
    where (a > 3) b = a - 3
  end subroutine

  subroutine intrinsics(a, b, sums)
    real(8), intent(in) :: a(:, :)
    real(8), intent(inout) :: b(:, :), sums(:)
    b = transpose(a)
    sums = sum(a, dim=2)
  end subroutine

  subroutine in_module(steps)
    integer, intent(in) :: steps
    integer :: t, i, j
    do t = 1, steps
      do j = 1, 30
        do i = 1, 40
          grid(i, j) = grid(i, j) + field(i, j)
        end do
      end do
    end do
  end subroutine

  subroutine in_type(m)
    type(mesh), intent(inout) :: m
    integer :: i, j
    do j = 2, m%ny
      do i = 1, m%nx
        m%v(i, j) = m%u(i, j) - m%u(i, j - 1)
      end do
    end do
  end subroutine

  subroutine one_dimension(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(inout) :: y(:)
    y = y + 3 * x
  end subroutine

  subroutine show(a)
    real(8), intent(in) :: a(:, :)
    real(8), volatile :: total
    integer :: i, j
    total = 0
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        total = total + a(i, j) * mod(i * 31 + j * 17, 101)
      end do
    end do
    print *, total
  end subroutine

end module

program arrays
  use kernels
  implicit none
  real(8) :: a(40, 30), b(40, 30), sums(30)
  type(mesh) :: m
  integer :: i
  a = reshape([(mod(i * 7, 13), i=1, 1200)], [40, 30])
  b = 1
  field = a
  grid = b
  m = mesh(40, 30, a, b)
  call explicit_shape(40, 30, a, b); call show(b)
  call lower_bounds(8, a, b); call show(b)
  call leading_dimension(24, a, 40, b, 40); call show(b)
  call assumed_shape(a, b); call show(b)
  call assumed_shape(a(1:40:2, 30:1:-1), b(5:24, :)); call show(b)
  call contiguous_shape(a, b); call show(b)
  call whole_arrays(a, b); call show(b)
  call whole_arrays(a(11:40, :), b(30:1:-1, :)); call show(b)
  call sections(40, 30, a, b); call show(b)
  call through_temporary(b); call show(b)
  call masked(a, b); call show(b)
  call intrinsics(a(1:30, :), b(3:32, :), sums); call show(b); print *, sums(7)
  call in_module(3); call show(grid)
  call in_type(m); call show(m%v)
  call one_dimension(a(:, 2), b(:, 3)); call one_dimension(a(4, :), b(9, :)); call show(b)
end program
