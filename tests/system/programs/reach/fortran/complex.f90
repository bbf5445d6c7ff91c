! Fortran's complex numbers, which its compiler loads and stores whole.
subroutine scaled_sum(n, y, x, a) bind(c)
  integer, value :: n
  complex(8) :: y(n), x(n), a
  do i = 1, n
    y(i) = a * x(i) + conjg(y(i))
  end do
end

subroutine quotients(n, y, x) bind(c)
  integer, value :: n
  complex(4) :: y(n), x(n)
  do i = 1, n
    y(i) = y(i) / x(i)
  end do
end

subroutine row_sums(n, y, a, x) bind(c)
  integer, value :: n
  complex(8) :: y(n), a(8, n), x(8), total
  do i = 1, n
    total = (0, 0)
    do j = 1, 8
      total = total + a(j, i) / x(j)
    end do
    y(i) = total
  end do
end
