#include "tests/sim/machine/services.h"

#include "tests/sim/machine/access.h"

#include <cstdio>
#include <cstring>

namespace perch::sim {
namespace {

/// One lane's loads from generic addresses, with the checks of any other load.
struct Reader {
  Warp& warp;
  const Instruction& call;
  unsigned lane;

  uint64_t number(uint64_t address, uint8_t size) const {
    const Instruction load{.type = {Kind::bits, size}, .offset = address, .line = call.line};
    uint64_t value = 0;
    std::memcpy(&value, access_memory(warp, load, Mask{1} << lane, Use::read, true)[lane], size);
    return value;
  }

  std::string text(uint64_t address) const {
    std::string result;
    while (const auto c = static_cast<char>(number(address++, 1)))
      result += c;
    return result;
  }
};

/// `next` is the address after the last argument taken. Each is aligned to its size.
std::string convert(const Reader& reader, const std::string& specification, uint64_t& next) {
  const auto take = [&](uint8_t size) {
    next = (next + size - 1) / size * size + size;
    return reader.number(next - size, size);
  };
  const auto formatted = [&](auto value) {
    std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
    std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
    return text;
  };
  const auto is_one_of = [&](std::string_view types) {
    return types.find(specification.back()) != std::string_view::npos;
  };
  const bool is_long = specification.find('l') != std::string::npos;
  if (is_one_of("diouxX"))
    return is_long ? formatted(take(8)) : formatted(static_cast<uint32_t>(take(4)));
  if (is_one_of("aAeEfgG"))
    return formatted(std::bit_cast<double>(take(8)));
  if (is_one_of("c") && !is_long)
    return formatted(static_cast<int>(take(4)));
  if (is_one_of("s") && !is_long)
    return formatted(reader.text(take(8)).c_str());
  if (is_one_of("p"))
    return hex(take(8));
  violate_at(reader.warp, reader.call, reader.lane, Status::launch_failed,
             "printf's " + specification + " is not simulated");
}

/// Returns how many arguments it took, as CUDA's printf does.
uint64_t print(Warp& warp, const Instruction& call, unsigned lane, const std::vector<uint64_t>& arguments) {
  const Reader reader{warp, call, lane};
  const std::string format = reader.text(arguments[0]);
  uint64_t next = arguments[1];
  uint64_t taken = 0;
  std::string output;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || format[at + 1] == '%') {
      output += format[at];
      at += format[at] == '%' ? 1 : 0;
      continue;
    }
    const size_t last = std::min(format.find_first_not_of("#0+- .123456789hl", at + 1), format.size() - 1);
    output += convert(reader, format.substr(at, last + 1 - at), next);
    ++taken;
    at = last;
  }
  std::fwrite(output.data(), 1, output.size(), stdout);
  return taken;
}

uint64_t fail_assertion(Warp& warp, const Instruction& call, unsigned lane,
                        const std::vector<uint64_t>& arguments) {
  const Reader reader{warp, call, lane};
  violate_at(warp, call, lane, Status::assertion,
             concat(reader.text(arguments[1]), ":", arguments[2], ": assertion '", reader.text(arguments[0]),
                    "' failed"));
}

} // namespace

void find_service(Function& declared) {
  const auto sizes_are = [](const std::vector<Slot>& slots, std::initializer_list<uint32_t> sizes) {
    return std::ranges::equal(slots, sizes, {}, &Slot::size);
  };
  if (declared.name == "vprintf" && sizes_are(declared.parameters, {8, 8}) &&
      sizes_are(declared.results, {4}))
    declared.service = print;
  if (declared.name == "__assertfail" && sizes_are(declared.parameters, {8, 8, 4, 8, 8}) &&
      declared.results.empty())
    declared.service = fail_assertion;
}

void call_service(Warp& warp, const Instruction& instruction, const Call& call, const Function& callee,
                  Mask lanes) {
  const uint32_t base = warp.frames.back().local_base;
  for_each_lane(lanes, [&](unsigned lane) {
    auto& [bytes, written] = warp.local[lane];
    std::vector<uint64_t> arguments(call.arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      std::memcpy(&arguments[i], &bytes[base + call.arguments[i].offset], call.arguments[i].size);
    const uint64_t result = callee.service(warp, instruction, lane, arguments);
    for (const Slot& slot : call.results) {
      std::memcpy(&bytes[base + slot.offset], &result, slot.size);
      std::memset(&written[base + slot.offset], 1, slot.size);
    }
  });
}

} // namespace perch::sim
