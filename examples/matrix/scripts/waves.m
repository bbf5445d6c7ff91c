% Element-wise operators fuse, so each line of `energy` is one loop nest.
function e = energy(x, phase)
  height = sin(x + phase) .* 2;
  e = height .^ 2 + 4 * cos(x + phase) .^ 2;
end

x = (1:20000) / 100;
mean_energy = round(sum(energy(x, pi / 3)) / numel(x) * 1e6) / 1e6
