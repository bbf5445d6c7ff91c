#include "client/runtime/device_copy.h"

#include "client/guest/process.h"
#include "client/runtime/copy.h"

#include <map>

namespace perch {
namespace {

constexpr std::array<std::uint64_t, 3> word_sizes{8, 4, 1}; // There is a kernel for each.
constexpr std::array parameter_names{"to",    "to_row", "to_plane", "from", "from_row", "from_plane",
                                     "words", "rows",   "total",    "mask", "lead",     "size"};

/// Copies `total` words: `words` in each row, and `rows` in each plane. With a `mask`, the word that is d
/// bytes past `from` is copied only if mask[(lead + d) / size] is set.
std::string ptx_kernel(const std::string& name, std::uint64_t word_size) {
  std::string parameters;
  std::string loads;
  for (const std::string parameter : parameter_names) {
    parameters += (parameters.empty() ? ".param .u64 p_" : ", .param .u64 p_") + parameter;
    loads += ".reg .b64 %" + parameter + "; ld.param.u64 %" + parameter + ", [p_" + parameter + "];\n";
  }
  const std::string type = ".u" + std::to_string(8 * word_size);
  return ".visible .entry " + name + "(" + parameters + ") {\n" + loads + R"(
  .reg .pred %p; .reg .b32 %r<4>; .reg .b64 %i, %step, %x, %y, %z, %t, %source, %value;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mov.u32 %r3, %nctaid.x;
  cvt.u64.u32 %i, %r2; mad.wide.u32 %i, %r0, %r1, %i; mul.wide.u32 %step, %r3, %r1;
next:
  setp.ge.u64 %p, %i, %total; @%p bra done;
  div.u64 %y, %i, %words; mul.lo.u64 %t, %y, %words; sub.u64 %x, %i, %t;
  div.u64 %z, %y, %rows; mul.lo.u64 %t, %z, %rows; sub.u64 %y, %y, %t;
  mul.lo.u64 %x, %x, )" +
         std::to_string(word_size) + R"(;
  add.u64 %source, %from, %x;
  mad.lo.u64 %source, %y, %from_row, %source; mad.lo.u64 %source, %z, %from_plane, %source;
  setp.eq.u64 %p, %mask, 0; @%p bra copy;
  sub.u64 %t, %source, %from; add.u64 %t, %t, %lead;
  div.u64 %t, %t, %size; add.u64 %t, %t, %mask;
  ld.global.u8 %value, [%t]; setp.eq.u64 %p, %value, 0; @%p bra skip;
copy:
  add.u64 %t, %to, %x; mad.lo.u64 %t, %y, %to_row, %t; mad.lo.u64 %t, %z, %to_plane, %t;
  ld.global)" +
         type + " %value, [%source]; st.global" + type + R"( [%t], %value;
skip:
  add.u64 %i, %i, %step; bra next;
done:
  ret;
}
)";
}

std::string opencl_kernel(const std::string& name, std::uint64_t word_size) {
  const std::string word = word_size == 8 ? "ulong" : word_size == 4 ? "uint" : "uchar";
  return "__kernel void " + name + R"((
    __global uchar* target, long to, long to_row, long to_plane,
    __global const uchar* source, long from, long from_row, long from_plane,
    long words, long rows, long total, __global const uchar* marks, long mask, long lead, long size) {
  typedef )" +
         word + R"( word;
  for (long i = get_global_id(0); i < total; i += get_global_size(0)) {
    const long x = i % words * sizeof(word), y = i / words % rows, z = i / words / rows;
    const long d = x + y * from_row + z * from_plane;
    if (!marks || marks[mask + (lead + d) / size])
      *(__global word*)(target + (to + x + y * to_row + z * to_plane)) =
          *(__global const word*)(source + (from + d));
  }
}
)";
}

