#include "proto/choice_text.h"

#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

namespace perch {
namespace {

using Sizes = std::array<std::uint32_t, 3>;
using Names = std::span<const std::string_view>; // Of an enumeration's values, from 0.

constexpr std::size_t longest_text = 64 << 10;
constexpr std::uint32_t most_threads = 1024;

constexpr std::string_view switch_names[] = {"auto", "on", "off"};
constexpr std::string_view dealing_names[] = {"auto", "static", "dynamic", "guided"};
constexpr std::string_view device_names[] = {"auto", "gpu", "cpu", "original"};

/// The one list of keys. `visit` gets a key, its greatest value or its names, and that field of each set.
void for_each_key(auto&& visit, auto&... sets) {
  visit("block", Sizes{most_threads, most_threads, 64}, sets.gpu.block...);
  visit("tile", Sizes{65536, 65536, 65536}, sets.gpu.tile...);
  visit("grid", Sizes{0x7fff'ffff, 65535, 65535}, sets.gpu.grid...);
  visit("depth", 1024U, sets.gpu.depth...);
  visit("unroll", 64U, sets.gpu.unroll...);
  visit("shared", Names(switch_names), sets.gpu.shared...);
  visit("fuse", Names(switch_names), sets.gpu.fuse...);
  visit("narrow", Names(switch_names), sets.gpu.narrow...);
  visit("cpu.tile", Sizes{1 << 20, 1 << 20, 1 << 20}, sets.cpu.tile...);
  visit("cpu.unroll", 32U, sets.cpu.unroll...);
  visit("threads", most_threads, sets.cpu.threads...);
  visit("schedule", Names(dealing_names), sets.cpu.dealing...);
  visit("chunk", 1U << 30, sets.cpu.chunk...);
  visit("device", Names(device_names), sets.device...);
}

bool is_set(const auto& field) {
  return field != std::remove_cvref_t<decltype(field)>{};
}

std::string quoted(std::string_view word) {
  constexpr std::size_t most_shown = 80;
  return "'" + one_line(word.substr(0, most_shown)) + (word.size() > most_shown ? "...'" : "'");
}

/// A number too large for 32 bits gives their greatest, which is past every limit.
std::optional<std::uint32_t> number_in(std::string_view text) {
  std::uint32_t number = UINT32_MAX;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size())
    return std::nullopt;
  return number;
}

Result<> check_value(std::uint32_t most, std::uint32_t field) {
  return field > most ? failure("the limit is " + std::to_string(most)) : Result<>();
}

Result<> check_value(const Sizes& most, const Sizes& field) {
  for (std::size_t d = 0; d < most.size(); ++d)
    if (field[d] > most[d])
      return failure(std::string("the limit along ") + "xyz"[d] + " is " + std::to_string(most[d]));
  return {};
}

Result<> check_value(Names names, auto field) {
  return check_value(names.size() - 1, static_cast<std::uint32_t>(field));
}

Result<> read_value(std::string_view text, std::uint32_t /*most*/, std::uint32_t& field) {
  const std::optional<std::uint32_t> number = number_in(text);
  if (text != "auto" && !number)
    return failure("expected a whole number, such as 8, or auto");
  if (number == 0U)
    return failure("a size cannot be zero");
  field = number.value_or(0);
  return {};
}

Result<> read_value(std::string_view text, const Sizes& /*most*/, Sizes& field) {
  field = {};
  for (std::uint32_t& size : field) {
    const std::string_view first = text.substr(0, text.find_first_of("xX,"));
    if (first != "auto" && !number_in(first))
      break;
    if (Result<> read = read_value(first, 0U, size); !read || first.size() == text.size())
      return read;
    text.remove_prefix(first.size() + 1);
  }
  return failure("expected one to three whole numbers, such as 32x8, or auto");
}

template <typename Enumeration>
Result<> read_value(std::string_view text, Names names, Enumeration& field) {
  if (const auto found = std::ranges::find(names, text); found != names.end()) {
    field = static_cast<Enumeration>(found - names.begin());
    return {};
  }
  std::string all;
  for (const std::string_view name : names)
    all.append(all.empty() ? "" : ", ").append(name);
  return failure("expected one of " + all);
}

std::string value_text(std::uint32_t /*most*/, std::uint32_t field) {
  return field ? std::to_string(field) : "auto";
}

std::string value_text(const Sizes& /*most*/, const Sizes& field) {
  std::string text = value_text(0U, field[0]);
  if (field[1] || field[2])
    text += "x" + value_text(0U, field[1]);
  return field[2] ? text + "x" + value_text(0U, field[2]) : text;
}

std::string value_text(Names names, auto field) {
  const auto index = static_cast<std::size_t>(field);
  return index < names.size() ? std::string(names[index]) : std::to_string(index);
}

Result<> read_setting(std::string_view word, Choices& choices) {
  const std::string_view key = word.substr(0, word.find('='));
  std::optional<Result<>> outcome;
  std::string keys;
  for_each_key(
      [&](std::string_view name, const auto& range, auto& field) {
        keys.append(keys.empty() ? "" : ", ").append(name);
        if (name == key)
          outcome =
              read_value(word.substr(std::min(key.size() + 1, word.size())), range, field).and_then([&] {
                return check_value(range, field);
              });
      },
      choices);
  if (!outcome)
    return failure("unknown choice " + quoted(key) + "; the keys are " + keys);
  return outcome->map_error([&](const std::string& cause) { return quoted(word) + ": " + cause; });
}

/// Only digits after the last colon are a number, because a C++ name has colons too.
Result<Aim> read_aim(std::string_view word) {
  Aim aim{std::string(word.substr(1))};
  std::optional<std::uint32_t> number;
  if (const std::size_t colon = aim.name.rfind(':'); colon != std::string::npos) {
    number = number_in(std::string_view(aim.name).substr(colon + 1));
    if (number)
      aim = {aim.name.substr(0, colon), *number};
  }
  if (aim.name.empty() || number == 0U)
    return failure(quoted(word) + ": expected @FUNCTION, @FUNCTION:LOOP or @FILE:LINE, counting from 1");
  return aim;
}

/// Takes the next word from `text`. A semicolon is a word of its own. Empty at the end.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string_view word = text.substr(0, std::max<std::size_t>(text.find_first_of(" \t\r\n;"), 1));
  text.remove_prefix(word.size());
  return word;
}

} // namespace

Result<> check_choices(const Choices& choices) {
  Result<> outcome;
  for_each_key(
      [&](const std::string& key, const auto& range, const auto& field) {
        if (const Result<> checked = check_value(range, field); !checked && outcome)
          outcome = failure("'" + key + "=" + value_text(range, field) + "': " + checked.error());
      },
      choices);
  if (!outcome)
    return outcome;

  const Sizes& block = choices.gpu.block;
  const Sizes& tile = choices.gpu.tile;
  const std::string block_text = "'block=" + value_text(block, block) + "'";
  std::uint32_t threads = 1;
  for (const std::uint32_t size : block)
    threads *= std::max(size, 1U);
  if (threads > most_threads)
    return failure(block_text + ": that is " + std::to_string(threads) +
                   " threads, and a block has at most " + std::to_string(most_threads));
  for (std::size_t d = 0; d < block.size(); ++d)
    if (block[d] && tile[d] % block[d] != 0)
      return failure("'tile=" + value_text(tile, tile) + "' is not a multiple of " + block_text + " along " +
                     "xyz"[d]);
  return {};
}

Result<std::vector<AimedChoices>> parse_aimed_choices(std::string_view text) {
  if (text.size() > longest_text)
    return failure("the choices are longer than 64 KiB");
  std::vector<AimedChoices> sets(1);
  std::size_t current = 0;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    if (word == ";") {
      current = 0;
    } else if (word.starts_with('@')) {
      const Result<Aim> aim = read_aim(word);
      if (!aim)
        return failure(aim.error());
      current = std::ranges::find(sets, *aim, &AimedChoices::aim) - sets.begin();
      if (current == sets.size())
        sets.push_back({.aim = *aim});
    } else if (const Result<> read = read_setting(word, sets[current].choices); !read) {
      return failure(read.error());
    }
  }
  for (const AimedChoices& set : sets)
    if (const Result<> checked = check_choices(set.choices); !checked)
      return failure(checked.error());
  std::vector<AimedChoices> widest_first;
  for (const bool numbered : {false, true})
    std::ranges::copy_if(sets, std::back_inserter(widest_first), [&](const AimedChoices& set) {
      return (set.aim.number != 0) == numbered && set != AimedChoices{};
    });
  return widest_first;
}

