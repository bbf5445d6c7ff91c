% Counts the walks of length 8 around a ring, from the powers of its adjacency matrix.
function b = square(a)
  b = a * a;
end

n = 96;
ring = zeros(n);
for i = 1:n
  ring(i, mod(i, n) + 1) = 1;
end
walks = square(square(square(ring + ring')));
back_home = walks(1, 1)
from_first = sum(walks(1, :))
