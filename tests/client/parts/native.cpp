// The native half of a small artifact, written against abi.h as the compiler would generate it. sample.cpp
// has the other half.
#include "proto/abi.h"
#include "tests/client/parts/sample.h"

#include <initializer_list>

using namespace perch::abi;
using perch::sample::Record;

extern "C" [[gnu::visibility("default")]] Header perch_artifact;

namespace {

using Word = std::uint64_t;

enum RegionIndex { scale_region, block_region, select_region, records_region, chain_region, region_count };
enum ImportIndex { factor_import, labs_import, optional_import, import_count };

Region* regions[region_count];
void* imports[import_count];

Dimension whole(std::int64_t stride, Span span, bool sent, bool written) {
  return {stride, span, sent ? span : Span{}, written ? span : Span{}};
}

bool may_run_original(std::initializer_list<const void*> pointers) {
  const Runtime& runtime = *perch_artifact.runtime;
  return __atomic_load_n(runtime.keeping, __ATOMIC_RELAXED) == 0 ||
         runtime.touch(Touch::original, pointers.begin(), pointers.size(), 0) != 0;
}

/// `launch` is given a function that queues one of the region's kernels.
void run(RegionIndex index, Array* arrays, Work work, const auto& launch, const auto& original) {
  const Work each_kernel[] = {work, work};
  const Runtime& runtime = *perch_artifact.runtime;
  Outcome outcome = Outcome::failed;
  Call* const call =
      runtime.enter(regions[index]) ? runtime.begin(regions[index], arrays, each_kernel) : nullptr;
  if (call) {
    launch([&](std::int64_t x, std::int64_t y, std::initializer_list<Word> arguments, Word kernel = 0) {
      const std::int64_t extents[] = {x, y, 1};
      return runtime.launch(call, kernel, extents, arguments.begin()) != 0;
    });
    outcome = runtime.finish(call);
  }
  if (outcome != Outcome::done)
    original();
  if (outcome == Outcome::verify)
    runtime.verify(call);
}

void scale(long n, double* to, const double* from) {
  const Runtime& runtime = *perch_artifact.runtime;
  const auto* const factor = static_cast<const double*>(imports[factor_import]);
  const auto original = [&] {
    if (!may_run_original({to, from}))
      return;
    for (long i = 0; i < n; ++i)
      to[i] = from[i] * *factor;
  };
  Word bits = 0;
  if (const bool readable = runtime.peek(&bits, factor, sizeof bits); !readable || n < 1) {
    runtime.decline(regions[scale_region], readable ? Guard::assumption : Guard::unreadable);
    return original();
  }
  Dimension dimensions[] = {whole(8, {0, n}, false, true), whole(8, {0, n}, true, false),
                            whole(8, {0, 1}, false, false)};
  Array arrays[] = {{to, dimensions},
                    {const_cast<double*>(from), dimensions + 1},
                    {imports[factor_import], dimensions + 2}};
  const auto launch = [&](auto queue) { queue(n, 1, {Word(n), arrays[0].device, arrays[1].device, bits}); };
  run(scale_region, arrays, {1, double(n), perch::sample::claimed_operations * double(n)}, launch, original);
}

void add_to_block(long steps, long rows, long columns, long pitch, double* a) {
  Dimension dimensions[] = {whole(8 * pitch, {1, rows}, true, true), whole(8, {1, columns}, true, true)};
  Array array{a, dimensions};
  const auto launch = [&](auto queue) {
    for (long step = 0; step < steps; ++step)
      if (!queue(columns, rows, {Word(columns), array.device, Word(rows), Word(dimensions[0].device_stride)}))
        break;
  };
  const double points = double(rows) * double(columns);
  run(block_region, &array, {double(steps), points, double(steps) * points * 4}, launch, [&] {
    if (may_run_original({a}))
      perch::sample::add_to_block(steps, rows, columns, pitch, a);
  });
}

void copy_wanted(long n, double* to, const char* wanted, const double* from) {
  Dimension dimensions[] = {whole(8, {0, n}, false, true), whole(1, {0, n}, true, false),
                            whole(8, {0, n}, true, false)};
  Array arrays[] = {{to, dimensions},
                    {const_cast<char*>(wanted), dimensions + 1},
                    {const_cast<double*>(from), dimensions + 2}};
  const auto launch = [&](auto queue) {
    queue(n, 1, {Word(n), arrays[0].device, arrays[0].mask, arrays[1].device, arrays[2].device});
  };
  run(select_region, arrays, {1, double(n), 4 * double(n)}, launch, [&] {
    if (!may_run_original({to, wanted, from}))
      return;
    for (long i = 0; i < n; ++i)
      if (wanted[i])
        to[i] = from[i];
  });
}

void advance(long n, Record* records) {
  Dimension dimensions[] = {whole(sizeof(Record), {0, n}, true, true), {1, {4, 12}, {4, 12}, {8, 8}}};
  Array array{records, dimensions};
  const auto launch = [&](auto queue) {
    queue(n, 1, {Word(n), array.device, Word(dimensions[0].device_stride)});
  };
  run(records_region, &array, {1, double(n), 4 * double(n)}, launch, [&] {
    if (!may_run_original({records}))
      return;
    for (long i = 0; i < n; ++i)
      records[i].position += records[i].speed;
  });
}

void chain(long n, const double* a, double* b, const double* c, double* d) {
  Dimension dimensions[] = {whole(8, {0, n}, true, false), whole(8, {0, n}, false, true),
                            whole(8, {0, n}, true, false), whole(8, {0, n}, false, true)};
  Array arrays[] = {{const_cast<double*>(a), dimensions},
                    {b, dimensions + 1},
                    {const_cast<double*>(c), dimensions + 2},
                    {d, dimensions + 3}};
  const auto launch = [&](auto queue) {
    if (queue(n, 1, {Word(n), arrays[1].device, arrays[0].device, arrays[0].device}))
      queue(n, 1, {Word(n), arrays[3].device, arrays[1].device, arrays[2].device}, 1);
  };
  run(chain_region, arrays, {1, double(n), 4 * double(n)}, launch, [&] {
    if (may_run_original({a, b, c, d}))
      perch::sample::chain(n, a, b, c, d);
  });
}

void* import_at(long index) {
  return imports[index];
}

void* const functions[] = {reinterpret_cast<void*>(scale),       reinterpret_cast<void*>(add_to_block),
                           reinterpret_cast<void*>(copy_wanted), reinterpret_cast<void*>(advance),
                           reinterpret_cast<void*>(import_at),   reinterpret_cast<void*>(chain)};

} // namespace

#ifndef PERCH_CLAIMED_VERSION
#define PERCH_CLAIMED_VERSION version
#endif
Header perch_artifact{PERCH_CLAIMED_VERSION, nullptr, regions, imports, functions};
