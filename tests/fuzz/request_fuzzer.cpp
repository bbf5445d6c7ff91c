// The input is tried as each thing that passes between a client, perchd and a worker.
#include "cache/key.h"
#include "proto/cache_change.h"
#include "proto/choice_text.h"
#include "proto/control.h"
#include "proto/frame.h"
#include "proto/opencl_target.h"
#include "proto/reproducer.h"
#include "support/descriptor.h"
#include "support/text.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace perch::fuzz {
namespace {

/// The reader of a stream and the reader of memory agree.
void check_frame(std::string_view input) {
  static const Descriptor stream(memfd_create("frames", MFD_CLOEXEC));
  require(ftruncate(stream.get(), 0) == 0 && lseek(stream.get(), 0, SEEK_SET) == 0 &&
          write_all(stream.get(), input) && lseek(stream.get(), 0, SEEK_SET) == 0);
  const Result<std::string> first = read_frame(stream.get());
  require(!first || input.starts_with(to_frame(*first)));
  require(from_frame(input).has_value() == (first && to_frame(*first) == input));
}

void check_choices_text(std::string_view text) {
  if (const auto sets = parse_aimed_choices(text))
    require(parse_aimed_choices(to_text(*sets)) == *sets);
  if (const Result<Choices> choices = parse_choices(text))
    require(parse_choices(to_text(*choices)) == *choices && merge(*choices, *choices) == *choices);
}

void check_texts(std::string_view text) {
  check_choices_text(text);
  if (const std::optional<SizeClass> size_class = parse_size_class(text))
    require(text_of(*size_class) == text);
  if (const auto values = parse_parameters(text))
    require(parse_parameters(parameters_text(*values)) == values);
  if (const std::optional<OpenclTarget> target = opencl_target(text))
    require(name_of(opencl_target(name_of(*target)).value()) == name_of(*target));
  require(std::ranges::none_of(one_line(text), [](unsigned char c) { return c < ' '; }));
}

void check_tunings(std::string_view bytes) {
  const Result<TuningChange> change = require_round_trip(bytes, decode_tuning_change);
  for (const Tuning& tuning : change ? change->store : std::vector<Tuning>())
    if (check_tuning(tuning))
      require(tuning.nest.size() == 64 && parse_size_class(tuning.size_class) &&
              (!tuning.is_specialisation() || parse_parameters(tuning.parameters)));
}

/// Client and daemon arrive at one key, and no byte can move from one field to another without changing it.
void check_request(std::string_view bytes) {
  const Result<CompileRequest> request = require_round_trip(bytes, decode_request);
  if (!request)
    return;
  const Key key = compute_key(request->module, request->options);
  CompileRequest other = *decode_request(encode(*request));
  require(other.options == request->options && compute_key(other.module, other.options) == key);
  if (std::string& level = other.options.cpu_level; !level.empty()) {
    other.options.cache_class.insert(0, 1, level.back());
    level.pop_back();
    require(compute_key(other.module, other.options) != key);
  }
  check_choices_text(request->options.choices);
  check_tunings(request->options.tunings);
}

} // namespace

void check(std::string_view input) {
  check_frame(input);
  check_request(input);
  check_tunings(input);
  check_texts(input);
  if (const Result<CompileReply> reply = require_round_trip(input, decode_reply))
    require(reply->status <= CompileStatus::unavailable);
  require_round_trip(input, decode_tuning_reply);
  require_round_trip(input, decode_control_reply);
  require_round_trip(input, decode_status);
  require_round_trip(input, decode_import_call);
  require_round_trip(input, decode_cache_change);
  require_round_trip(input, decode_reproducer);
}

std::vector<std::string> seeds() {
  const std::string choices = "block=16x16 tile=64x64 @smooth threads=4 @gemm.c:14 depth=8; unroll=4";
  const Tuning winner{std::string(64, 'a'), TunedRoute::gpu, "a GPU", "1024x512", "", "block=32x8"};
  const Tuning special{std::string(64, 'b'), TunedRoute::cpu, "a CPU", "8", "7,-1", "", Standing::on_trial};
  const TuningChange change{.forget = {special}, .store = {winner, special}, .key = "key"};
  const CompileRequest request{"define void @f() {\n  ret void\n}\n",
                               {.entry_points = {"f", "g"},
                                .force = true,
                                .choices = choices,
                                .embed = true,
                                .tunings = encode(change)}};
  return {encode(request),
          to_frame(encode(request)),
          encode(change),
          encode(CompileReply{CompileStatus::failed, "artifact", "error", 5, "crash"}),
          encode(TuningReply{"error", 2, "artifact"}),
          encode(ControlReply{.running = true, .status = {.version = "1", .process = 7}}),
          encode(Reproducer{
              .version = "1", .worker = {"/worker", 1, 2}, .tunings = {winner}, .request = request}),
          choices,
          "device=cpu grid=4x2 shared=on fuse=off narrow=off schedule=dynamic chunk=4",
          "1024x512x2",
          "1000,-5",
          "opencl-256-32"};
}

} // namespace perch::fuzz
