% Heat spreads from the middle of a plate. Every subscript is checked, and Perch proves the checks away.
function next = spread(plate)
  next = zeros(rows(plate), columns(plate));
  for j = 2:columns(plate) - 1
    for i = 2:rows(plate) - 1
      next(i, j) = (plate(i - 1, j) + plate(i + 1, j) + plate(i, j - 1) + plate(i, j + 1)) / 4;
    end
  end
end

n = 201;
plate = zeros(n);
plate(101, 101) = 1e6;
for step = 1:10
  plate = spread(plate);
end
total = sum(plate(:))
middle = plate(101, 101)