RegionInfo copier_region(gpu::Api api) {
  RegionInfo region{.function = "copy", .ptx = ".version 6.0\n.target sm_50\n.address_size 64\n"};
  for (const std::uint64_t word_size : word_sizes) {
    const std::string name = "perch_copy_" + std::to_string(word_size);
    region.kernels.push_back({.name = name,
                              .dimensions = 1,
                              .block = {256, 1, 1},
                              .parameters = parameter_names.size(),
                              .buffers = {{0}, {3}, {9}}}); // to, from and mask.
    if (api == gpu::Api::cuda)
      region.ptx += ptx_kernel(name, word_size);
    else
      region.opencl.source += opencl_kernel(name, word_size);
  }
  return region;
}

struct Copier {
  explicit Copier(gpu::Device& device)
      : region(copier_region(device.api)), program{device, region, no_cubin} {}

  RegionInfo region;
  std::string no_cubin;
  gpu::Program program;
};

/// Calls `queue(home, mirror, planes, rows)` for each instance of the innermost two loops.
Attempt<> for_each_slab(std::span<const Rows::Loop> loops, std::uint64_t home, std::uint64_t mirror,
                        const auto& queue) {
  if (loops.size() <= 2)
    return queue(home, mirror, loops.size() == 2 ? loops.front() : Rows::Loop{1, 0, 0}, loops.back());
  const Rows::Loop outer = loops.front();
  Attempt<> queued;
  for (std::int64_t i = 0; i < outer.count && queued; ++i)
    queued = for_each_slab(loops.subspan(1), home + i * outer.host_stride, mirror + i * outer.staged_stride,
                           queue);
  return queued;
}

} // namespace

gpu::Program& find_copier(gpu::Device& device) {
  static constinit std::map<gpu::Device*, Copier>* copiers = nullptr;
  const auto lock = lock_state();
  if (!copiers)
    copiers = new std::map<gpu::Device*, Copier>;
  return copiers->try_emplace(&device, device).first->second.program;
}

Attempt<> copy_on_device(gpu::Session& session, const gpu::Program& copier, const DeviceCopy& copy) {
  if (copy.box.pieces == 0)
    return {};
  // The mirror stands where the staging buffer would.
  Transfer box = copy.box;
  box.host = copy.home;
  for (Axis& axis : box.axes)
    axis.staged_stride = axis.device_stride;
  const Rows all(box);
  const std::uint64_t start = copy.mirror + box.skipped * box.element_size + all.staged;

  std::uint64_t bits = all.host | start | all.row_bytes | (copy.mask ? box.element_size : 0);
  for (const Rows::Loop& loop : all.loops)
    bits |= loop.host_stride | loop.staged_stride;
  const std::size_t kernel =
      std::ranges::find_if(word_sizes, [&](std::uint64_t size) { return bits % size == 0; }) -
      word_sizes.begin();
  const std::int64_t words = all.row_bytes / static_cast<std::int64_t>(word_sizes[kernel]);

  const auto queue = [&](std::uint64_t home, std::uint64_t mirror, Rows::Loop planes, Rows::Loop rows) {
    const auto word = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    std::array to{home, word(rows.host_stride), word(planes.host_stride)};
    std::array from{mirror, word(rows.staged_stride), word(planes.staged_stride)};
    if (copy.to_mirror)
      std::swap(to, from);
    const std::int64_t extents[] = {words * rows.count * planes.count, 1, 1};
    const std::array<std::uint64_t, parameter_names.size()> arguments{to[0],
                                                                      to[1],
                                                                      to[2],
                                                                      from[0],
                                                                      from[1],
                                                                      from[2],
                                                                      word(words),
                                                                      word(rows.count),
                                                                      word(extents[0]),
                                                                      copy.mask,
                                                                      from[0] - copy.mirror,
                                                                      box.element_size};
    const Shape shape =
        choose_shape(copier.region.kernels[kernel].block, extents, copier.image->limits[kernel]);
    const std::array buffers{to[0], from[0], copy.mask};
    return session.lane().launch({copier, kernel, shape, arguments.data(), buffers});
  };
  return for_each_slab(all.loops, all.host, start, queue);
}

} // namespace perch