Result<Choices> parse_choices(std::string_view text) {
  return parse_aimed_choices(text).and_then([](const std::vector<AimedChoices>& sets) -> Result<Choices> {
    if (!sets.empty() && !sets.back().aim.name.empty())
      return failure(quoted(to_text(sets.back().aim)) + ": these choices cannot be aimed");
    return sets.empty() ? Choices{} : sets.front().choices;
  });
}

std::string to_text(const Choices& choices) {
  std::string text;
  for_each_key(
      [&](const std::string& key, const auto& range, const auto& field) {
        if (is_set(field))
          text += (text.empty() ? "" : " ") + key + "=" + value_text(range, field);
      },
      choices);
  return text;
}

std::string to_text(const Aim& aim) {
  return aim.name.empty() ? "" : "@" + aim.name + (aim.number ? ":" + std::to_string(aim.number) : "");
}

std::string to_text(const std::vector<AimedChoices>& sets) {
  std::string text;
  for (const auto& [aim, choices] : sets)
    for (const std::string& part : {aim.name.empty() && !text.empty() ? ";" : to_text(aim), to_text(choices)})
      if (!part.empty())
        text += (text.empty() ? "" : " ") + part;
  return text;
}

Choices merge(Choices base, const Choices& winner) {
  for_each_key(
      [](const char*, const auto&, auto& field, const auto& better) {
        if (is_set(better))
          field = better;
      },
      base, winner);
  return base;
}

} // namespace perch
