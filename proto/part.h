// A part is a piece of a compile's work that later compiles can reuse: a region, or a function's machine
// code. Only the worker knows what is in one. It asks perchd for them over its pipe, and sends those that it
// makes.
//
// perchd offers this by sending a third frame. The worker's messages are then frames ahead of its reply.
#pragma once

#include "support/result.h"

#include <optional>
#include <string>
#include <string_view>

namespace perch {

inline constexpr std::string_view parts_offer = "parts";

struct PartMessage {
  std::string kind; // "region" or "object".
  std::string key;
  /// The part to store. Empty for a question, whose answer is a frame with the part, or an empty one.
  std::string bytes;
};

/// The payload of its frame.
std::string encode(const PartMessage& message);

/// Removes the first frame from a worker's output, if that is a whole PartMessage.
std::optional<PartMessage> take_part_message(std::string& output);

} // namespace perch
